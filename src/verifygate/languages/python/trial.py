"""One mutant's verdict.

A kill is a test's failure that happens twice, where the same tests pass unmutated by the same route.
A survivor has faced every test that could see it. Whatever a route cannot show goes to a slower one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from verifygate.languages.python.assignments import Assignment
from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.controls import Controls, is_green
from verifygate.languages.python.pool import Pool
from verifygate.languages.python.runner.results import Route, Run
from verifygate.languages.python.runner.worker import Job, OutOfTime
from verifygate.model.evidence import MutantStatus

# A suite this quick is simply run whole against each survivor.
_QUICK_SUITE_SECONDS = 0.1
_FIRST_GUESSES = 40
_MAX_ROUNDS = 12
DOES_NOT_COMPILE = "it does not compile"
_NOT_STATE = (".pytest_cache", ".hypothesis", "__pycache__", ".git/")


@dataclass(frozen=True)
class Verdict:
    """`proof` is the sequence of tests that killed it. A survivor that `leaked` state could be seen by any test."""

    status: MutantStatus
    killed_by: str | None = None
    note: str = ""
    proof: tuple[str, ...] = ()
    leaked: bool = False
    reached: int = 0
    at_import: bool = False


class _Unfair(Exception):
    """These tests, on this route, cannot give a verdict."""


class Trials:
    def __init__(self, pool: Pool, baseline: Baseline, controls: Controls, memory_mb: int, thorough: bool) -> None:
        self._pool, self._baseline, self._controls = pool, baseline, controls
        self._attempts: dict[str, int] = {}
        self._memory = max(memory_mb << 20, 2 * baseline.provenance.memory)
        self._thorough = thorough or baseline.seconds < _QUICK_SUITE_SECONDS
        self._limits = {name: self._allowance(result.cpu, result.wall) for name, result in baseline.results.items()}
        self._collection_limit = self._allowance(baseline.collected.cpu, baseline.collected.wall)

    def _allowance(self, cpu: float, wall: float) -> tuple[float, float]:
        """CPU time decides. The wall clock is looser, and is there for a mutant that waits for ever."""
        most = 5 + 3 * (self._baseline.seconds + self._baseline.collected.wall)
        return round(max(3 * cpu, min(1 + 10 * cpu, most)), 2), round(5 + 10 * wall, 2)

    def judge(self, assignment: Assignment) -> Verdict:
        if not assignment.reached:
            return Verdict(MutantStatus.NO_COVERAGE, note="never reached: no test runs this line")
        if not assignment.tests:
            return Verdict(MutantStatus.NOT_RUN, note="only failing or flaky tests could see it")
        why = ""
        try:
            for route in self._routes(assignment):
                if self._pool.lab.out_of_time:
                    raise OutOfTime
                try:
                    return self._on_route(route, assignment)
                except _Unfair as unfair:
                    why = str(unfair)
        except OutOfTime:
            return Verdict(MutantStatus.NOT_RUN, note="the budget ran out")
        return Verdict(MutantStatus.ERROR, note=why)

    def kills(self, assignment: Assignment, tests: Sequence[str]) -> bool | None:
        """Whether one of these tests, by itself, kills the mutant. None if no route can say."""
        for route in self._routes(assignment):
            try:
                verdict = self._round(route, assignment, tests)
                return isinstance(verdict, Verdict) and verdict.status.caught and not verdict.at_import
            except _Unfair:
                continue
            except OutOfTime:
                break
        return None

    def _routes(self, assignment: Assignment) -> list[Route]:
        can_swap = assignment.excerpt is not None and not assignment.everywhere
        return [route for route in self._baseline.route.and_slower() if can_swap or route is not Route.WARM]

    def _on_route(self, route: Route, assignment: Assignment) -> Verdict:
        if route is Route.COLD and (scouted := self._scout(assignment)):
            return scouted
        first = assignment.tests if route is Route.WARM else self._first_guesses(assignment)
        run: Verdict | Run | None = None
        try:
            run = self._round(route, assignment, first) if first else None
        except _Unfair:
            run = None  # out of their own order these tests fail anyway; the whole suite is still a fair trial
        if isinstance(run, Verdict):
            return run
        leaked = route is not Route.WARM or run is None or self._may_have_leaked(run)
        if leaked or self._thorough or run is None:
            run = self._round(route, assignment, None)
            if isinstance(run, Verdict):
                return run
        return self._survivor(route, assignment, run, leaked)

    def _scout(self, assignment: Assignment) -> Verdict | None:
        """A swap misses what the function did at import, so it decides nothing; it finds the likely killer."""
        if not (assignment.everywhere and assignment.excerpt and self._baseline.route is Route.WARM):
            return None
        try:
            run = self._mutated(Route.WARM, assignment, assignment.tests[:_FIRST_GUESSES], {"checkpoints": ()})
            if run.failure is None or run.timeout:
                return None
            verdict = self._round(Route.COLD, assignment, [run.failure.id], failed_before=run.failure.id)
        except _Unfair:
            return None
        return verdict if isinstance(verdict, Verdict) else None

    def _first_guesses(self, assignment: Assignment) -> list[str]:
        """Off the warm route each file costs a collection, so try the likeliest file before all of them."""
        cases = self._baseline.cases
        file = cases[assignment.tests[0]].file
        guesses = [test for test in assignment.tests if cases[test].file == file][:_FIRST_GUESSES]
        return guesses if len(guesses) < len(cases) else []

    def _survivor(self, route: Route, assignment: Assignment, run: Run, leaked: bool) -> Verdict:
        provenance = run.provenance
        assert provenance is not None
        in_force = provenance.entered if route is Route.WARM else assignment.mutant.path in provenance.loaded
        if not in_force and not assignment.out_of_sight:
            if route is Route.WARM or assignment.mutant.path in self._baseline.provenance.loaded:
                if route is not Route.SPAWN:
                    raise _Unfair("the mutant was not seen in force")
            else:
                return Verdict(MutantStatus.NO_COVERAGE, note="never reached: no test imports this file")
        if assignment.everywhere:
            note = "never checked: it acts at import, and the whole suite passes"
        else:
            tests = f"{assignment.reached} test{'s run' if assignment.reached > 1 else ' runs'} this line"
            if assignment.never_different:
                note = f"never different: {tests}, with no value that the mutant treats otherwise"
            else:
                note = f"never checked: {tests} and none notices"
        return Verdict(MutantStatus.SURVIVED, note=note, leaked=leaked, reached=assignment.reached)

    def _may_have_leaked(self, run: Run) -> bool:
        """Whether the mutant left other state behind than the real code does, which any later test might read."""
        if any(not any(part in path for part in _NOT_STATE) for path in run.dirty):
            return True
        tests, checkpoints = run.tests, _checkpoints(len(run.results))
        marks = [at for at, _ in run.trail] + [
            at for at, test in enumerate(tests) if test in self._baseline.leave_state
        ]
        if not marks:
            return False
        last = max(marks)
        prefix = tuple(tests[: 1 + next(at for at in checkpoints if at >= last)])
        trails = self._pool.worker.trails
        if prefix not in trails:
            job = {**self._baseline.selection(prefix), "stop": True, "checkpoints": checkpoints, "optional": True}
            control = self._pool.run(Route.WARM, job)
            trails[prefix] = control.trail if is_green(control) else [(-1, 0)]
        return trails[prefix] != run.trail

    def _mutated(self, route: Route, assignment: Assignment, tests: Sequence[str] | None, extra: Job) -> Run:
        sound = None if tests is None else [test for test in tests if test not in self._baseline.flaky]
        job: Job = {**self._baseline.selection(sound), **extra, "stop": True, "optional": True, "memory": self._memory}
        job["limits"] = self._limits if sound is None else {t: self._limits[t] for t in sound if t in self._limits}
        # A mutant can make a steady test depend on chance. Each attempt draws other numbers, the same on every run.
        job["random"] = self._attempts[assignment.mutant.id] = self._attempts.get(assignment.mutant.id, 0) + 1
        job["limit"] = job["collection_limit"] = self._collection_limit
        if route is Route.WARM:
            job = {"swap": assignment.excerpt, "checkpoints": _checkpoints(len(sound or ())), **job}
        run = self._pool.run(route, job, {assignment.mutant.path: assignment.content})
        if run.unswappable or run.fault or not (run.began or run.results or run.provenance):
            raise _Unfair("its function cannot be swapped" if run.unswappable else run.explanation)
        if run.provenance and run.provenance.foreign:
            raise _Unfair(f"{run.provenance.foreign[0]} was loaded from outside the snapshot")
        return run

    def _round(
        self, route: Route, assignment: Assignment, tests: Sequence[str] | None, failed_before: str = ""
    ) -> Verdict | Run:
        """A kill, or the run in which every test passed."""
        files = [] if tests is None else self._baseline.selection(tests)["files"]
        wavered: set[str] = set()
        for _ in range(_MAX_ROUNDS):
            run = self._mutated(route, assignment, tests, {})
            if self._stopped_early(run):
                verdict = self._confirm_breakage(route, assignment, tests, run, files)
            elif run.failure is None:
                if not run.results:
                    raise _Unfair("none of its tests was collected")
                return run
            elif run.timeout:
                verdict = self._confirm_timeout(route, run, files, wavered)
            elif run.tests == [failed_before]:
                sound = self._passing_control(route, run.tests, files)
                verdict = Verdict(MutantStatus.KILLED, failed_before, proof=(failed_before,)) if sound else None
            else:
                verdict = self._confirm_failure(route, assignment, run, files, wavered)
            if verdict:
                return verdict
        raise _Unfair("its tests keep giving different answers")

    def _stopped_early(self, run: Run) -> bool:
        known = {error["id"] for error in self._baseline.collected.errors}
        if run.collected and any(error["id"] not in known for error in run.collected.errors):
            return True
        return run.failure is None and run.provenance is None

    def _confirm_breakage(
        self, route: Route, assignment: Assignment, tests: Sequence[str] | None, run: Run, files: list[str]
    ) -> Verdict | None:
        """The mutant broke an import or the collection."""
        if route is Route.WARM:
            raise _Unfair(run.explanation)
        text = "".join(error["output"] for error in run.collected.errors) if run.collected else run.explanation
        if "SyntaxError" in text and assignment.mutant.path.rpartition("/")[2] in text:
            return Verdict(MutantStatus.NOT_RUN, note=DOES_NOT_COMPILE)
        broken = {error["id"] for error in run.collected.errors} if run.collected else set()
        names = [test for test in (tests or self._baseline.results) if self._baseline.is_sound(test)]
        witness = next((test for test in names if test.partition("::")[0] in broken), names[0])
        control = self._controls.run(route, [], files)
        if control.collected is None or self._stopped_early(control):
            raise _Unfair(f"the unmutated code cannot be collected this way either: {control.explanation}")
        if run.timeout:
            needed = self._allowance(control.collected.cpu, control.collected.wall)
            if needed[0] > 2 * self._collection_limit[0]:
                self._collection_limit = needed
                return None
            return Verdict(MutantStatus.TIMEOUT, witness, "importing it never ends", (witness,), at_import=True)
        return Verdict(
            MutantStatus.KILLED, witness, "it breaks an import or the collection", (witness,), at_import=True
        )

    def _confirm_timeout(self, route: Route, run: Run, files: list[str], wavered: set[str]) -> Verdict | None:
        culprit = run.tests[-1]
        control = self._passing_control(route, run.tests, files)
        if control is None:
            return None
        needed = self._allowance(control.results[-1].cpu, control.results[-1].wall)
        had = self._limits.get(culprit, self._collection_limit)
        if needed[0] > 1.5 * had[0] or needed[1] > 1.5 * had[1]:  # in the baseline another test paid for its set-up
            self._limits[culprit] = (max(needed[0], had[0]), max(needed[1], had[1]))
            return None
        if run.timeout == "wall" and culprit not in wavered:  # unlike CPU time, it may be the machine's fault
            wavered.add(culprit)
            return None
        return Verdict(MutantStatus.TIMEOUT, culprit, "the test never ends", tuple(run.tests))

    def _confirm_failure(
        self, route: Route, assignment: Assignment, run: Run, files: list[str], wavered: set[str]
    ) -> Verdict | None:
        culprit = run.tests[-1]
        if culprit not in self._baseline.cases:  # a case that exists only because of the mutant
            self._passing_control(
                route, [test for test in self._baseline.results if _same_family(test, culprit)], files
            )
            return Verdict(MutantStatus.KILLED, culprit, proof=(culprit,))
        own_file = [self._baseline.cases[culprit].file]
        attempts = [([culprit], own_file), (run.tests, files)]
        for tests, collected in attempts[
            : 1 if len(run.tests) == 1 and (route is Route.WARM or files == own_file) else 2
        ]:
            again = self._mutated(route, assignment, tests, {"files": collected, "checkpoints": ()})
            if not (again.failure and again.failure.id == culprit) and culprit not in wavered:
                continue
            try:
                if self._passing_control(route, tests, collected):
                    return Verdict(MutantStatus.KILLED, culprit, proof=tuple(tests))
                return None
            except _Unfair:
                if tests is run.tests or len(run.tests) == 1:
                    raise
        # It failed once and not again. Either the test is flaky, or the mutant makes it so and may fail it again.
        self._controls.examine(route, run.tests)
        wavered.add(culprit)
        return None

    def _passing_control(self, route: Route, tests: Sequence[str], files: list[str]) -> Run | None:
        """None if it showed a test to be flaky, so that the round must be played again without that test."""
        control = self._controls.run(route, tests, files, vet=len(tests) == 1)
        if not self._baseline.flaky.isdisjoint(tests):
            return None
        if not is_green(control) or not control.results:
            culprit = control.failure.id if control.failure else "pytest"
            raise _Unfair(f"{culprit} fails without the mutant too, on the {route} route")
        return control


def _same_family(test: str, other: str) -> bool:
    return test.partition("[")[0] == other.partition("[")[0]


def _checkpoints(count: int) -> list[int]:
    """After which tests to look at lasting state: each of the first, then ever more rarely, and the last."""
    marks, at = [], 0
    while at < count - 1:
        marks.append(at)
        at += 1 + at // 8
    return [*marks, count - 1]
