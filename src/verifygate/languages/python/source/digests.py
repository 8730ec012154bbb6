"""The digests of code by which a waiver holds. Users have stored them, so what they are made of must not move."""

import ast
from collections import Counter
from collections.abc import Callable
from functools import cache

from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, shape
from verifygate.model.ids import digest


def code_digest(statements: list[Statement]) -> str:
    return digest(*(shape(inner.node) for outer in statements for inner in outer.walk() if not _is_text(inner.node)))


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def own_digests(source: Source) -> dict[str, set[str]]:
    """By each function's digest, those of its statements. Twins are left out: a mutant's id may be either's."""
    header, found = cache(lambda statement: shape(statement.node)), {}
    for top in (one for one in source.outer if one.function or one.children):
        inside = list(top.walk()) if top.function else [top]
        counts = Counter(map(header, inside))
        found[code_digest([top])] = {own_digest(one, header) for one in inside if counts[header(one)] == 1}
    return found


def own_digest(statement: Statement, header: Callable[[Statement], str]) -> str:
    """Of the statement, and of the conditions and loops that lead to it."""
    steps = (
        (header(outer), block)
        for outer, block in statement.way()
        if not isinstance(outer.node, (*FUNCTIONS, ast.ClassDef))
    )
    return digest(header(statement), *steps)
