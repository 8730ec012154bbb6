"""One project, from its changed files to its evidence: what runs when.

    this thread   the adapter makes mutants ..... wait ............................... gather
    worker 1      baseline ...... new tests repeated and alone, replays, mutants ...
    worker 2      shuffled suite ................ order, mutants ...................

Each item is inconclusive until its step has finished.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from verifygate.engine import order, red_green
from verifygate.engine.baseline import Baseline, Doubts, fails_plainly, run_baseline, slower
from verifygate.engine.controls import Controls
from verifygate.engine.mutant_verdict import OUT_OF_TIME, Judge, MutantVerdict
from verifygate.engine.mutation_run import Elsewhere, MutationRun, Target
from verifygate.engine.old_debt import flaky_on_the_parent, old_debt
from verifygate.engine.order import Dependence, Order, OrderCheck
from verifygate.engine.pool import Pool, Purpose
from verifygate.engine.red_green import ChangedTest
from verifygate.engine.runner import Route, RunResult
from verifygate.engine.test_selection import Reach, Selector
from verifygate.lab.progress import Progress
from verifygate.model.evidence import Evidence, Finding, Gap, Mutant, MutantStatus, Replay, Suite, combine
from verifygate.model.ids import make_id
from verifygate.model.options import Options, Step

_ITEMS = {Step.LEDGER: "ledger", Step.MUTATION: "mutation", Step.RED_GREEN: "red-green", Step.ORDER: "isolation"}
_TESTS_NAMED = 3
_SPENT_ON = {
    Purpose.BASELINE: "the suite",
    Purpose.SHUFFLE: "the shuffled suite",
    Purpose.PARENT_CASES: "listing the parent's tests",
    Purpose.REPLAY: "replays on the parent",
    Purpose.MUTANT: "mutants",
    Purpose.CONTROL: "controls",
}


@dataclass(frozen=True)
class Plan:
    """`seed` is the shuffle's. A project that `has_changes` of its own has its order checked.

    `edited` are the change's files.
    """

    options: Options
    fix: bool = False
    memory_mb: int = 2048
    thorough: bool = False
    seed: int = 1
    has_changes: bool = True
    parent_differs: bool = True
    edited: frozenset[str] = frozenset()


class Adapter(ABC):
    """What a language knows about one project's change. The pipeline calls these in the order given."""

    elsewhere: Elsewhere | None = None

    def prepare(self, pool: Pool) -> None:  # noqa: B027
        """Submit runs of its own, to go beside the baseline."""

    def make_mutants(self) -> None:  # noqa: B027
        """Work to do while the baseline runs."""

    @abstractmethod
    def changed_tests(self, baseline: Baseline) -> Mapping[str, ChangedTest]: ...

    @abstractmethod
    def targets(self, baseline: Baseline) -> Sequence[Target]: ...

    @property
    @abstractmethod
    def mutants(self) -> Sequence[Mutant]:
        """Those made so far, in the report's order."""

    @abstractmethod
    def describe(self, baseline: Baseline | None, mutants: Sequence[Mutant]) -> Evidence:
        """The rows, each with the tests that ran it, and the lines without a mutant. It may start no run."""

    def inspect(self, pool: Pool, baseline: Baseline, evidence: Evidence) -> Evidence:
        """`evidence` with that for the checklist's judgement items."""
        return evidence

    def digest(self, test: str, dependence: Dependence | None) -> str:
        """What a waiver of this test's dependence, or with None of its flakiness, holds for."""
        return make_id("f", test, dependence.other) if dependence else ""


