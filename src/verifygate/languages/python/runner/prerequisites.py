"""Tests that a plugin lets run only after others, which are then run with them."""

import threading
from collections.abc import Callable, Iterator, Sequence

from verifygate.engine.order import find_culprit
from verifygate.languages.python.runner.results import PytestResult, PytestRun
from verifygate.model.evidence import Outcome
from verifygate.probe.messages import Imposed

# Whether the last of these tests passes after the others, on today's code.
Passes = Callable[[Sequence[str]], bool]


class Prerequisites:
    """A test may have some if, out of its place, it is skipped, or fails though it asked a plugin for that place.

    One that only fails has none: it depends on other tests without saying so.
    """

    def __init__(self, watched: PytestRun) -> None:
        imposed = watched.provenance.imposed if watched.provenance else Imposed()
        self.any_order = not imposed.order
        self._places, self._placed = {name: at for at, name in enumerate(imposed.order)}, set(imposed.placed)
        self._passing = {one.id: at for at, one in enumerate(watched.results) if one.outcome is Outcome.PASSED}
        self._files = {case.id: case.file for case in watched.cases}
        self._known: dict[str, Sequence[str]] = {}
        self._lock = threading.RLock()

    def before(self, tests: Sequence[str]) -> tuple[str, ...]:
        """The tests, each after those that it needs."""
        return tuple(dict.fromkeys(self._with_needs(tests)))

    def learn(self, results: Sequence[PytestResult], passes: Passes) -> None:
        for result in results:
            is_odd = result.outcome is Outcome.SKIPPED or (result.failed and result.id in self._placed)
            if is_odd and result.id in self._passing:
                with self._lock:
                    self._examine(result, passes)

    def _with_needs(self, tests: Sequence[str]) -> Iterator[str]:
        for test in tests:
            yield from self._with_needs(self._known.get(test, ()))
            yield test

    def _examine(self, result: PytestResult, passes: Passes) -> None:
        test = result.id
        if test in self._known:
            return
        self._known[test] = ()
        earlier = [name for name, at in self._passing.items() if at < self._passing[test]]
        if result.failed:
            earlier = [name for name in earlier if self._places.get(name, len(self._places)) < self._places[test]]
        if not earlier or passes([test]):
            return
        for tests in ([name for name in earlier if self._files.get(name) == self._files.get(test)], earlier):
            if one := find_culprit(tests, lambda some: passes([*some, test])):
                self._known[test] = [one] if passes([one, test]) else tests[: tests.index(one) + 1]
                return
