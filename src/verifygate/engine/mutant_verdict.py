"""One mutant's verdict.

A kill is a failure that happens twice, and that the same request without the edit does not have.
A survivor has faced every test that could see it. Whatever a route cannot show goes to a slower one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from verifygate.engine.baseline import Baseline, Doubts
from verifygate.engine.controls import REPEAT_SEED, Control, Controls, Fairness
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Ending, Route, RunRequest, RunResult
from verifygate.engine.test_selection import Scope, Selection
from verifygate.lab.budget import OutOfTime
from verifygate.model.evidence import MutantStatus, family

_FIRST_GUESSES = 40
_MOST_ROUNDS = 12
_MORE_DRAWS = 6


@dataclass(frozen=True)
class MutantVerdict:
    """`proof` is the sequence of tests that killed it. A survivor that `leaked` state could be seen by any test.

    A kill `at_import` is no test's merit, and a `crowded` one was made beside other runs.
    A mutant that is `discarded` does not compile. `doubts` are about the tests that it met.
    `ran` is all that its runs entered, where that is known. An error that has a killer is caught only by chance.
    One that is `unvetted` was kept from an interrupted run, which had yet to see whether its killer is flaky.
    """

    status: MutantStatus
    killed_by: str | None = None
    note: str = ""
    proof: tuple[str, ...] = ()
    leaked: bool = False
    at_import: bool = False
    crowded: bool = False
    discarded: bool = False
    unvetted: bool = False
    doubts: Doubts = Doubts()
    ran: frozenset[str] | None = field(default=None, compare=False)


OUT_OF_TIME = MutantVerdict(MutantStatus.NOT_RUN, note="the budget ran out")
_NO_SOUND_TEST = MutantVerdict(MutantStatus.NOT_RUN, note="only failing or flaky tests could see it")


class _Unfair(Exception):
    """These tests, on this route, cannot give a verdict."""


@dataclass(frozen=True)
class Judge:
    """With `thorough`, every survivor faces the whole suite."""

    pool: Pool
    baseline: Baseline
    controls: Controls
    thorough: bool

    def verdict(self, selection: Selection, known: Doubts) -> MutantVerdict:
        hearing = _Hearing(self, selection, known)
        return replace(hearing.verdict(), doubts=hearing.doubts, ran=hearing.ran)

    def kills(self, selection: Selection, tests: Sequence[str], known: Doubts) -> bool | None:
        """Whether one of these tests, by itself, kills the mutant. None if no route can say."""
        return _Hearing(self, selection, known).kills(tests)


class _Hearing:
    def __init__(self, judge: Judge, selection: Selection, doubts: Doubts) -> None:
        self._pool, self._baseline, self._controls = judge.pool, judge.baseline, judge.controls
        self._selection, self._reach, self._thorough = selection, selection.reach, judge.thorough
        self.doubts = doubts
        self.ran: frozenset[str] | None = frozenset()
        can_swap = selection.edit.swap is not None and not self._reach.anywhere
        self._routes = [route for route in self._baseline.routes if can_swap or not route.preloaded]

    def verdict(self) -> MutantVerdict:
        if not (self._reach.tests or self._reach.anywhere):
            return MutantVerdict(MutantStatus.NO_COVERAGE, note="never reached: no test runs this line")
        why = ""
        for route in self._routes:
            try:
                verdict = self._on_route(route) if self._steady(self._selection.tests) else _NO_SOUND_TEST
                return verdict if verdict.status.caught or self._steady(self._selection.tests) else _NO_SOUND_TEST
            except _Unfair as unfair:
                why = str(unfair)
            except OutOfTime:
                return OUT_OF_TIME
        return MutantVerdict(MutantStatus.ERROR, note=why)

    def kills(self, tests: Sequence[str]) -> bool | None:
        for route in self._routes:
            try:
                found = self._round(route, tests)
                if isinstance(found, MutantVerdict):
                    return found.killed_by is not None and not found.at_import
                if found.in_force or self._reach.out_of_sight or not route.preloaded:
                    return False
            except (_Unfair, OutOfTime):
                continue
        return None

    def _steady(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if test not in self.doubts.flaky]

    def _on_route(self, route: Route) -> MutantVerdict:
        if route == self._routes[0] and (scouted := self._scout(route)):
            return scouted
        complete = not self._reach.anywhere and (route.preloaded or self._reach.scope is Scope.FILES)
        first = self._selection.tests if complete else self._first_guesses()
        run: MutantVerdict | RunResult | None
        try:
            run = self._round(route, first)
        except _Unfair:
            run = None  # out of their own order these tests fail anyway; the whole suite is still a fair trial
        if isinstance(run, MutantVerdict):
            return run
        leaked = run is None or not complete or self._may_have_leaked(route, run)
        if run is None or leaked or self._thorough:
            run = self._round(route, None)
        return run if isinstance(run, MutantVerdict) else self._survivor(route, run, leaked)

    def _scout(self, route: Route) -> MutantVerdict | None:
        """A swap misses what the function did at import, so it decides nothing; it finds the likely killer."""
        fastest = self._baseline.route
        if route.preloaded or not fastest.preloaded or self._selection.edit.swap is None:
            return None
        try:
            run = self._mutated(self._trial(fastest, self._selection.tests[:_FIRST_GUESSES], 1))
            if run.failure is None or run.timed_out:
                return None
            trial = self._trial(route, [run.failure.id], REPEAT_SEED)
            again = self._mutated(trial)
            if again.never_began and not self._baseline.is_green(again) and again.ending is not Ending.NOT_BUILT:
                return self._confirm_breakage(trial, again, set())
            return self._kill(trial, again, run.failure.id) if again.failure and not again.timed_out else None
        except _Unfair:
            return None

    def _first_guesses(self) -> list[str]:
        """Where each file costs its loading, try the likeliest file before all of them."""
        cases, tests = self._baseline.cases, self._selection.tests
        guesses = [test for test in tests if cases[test].file == cases[tests[0]].file][:_FIRST_GUESSES]
        return guesses if len(guesses) < len(cases) and self._pool.runner.abilities.selects else []

    def _survivor(self, route: Route, run: RunResult, leaked: bool) -> MutantVerdict:
        reach = self._reach
        if not (run.in_force or reach.out_of_sight):
            if not (route.preloaded or reach.loaded):
                return MutantVerdict(MutantStatus.NO_COVERAGE, note="never reached: no test imports this file")
            raise _Unfair("the mutant was not seen in force")
        tests = f"{len(reach.tests)} test{'s run' if len(reach.tests) > 1 else ' runs'} this line"
        if reach.scope is Scope.LOADING:
            note = "never checked: it acts at import, and the whole suite passes"
        elif reach.scope is not Scope.STATE:
            note = "never checked: no test notices"
        elif self._selection.never_different:
            note = f"never different: {tests}, with no value that the mutant treats otherwise"
        else:
            note = f"never checked: {tests} and none notices"
        return MutantVerdict(MutantStatus.SURVIVED, note=note, leaked=leaked)

    def _may_have_leaked(self, route: Route, run: RunResult) -> bool:
        """Whether the mutant left other state behind than the real code does, which any later test might read."""
        tests = run.tests
        marks = [at for at, _ in run.trail] + [at for at, t in enumerate(tests) if t in self._baseline.leave_state]
        if self._baseline.run.left_files:  # some test leaves a file: perhaps one of these, but for the mutant
            marks.append(len(tests) - 1)
        if run.left_files or not marks:
            return run.left_files
        checkpoints = _checkpoints(len(tests))
        prefix = tests[: 1 + next(at for at in checkpoints if at >= max(marks))]
        return self._controls.trail_of(self._looking(self._trial(route, tests, 1)).only(prefix)) != run.trail

    @staticmethod
    def _looking(trial: RunRequest) -> RunRequest:
        return replace(trial, checkpoints=_checkpoints(len(trial.tests or ())) if trial.route.preloaded else ())

    def _trial(self, route: Route, tests: Sequence[str] | None, chance: int) -> RunRequest:
        """A mutant can make a steady test depend on chance. Each run draws other numbers, the same in every check."""
        request = self._controls.request(route, None if tests is None else self._steady(tests), chance)
        return replace(request, skip=request.skip | self.doubts.flaky, edit=self._selection.edit, optional=True)

    def _mutated(self, trial: RunRequest) -> RunResult:
        if trial.tests == ():
            raise _Unfair("its tests are flaky")
        run = self._pool.run(trial)
        self.ran = None if self.ran is None or run.ran is None else self.ran | run.ran
        if run.ending in (Ending.UNAVAILABLE, Ending.FAULT):
            raise _Unfair(run.explanation)
        if run.foreign:
            raise _Unfair(f"{run.foreign[0]} was loaded from outside the snapshot")
        return run

    def _round(self, route: Route, tests: Sequence[str] | None) -> MutantVerdict | RunResult:
        """A kill, or the run in which every test passed."""
        seen_once: set[str | None] = set()
        for turn in range(_MOST_ROUNDS):
            trial = self._trial(route, tests, 1 + 2 * turn)
            watched = self._looking(trial)
            run = self._mutated(watched)
            if run.ending is Ending.NOT_BUILT:
                return MutantVerdict(MutantStatus.NOT_RUN, note="it does not compile", discarded=True)
            if self._baseline.is_green(run):
                if not run.results:
                    raise _Unfair("none of its tests was found")
                return run
            if run.failure is None:
                verdict = self._confirm_breakage(trial, run, seen_once)
            elif run.failure.hung:
                verdict = self._confirm_hang(watched, run, seen_once)
            else:
                verdict = self._confirm_failure(trial, run, seen_once)
            if verdict:
                return verdict
        raise _Unfair("its tests keep giving different answers")

    def _confirm_breakage(self, trial: RunRequest, run: RunResult, seen_once: set[str | None]) -> MutantVerdict | None:
        """The run failed outside any test. Only a failure to load is sure enough to need no repeat."""
        if trial.route.preloaded:
            raise _Unfair(run.explanation)
        trial = trial.only(()) if run.never_began else trial
        if not self._is_fair(self._controls.of_a_hang(trial, None) if run.timed_out else self._controls.of(trial)):
            return None
        if (run.ending is Ending.OUT_OF_TIME or not (run.never_began or run.timed_out)) and None not in seen_once:
            seen_once.add(None)
            return None
        broken, cases = {error.path for error in run.errors}, self._baseline.cases
        tests = self._steady([*(trial.tests or self._selection.tests), *self._baseline.passing])
        witness = next((test for test in tests if cases[test].file in broken), tests[0])
        if run.timed_out:
            status, note = MutantStatus.TIMEOUT, "importing it never ends" if run.never_began else "the tests never end"
        else:
            status = MutantStatus.KILLED
            note = "it breaks an import or the collection" if run.never_began else "it breaks the run outside any test"
        return MutantVerdict(status, witness, note, (witness,), at_import=run.never_began, crowded=run.crowded)

    def _confirm_hang(self, trial: RunRequest, run: RunResult, seen_once: set[str | None]) -> MutantVerdict | None:
        culprit = run.tests[-1]
        if not self._is_fair(self._controls.of_a_hang(self._until(trial, run), culprit)):
            return None
        if run.ending is Ending.OUT_OF_TIME and culprit not in seen_once:  # unlike CPU time, it may be the machine's
            seen_once.add(culprit)
            return None
        if culprit in self.doubts.flaky:
            return None
        proof = tuple(self._steady(run.tests))
        return MutantVerdict(MutantStatus.TIMEOUT, culprit, "the test never ends", proof, crowded=run.crowded)

    def _confirm_failure(self, trial: RunRequest, run: RunResult, seen_once: set[str | None]) -> MutantVerdict | None:
        """First the test alone, which is cheap and shares its control; then all that ran before it."""
        assert run.failure is not None and trial.chance is not None
        culprit, whole = run.failure.id, replace(self._until(trial, run), chance=trial.chance + 1)
        repeats = [whole]
        if culprit in self._baseline.cases and self._pool.runner.abilities.selects:
            repeats.insert(0, self._trial(trial.route, [culprit], trial.chance + 1))
        for repeat in dict.fromkeys(repeats):
            again = self._mutated(repeat)
            if again.failed(culprit) or culprit in seen_once:
                try:
                    return self._kill(repeat, again, culprit)
                except _Unfair:
                    if repeat == whole:
                        raise
        # It failed once and not again. Either the test is flaky, or the mutant makes it so and may fail it again.
        self._is_fair(self._controls.repeat(self._until(trial, run)))
        seen_once.add(culprit)
        return None

    def _until(self, trial: RunRequest, run: RunResult) -> RunRequest:
        """The trial as far as it got. A case that exists only because of the mutant comes with its family."""
        if not self._pool.runner.abilities.orders:
            return trial
        strangers = {family(test) for test in run.tests if test not in self._baseline.cases}
        if not strangers:
            return trial.only(run.tests)
        wanted = {family(test) for test in run.tests}
        return replace(trial, skip=trial.skip | {t for t in self._baseline.cases if family(t) not in wanted})

    def _kill(self, trial: RunRequest, run: RunResult, culprit: str) -> MutantVerdict | None:
        if not self._is_fair(self._controls.of(trial)) or culprit in self.doubts.flaky:
            return None
        proof = tuple(self._steady(trial.tests or [culprit]))
        if run.drew and self._may_pass(trial) and self._may_escape(trial):
            note = f"{culprit} catches it only with some random numbers; have a test fix them"
            return MutantVerdict(MutantStatus.ERROR, culprit, note)
        return MutantVerdict(MutantStatus.KILLED, culprit, proof=proof, crowded=run.crowded)

    def _may_escape(self, lucky: RunRequest) -> bool:
        """Whether the other tests, too, can all pass."""
        everyone = self._trial(lucky.route, None if self._reach.anywhere else self._selection.tests, REPEAT_SEED)
        return everyone.tests == lucky.tests or self._may_pass(everyone)

    def _may_pass(self, trial: RunRequest) -> bool:
        assert trial.chance is not None
        others = (replace(trial, chance=trial.chance + 1 + turn) for turn in range(_MORE_DRAWS))
        return any(self._baseline.is_green(self._mutated(other)) for other in others)

    def _is_fair(self, control: Control) -> bool:
        """False if the round must be played again."""
        self.doubts |= control.doubts
        if control.fairness is Fairness.UNFAIR:
            failure = control.run.failure
            said = f"{failure.id} fails" if failure else f"the run fails ({control.run.explanation})"
            raise _Unfair(f"{said} without the mutant too, under the same limits")
        return control.fairness is Fairness.FAIR


def _checkpoints(count: int) -> tuple[int, ...]:
    """After which tests to look at lasting state: each of the first, then ever more rarely, and the last."""
    marks, at = [], 0
    while at < count - 1:
        marks.append(at)
        at += 1 + at // 8
    return (*marks, count - 1) if count else ()
