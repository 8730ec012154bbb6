"""Functions that keep something for later calls. A test may see their work without running them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable

from verifygate.languages.python.source.bindings import definition, locals_of
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, assigned_names, dotted, last_name

_CACHING = re.compile(r"(?i)cache|memo|lazy|once|singleton|reify")
_STORING = frozenset({"add", "append", "appendleft", "extend", "insert", "put", "set", "setdefault", "update"})
_UNALTERABLE = frozenset(
    {"compile", "frozenset", "getLogger", "get_logger", "namedtuple", "object", "tuple", "TypeVar"}
)


def kept_names(source: Source, function: Statement, in_self: bool, in_cls: bool) -> set[str]:
    """The names through which other code gets at what it keeps, in its object and class too if those count."""
    node, nodes = function.node, list(ast.walk(function.node))
    marks = (dotted(mark) for mark in node.decorator_list)
    kept = {node.name for mark in marks if _CACHING.search(mark) and (in_self or "property" not in mark)}
    kept.update(name for part in nodes if isinstance(part, ast.Global) for name in part.names)
    kept.update(_cached_as(source).get(node.name, ()))
    told = (part.value.func for part in nodes if isinstance(part, ast.Expr) and isinstance(part.value, ast.Call))
    kept.update(_alterable(source, (method.value for method in told if isinstance(method, ast.Attribute))))
    inner = {part.name for part in nodes[1:] if isinstance(part, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler))}
    own = (locals_of(source, node) | inner) - kept
    counted = {"self": in_self and node.name != "__init__", "cls": in_cls}
    for target in filter(None, map(_stored_into, nodes)):
        first, *rest = target.split(".")
        if first == "self" and counted[first] and not rest:  # it is a container itself
            kept.update(function.classes[-1:])
        elif first and counted.get(first, first not in own):
            kept.add(rest[0 if first in counted else -1] if rest else first)
    return kept - counted.keys()


def _cached_as(source: Source) -> dict[str, list[str]]:
    """By function: the names that it has inside a cache, as in `rate = cache(_rate)`."""
    if "cached as" not in source.memo:
        source.memo["cached as"] = defaultdict(list)
        for one in (one for one in source.outer if assigned_names(one.node)):
            words = [last_name(part) for part in one.header_nodes()]
            for word in words if any(map(_CACHING.search, words)) else ():
                source.memo["cached as"][word] += assigned_names(one.node)
    found: dict[str, list[str]] = source.memo["cached as"]
    return found


def alterable_names(source: Source, function: Statement) -> set[str]:
    """The modules' variables that it names, and that it could alter under some other name."""
    return _alterable(source, ast.walk(function.node))


def _alterable(source: Source, nodes: Iterable[ast.AST]) -> set[str]:
    named = {last_name(node): definition(source, node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
    values = {name: found[1] for name, found in named.items() if found and name in assigned_names(found[1])}
    return {name for name, node in values.items() if _is_alterable(getattr(node, "value", None))}


def _is_alterable(value: ast.AST | None) -> bool:
    is_made = isinstance(value, ast.Call) and last_name(value) not in _UNALTERABLE
    return is_made or isinstance(value, ast.Dict | ast.List | ast.Set | ast.DictComp | ast.ListComp | ast.SetComp)


def _stored_into(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return dotted(node)
        case ast.Call(ast.Attribute(holder, method)) if method in _STORING and not isinstance(holder, ast.Call):
            return dotted(holder)
    return ""
