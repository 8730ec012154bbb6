"""All of a change's mutants: which to run, in what order and where, and which verdicts must be taken back."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from verifygate.engine.baseline import Baseline, Doubts
from verifygate.engine.controls import Fairness
from verifygate.engine.mutant_verdict import Judge, MutantVerdict
from verifygate.engine.runner import Mutation
from verifygate.engine.test_selection import Reach, Selection, Selector
from verifygate.lab.progress import Progress
from verifygate.model.evidence import Mutant, MutantStatus, in_shard

# Judges the selections somewhere else, and gives each verdict with its selection's position.
Elsewhere = Callable[[Baseline, Iterable[Selection]], Iterator[tuple[int, MutantVerdict]]]
# Kinds of mutant whose survival most often means a real gap.
_RISKIEST = ("undo-hunk", "raise.deletion", "statement.deletion", "condition", "operator", "keyword", "return")
_TASK = "mutants"
_WORTH_COMPANY = 3
_IN_A_SAMPLE = 16


@dataclass(frozen=True, eq=False)
class Target:
    """A mutant as its language hands it over. Those of one statement share a `group`.

    A verdict that is `known` comes from an earlier run; one that is `claimed`, from a tool that runs no controls.
    """

    mutant: Mutant
    edit: Callable[[], Mutation]
    reach: Reach
    group: Hashable = None
    known: MutantVerdict | None = None
    claimed: MutantVerdict | None = None


def riskiest_first(targets: Sequence[Target]) -> list[Target]:
    """Every statement's riskiest mutant before any statement's second, so that a budget leaves no row untried."""

    def risk(one: Target) -> int:
        return next((at for at, kind in enumerate(_RISKIEST) if one.mutant.operator.startswith(kind)), len(_RISKIEST))

    turns: Counter[Hashable] = Counter()
    keys = {}
    for one in sorted(targets, key=risk):
        turns[one.group] += 1
        keys[one] = (turns[one.group], risk(one))
    return sorted(keys, key=keys.__getitem__)


class MutationRun:
    """`verdicts` are by mutant id, and `doubts` those that they brought or that it was told of."""

    def __init__(
        self,
        judge: Judge,
        targets: Sequence[Target],
        changed_tests: Collection[str],
        progress: Progress,
        shard: tuple[int, int] | None = None,
    ) -> None:
        self._judge, self._pool, self._progress = judge, judge.pool, progress
        self._selector = Selector(judge.baseline, changed_tests)
        self._targets = [one for one in targets if in_shard(one.mutant, shard)]
        elsewhere = MutantVerdict(MutantStatus.NOT_RUN, note="another shard runs it")
        self.verdicts = {one.mutant.id: elsewhere for one in targets if not in_shard(one.mutant, shard)}
        self.doubts = judge.baseline.doubts
        self._lock = threading.Lock()
        self._unannounced = 0
        self._running: list[Future[None]] = []

    def start(self, doubts: Doubts, elsewhere: Elsewhere | None = None) -> None:
        self.doubts |= doubts
        for one in self._targets:
            if one.known:
                self._record(one, one.known)
        todo = [one for one in riskiest_first(self._targets) if not one.known]
        if self._pool.budget.seconds is None:
            todo = self._in_samples(todo)
        self._unannounced = len(todo)
        if elsewhere and todo and not self._pool.budget.is_spent:
            self._running = [self._pool.submit(self._judge_elsewhere, todo, elsewhere)]
            return
        if len(todo) >= _WORTH_COMPANY and not self._pool.budget.is_spent:
            baseline = self._judge.baseline
            whole = baseline.request(baseline.route, None)
            self._pool.try_company(replace(whole, skip=whole.skip | self.doubts.flaky), baseline.is_green)
        self._running = [self._pool.submit(self._judge_one, one) for one in todo]

    def _in_samples(self, todo: Sequence[Target]) -> list[Target]:
        """Each is like the whole, so the pace so far tells the time left. The quickest end it, on every worker."""
        slowest_first = sorted(todo, key=lambda one: (not one.reach.anywhere, -self._seconds(one.reach)))
        samples = len(todo) // _IN_A_SAMPLE or 1
        return [one for start in range(samples) for one in slowest_first[start::samples]]

    def _seconds(self, reach: Reach) -> float:
        results = self._judge.baseline.results
        return sum(results[test].took.wall for test in reach.tests if test in results)

    def finish(self, doubts: Doubts) -> None:
        """Take back each verdict that rests on a flaky test, or that other runs may have caused."""
        for future in self._running:
            future.result()
        self._progress.finish(_TASK)
        self.doubts |= doubts
        while doubted := self._doubted():
            for one in doubted:
                del self.verdicts[one.mutant.id]
            for future in [self._pool.submit(self._judge_one, replace(one, claimed=None)) for one in doubted]:
                future.result()

    def _doubted(self) -> list[Target]:
        """The killers are vetted first, all in one run: each by itself would pay for the set-up that they share."""
        baseline, fresh = self._judge.baseline, (one for one in self._targets if not one.known or one.known.unvetted)
        killers = {self.verdicts[one.mutant.id].killed_by for one in fresh} - self.doubts.flaky
        tests = [test for test in baseline.passing if test in killers]
        self.doubts |= self._pool.submit(self._judge.controls.vet, baseline.route, tests).result()
        return [one for one in self._targets if self._is_doubtful(one)]

    def _is_doubtful(self, one: Target) -> bool:
        verdict, flaky = self.verdicts[one.mutant.id], self.doubts.flaky
        if verdict.status is MutantStatus.SURVIVED and flaky:
            return flaky.issuperset(self._selector.tests(one.mutant, one.reach))
        return not flaky.isdisjoint(verdict.proof) or (verdict.crowded and self._pool.collided)

    def _announce(self) -> None:
        """Only once a mutant really runs."""
        with self._lock:
            if self._unannounced and not self._pool.budget.is_spent:
                self._progress.start(_TASK, self._unannounced)
                self._unannounced = 0

    def _select(self, one: Target) -> Selection:
        return self._selector.select(one.mutant, one.edit(), one.reach)

    def _judge_one(self, one: Target) -> None:
        self._announce()
        self._record(one, self._upheld(one.claimed) or self._judge.verdict(self._select(one), self.doubts))

    def _upheld(self, claimed: MutantVerdict | None) -> MutantVerdict | None:
        """Another tool's kill stands if its killer has a fair control."""
        if claimed is None or not claimed.status.caught:
            return claimed
        if claimed.killed_by is None or not self._judge.baseline.is_sound(claimed.killed_by):
            return None
        control = self._judge.controls.alone(claimed.killed_by)
        upheld = replace(claimed, proof=(claimed.killed_by,), doubts=control.doubts)
        return upheld if control.fairness is Fairness.FAIR or control.doubts.flaky else None

    def _judge_elsewhere(self, todo: list[Target], elsewhere: Elsewhere) -> None:
        self._announce()
        baseline = replace(self._judge.baseline, doubts=self.doubts)
        for at, verdict in elsewhere(baseline, map(self._select, todo)):
            self._record(todo[at], replace(verdict, crowded=False))

    def _record(self, one: Target, verdict: MutantVerdict) -> None:
        with self._lock:
            self.verdicts[one.mutant.id] = verdict
            self.doubts |= verdict.doubts
        if verdict.status.escaped:
            self._progress.escaped(replace(one.mutant, status=verdict.status))
        if not self._unannounced and verdict is not one.known:
            self._progress.advance(_TASK)

    def kills_any(self, tests: Sequence[str]) -> bool | None:
        """Whether one of these tests kills a mutant itself; None if unknown. A broken import is no test's merit."""
        wanted = set(tests)
        judged = [(one, v) for one in self._targets if not (v := self.verdicts[one.mutant.id]).discarded]
        caught = [(one, verdict) for one, verdict in judged if verdict.status.caught and not verdict.at_import]
        if any(verdict.killed_by in wanted for _, verdict in caught):
            return True
        any_mutant = any(not verdict.discarded for verdict in self.verdicts.values())
        sure = any_mutant and not any(verdict.status.unknown for _, verdict in judged)
        for one, _ in caught:
            chosen = list(tests) if one.reach.anywhere else [test for test in one.reach.tests if test in wanted]
            answer = self._judge.kills(self._select(one), chosen, self.doubts) if chosen else False
            if answer:
                return True
            sure = sure and answer is not None
        return False if sure else None
