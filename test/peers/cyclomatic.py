"""Prints radon's cyclomatic complexity of each function in a JSON list of sources, as [line, name, complexity]."""

import ast
import json
import sys

from radon.visitors import ComplexityVisitor


def measure(source: str) -> list[list[str | int]]:
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    return sorted(
        [node.lineno, node.name, ComplexityVisitor.from_ast(node).functions[0].complexity] for node in functions
    )


with open(sys.argv[1], encoding="utf-8") as file:
    print(json.dumps([measure(source) for source in json.load(file)]))
