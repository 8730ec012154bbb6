"""Functions that keep something for later calls. A test may see their work without running them."""

import ast
import re
from collections.abc import Iterator

from verifygate.languages.python.source.bindings import locals_of
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement, dotted

_CACHING = re.compile(r"(?i)cache|memo|lazy|once|singleton|reify")
_STORING = frozenset({"add", "append", "appendleft", "extend", "insert", "put", "set", "setdefault", "update"})


def kept_names(source: Source, function: Statement) -> set[str]:
    """The names through which other code gets at what it keeps."""
    node, nodes = function.node, list(ast.walk(function.node))
    kept = {node.name for mark in node.decorator_list if _CACHING.search(dotted(mark))}
    kept.update(name for part in nodes if isinstance(part, ast.Global) for name in part.names)
    own = locals_of(source, node) - kept - {"cls"}
    asked = {word for part in nodes for word in _asked(part)}
    gives = any(isinstance(part, ast.Return) and part.value for part in nodes)
    for target in filter(None, map(_stored_into, nodes)):
        first, *rest = target.split(".")
        # An object's own attribute outlasts a test only as a cache: asked for, then filled, and handed out.
        if first not in own or (first == "self" and gives and asked.intersection(rest)):
            kept.add(rest[0] if rest and first in ("self", "cls") else rest[-1] if rest else first)
    return kept


def _stored_into(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return dotted(node)
        case ast.Call(ast.Attribute(holder, method)) if method in _STORING and not isinstance(holder, ast.Call):
            return dotted(holder)
    return ""


def _asked(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.Try([test, *_]) | ast.Call(ast.Attribute(test, "get" | "setdefault")):
            for part in ast.walk(test):
                yield str(getattr(part, "attr", getattr(part, "value", "")))
