"""Values as source text. Whatever could read differently in another run is declined with None."""

from __future__ import annotations

import enum
import math
import re
import sys
from typing import Any, Callable

MAX_LENGTH = 600
MAX_DEPTH = 8
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}|<locals>|<case>|test_case|_verifygate|\b\d{14,15}>")
_BRACKETS: dict[type, str] = {
    list: "[{}]",
    tuple: "({})",
    set: "{{{}}}",
    frozenset: "frozenset({{{}}})",
    dict: "{{{}}}",
}
_REBUILT_BY_REPR = {"datetime": "", "decimal": "decimal.", "fractions": "fractions.", "uuid": "uuid."}


def _render(value: Any, other: Callable[[Any], str | None], depth: int = 0, scratch: str = "") -> str | None:
    kind = type(value)
    if kind is str and scratch and scratch in value and len(value) <= MAX_LENGTH:
        return "f" + repr(value.replace("{", "{{").replace("}", "}}").replace(scratch, "{tmp_path}"))
    if kind is int:
        return repr(value) if value.bit_length() < 3 * MAX_LENGTH else None
    if value is None or kind is bool or (kind is float and math.isfinite(value)):
        return repr(value)
    if kind in (str, bytes):
        return repr(value) if len(value) <= MAX_LENGTH else None
    if kind not in _BRACKETS:
        return other(value)
    if depth > MAX_DEPTH or len(value) > MAX_LENGTH // 3:
        return None
    if not value:
        return repr(value)
    parts: list[str] = []
    for item in [part for pair in value.items() for part in pair] if kind is dict else value:
        part = _render(item, other, depth + 1, scratch)
        if part is None or sum(map(len, parts)) > MAX_LENGTH:
            return None
        parts.append(part)
    if kind is dict:
        parts = [f"{key}: {item}" for key, item in zip(parts[::2], parts[1::2])]
    elif kind in (set, frozenset):
        parts.sort()  # their own order follows the hash seed
    return _BRACKETS[kind].format(", ".join(parts) + ("," if kind is tuple and len(parts) == 1 else ""))


def literal(value: Any, places: tuple[str, ...] = (), scratch: str = "") -> str | None:
    """An expected value, with `tmp_path` for `scratch`. It may hold no address, and none of this run's `places`."""
    text = _render(value, lambda other: None, scratch=scratch)
    if text is None or _ADDRESS.search(text) or any(place in text for place in places):
        return None
    return text


def public_home(thing: Any) -> tuple[str, str] | None:
    """The shortest module path that offers this class or function, and its name there."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return None
    parts = module.split(".")
    for end in range(1, len(parts) + 1):
        found: Any = sys.modules.get(".".join(parts[:end]))
        for attribute in name.split("."):
            found = getattr(found, "__dict__", {}).get(attribute)
        if found is thing:
            return ".".join(parts[:end]), name
    return None


def reference(thing: Any, imports: set[str]) -> str | None:
    """How a test names this class or function. The import that it needs is added to `imports`."""
    home = public_home(thing)
    if home is None or re.search(r"(^|\.)(tests?|test_\w*|\w*_test|conftest|__main__)(\.|$)", home[0]):
        return None
    if home[0] == "builtins":
        return home[1]
    imports.add(f"import {home[0]}")
    return ".".join(home)


def source(value: Any, imports: set[str], known: Callable[[Any], str | None] = lambda value: None) -> str | None:
    """An argument: an expression that builds an equal value. `known` may name objects that nothing else can."""

    def other(item: Any) -> str | None:
        kind = type(item)
        if kind is float:
            return f"float('{item}')"
        if kind in (range, complex, bytearray, slice) or item is Ellipsis:
            return repr(item) if len(repr(item)) < MAX_LENGTH else None
        if isinstance(item, enum.Enum):
            owner = reference(kind, imports)
            return owner and f"{owner}.{item.name}"
        if kind.__module__ in _REBUILT_BY_REPR and "<" not in repr(item):
            imports.add(f"import {kind.__module__}")
            return _REBUILT_BY_REPR[kind.__module__] + repr(item)
        return known(item) or (reference(item, imports) if callable(item) else None)

    return _render(value, other)