class Pipeline:
    """Afterwards `baseline` has every doubt of the run."""

    def __init__(self, pool: Pool, adapter: Adapter, plan: Plan, progress: Progress | None = None) -> None:
        self._pool, self._adapter, self._plan, self._progress = pool, adapter, plan, progress or Progress()
        self._steps = plan.options.steps
        self._pending = {"suite", *(item for step, item in _ITEMS.items() if step in self._steps)}
        self.baseline: Baseline | None = None
        self.interrupted = False
        self._changed: Mapping[str, ChangedTest] = {}
        self._mutation: MutationRun | None = None
        self._order: Order | None = None
        self._replays: list[Replay] = []
        self._to_blame: set[str] = set()
        self._old_debt: frozenset[str] = frozenset()
        self._reach: dict[str, Reach] = {}
        self._not_run = "the run was interrupted"

    @property
    def verdicts(self) -> Mapping[str, MutantVerdict]:
        return dict(self._mutation.verdicts) if self._mutation else {}

    def run(self) -> Evidence:
        """After a KeyboardInterrupt it returns what is known."""
        try:
            baseline = self._run()
            self._pending = {"test-quality"} if Step.CHECKLIST in self._steps else set()
            return self._adapter.inspect(self._pool, baseline, self._gather())
        except KeyboardInterrupt:
            self.interrupted = True
            self._pool.close()
            gaps = tuple(Gap(item, "The run was interrupted.") for item in sorted(self._pending))
            return combine(self._gather(), Evidence(gaps=gaps))

    def _run(self) -> Baseline:
        pool, plan = self._pool, self._plan
        orders = Step.ORDER in self._steps and plan.has_changes and (plan.options.shard or (1,))[0] == 1
        baseline, early = self._run_suite(orders)
        controls = Controls(pool, baseline, plan.memory_mb)
        self._changed = changed = self._adapter.changed_tests(baseline)
        vetted = pool.submit(self._vet_changed_tests, baseline, controls)
        debt = None if plan.options.audit else pool.submit(old_debt, pool, baseline, self._edited(baseline))
        check = OrderCheck(pool, baseline, controls, changed, plan.seed) if orders and baseline.passing else None
        replays: Future[list[Replay]] | None = None
        if Step.RED_GREEN in self._steps:
            how = {"fix": plan.fix, "parent_differs": plan.parent_differs}
            replays = pool.submit(red_green.replay, pool, baseline, changed, **how)
        targets = self._adapter.targets(baseline) if Step.MUTATION in self._steps else ()
        if (wanted := plan.options.only_mutants) is not None:
            targets = [target for target in targets if target.mutant.id in wanted]
        if plan.options.fail_fast and debt and self._suite(baseline, debt.result()).newly_failed:
            self._progress.suite_failed()
        self._reach = {target.mutant.id: target.reach for target in targets}
        doubts = self._doubt(vetted.result())
        # A chain of long runs may follow from the shuffle, so it starts before the mutants if it can.
        ordered = pool.submit(lambda known: check.judge(early.result(), known), doubts) if check and early else None
        self._start_mutants(baseline, controls, targets, doubts)
        self._replays = replays.result() if replays else []
        self._old_debt = debt.result() if debt else frozenset()
        if check:
            self._order = (ordered or pool.submit(check.judge, None, doubts)).result()
            doubts = self._doubt(self._order.doubts)
        doubts = self._finish_mutants(doubts)
        if self._order and self._order.misled:
            baseline = self._drop_fast_routes(baseline, self._order.misled)
            targets = [replace(target, known=None) for target in targets]
            self._start_mutants(baseline, Controls(pool, baseline, plan.memory_mb), targets, doubts)
            doubts = self._finish_mutants(doubts)
        self.baseline = baseline = replace(baseline, doubts=doubts)
        self._pending -= {"mutation", "ledger"}
        shown = {test: pool.submit(self._is_to_blame, baseline, test) for test in doubts.flaky & changed.keys()}
        self._to_blame = {test for test, answer in shown.items() if answer.result()}
        self._pending.discard("isolation")
        self._replays = self._with_kills(red_green.without_flaky_reds(self._replays, doubts.flaky))
        return baseline

    def _suite(self, baseline: Baseline, old_debt: frozenset[str]) -> Suite:
        return baseline.suite(self._pool.runner.command, old_debt)

    def _edited(self, baseline: Baseline) -> set[str]:
        """Files and tests. A test has not been edited if only a fixture or a helper in another file has."""
        files, changed = self._plan.edited, self._changed
        return {*files, *(name for name in changed if changed[name].new or baseline.cases[name].defined_in in files)}

    def _is_to_blame(self, baseline: Baseline, flaky: str) -> bool:
        is_old = not self._changed[flaky].new and flaky_on_the_parent(self._pool, baseline, flaky)
        return not is_old and fails_plainly(self._pool, baseline, flaky)

    def _doubt(self, more: Doubts) -> Doubts:
        """Kept at once, so that an interrupt loses none."""
        assert self.baseline is not None
        self.baseline = replace(self.baseline, doubts=self.baseline.doubts | more)
        return self.baseline.doubts

    def _run_suite(self, orders: bool) -> tuple[Baseline, Future[tuple[Route, RunResult]] | None]:
        """A budget is for mutants, so under one the shuffle waits for them."""
        pool, task = self._pool, f"suite: {self._pool.runner.command}"
        self._progress.start(task)
        first = pool.submit(run_baseline, pool)
        self._adapter.prepare(pool)
        early = None
        if orders and pool.runner.abilities.shuffles and not pool.serial and pool.budget.seconds is None:
            early = pool.submit(order.shuffle, pool, pool.runner.routes, self._plan.seed)
        self._adapter.make_mutants()
        self.baseline = first.result()
        self._progress.finish(task)
        self._pending.discard("suite")
        return self.baseline, early

    def _vet_changed_tests(self, baseline: Baseline, controls: Controls) -> Doubts:
        """Before any mutant, so that a new test that is flaky is known before it can be credited."""
        if self._steps.isdisjoint((Step.MUTATION, Step.RED_GREEN, Step.ORDER)):
            return Doubts()
        return controls.vet(baseline.route, [name for name in baseline.passing if name in self._changed])

    def _start_mutants(self, baseline: Baseline, controls: Controls, targets: Sequence[Target], doubts: Doubts) -> None:
        if baseline.run.foreign:
            self._not_run = "project modules were loaded from outside the snapshot"
        elif targets:
            judge = Judge(self._pool, baseline, controls, self._plan.thorough)
            self._mutation = MutationRun(judge, targets, self._changed, self._progress, self._plan.options.shard)
            self._mutation.start(doubts, self._adapter.elsewhere)

    def _finish_mutants(self, doubts: Doubts) -> Doubts:
        if self._mutation is None:
            return doubts
        self._mutation.finish(doubts)
        return self._doubt(self._mutation.doubts)

    def _drop_fast_routes(self, baseline: Baseline, test: str) -> Baseline:
        why = f"in another order {test} fails on the {baseline.route.name} route, and not when run plainly"
        routes = baseline.routes[-1:]
        return replace(baseline, routes=routes, notes=(*baseline.notes, slower(routes, why)))

    def _with_kills(self, replays: list[Replay]) -> list[Replay]:
        if not (self._mutation and self._plan.fix):
            return replays
        families = red_green.green_families(replays, self._changed)
        answers = [self._pool.submit(self._mutation.kills_any, tests) for tests in families]
        kills = {test: answer.result() for tests, answer in zip(families, answers, strict=True) for test in tests}
        return [replace(replay, kills=kills.get(replay.test)) for replay in replays]

    def _gather(self) -> Evidence:
        baseline, found, command = self.baseline, self._order, self._pool.runner.command
        mutants = tuple(self._judged_mutants())
        own = self._adapter.describe(baseline, mutants)
        if baseline is None:
            return combine(Evidence(Suite(command), mutants=mutants), own)
        passing, kept = set(baseline.passing), {mutant.id for mutant in mutants}
        rows = tuple(
            replace(
                row,
                tests=tuple(sorted(passing.intersection(row.tests))),
                mutants=tuple(name for name in row.mutants if name in kept),
                note=row.note or baseline.why_no_credit(row.tests),
            )
            for row in own.rows
        )
        selector = Selector(baseline, self._changed)
        mutants = tuple(
            self._explained(one, selector) if one.status.escaped else replace(one, hint="") for one in mutants
        )
        replays = red_green.without_flaky_reds(self._replays, baseline.doubts.flaky)
        unanswered = red_green.undecided(replays) if self._plan.fix else ()
        dependences = found.dependences if found else ()
        gathered = Evidence(
            suite=self._suite(baseline, self._old_debt),
            mutants=mutants,
            replays=tuple(replays),
            findings=(*self._flaky(baseline), *(self._dependent(baseline, one) for one in dependences)),
            shuffles=(found.shuffle,) if found else (),
            gaps=(*baseline.gaps, *(found.gaps if found else ()), *unanswered),
            notes=(*baseline.notes, *(found.notes if found else ()), *self._notes()),
        )
        return combine(gathered, replace(own, rows=rows))

    def _explained(self, mutant: Mutant, selector: Selector) -> Mutant:
        ran = selector.ordered(mutant, self._reach[mutant.id].tests)
        return replace(mutant, tests=ran[:_TESTS_NAMED], ran=len(ran))

    def _judged_mutants(self) -> Iterator[Mutant]:
        verdicts, otherwise = self.verdicts, MutantVerdict(MutantStatus.NOT_RUN, note=self._not_run)
        for mutant in self._adapter.mutants:
            if not (verdict := verdicts.get(mutant.id, otherwise)).discarded:
                yield replace(mutant, status=verdict.status, killed_by=verdict.killed_by, note=verdict.note)

    def _notes(self) -> Iterator[str]:
        if self._pool.collided:
            yield "Tests failed beside other workers and passed alone, so the rest ran one at a time."
        verdicts = self.verdicts
        left = sum(replace(verdict, doubts=Doubts()) == OUT_OF_TIME for verdict in verdicts.values())
        if left and self._pool.budget.ended:
            yield f"--fail-fast ended the mutants' budget, with {left} of {len(verdicts)} not run."
        elif left:
            spent = sorted(self._pool.spent.items(), key=lambda entry: -entry[1])
            where = ", ".join(f"{_SPENT_ON[purpose]} {seconds:.1f} s" for purpose, seconds in spent)
            yield (
                f"The budget of {self._pool.budget.seconds:g} s ran out with {left} of {len(verdicts)} mutants "
                f"not run. Summed over the workers, the time went to: {where}."
            )

    def _flaky(self, baseline: Baseline) -> Iterator[Finding]:
        doubts = baseline.doubts
        for test in sorted((doubts.flaky | doubts.suspects) & baseline.cases.keys()):
            seen = "failed once beside other workers, and passed alone: it is flaky, or shares something outside"
            if test in doubts.flaky:
                seen = "both passed and failed on the same code. It was given no credit for any kill or red"
            remedy = "Remove its dependence on time, chance or anything outside the test."
            finding = self._finding(baseline, "flaky", test, f"{test} {seen}.", remedy, None)
            yield replace(finding, advisory=test not in self._to_blame)

    def _dependent(self, baseline: Baseline, found: Dependence) -> Finding:
        other = found.other or "some earlier test"
        how = f"fails alone: it needs what {other} leaves behind" if found.needs else f"fails after {other}"
        message = f"{found.test} {how} (shuffle seed {found.seed})."
        message += " The parent has this dependence too." if found.inherited else ""
        remedy = "Have each test set up and undo its own state."
        if (found.needs or found.other) and (command := self._pool.runner.command_for(found.failing_order)):
            remedy += f" To see it fail: {command}"
        finding = self._finding(baseline, "order-dependent", found.test, message, remedy, found)
        return replace(finding, advisory=found.inherited)

    def _finding(
        self, baseline: Baseline, rule: str, test: str, message: str, remedy: str, dependence: Dependence | None
    ) -> Finding:
        case, digest = baseline.cases[test], self._adapter.digest(test, dependence)
        line = self._changed[test].line if test in self._changed else case.line
        return Finding(make_id("f", rule, test), rule, test, case.defined_in, line, message, remedy, digest)
