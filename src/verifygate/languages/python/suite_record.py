"""What each test of a whole run did, and which of those results still hold after an edit.

The rule is that for a mutant: a test that runs no edited code can see the edit only through state that others leave.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from verifygate.engine.baseline import LOOKS_AT_STATE
from verifygate.engine.runner import Seconds
from verifygate.languages.base import Doubt
from verifygate.languages.python.affected.test_map import keys_in
from verifygate.languages.python.runner.results import PytestResult
from verifygate.model.evidence import Outcome
from verifygate.probe.calls import UNFOLLOWED, key_of
from verifygate.probe.messages import Reached

# By signal, as in `CoveragePlan.names`.
Names = Mapping[int, tuple[str, str]]
# With less to spare than this share of the suite's time, the risk of running it twice is not repaid.
_WORTH_SPARING = 0.3
_LEAST_SECONDS = 0.25


class Kept(NamedTuple):
    """One test's result. That of a test which is `unsure` is never taken in place of a run."""

    outcome: Outcome
    unsure: bool
    took: Seconds
    output: str
    ran: str
    hits: frozenset[int]
    reads: frozenset[str]
    openers: frozenset[tuple[str, str]]
    inspected: frozenset[str]
    inputs: Sequence[Any]

    @classmethod
    def of(cls, result: PytestResult) -> "Kept":
        seen = result.reached
        plain = Reached(seen.hits, reads=seen.reads, openers=seen.openers, inspected=seen.inspected, ran=seen.ran)
        is_special = result.failed or result.reads_source or not result.observed or result.records.keys() - {"inputs"}
        unsure = bool(is_special) or seen != plain or UNFOLLOWED in seen.ran
        reached = seen.ran, seen.hits, seen.reads, seen.openers, seen.inspected
        return cls(result.outcome, unsure, result.took, result.output, *reached, result.records.get("inputs", ()))

    def signals(self) -> set[int]:
        return {*self.hits, *(signal for record in self.inputs for signal, *_ in record)}

    def result(self, name: str, today: Mapping[int, int]) -> PytestResult:
        """With each signal as it is numbered `today`."""
        hits = frozenset(today[signal] for signal in self.hits)
        reached = Reached(hits, reads=self.reads, openers=self.openers, inspected=self.inspected, ran=self.ran)
        inputs = [[[today[signal], *rest] for signal, *rest in record] for record in self.inputs]
        records = {"inputs": inputs} if inputs else {}
        return PytestResult(
            name, self.outcome, self.took, self.output, breadth=len(hits), reached=reached, records=records
        )


@dataclass(frozen=True)
class Split:
    """The results that are `spared`, and the tests that the edit has `touched`. Some others must run with them."""

    spared: Mapping[str, PytestResult]
    touched: frozenset[str]

    def checkpoints(self, tests: Sequence[str]) -> tuple[int, ...]:
        """Among those of `tests` that run: the looks that tell the state that touched ones leave from the others'."""
        are_touched = (name in self.touched for name in tests if name not in self.spared)
        return tuple(at for at, (this, following) in enumerate(pairwise(are_touched)) if this != following)


@dataclass(frozen=True)
class SuiteRecord:
    """`tests` are in the suite's order, and `leavers` those that may leave state behind. `names` are by signal."""

    tests: dict[str, Kept]
    leavers: frozenset[str]
    names: list[tuple[int, tuple[str, str]]]

    def split(self, tests: Sequence[str], cases: Collection[str], functions: Collection[str], names: Names) -> Split:
        """Of today's `tests`, after an edit to these `cases` and `functions`. Raises `Doubt` if all must run."""
        known, signals = {name for _, name in self.names}, {name: signal for signal, name in names.items()}
        today = {signal: signals[name] for signal, name in self.names if name in signals}
        edited, rewatched = set(map(key_of, functions)), {key_of(name[0]) for name in signals if name not in known}
        ran_it = (name for name, kept in self.tests.items() if edited and not edited.isdisjoint(keys_in(kept.ran)))
        touched = frozenset({*cases, *ran_it, *self.tests.keys() ^ set(tests)})
        if not touched.isdisjoint(self.leavers):
            raise Doubt("a test that the edit reaches leaves state behind")
        if [name for name in tests if name not in touched] != [name for name in self.tests if name not in touched]:
            raise Doubt("the tests are in another order")

        def holds(kept: Kept) -> bool:
            is_seen = kept.signals() <= today.keys() and not (rewatched and rewatched & keys_in(kept.ran))
            return is_seen and not kept.unsure

        # The first test's record has what the collection called, too.
        others = (name for name in tests[1:] if name not in touched and name not in self.leavers)
        spared = {name: self.tests[name].result(name, today) for name in others if holds(self.tests[name])}
        saved, whole = (sum(one.took.wall for one in group.values()) for group in (spared, self.tests))
        if saved < max(_WORTH_SPARING * whole, _LEAST_SECONDS):
            raise Doubt("the others take little time")
        return Split(spared, touched)

    def agrees_with(self, results: Sequence[PytestResult]) -> bool:
        """A test that does otherwise than before may need one that was spared. A new one must pass."""
        return all(
            one.outcome is (self.tests[one.id].outcome if one.id in self.tests else Outcome.PASSED) for one in results
        )

    def newly_entered(self, results: Sequence[PytestResult], cases: Collection[str]) -> set[str]:
        """The keys of the functions that one of these tests did not enter before. For edited `cases`, of all."""
        before = {one.id: self.tests[one.id].ran for one in results if one.id not in cases and one.id in self.tests}
        differing = (one for one in results if before.get(one.id) != one.reached.ran)
        return {key for one in differing for key in keys_in(one.reached.ran) - keys_in(before.get(one.id, ""))}

    def marked(self, results: Sequence[PytestResult]) -> tuple[PytestResult, ...]:
        """A whole suite's, with a state wherever a look at it would cover the `leavers`."""
        stride, covered, found = 1 + len(results) // LOOKS_AT_STATE, len(results), []
        for at, result in reversed(list(enumerate(results))):
            is_a_look = at < covered and result.id in self.leavers
            covered = at + 1 - stride if is_a_look else covered
            state = 0 if is_a_look else None
            found.append(result if result.state == state else replace(result, state=state))
        return tuple(reversed(found))
