"""Running mutants, each against a control."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from verifygate.languages.engine.bench import Overlay
from verifygate.languages.engine.reach import SiteReach
from verifygate.languages.engine.runner import Selection, ToolCase, ToolRun
from verifygate.languages.engine.work import Work
from verifygate.languages.syntax.grammar import Splice
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.model.evidence import Mutant, MutantStatus, Outcome


@dataclass(frozen=True)
class Trial:
    """`failed` and `cleared` are the tests known to notice the mutant and known not to. `dropped` did not compile."""

    source: SyntaxFile
    edit: Splice
    mutant: Mutant
    failed: frozenset[str] = frozenset()
    cleared: frozenset[str] = frozenset()
    dropped: bool = False

    @property
    def overlay(self) -> Overlay:
        return {self.source.path: self.source.edited([self.edit])}

    def ended(self, status: MutantStatus, note: str = "", killed_by: str | None = None) -> "Trial":
        return replace(self, mutant=replace(self.mutant, status=status, note=note, killed_by=killed_by))


class Trials:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._controls = {Selection(): True}
        self._lock = threading.Lock()

    def run(self, trials: list[Trial], reach_of: Callable[[Trial], SiteReach]) -> list[Trial]:
        task = f"mutants under `{self._work.runner.shown_command}`"
        found = {trial.mutant.id: self._without_a_run(trial, reach_of(trial)) for trial in trials}
        waiting = [trial for trial in trials if found[trial.mutant.id] is None]
        for trial in self._work.benches.each(task, lambda trial: self._one(trial, reach_of(trial)), waiting):
            found[trial.mutant.id] = trial
        return list(filter(None, found.values()))

    def _without_a_run(self, trial: Trial, reach: SiteReach) -> Trial | None:
        if trial.dropped or trial.mutant.status is not MutantStatus.NOT_RUN:
            return trial
        if reach.unreached:
            return trial.ended(MutantStatus.NO_COVERAGE, "no test runs this code")
        if not self._work.request.lab.in_shard(trial.mutant.id):
            return trial.ended(MutantStatus.NOT_RUN, "it belongs to another shard")
        return None

    def _one(self, trial: Trial, reach: SiteReach) -> Trial:
        work, lab = self._work, self._work.request.lab
        if lab.out_of_time:
            return trial.ended(MutantStatus.NOT_RUN, "the budget ran out")
        selection = Selection(reach.units)
        if set(reach.units) == {case.unit for case in work.passing} or not self._holds(selection):
            selection = Selection()
        result = work.benches.run(trial.overlay, selection, work.seconds)
        outside = {case.id for case in work.passing if selection.units and case.unit not in selection.units}
        cleared = frozenset({*result.having(Outcome.PASSED), *outside})
        return self._verdict(replace(trial, cleared=cleared), result)

    def _holds(self, selection: Selection) -> bool:
        """Whether these tests pass, unmutated, when they are run by themselves."""
        with self._lock:
            if selection not in self._controls:
                result = self._work.run({}, selection)
                wanted = {case.id for case in self._work.passing if case.unit in selection.units}
                wanted |= {case.id for case in selection.cases}
                self._controls[selection] = result.green and wanted <= set(result.having(Outcome.PASSED))
            return self._controls[selection]

    def _verdict(self, trial: Trial, result: ToolRun) -> Trial:
        if result.broken:
            return replace(trial, dropped=True)
        if failed := result.having(Outcome.FAILED):
            return replace(trial.ended(MutantStatus.KILLED, killed_by=failed[0]), failed=frozenset(failed))
        if result.timed_out and not result.fault:
            return trial.ended(MutantStatus.TIMEOUT, "the tests did not end")
        if result.crashes:
            where = result.crashes[0].places[0].path
            return trial.ended(MutantStatus.KILLED, "it breaks the run outside any one test", where)
        if result.fault:
            return trial.ended(MutantStatus.ERROR, result.fault[-300:])
        return trial.ended(MutantStatus.SURVIVED)

    def kills(self, trials: list[Trial], cases: list[ToolCase], *, settle: bool) -> bool | None:
        """Whether one of these cases notices a mutant.

        A crash or a hang ends a run before every test has had its turn. To `settle` is to give them that turn.
        """
        names = {case.id for case in cases}
        if any(names & trial.failed for trial in trials):
            return True
        if not trials or any(trial.mutant.status.unknown for trial in trials):
            return None
        alone = Selection(cases=tuple(cases))
        for trial in trials:
            if trial.mutant.status.caught and not names <= trial.cleared:
                if not (settle and self._work.runner.selects and self._holds(alone)):
                    return None
                result = self._work.benches.run(trial.overlay, alone, self._work.seconds)
                if not result.green:
                    return None if result.fault else True
        return False
