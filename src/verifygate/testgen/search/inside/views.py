"""What a test can see of a value: expressions, each with the literal that it equals."""

from __future__ import annotations

import enum
import functools
import inspect
import types
from collections.abc import Iterator, Mapping, Sequence, Set, Sized
from typing import Any

from .cases import Expectation
from .literals import MAX_LENGTH, literal, source

MAX_CHECKS = 80
_WIDTH = 4
_MOST_LINES = 40
# These show how the code is written. Any edit changes that, so it tells nothing of what the code does.
_MACHINERY = (types.CodeType, types.FrameType, types.TracebackType, types.CoroutineType, types.AsyncGeneratorType)
_MOST_TELLING = ("exit_code", "status_code", "output")
_STABLE_REPR = ("datetime", "decimal", "fractions", "uuid", "pathlib", "collections")


def public_attributes(value: Any) -> list[str]:
    names = [*getattr(value, "__dict__", ()), *(getattr(value, "_fields", ()) if isinstance(value, tuple) else ())]
    for kind in type(value).__mro__[:-1]:
        readable = (property, functools.cached_property)
        names += [n for n, m in vars(kind).items() if isinstance(m, readable) or inspect.ismemberdescriptor(m)]
    names.sort(key=lambda name: name not in _MOST_TELLING)
    return [name for name in dict.fromkeys(names) if isinstance(name, str) and name.isidentifier() and name[0] != "_"]


class Viewer:
    """Evaluates each expression as the test will, in the same order, since looking can change things."""

    def __init__(self, names: dict[str, Any], places: tuple[str, ...], scratch: str = "") -> None:
        self.names = names
        self.places, self.scratch = places, scratch
        self.checks: list[Expectation] = []
        self._seen: dict[int, Any] = {}

    def exact(self, expression: str) -> bool:
        try:
            return self._equals(expression, eval(expression, self.names))
        except Exception:
            return False

    def _equals(self, expression: str, value: Any) -> bool:
        expected = literal(value, self.places, self.scratch)
        if expected is not None:
            self.checks.append(Expectation(expression, expected))
        return expected is not None

    def view(self, expression: str, depth: int = 2) -> None:
        if len(self.checks) >= MAX_CHECKS:
            return
        try:
            value = eval(expression, self.names)
            if not self._equals(expression, value) and id(value) not in self._seen:
                self._seen[id(value)] = value
                self._parts(expression, value, depth)
        except Exception:
            return

    def _parts(self, expression: str, value: Any, depth: int) -> None:
        kind = type(value)
        if kind in _MACHINERY:
            return
        if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
            if depth > 1:
                self.exact(f"{expression}.__name__")
            return
        if kind is str and depth > 1 and len(value) > MAX_LENGTH and "\n" in value:
            self.exact(f"len({expression}.splitlines())")
            for number in range(min(len(value.splitlines()), _MOST_LINES)):
                self.exact(f"{expression}.splitlines()[{number}]")
        if kind is str and depth > 1 and len(value) > MAX_LENGTH and not any(place in value for place in self.places):
            self.exact(f"len({expression})")
        if kind in (str, bytes, int, set, frozenset):
            return
        if any(base.__module__ == "datetime" for base in kind.__mro__[1:]) and self.exact(f"{expression}.isoformat()"):
            return  # a stopped clock makes values of its own class
        if isinstance(value, Iterator) and not hasattr(value, "getvalue"):
            self.exact(f"list(itertools.islice({expression}, 20))")
            return
        if isinstance(value, enum.Enum) and self.exact(f"{expression}.name"):
            return
        plain = kind.__module__ in _STABLE_REPR or kind in (float, complex, range)
        if (plain or source(value, set()) is not None) and self.exact(f"repr({expression})"):
            return
        if hasattr(value, "getvalue") and self.exact(f"{expression}.getvalue()"):
            return
        if isinstance(value, BaseException) and literal(value.args):
            self.exact(f"str({expression})")
        elif isinstance(value, BaseException) and not public_attributes(value):
            self.view(f"{expression}.args", depth - 1)
        is_a_record = isinstance(value, tuple) and hasattr(kind, "_fields")
        if not is_a_record:
            self._contents(expression, value, depth)
        if kind in (list, tuple, dict):
            return
        attributes = [f"{expression}.{name}" for name in public_attributes(value)[:24]] if depth else []
        deeper = [attribute for attribute in attributes if not self.exact(attribute)]
        for show in ("repr", "str"):
            method = getattr(kind, f"__{show}__")
            if inspect.isfunction(method) and not is_a_record:
                self.exact(f"{show}({expression})")
        self.exact(f"type({expression}).__name__")
        for attribute in deeper:
            self.view(attribute, depth - 1)

    def _contents(self, expression: str, value: Any, depth: int) -> None:
        for family, convert in ((Mapping, "dict"), (Sequence, "list"), (Set, "set")):
            if isinstance(value, family) and self.exact(f"{convert}({expression})"):
                return
        if isinstance(value, Sized):
            self.exact(f"len({expression})")
        if depth and isinstance(value, (list, tuple, dict)):
            keys = list(value)[:_WIDTH] if isinstance(value, dict) else range(min(len(value), _WIDTH))
            for key in filter(None, map(literal, keys)):
                self.view(f"{expression}[{key}]", depth - 1)
