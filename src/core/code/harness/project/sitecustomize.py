"""Has unittest write each verdict down as it comes, as JUnit XML. Python imports this as it starts."""

import os
import unittest
from html import escape

RESULTS = os.path.join(os.environ.get("REINS_RESULTS", "."), "unittest.xml")
TAGS = {
    "addSuccess": "",
    "addExpectedFailure": "<skipped/>",
    "addSkip": "<skipped/>",
    "addFailure": "<failure/>",
    "addError": "<failure/>",
    "addSubTest": "<failure/>",
    "addUnexpectedSuccess": "<failure/>",
}


def write(test: unittest.TestCase, tag: str) -> None:
    name = getattr(test, "test_case", test).id()
    owner, _, method = name.rpartition(".")
    named = f'name="{escape(name)}"' if " " in name else f'classname="{escape(owner)}" name="{escape(method)}"'
    with open(RESULTS, "a", encoding="utf-8") as file:
        file.write(f"<testcase {named}>{tag}</testcase>\n")


def report(method: str, tag: str) -> None:
    usual = getattr(unittest.TextTestResult, method)

    def reporting(self: unittest.TextTestResult, test: unittest.TestCase, *rest: object) -> None:
        if method != "addSubTest" or rest[-1] is not None:
            write(test, tag)
        usual(self, test, *rest)

    setattr(unittest.TextTestResult, method, reporting)


for method, tag in TAGS.items():
    report(method, tag)
