"""Questions about single nodes of a Python tree."""

import ast
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
# A library's keyword arguments that hold words for people.
FOR_PEOPLE = frozenset({"help", "description", "epilog", "metavar", "usage", "doc", "help_text", "verbose_name"})
_COMPOUND = (ast.If, ast.Try, ast.TryStar, ast.With, ast.AsyncWith, ast.For, ast.AsyncFor, ast.While, ast.Match)


def spelled(node: ast.AST) -> str:
    """`a.b.c` as text. A call or subscript in the chain leaves `()` or `[]`, and anything else `?`."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{spelled(owner)}.{name}"
        case ast.Call(function):
            return f"{spelled(function)}()"
        case ast.Subscript(owner):
            return f"{spelled(owner)}[]"
        case ast.Await(value):
            return spelled(value)
    return "?"


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def in_scope(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """A scope's own statements, through `if`, `try` and `with`."""
    for node in body:
        yield node
        if isinstance(node, _COMPOUND):
            for part in ("body", "orelse", "finalbody"):
                yield from in_scope(getattr(node, part, ()))
            for handler in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                yield from in_scope(handler.body)


def first_line(node: Function | ast.ClassDef) -> int:
    return min(part.lineno for part in (node, *node.decorator_list))


def span(node: ast.stmt | ast.expr) -> range:
    start = first_line(node) if isinstance(node, Function | ast.ClassDef) else node.lineno
    return range(start, (node.end_lineno or node.lineno) + 1)


def parameters(function: Function) -> list[ast.arg]:
    args = function.args
    return [*args.posonlyargs, *args.args, *args.kwonlyargs]


def members(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for node in in_scope(body):
        if isinstance(node, Function | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                found.update(
                    {name.id: node for name in getattr(target, "elts", [target]) if isinstance(name, ast.Name)}
                )
    return found


def defaults(function: Function) -> dict[str, ast.expr]:
    spec = function.args
    padding = [None] * (len(spec.posonlyargs) + len(spec.args) - len(spec.defaults))
    values = zip(parameters(function), [*padding, *spec.defaults, *spec.kw_defaults], strict=True)
    return {arg.arg: value for arg, value in values if value}
