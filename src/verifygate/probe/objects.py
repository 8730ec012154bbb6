"""Follows all that can be reached from some objects, and says how it has changed."""

from __future__ import annotations

import builtins
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from gc import get_referents
from operator import is_
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
    TracebackType,
)
from typing import Any
from zlib import crc32

from .loading import Layout

MAX_OBJECTS = 200_000
_CHUNK = 128
_ATOMS = frozenset({str, bytes, int, float, complex, bool, type(None), range})
_OPAQUE = frozenset(
    {BuiltinFunctionType, CodeType, FrameType, GetSetDescriptorType, MemberDescriptorType, ModuleType, TracebackType}
)
_FROZEN = frozenset({tuple, frozenset, property, classmethod, staticmethod})
_NOT_STATE = ("_pytest", "pluggy", "_abc", "typing", "_frozen_importlib", "logging", "hypothesis")
# What unittest and `copy` note on a class as they use it.
_BOOKKEEPING = ("tearDown_exceptions", "_classSetupFailed", "__slotnames__")
_NOT_STATE_KEYS = ("pytestmark", "__builtins__", "__spec__", "__loader__", "__annotations__", *_BOOKKEEPING)


class Objects:
    """`modules` are the names of the project's own. What `outer` follows already is left to it."""

    def __init__(self, places: Layout, modules: Container[str], roots: list[Any], outer: Objects | None = None) -> None:
        self._places, self._modules = places, modules
        self._theirs: Container[int] = outer._numbers if outer else ()
        self._numbers: dict[int, int] = {id(vars(builtins)): 0}
        self._alive: list[object] = []
        self._chunks: list[tuple[list[Any], list[list[Any]], list[Any]]] = []
        self._watch(self._discover(roots, None))
        self._counts = [len(self._numbers)]
        self._altered: dict[int, set[int]] = defaultdict(set)

    @property
    def is_full(self) -> bool:
        return len(self._alive) > MAX_OBJECTS

    def by_kind(self) -> dict[type, list[object]]:
        found = defaultdict(list)
        for thing in self._alive:
            found[type(thing)].append(thing)
        return found

    def looks_at(self, things: list[object]) -> set[int] | None:
        """The calls of `changes`, from 0, that saw one of them appear or a part of one change.

        None if one has been there from the start, or is not followed.
        """
        looks = {bisect_right(self._counts, self._numbers.get(id(thing), 0)) - 1 for thing in things}
        if -1 in looks or self.is_full:
            return None
        seen, pending = set(), list(things)
        while pending:
            part = pending.pop()
            if id(part) in self._numbers and id(part) not in seen and not issubclass(type(part), type):
                seen.add(id(part))
                looks.update(self._altered.get(id(part), ()))
                pending += self._parts(part, type(part)) or ()
        return looks

    def holders(self, things: list[object]) -> set[str]:
        """The nearest names, in modules and classes, through which they can be reached."""
        names: set[str] = set()
        seen, pending = set(), list(things)
        while pending:
            thing = pending.pop()
            for outer in self._referrers.get(id(thing), ()):
                if type(outer) is dict and ("__name__" in outer or "__module__" in outer) and "__doc__" in outer:
                    names.update(str(key) for key, value in outer.items() if value is thing)
                elif id(outer) not in seen:
                    seen.add(id(outer))
                    pending.append(outer)
        return names

    @cached_property
    def _referrers(self) -> dict[int, list[object]]:
        found = defaultdict(list)
        for thing in self._alive:
            for part in self._parts(thing, type(thing)) or ():
                found[id(part)].append(thing)
        return found

    def changes(self, new_roots: list[Any]) -> list[Any]:
        """Since the last call, in words that are the same in another fork that did the same."""
        if self.is_full:
            return [os.urandom(4)]  # too much to follow: never equal to another run's
        words: list[Any] = []
        fresh: list[Any] = self._discover(new_roots, words)
        for objects, contents, flat in self._chunks:
            if not _same(_contents(objects), flat):
                for at, thing in enumerate(objects):
                    now = _contents([thing])
                    if self._differ(now, contents[at]):
                        fresh += self._discover(now, words)
                        words.append((self._numbers[id(thing)], self._words(now)))
                        self._altered[id(thing)].add(len(self._counts) - 1)
                    contents[at] = now
                flat[:] = _contents(objects)
        self._watch(fresh)
        self._counts.append(len(self._numbers))
        return words

    def _discover(self, things: list[Any], words: list[Any] | None) -> list[Any]:
        """Number all that can be reached from `things` and is new. Returns those that can change."""
        changeable, pending = [], list(things)
        while pending and len(self._alive) <= MAX_OBJECTS:
            thing = pending.pop()
            kind = type(thing)
            if kind in _ATOMS or id(thing) in self._numbers or id(thing) in self._theirs:
                continue
            self._numbers[id(thing)] = len(self._numbers)
            self._alive.append(thing)
            inner = self._parts(thing, kind)
            if inner is None:
                continue
            pending += inner
            if kind not in _FROZEN and kind is not FunctionType and not issubclass(kind, type):
                changeable.append(thing)
            if words is not None:
                words.append((kind.__name__, _value(thing, kind), [_atom(part) for part in _contents([thing])]))
        return changeable

    def _parts(self, thing: Any, kind: type) -> list[Any] | None:
        if kind is dict:
            return [part for key, value in list(thing.items()) if not _is_skipped(key) for part in (key, value)]
        if kind is FunctionType:
            own = self._places.holds(thing.__code__.co_filename)
            parts = [thing.__defaults__, thing.__kwdefaults__, thing.__closure__]
            return [*parts, thing.__dict__] if own or "__wrapped__" in thing.__dict__ else None
        is_class = issubclass(kind, type)
        module = str(type.__getattribute__(thing if is_class else kind, "__module__"))
        if is_class:
            return [part for part in get_referents(thing) if type(part) is dict] if module in self._modules else None
        if kind in _OPAQUE or (module.startswith(_NOT_STATE) and module not in self._modules):
            return None
        return get_referents(thing)

    def _watch(self, things: list[Any]) -> None:
        for start in range(0, len(things), _CHUNK):
            objects = things[start : start + _CHUNK]
            self._chunks.append((objects, [_contents([thing]) for thing in objects], _contents(objects)))

    def _differ(self, now: list[Any], then: list[Any]) -> bool:
        """An equal number or text in place of another is no change."""
        return len(now) != len(then) or (not _same(now, then) and self._words(now, True) != self._words(then, True))

    def _words(self, things: list[Any], by_identity: bool = False) -> list[Any]:
        def word(thing: Any) -> Any:
            return _atom(thing) if type(thing) in _ATOMS else id(thing) if by_identity else self._numbers.get(id(thing))

        return [word(thing) for thing in things]


