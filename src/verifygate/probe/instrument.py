"""Compiles a changed file with calls that signal which of its changed places ran.

Only the changed places are touched, and every node keeps its line, on every version of Python.
"""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from types import CodeType
from typing import Any

from . import hits

_FRAMES = 4000  # for walking the deepest tree that the gate reads
_OPERATORS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}


def numbered(statement: ast.AST) -> dict[tuple[str, int], ast.AST]:
    """A name for each node that both the gate and the probe can work out. Columns differ between versions."""
    counts: dict[str, int] = defaultdict(int)
    found = {}
    for node in ast.walk(statement):
        kind = type(node).__name__
        found[kind, counts[kind]] = node
        counts[kind] += 1
    return found


def compile_instrumented(source: bytes, path: str, sites: list[tuple[int, str, int, str, int]]) -> CodeType:
    """Each site is: the index of a top-level statement, a name from `numbered`, a position, and a signal."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _FRAMES)
    try:
        return _compile(ast.parse(source, path), path, sites)
    finally:
        sys.setrecursionlimit(limit)


def _compile(tree: ast.Module, path: str, sites: list[tuple[int, str, int, str, int]]) -> CodeType:
    tops = {top: numbered(tree.body[top]) for top in {site[0] for site in sites}}
    wanted: dict[ast.AST, dict[str, int]] = defaultdict(dict)
    for top, kind, number, position, signal in sites:
        wanted[tops[top][kind, number]][position] = signal
    inserter = _Inserter(wanted)
    body: list[ast.stmt] = []
    for index, statement in enumerate(tree.body):
        visited = inserter.visit(statement) if index in tops else statement
        body += visited if isinstance(visited, list) else [visited]
    tree.body = body
    return compile(tree, path, "exec", dont_inherit=True)


def _placed(node: Any, at: ast.AST) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, at))


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _hit(signal: int) -> ast.Call:
    return _call(hits.HIT, ast.Constant(signal))


def _statement(call: ast.Call, at: ast.AST) -> ast.stmt:
    line = getattr(at, "lineno", 1)
    return ast.fix_missing_locations(ast.Expr(call, lineno=line, end_lineno=line, col_offset=0, end_col_offset=0))


def signal_on_entry(function: ast.FunctionDef | ast.AsyncFunctionDef, call: ast.Call | int) -> None:
    start = 0 if ast.get_docstring(function, clean=False) is None else 1
    at = function.body[min(start, len(function.body) - 1)]
    function.body.insert(start, _statement(_hit(call) if isinstance(call, int) else call, at))


def _parameters(function: Any) -> ast.Dict:
    spec = function.args
    named = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]
    pairs = [(arg.arg, arg.arg) for arg in named]
    pairs += [(stars + arg.arg, arg.arg) for stars, arg in (("*", spec.vararg), ("**", spec.kwarg)) if arg]
    return ast.Dict([ast.Constant(label) for label, _ in pairs], [ast.Name(name, ast.Load()) for _, name in pairs])


def _watched_comparison(node: ast.Compare, signal: int) -> ast.expr:
    """The comparison itself is made by the `operator` module, so no frame comes between it and its caller."""
    kind = type(node.ops[0])
    ordered = kind in (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
    pair = _call(hits.NEAR, ast.Constant(signal), ast.Constant(ordered), node.left, node.comparators[0])
    if kind not in _OPERATORS:  # `in` and `not in`, whose right side is a literal
        left = ast.Subscript(pair, ast.Constant(0), ast.Load())
        return ast.Compare(left, node.ops, node.comparators)
    operator = ast.Attribute(ast.Name(hits.COMPARE, ast.Load()), _OPERATORS[kind], ast.Load())
    return ast.Call(operator, [ast.Starred(pair, ast.Load())], [])


class _Inserter(ast.NodeTransformer):
    def __init__(self, wanted: dict[ast.AST, dict[str, int]]) -> None:
        self._wanted = wanted

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        positions = self._wanted.get(node)
        if not positions:
            return node
        for position, signal in positions.items():
            self._inside(node, position, signal)
        if "near" in positions:
            return _placed(_watched_comparison(node, positions["near"]), node)
        return [_statement(_hit(positions["before"]), node), node] if "before" in positions else node

    def _inside(self, node: Any, position: str, signal: int) -> None:
        if position == "enter":
            signal_on_entry(node, signal)
        elif position == "arguments":
            signal_on_entry(node, _call(hits.ENTER, ast.Constant(signal), _parameters(node)))
        elif position in ("body", "orelse"):
            part = getattr(node, position)
            if isinstance(part, list):
                part.insert(0, _statement(_hit(signal), part[0] if part else node))
            else:
                setattr(node, position, _placed(ast.BoolOp(ast.Or(), [_hit(signal), part]), part))
        elif position.startswith(("kept", "dropped")):
            arm, _, index = position.partition(" ")
            test = node.ifs[int(index)]
            yes = ast.UnaryOp(ast.Not(), _hit(signal)) if arm == "kept" else ast.Constant(True)
            no = _hit(signal) if arm == "dropped" else ast.Constant(False)
            node.ifs[int(index)] = _placed(ast.IfExp(test, yes, no), test)
