"""Runs the tests. Each function of the code is a stand-in here, which makes its call over the relay."""

from __future__ import annotations

import ast
import builtins
import json
import os
import random
import reprlib
from collections.abc import Callable
from typing import Any

from relay import decode, describe, encode, receive, send
from steps import Step, steps_of


class Unfit(BaseException):
    """An answer that is not plain data. It is no Exception, so a test that expects one does not pass by it."""


def report(**statement: Any) -> None:
    os.write(4, json.dumps(statement).encode() + b"\n")


def stand_in(name: str, calls: list[str]) -> Callable[..., Any]:
    def call(*args: Any, **keywords: Any) -> Any:
        request = encode((name, args, keywords))
        try:
            send(request)
            reply = receive()
            if "unfit" in reply:
                raise Unfit(reply["unfit"])
            value = decode(reply["value"]) if "value" in reply else None
            if "args" in reply:
                copy_back(args, decode(reply["args"]))
        except ConnectionError:
            os._exit(0)
        except Exception as error:
            raise Unfit(describe(error)) from None
        if "raised" in reply:
            raise exception_named(str(reply["raised"]))(reply.get("message"))
        calls.append(f"{name} returned {reprlib.repr(value)}")
        return value

    return call


def copy_back(args: tuple[Any, ...], changed: tuple[Any, ...]) -> None:
    """A function that returns nothing works by changing its arguments."""
    for index, argument in enumerate(args):
        if isinstance(argument, list):
            argument[:] = changed[index]
        elif isinstance(argument, (dict, set)):
            argument.clear()
            argument.update(changed[index])


def exception_named(name: str) -> type[Exception]:
    kind = getattr(builtins, name, None)
    # StopIteration would quietly end a test's loop.
    known = isinstance(kind, type) and issubclass(kind, Exception) and kind is not StopIteration
    return kind if known else RuntimeError


def run(steps: list[Step], scope: dict[str, Any], calls: list[str]) -> None:
    broken_setup, after_test = None, False
    for node, name in steps:
        calls.clear()
        error = None
        try:
            exec(compile(ast.Module([node], []), "tests.py", "exec", dont_inherit=True), scope)
        except BaseException as raised:
            error = calls[-1] if isinstance(raised, AssertionError) and calls else describe(raised)
        if name:
            error = broken_setup or error
            report(**({"passed": False, "error": error} if error else {"passed": True}))
        # Tests often import the function from a module that they imagine. It is already here.
        elif not isinstance(node, (ast.Import, ast.ImportFrom)):
            broken_setup = error if after_test else broken_setup or error
        after_test = bool(name)


def main() -> None:
    job = receive()
    entry_point = job["entryPoint"]
    try:
        steps = steps_of(job["tests"], entry_point)
    except (SyntaxError, ValueError) as error:
        return report(problem=f"the tests did not parse: {describe(error)}")
    report(names=[name[:300] for _, name in steps if name])

    loaded = receive()
    if "problem" in loaded:
        return report(problem=str(loaded["problem"])[:300])
    if entry_point and entry_point not in loaded["functions"]:
        return report(problem=f"the code does not define {entry_point}")
    scope: dict[str, Any] = {"__name__": "tests", "__builtins__": builtins}
    exec(job["preamble"], scope)
    calls: list[str] = []
    for name in loaded["functions"]:
        if name == entry_point or not (name in scope or hasattr(builtins, name)):
            scope[name] = stand_in(name, calls)
    random.seed(0)
    run(steps, scope, calls)


if __name__ == "__main__":
    try:
        main()
    except ConnectionError:
        os._exit(0)
