"""Cuts the source of some tests into steps: the tests themselves, and the statements that set them up."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple


class Step(NamedTuple):
    node: ast.stmt
    # Only a test has one.
    name: str | None = None


def steps_of(source: str, entry_point: str | None) -> list[Step]:
    body = list(flatten(ast.parse(source, "tests.py").body, entry_point))
    helpers = {node.name for node in body if isinstance(node, ast.FunctionDef) and asserts(node, set())}
    tests = {node.name for node in body if is_test_function(node)}
    steps = []
    for node in body:
        if isinstance(node, ast.ClassDef):
            steps.append(Step(node))
            is_case = any("TestCase" in ast.unparse(base) for base in node.bases)
            for method in filter(is_test_function, node.body):
                call = f"({method.name!r}).debug()" if is_case else f"().{method.name}()"
                steps.append(Step(statement(node.name + call), method.name))
        elif isinstance(node, ast.FunctionDef):
            steps.append(Step(node))
            if is_test_function(node):
                steps.append(Step(statement(f"{node.name}()"), node.name))
        # `assert True` proves nothing, and a test function is run once whether or not the source calls it.
        elif not (isinstance(node, ast.Assert) and not names_in(node.test)) and not names_in(node) & tests:
            steps.append(Step(node, ast.unparse(node) if asserts(node, helpers) else None))
    return steps


def flatten(body: list[ast.stmt], entry_point: str | None) -> Iterator[ast.stmt]:
    """Opens up `check(candidate)` and a main block, and drops whatever would take the place of the code under test."""
    opened = set()
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name == entry_point:
            continue
        if isinstance(node, ast.FunctionDef) and entry_point and is_check(node):
            opened.add(node.name)
            yield statement(f"candidate = {entry_point}")
            yield from node.body
        elif isinstance(node, ast.If) and "__name__" in names_in(node.test):
            yield from (inner for inner in node.body if not names_in(inner) & {"unittest", "pytest", *opened})
        elif not names_in(node) & opened:
            yield node


def is_check(node: ast.FunctionDef) -> bool:
    return node.name == "check" and [argument.arg for argument in node.args.args] == ["candidate"]


def is_test_function(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.FunctionDef)
        and node.name.startswith("test")
        and all(argument.arg == "self" for argument in node.args.args)
        and any(isinstance(inner, (ast.Call, ast.Assert)) for inner in ast.walk(node))
    )


def asserts(node: ast.AST, helpers: set[str]) -> bool:
    return any(isinstance(inner, ast.Assert) for inner in ast.walk(node)) or bool(names_in(node) & helpers)


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def statement(source: str) -> ast.stmt:
    return ast.parse(source).body[0]
