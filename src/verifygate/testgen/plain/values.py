"""Plain values: their kinds, how they are drawn and varied, and how they are written as source."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from verifygate.testgen.plain.constants import Constants, matching

_NUMBERS = (0, 1, 2, 3, -1, 5, 10, 100)
_TEXTS = ("", "a", "abc", "Hello World", " ", "a b", "0", "42", "A", "é", "a,b", "/")
_LONGEST_TEXT, _MOST_ITEMS = 80, 4


class Sort(Enum):
    INTEGER = auto()
    FRACTION = auto()
    TEXT = auto()
    CHARACTER = auto()
    FIXED = auto()
    CHOICE = auto()
    LIST = auto()
    MAP = auto()
    ROW = auto()


@dataclass(frozen=True)
class Kind:
    """A value is written between `before` and `after`, which is all that there is to a FIXED one.

    A ROW has one value of each `inner` kind, and leaves out those that are written as nothing.
    A CHOICE has one of them; a LIST any number of the first; a MAP pairs of the two.
    """

    sort: Sort
    inner: tuple["Kind", ...] = ()
    before: str = ""
    after: str = ""
    span: range = range(-(2**31), 2**31)

    def within(self, before: str, after: str = "") -> "Kind":
        return replace(self, before=before + self.before, after=self.after + after)


def fixed(text: str) -> Kind:
    return Kind(Sort.FIXED, before=text)


def choice(*kinds: Kind) -> Kind:
    return kinds[0] if len(kinds) == 1 else Kind(Sort.CHOICE, kinds)


def integer(bits: int, signed: bool) -> Kind:
    """Wider ones keep to 32 bits: a greater count or size would mostly be a wait."""
    bits = min(bits, 32)
    return Kind(Sort.INTEGER, span=range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if signed else range(2**bits))


ABSENT, TEXT, FRACTION, CHARACTER = fixed(""), Kind(Sort.TEXT), Kind(Sort.FRACTION), Kind(Sort.CHARACTER)
BOOLEAN = choice(fixed("true"), fixed("false"))


def written(kind: Kind, value: Any, quote: Callable[[str], str]) -> str:
    def each(kinds: Sequence[Kind], values: Sequence[Any]) -> list[str]:
        return [written(inner, one, quote) for inner, one in zip(kinds, values, strict=False)]

    match kind.sort:
        case Sort.INTEGER | Sort.FRACTION:
            text = repr(value)
        case Sort.TEXT:
            text = quote(value)
        case Sort.CHARACTER:
            text = "'{}'".format({"'": "\\'", "\\": "\\\\", "\n": "\\n", "\t": "\\t"}.get(value, value))
        case Sort.FIXED:
            text = ""
        case Sort.CHOICE:
            text = written(kind.inner[value[0]], value[1], quote)
        case Sort.LIST:
            text = ", ".join(each(kind.inner * len(value), value))
        case Sort.MAP:
            entries = {key: item for key, item in (each(kind.inner, pair) for pair in value)}  # noqa: C416
            text = ", ".join(map(": ".join, entries.items()))
        case Sort.ROW:
            text = ", ".join(filter(None, each(kind.inner, value)))
    return kind.before + text + kind.after


def as_kind(kind: Kind, literal: str | float) -> Any:
    """The value for a literal that somebody wrote, or None if it is not of this kind."""
    if kind.sort is Sort.CHOICE:
        found = ((at, as_kind(inner, literal)) for at, inner in enumerate(kind.inner))
        return next((pair for pair in found if pair[1] is not None), None)
    if kind.sort is Sort.FIXED:
        return () if isinstance(literal, bool) and kind.before == str(literal).lower() else None
    if kind.sort is Sort.FRACTION and type(literal) in (int, float):
        return float(literal)
    is_whole = kind.sort is Sort.INTEGER and type(literal) is int and literal in kind.span
    return literal if is_whole or (kind.sort is Sort.TEXT and isinstance(literal, str)) else None


class Values:
    """Seeded. A value is often like the one drawn before it, since arguments that have something in common matter."""

    def __init__(self, constants: Constants, seed: str) -> None:
        self._constants, self.chance = constants, random.Random(seed)
        self._text, self._number = "", 0.0

    def draw(self, kind: Kind) -> Any:
        chance = self.chance
        match kind.sort:
            case Sort.INTEGER:
                return min(max(int(self._a_number()), kind.span.start), kind.span.stop - 1)
            case Sort.FRACTION:
                return round(self._a_number() + chance.choice((0.0, 0.0, 0.5, -0.25, 0.01)), 6) + 0.0
            case Sort.TEXT:
                self._text = self._a_text()[:_LONGEST_TEXT]
                return self._text
            case Sort.CHARACTER:
                return chance.choice(self._a_text() or "a")
            case Sort.CHOICE:
                return (at := chance.randrange(len(kind.inner))), self.draw(kind.inner[at])
            case Sort.LIST:
                return tuple(self.draw(kind.inner[0]) for _ in range(chance.randint(0, _MOST_ITEMS)))
            case Sort.MAP:
                return tuple(tuple(map(self.draw, kind.inner)) for _ in range(chance.randint(0, _MOST_ITEMS - 1)))
        return tuple(map(self.draw, kind.inner))

    def vary(self, kind: Kind, value: Any) -> Any:
        """One part of it is changed."""
        if kind.sort is Sort.TEXT:
            return self._edited(value)[:_LONGEST_TEXT]
        if kind.sort is Sort.CHOICE and self.chance.random() < 0.7:
            return value[0], self.vary(kind.inner[value[0]], value[1])
        if value and (kind.sort is Sort.ROW or (kind.sort is Sort.LIST and self.chance.random() < 0.7)):
            at = self.chance.randrange(len(value))
            return (*value[:at], self.vary(kind.inner[at % len(kind.inner)], value[at]), *value[at + 1 :])
        self._number = value if kind.sort in (Sort.INTEGER, Sort.FRACTION) else self._number
        return self.draw(kind)

    def _a_number(self) -> float:
        chance, known = self.chance, self._constants
        near = chance.choice(
            [*filter(None, (known.numbers, known.numbers, known.far_numbers)), _NUMBERS, [self._number]]
        )
        self._number = (
            chance.choice(near) + chance.choice((0, 0, 0, 1, -1))
            if chance.random() < 0.9
            else chance.randint(-50, 1000)
        )
        return self._number

    def _piece(self) -> str:
        chance, known = self.chance, self._constants
        source = chance.choice([*filter(None, (known.texts, known.texts, known.patterns, known.far_texts)), _TEXTS])
        piece = chance.choice(source)
        return matching(piece, chance) if source is known.patterns else piece

    def _a_text(self) -> str:
        luck = self.chance.random()
        if luck < 0.25:
            return self._text if luck < 0.08 else self._edited(self._text)
        if luck < 0.5 and self._constants.far_texts:
            return self.chance.choice(self._constants.far_texts)
        return "".join(self._piece() for _ in range(self.chance.choice((1, 1, 2, 3))))

    def _edited(self, text: str) -> str:
        chance = self.chance
        marks = [0, len(text), *(found.start() for found in re.finditer(r"\b|\W", text)), chance.randint(0, len(text))]
        start, end = sorted((chance.choice(marks), chance.choice(marks)))
        head, middle, tail, piece = text[:start], text[start:end], text[end:], self._piece()
        edits = (head + tail, head + piece + tail, head + piece + middle + tail, piece + text, text + piece, middle)
        return chance.choice(
            (*edits, head + middle.swapcase() + tail, head + middle * 2 + tail, head + middle[::-1] + tail)
        )
