"""The cases that a search keeps in order to vary them, and how likely each is to be picked."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence

from .cases import PinnedCase

_FRONT = 8  # the cases that get furthest into the unit, and are varied most


def _lack(pin: PinnedCase) -> tuple[str, ...]:
    """The first. The name of a missing file is of our own making, so it tells nothing new."""
    return tuple(kind if kind == "path" else name for kind, name in pin.lacks[:1])


class Pools:
    """`steps` gives the steps between lines that a case takes in the unit.

    `parents` each did something that none before had done. By mutant, `near` ones run it and `warm` ones nearly
    fail on it. `stones` fail on the way to the unit, and are kept by where they got to. Those of either kind that
    are `lacking` something have not been given it yet.
    """

    def __init__(self, chance: random.Random, steps: Callable[[PinnedCase], set[tuple[int, int, int]]]) -> None:
        self._chance, self._steps = chance, steps
        self.parents: list[PinnedCase] = []
        self.near: dict[str, list[PinnedCase]] = {}
        self.warm: dict[str, dict[object, PinnedCase]] = {}
        self.stones: dict[object, PinnedCase] = {}
        self.lacking: list[PinnedCase] = []
        self._features: set[object] = set()
        self._swept: set[PinnedCase] = set()

    def admit(self, pin: PinnedCase) -> bool:
        """Whether it is a new parent."""
        way = frozenset(self._steps(pin))
        lacks = [(lack, way) for lack in _lack(pin)]
        scene = way, ".mkdir(" in pin.case.text, ".write_text(" in pin.case.text
        features = {(pin.misuse, feature) for feature in (*pin.arcs, pin.raises, *lacks, *[scene] * (not pin.misuse))}
        if features <= self._features:
            return False
        self._features |= features
        self.parents.append(pin)
        self.lacking += [pin] * bool(lacks)
        return True

    def note_stone(self, pin: PinnedCase) -> None:
        key = pin.arcs, _lack(pin)
        self.lacking += [pin] * bool(pin.lacks and key not in self.stones)
        self.stones[key] = pin

    def note_warm(self, mutant: str, detour: object, pin: PinnedCase) -> None:
        warm = self.warm.setdefault(mutant, {})
        warm[detour] = min(warm.get(detour, pin), pin, key=lambda one: one.cost)

    def next_to_sweep(
        self, killers: Iterable[PinnedCase], is_promising: Callable[[PinnedCase], bool]
    ) -> PinnedCase | None:
        """Of the parents that work, the one with most steps that no earlier one has taken.

        Then come the `killers` and the other parents, which may have taken another way within one line.
        """
        done = {step for pin in self._swept for step in self._steps(pin)}
        parents = [pin for pin in self.parents if not pin.accident and is_promising(pin)]
        fresh = [pin for pin in parents if not self._steps(pin) <= done]
        others = (pin for pin in (*filter(is_promising, killers), *parents) if not pin.accident and not pin.is_slow)
        fresh = fresh or [pin for pin in others if pin not in self._swept]
        best = min(fresh, key=lambda pin: (pin.is_slow, -len(self._steps(pin) - done), pin.cost), default=None)
        self._swept.update(filter(None, [best]))
        return best

    def picker(
        self, mutants: Sequence[str], is_lost: bool, is_promising: Callable[[PinnedCase], bool]
    ) -> Callable[[], PinnedCase | None]:
        """For one round against these mutants. A search that `is_lost` has no working case. None: start anew."""
        near = [self.near[key] for key in mutants if self.near.get(key)]
        warm = [list(self.warm[key].values()) for key in mutants if self.warm.get(key)]
        parents = [*filter(is_promising, self.parents)] or self.parents
        ranked = sorted(parents, key=lambda pin: (pin.misuse, pin.is_slow, -len(self._steps(pin))))
        furthest = [*ranked[:_FRONT], *[pin for pin in ranked if not pin.raises][: _FRONT // 2]]
        stones, roll, pick = list(self.stones.values()), self._chance.random, self._chance.choice

        def one() -> PinnedCase | None:
            first = roll()
            pool = pick(warm) if warm and first < 0.3 else pick(near) if near and first < 0.55 else parents
            if stones and roll() < (0.4 if is_lost else 0.05):
                pool = stones
            elif pool is parents and roll() < 0.6:
                pool = furthest
            return pick(pool) if pool and first < 0.85 else None

        return one
