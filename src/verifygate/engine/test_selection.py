"""For each mutant, the tests that could see it, likeliest killer first.

The order never depends on other mutants' results, so workers and shards agree on the killer.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath

from verifygate.engine.baseline import Baseline
from verifygate.engine.runner import Mutation
from verifygate.model.evidence import Mutant, family

_SLOW_SECONDS = 0.5
_BY_LIKELIHOOD = 10
_WITNESSES = 2


class Scope(Enum):
    """Who could see a mutant, besides the tests that run its code."""

    STATE = auto()  # any test, if it leaves other state behind than the real code does
    FILES = auto()  # any test, if it leaves a file behind: the others run in processes of their own
    LOADING = auto()  # any test, since it acts as the project loads
    UNKNOWN = auto()  # any test, since nothing showed who runs it


@dataclass(frozen=True)
class Reach:
    """What a language's coverage says of one mutant. Where any test could see it, `tests` are only the first to try.

    `differing` are those of `tests` that give it a value that it treats otherwise, where that is known.
    It is `out_of_sight` if some test runs it where the runner cannot see it in force. Its file may not be `loaded`.
    """

    tests: tuple[str, ...] = ()
    scope: Scope = Scope.STATE
    differing: tuple[str, ...] | None = None
    out_of_sight: bool = False
    loaded: bool = True

    @property
    def anywhere(self) -> bool:
        return self.scope in (Scope.LOADING, Scope.UNKNOWN)


@dataclass(frozen=True)
class Selection:
    """All that a verdict needs. `tests` are sound, in the order to try them."""

    edit: Mutation
    reach: Reach
    tests: tuple[str, ...]
    never_different: bool = False


class Selector:
    def __init__(self, baseline: Baseline, changed_tests: Collection[str]) -> None:
        self._baseline, self._changed = baseline, changed_tests
        self._positions = {name: at for at, name in enumerate(baseline.results)}

    def select(self, mutant: Mutant, edit: Mutation, reach: Reach) -> Selection:
        return Selection(edit, reach, self.tests(mutant, reach), reach.differing == () and not reach.anywhere)

    def tests(self, mutant: Mutant, reach: Reach) -> tuple[str, ...]:
        if reach.anywhere:
            return self.ordered(mutant, reach.tests) or self.ordered(mutant, self._positions)
        tests = self.ordered(mutant, reach.tests if reach.differing is None else reach.differing)
        if len(tests) >= _WITNESSES:
            return tests
        # A few run anyway, to show that the mutant was in force even if one of them proves flaky.
        return tuple(dict.fromkeys((*tests, *self.ordered(mutant, reach.tests))))[:_WITNESSES]

    def ordered(self, mutant: Mutant, tests: Iterable[str]) -> tuple[str, ...]:
        """After the likeliest few, the suite's own order: it sets each shared fixture up once."""
        ranked = self._likeliest_first(mutant, filter(self._baseline.is_sound, tests))
        rest = sorted(ranked[_BY_LIKELIHOOD:], key=lambda test: (self._is_slow(test), self._positions[test]))
        return (*ranked[:_BY_LIKELIHOOD], *rest)

    def _is_slow(self, test: str) -> bool:
        return self._baseline.results[test].took.wall > _SLOW_SECONDS

    def _likeliest_first(self, mutant: Mutant, tests: Iterable[str]) -> list[str]:
        """Slow tests last, new ones first, then by likeness of name. One case of a function comes before its rest."""
        words = {word for word in re.split(r"[\W_]+", mutant.unit.lower()) if len(word) > 2}
        words.add(PurePosixPath(mutant.path).stem.strip("_").lower())
        likeness: dict[str, int] = {}
        keys = {}
        for test in sorted(tests, key=lambda test: (-self._baseline.results[test].breadth, self._positions[test])):
            function = family(test)
            is_later = function in likeness
            if not is_later:
                likeness[function] = sum(word in function.lower() for word in words)
            keys[test] = (self._is_slow(test), test not in self._changed, is_later, -likeness[function])
        return sorted(keys, key=keys.__getitem__)