def _is_skipped(key: object) -> bool:
    return type(key) is str and key in _NOT_STATE_KEYS


def _contents(objects: list[Any]) -> list[Any]:
    """One call for many objects. The collector does not visit text keys, so a lone dict adds them itself."""
    if len(objects) == 1 and type(objects[0]) is dict:
        table = objects[0]
        if "__module__" in table:
            table = {key: value for key, value in list(table.items()) if key not in _BOOKKEEPING}
        return [*table, *table.values()]
    return get_referents(*objects)


def _same(left: list[Any], right: list[Any]) -> bool:
    return len(left) == len(right) and all(map(is_, left, right))


def _atom(thing: Any) -> Any:
    kind = type(thing)
    if kind is int:
        return hex(thing)  # repr refuses very long integers
    return ascii(thing) if kind in _ATOMS else kind.__name__


def _value(thing: Any, kind: type) -> Any:
    """A date, a decimal or an array keeps its value out of the collector's sight."""
    if kind.__flags__ & 0x4000 and not issubclass(kind, (str, bytes, int, float)):  # Py_TPFLAGS_HAVE_GC
        return None
    try:
        return crc32(memoryview(thing).tobytes())
    except (TypeError, ValueError, BufferError):
        native = next(base for base in kind.__mro__ if type(vars(base).get("__repr__", _value)) is not FunctionType)
        return None if native is object else native.__repr__(thing)  # type: ignore[call-arg]
