"""The meter on one line of code. Rewritten functions call its methods in place of their operators."""

import operator
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Any

_TEXTS = (str, bytes, bytearray)
_SEQUENCES = (list, tuple, deque, *_TEXTS)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
CONTAINERS = (*_SEQUENCES, dict, set, frozenset, *_VIEWS)
_SCANS = (list.__contains__, tuple.__contains__, deque.__contains__)
# Text is handled a machine word at a time, so short strings cost nothing extra.
WORD = 8
_OPERATORS = {name.strip("_"): value for name, value in vars(operator).items() if name.startswith("__")}


def size(value: Any) -> int:
    """What it costs to go through a built-in container, without running any of the user's code."""
    kind = type(value)
    if issubclass(kind, CONTAINERS):
        base: Any = next(base for base in CONTAINERS if issubclass(kind, base))
        length: int = base.__len__(value)
        return length // WORD if base in _TEXTS else length
    return 0


class _Keys:
    def __getitem__(self, key: object) -> object:
        return key


class _Edited:
    """A list about to lose or gain items, which moves all that follow them."""

    def __init__(self, line: "Line", items: list[Any]) -> None:
        self._line, self._items = line, items

    def _moved(self, key: Any) -> int:
        length = len(self._items)
        if isinstance(key, slice):
            return length - key.indices(length)[0]
        return length - key % length if isinstance(key, int) and length else 0

    def __delitem__(self, key: Any) -> None:
        self._line.hidden += self._moved(key)
        del self._items[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        before, moved = len(self._items), self._moved(key)
        self._items[key] = self._line.each(value)
        self._line.hidden += moved if len(self._items) != before else 0


class Line:
    """`step` counts the times that the line ran, and `hidden` the work done for it inside built-ins."""

    def __init__(self, charge: Any) -> None:
        self._charge = charge
        self.reset()

    def reset(self) -> None:
        self.step = count(1).__next__
        self.hidden = 0

    def read(self) -> tuple[int, int]:
        reading = self.step() - 1, self.hidden
        self.reset()
        return reading

    def callee(self, function: Any) -> Any:
        return self._charge(self, function)

    def whole(self, value: Any) -> Any:
        self.hidden += len(value) if type(value) is range else size(value)
        return value

    def made(self, value: Any) -> Any:
        self.hidden += size(value)
        return value

    def each(self, items: Any) -> Any:
        """Charge for an iterable that is about to be used up."""
        kind = type(items)
        return self.pulled(items) if hasattr(kind, "__next__") and not hasattr(kind, "keys") else self.whole(items)

    def pulled(self, items: Any) -> Iterator[Any]:
        return map(self._one, items)

    def _one(self, item: Any) -> Any:
        self.hidden += 1
        return item

    def keys(self) -> _Keys:
        return _Keys()

    def edited(self, value: Any) -> Any:
        plain = isinstance(value, list) and type(value).__delitem__ is list.__delitem__
        return _Edited(self, value) if plain else value

    def contains(self, item: Any, container: Any) -> bool:
        kind = type(container)
        scans = getattr(kind, "__contains__", None) in _SCANS and kind.__iter__.__class__ is type(list.__iter__)
        if scans or kind is _VIEWS[1]:
            rest = iter(container)
            found = item in rest
            self.hidden += len(container) - operator.length_hint(rest)
            return found
        if kind in _TEXTS:
            found = item in container
            self.hidden += container.find(item) // WORD if found else size(container)
            return found
        lazy = hasattr(kind, "__next__") and not hasattr(kind, "__contains__")
        return item in (self.pulled(container) if lazy else container)

    def compare(self, name: str, left: Any, right: Any) -> Any:
        if type(left) is not int and (smaller := min(size(left), size(right))):
            unequal = name in ("eq", "ne") and size(left) != size(right)
            self.hidden += 0 if unequal else smaller
        return _OPERATORS[name](left, right)

    def grow(self, name: str, left: Any, right: Any) -> Any:
        """`text += more` on a plain variable, which CPython does in place."""
        if type(left) is str and name in ("add", "iadd"):
            self.hidden += size(right)
            return left + right
        return self.binary(name, left, right)

    def binary(self, name: str, left: Any, right: Any) -> Any:
        result = _OPERATORS[name](left, right)
        if type(result) is not int and isinstance(result, CONTAINERS):
            if name in ("and", "iand"):
                self.hidden += min(size(left), size(right))
            elif name == "sub":
                self.hidden += size(left)
            elif result is left and name != "imul":
                self.hidden += len(right) if type(right) is range else size(right)
            else:
                self.hidden += size(result)
        return result
