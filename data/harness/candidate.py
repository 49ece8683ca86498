"""Loads the code and answers calls to it. The code can change anything here, so the tests trust none of it."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from relay import decode, describe, encode, receive, send


def load(preamble: str, code: str) -> dict[str, Any]:
    module = sys.modules["solution"] = ModuleType("solution")
    for source in (preamble, code):
        exec(compile(source, "solution.py", "exec", dont_inherit=True), vars(module))
    return vars(module)


def answer(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    try:
        value = function(*args, **keywords)
    except MemoryError:
        raise
    except Exception as error:
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        return {"raised": kind.__name__, "message": str(error)[:300]}
    try:
        return {"args": encode(args)} if value is None else {"value": encode(value)}
    except MemoryError:
        raise
    except Exception as error:
        return {"unfit": describe(error)}


def main() -> None:
    try:
        names = load(**receive())
    except MemoryError:
        raise
    except Exception as error:
        verb = "parse" if isinstance(error, SyntaxError) else "load"
        return send({"problem": f"the code did not {verb}: {describe(error)}"})
    send({"functions": [name for name, value in names.items() if callable(value)]})
    while True:
        name, args, keywords = decode(receive())
        send(answer(names[name], args, keywords))


if __name__ == "__main__":
    main()
