"""What the baseline run notes about each test, besides where it went."""

from __future__ import annotations

from collections import deque
from typing import Any

# A hot function is called millions of times, and its first calls in a test tell what its inputs are like.
_CALLS_A_TEST = 2000
_LARGE_NUMBER = 2**31 - 1
_LARGE_SIZE = 1000
_SIZED: Any = (str, bytes, bytearray, list, tuple, set, frozenset, deque, dict)
_KINDS = {str: "text", bytes: "bytes", bytearray: "bytes", dict: "mapping"}


def classes(value: Any) -> tuple[str, ...]:
    """The value's kind, then its classes. No code of the project's runs, and no iterator moves."""
    kind = type(value)
    if value is None:
        return ("none",)
    if kind is bool:
        return ("flag",)
    if kind is int or kind is float or (kind.__name__ == "Decimal" and kind.__module__ == "decimal"):
        if value.is_nan() if kind not in (int, float) else value != value:
            return "number", "malformed"
        large = not -_LARGE_NUMBER < value < _LARGE_NUMBER if kind in (int, float) else value.adjusted() >= 9
        return "number", "largest" if large else "other" if value else "empty"
    if kind is range:
        return "collection", _size_class(len(value[:_LARGE_SIZE]))
    if not issubclass(kind, _SIZED):
        return ("object",)
    base = next(base for base in _SIZED if issubclass(kind, base))
    size = _size_class(base.__len__(value))
    foreign = base in (str, bytes, bytearray) and not base.isascii(value)
    return (_KINDS.get(base, "collection"), size, "non-ASCII") if foreign else (_KINDS.get(base, "collection"), size)


def _size_class(size: int) -> str:
    return "largest" if size >= _LARGE_SIZE else "many" if size > 1 else "one" if size else "empty"


def _fields(value: Any) -> list[tuple[str, Any]]:
    """Of a pydantic model, which is what a request's body becomes."""
    is_a_model = "__pydantic_custom_init__" in vars(type(value))
    return list(object.__getattribute__(value, "__dict__").items()) if is_a_model else []


class Observer:
    """`entered` gets the arguments of every call to a changed public function, with that function's signal."""

    def __init__(self) -> None:
        self._calls: dict[int, int] = {}
        self._seen: set[tuple[int, str, tuple[str, ...]]] = set()

    def entered(self, signal: int, arguments: dict[str, Any]) -> None:
        calls = self._calls[signal] = self._calls.get(signal, 0) + 1
        if calls <= _CALLS_A_TEST:
            for name, value in arguments.items():
                if name != "self":
                    self._seen.add((signal, name, classes(value)))
                    for field, inner in _fields(value):
                        self._seen.add((signal, f"{name}.{field}", classes(inner)))

    def take(self) -> list[tuple[int, str, tuple[str, ...]]]:
        """What was seen since the last call. The collection's goes with the first test."""
        seen, self._seen, self._calls = self._seen, set(), {}
        return sorted(seen)
