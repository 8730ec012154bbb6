"""Describes collected test cases, so that the gate can tell a new one from one that the parent has."""

from __future__ import annotations

import inspect
from typing import Any
from zlib import crc32

from .loading import Layout
from .messages import Item

_MAX_DEPTH = 6


class _Opaque(Exception):
    pass


def _words(value: Any, root: str, depth: int = 0) -> Any:
    """Calls no code of the project's, `repr` least of all."""
    kind = type(value)
    if kind is int:
        return hex(value)
    if kind is str:
        return value.replace(root, "")
    if value is None or kind in (bytes, float, bool, complex):
        return value
    if depth < _MAX_DEPTH and kind in (list, tuple):
        return [_words(item, root, depth + 1) for item in value]
    if depth < _MAX_DEPTH and kind is dict:
        return [(_words(key, root, depth + 1), _words(item, root, depth + 1)) for key, item in value.items()]
    raise _Opaque


def _parameters(item: Any, root: str) -> str | None:
    """A digest of the case's own values; None where one of them cannot be read safely."""
    doctest = getattr(item, "dtest", None)
    if doctest is not None:
        values: Any = [(example.source, example.want) for example in doctest.examples]
    else:
        values = getattr(getattr(item, "callspec", None), "params", {})
    try:
        return format(crc32(ascii(_words(values, root)).encode()), "x") if values else ""
    except _Opaque:
        return None


def describe(item: Any, places: Layout, definitions: dict[Any, tuple[str, str, int]]) -> Item:
    """`defined_in` and `function` name the definition, which for an inherited case is in the mixin."""
    file = places.relative(str(getattr(item, "path", None) or item.fspath))
    key = (item.parent, getattr(item, "originalname", None) or item.name)
    if key not in definitions:
        definitions[key] = _definition(item, places) or (file, "", 1)
    defined_in, function, line = definitions[key]
    doctest = None
    if hasattr(item, "dtest") and file.endswith(".py"):
        doctest, line = item.dtest.docstring, (item.dtest.lineno or 0) + 1
    fixtures = tuple(getattr(item, "fixturenames", ()))
    markers = tuple(sorted({marker.name for marker in item.iter_markers()} - {"parametrize"}))
    parameters = _parameters(item, places.root)
    return Item(item.nodeid, file, defined_in, line, function, parameters, fixtures, markers, doctest)


def _definition(item: Any, places: Layout) -> tuple[str, str, int] | None:
    name = getattr(item, "originalname", None) or item.name
    holder = getattr(item, "cls", None) or getattr(item, "module", None)
    try:
        function = inspect.unwrap(getattr(holder, name))
        function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
        code = function.__code__
    except (AttributeError, ValueError):
        return None
    if places.holds(code.co_filename):
        return places.relative(code.co_filename), function.__qualname__, code.co_firstlineno
    return None
