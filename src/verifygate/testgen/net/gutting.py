"""A function with its body taken out. Tests that do not notice that show nothing about it."""

import ast
from collections.abc import Iterator

from verifygate.model.evidence import Mutant
from verifygate.model.ids import make_id
from verifygate.testgen.search.source import Definition, Subject

GUTTED = "gutted"
MOST_ARGUMENTS = 4


def what_is_left(argument: str) -> str:
    return f"returns `{argument}`" if argument else "does nothing"


def _scope(source: Subject, node: ast.AST) -> ast.AST | None:
    outer = source.parsed.parents.get(node)
    while outer and not isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        outer = source.parsed.parents.get(outer)
    return outer


def gutted(source: Subject, definition: Definition) -> Iterator[Mutant]:
    """It does nothing, or returns one of its arguments; a generator yields nothing. Each mutant's `note` says which."""
    node, lines = definition.node, source.text.split("\n")
    body = node.body[bool(ast.get_docstring(node) and node.body[1:]) :]
    first = min(one.lineno for one in (body[0], *getattr(body[0], "decorator_list", ())))
    last, head = node.end_lineno or first, lines[body[0].lineno - 1].encode()[: body[0].col_offset].decode()
    names = [one.arg for one in (*node.args.posonlyargs, *node.args.args) if one.arg not in ("self", "cls")]
    bodies = {"pass": what_is_left("")}
    if any(isinstance(one, ast.Yield | ast.YieldFrom) for one in ast.walk(node) if _scope(source, one) is node):
        bodies = {"return; yield": "yields nothing"}
    elif node.name not in ("__init__", "__post_init__"):
        bodies |= {f"return {name}": what_is_left(name) for name in names[:MOST_ARGUMENTS]}
    original = "\n".join(lines[first - 1 : last])
    for code, note in bodies.items():
        if [code] != [ast.unparse(one) for one in body]:
            name = make_id("m", source.path, definition.name, GUTTED, code)
            yield Mutant(name, source.path, first, last, GUTTED, original, head + code, definition.name, "", note=note)
