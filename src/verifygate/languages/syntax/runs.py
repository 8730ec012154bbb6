"""The ways to have some tests run in one snapshot: by the project's tool, or again from what that has left ready."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from verifygate.languages.syntax.bench import Bench, Overlay
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.switch import UNEDITED, Switch
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Chosen, ToolCase, ToolRun, together
from verifygate.model.evidence import Outcome

_NO_ARGUMENT = re.compile("[\0\ud800-\udfff]")  # what no command line can hold
_LONGEST_FILTER = 50_000  # characters of tests' names that a command line surely holds


@dataclass(frozen=True)
class Runs:
    """`steady` gathers the tests that have passed without the tool. `pace` is the seconds that the suite takes."""

    tool: Tool
    bench: Bench
    known: ProjectTests
    steady: set[str]
    pace: float = 0.0

    def by_the_tool(self, overlay: Overlay, chosen: Chosen) -> ToolRun:
        self.bench.lay(overlay)
        started = time.monotonic()
        ran = self.tool.run(self.bench, chosen)
        self.bench.lab.raise_if_full([] if overlay else [ran.fault, *ran.outputs])
        return replace(ran, seconds=time.monotonic() - started)

    def again(self, overlay: Overlay, chosen: Chosen) -> ToolRun | None:
        """None unless it gets to its end, and each test that fails has passed this way, or fails under the tool too."""
        if not (ran := self._without_the_tool(self.tool.rerun, overlay, chosen)):
            return None
        self.steady.update(ran.having(Outcome.PASSED))
        return ran if self._newly_failed(ran) <= self.steady else None

    def switched(self, switch: Switch, number: int, cases: Sequence[ToolCase] | None) -> ToolRun | None:
        """None where there is no way to run it without a build."""

        def undo() -> Overlay:
            switch.choose(UNEDITED)
            return switch.overlay

        overlay, chosen = switch.overlay, self.choose(cases, None)
        switch.choose(number)
        ran = self.again(overlay, chosen) or self._in_a_used_process(overlay, chosen, undo, number != UNEDITED)
        switch.choose(number)
        return ran or (self.by_the_tool(overlay, chosen) if self.tool.caches_builds else None)

    def _in_a_used_process(
        self, overlay: Overlay, chosen: Chosen, undo: Callable[[], Overlay], is_edited: bool
    ) -> ToolRun | None:
        """Only two answers count: a pass without an edit, and a failure that goes away at once when the edit does."""
        run = self.tool.run_in_a_used_process
        if not (ran := self._without_the_tool(run, overlay, chosen)):
            return None
        if not (failed := self._newly_failed(ran)):
            return None if is_edited else ran
        if is_edited:
            cases = [ran.by_id[name] for name in sorted(failed)]
            control = self._without_the_tool(run, undo(), self.choose(cases, None))
            self.bench.lay(overlay)
            if control and failed.issubset(control.having(Outcome.PASSED)):
                return ran
        self.tool.end_the_used_process(self.bench)
        return None

    def _without_the_tool(
        self, run: Callable[[Bench, Chosen], ToolRun | None], overlay: Overlay, chosen: Chosen
    ) -> ToolRun | None:
        bench, limits, started = self.bench, self.bench.limits, time.monotonic()
        bench.lay(overlay)
        bench.limits = replace(limits, wall_seconds=min(limits.wall_seconds or 0, 1 + 3 * self.pace))
        try:
            ran = run(bench, chosen)
        finally:
            bench.limits, bench.late = limits, False
        return replace(ran, seconds=time.monotonic() - started) if ran and ran.complete and ran.cases else None

    def _newly_failed(self, ran: ToolRun) -> set[str]:
        return set(ran.having(Outcome.FAILED)) - set(self.known.baseline.having(Outcome.FAILED))

    def choose(self, cases: Sequence[ToolCase] | None, seed: int | None) -> Chosen:
        """By name where that narrows the run, and otherwise by file or package."""
        units, names = {case.unit for case in cases or ()}, {case.id for case in cases or ()}
        narrows = any(case.unit in units and case.id not in names for case in self.known.passing)
        fits = sum(map(len, names)) < _LONGEST_FILTER and not any(map(_NO_ARGUMENT.search, names))
        if cases and narrows and self.tool.selects and fits:
            return Chosen(cases=tuple(cases), seed=seed)
        return self._by_unit(cases, seed)

    def _by_unit(self, cases: Sequence[ToolCase] | None, seed: int | None) -> Chosen:
        units = {case.unit for case in cases or ()}
        is_all = cases is None or "" in units or units >= {case.unit for case in self.known.passing}
        return Chosen(() if is_all else tuple(sorted(units)), seed=seed)

    def of_cases(
        self, seed: int | None, overlay: Overlay, cases: Sequence[ToolCase] | None, types: bool = True
    ) -> ToolRun:
        chosen, asked = replace(self.choose(cases, seed), types=types), self.known.passing if cases is None else cases
        wanted = [case for case in asked if types or not self.tool.sees_everything(case.unit)]
        ran = self.again(overlay, chosen) or self._in_a_used_process(overlay, chosen, dict, bool(overlay))
        if ran and ((overlay and self._newly_failed(ran)) or _has_run(ran, wanted)):
            return ran
        ran = self.by_the_tool(overlay, chosen)
        if chosen.cases and ran.green and not _has_run(ran, wanted):  # a doctest, say, has no name to go by
            return self.by_the_tool(overlay, self._by_unit(cases, seed))
        return ran

    def to_a_failure(self, overlay: Overlay, cases: Sequence[ToolCase] | None) -> ToolRun:
        """The first case's file or package by itself, and only if that passes the others."""
        if not cases or not (rest := [case for case in cases if case.unit != cases[0].unit]):
            return self.of_cases(None, overlay, cases)
        first = [case for case in cases if case.unit == cases[0].unit]
        ran = self.of_cases(None, overlay, first)
        if not ran.complete or not {case.id for case in first}.isdisjoint(ran.having(Outcome.FAILED)):
            return ran
        if self.bench.lay(overlay):  # it has left a file, which the others must meet
            return self.of_cases(None, overlay, cases)
        return together([ran, self.of_cases(None, overlay, rest)])


def _has_run(ran: ToolRun, cases: Sequence[ToolCase]) -> bool:
    return all(case.id in ran.by_id and ran.by_id[case.id].outcome is not Outcome.SKIPPED for case in cases)
