"""The line between the tests and the code. Only plain data crosses it, so no behaviour of the code's can."""

from __future__ import annotations

import json
import os
import re
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator, MappingView
from decimal import Decimal
from fractions import Fraction
from typing import Any

incoming = os.fdopen(3, "rb", closefd=False)
outgoing = os.fdopen(3, "wb", closefd=False)

COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
NUMBERS = {kind.__name__: kind for kind in (float, complex, Decimal, Fraction)}
BYTES = {kind.__name__: kind for kind in (bytes, bytearray)}
DECODERS = {
    **NUMBERS,
    **{name: kind.fromhex for name, kind in BYTES.items()},
    **{name: lambda items, kind=kind: kind(map(decode, items)) for name, kind in COLLECTIONS.items()},
    "plain": lambda value: value,
    "int": lambda digits: int(digits, 16),
    "range": lambda bounds: range(*bounds),
    "dict": lambda pairs: dict(map(decode, pairs)),
    "iterator": lambda items: map(decode, items),
    "match": lambda text: re.match(".*", text, re.DOTALL),
}


def send(message: Any) -> None:
    outgoing.write(json.dumps(message).encode() + b"\n")
    outgoing.flush()


def receive() -> Any:
    """Leaves at once if the other side has gone, where no test can mistake that for an exception it expects."""
    line = incoming.readline()
    if not line:
        os._exit(0)
    return json.loads(line)


def encode(value: Any) -> list[Any]:
    def is_plain(kind: type) -> bool:
        return isinstance(value, kind) and type(value).__eq__ is kind.__eq__

    if value is None or type(value) is bool or is_plain(str):
        return ["plain", value]
    if is_plain(int):
        return ["int", hex(value)]
    if is_plain(dict) or type(value) in (Counter, OrderedDict):
        return ["dict", [encode(pair) for pair in value.items()]]
    for kinds, write in ((COLLECTIONS, encode_all), (NUMBERS, str), (BYTES, lambda data: data.hex())):
        for name, kind in kinds.items():
            if is_plain(kind):
                return [name, write(value)]
    if isinstance(value, range):
        return ["range", [value.start, value.stop, value.step]]
    if isinstance(value, (Iterator, MappingView)):
        return ["iterator", encode_all(value)]
    if isinstance(value, re.Match):
        return ["match", value[0]]
    raise TypeError(f"a value of type {type(value).__name__} is not plain data")


def encode_all(items: Any) -> list[Any]:
    return [encode(item) for item in items]


def decode(encoded: list[Any]) -> Any:
    name, content = encoded
    return DECODERS[name](content)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:300].removesuffix(": ")
