"""The engine's `Runner` for a project whose tests are run by its own command, in a fresh process each time."""

import contextlib
import queue
import re
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from verifygate.engine.runner import (
    Abilities,
    Case,
    CaseResult,
    Ending,
    Mutation,
    Parent,
    Route,
    RunRequest,
    RunResult,
    Seconds,
)
from verifygate.lab.budget import OutOfTime
from verifygate.lab.process import Limits
from verifygate.lab.session import Stopped
from verifygate.languages.base import Doubt
from verifygate.languages.syntax.bench import UNBOUNDED, Bench, Overlay
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.mutator import Spliced
from verifygate.languages.syntax.outline import Site
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.reach import ReachFinder, SiteReach
from verifygate.languages.syntax.replay import on_the_parent
from verifygate.languages.syntax.switch import UNEDITED, Switch
from verifygate.languages.syntax.tool import Tool, Unavailable
from verifygate.languages.syntax.tool_run import Chosen, ToolCase, ToolRun
from verifygate.model.evidence import Failure, Outcome

_PORT_TAKEN = re.compile(r"EADDRINUSE|[Aa]ddress already in use")
_NO_ARGUMENT = re.compile("[\0\ud800-\udfff]")  # what no command line can hold
_LONGEST_FILTER = 50_000  # characters of tests' names that a command line surely holds


@dataclass(frozen=True)
class WatchedRun(RunResult):
    tests_run: ProjectTests | None = None
    reach: Mapping[Site, SiteReach] = field(default_factory=dict)


class CommandRunner:
    """A tool cannot leave out one test or stop at a failure, so results that were not asked for are dropped here.

    With `--affected`, so many tests are `left_out`, or else none because of the `doubt`.
    """

    routes: Sequence[Route] = (Route("command"),)

    def __init__(self, tool: Tool, files: list[Changed], sites: Sequence[Site], cleanup: contextlib.ExitStack) -> None:
        self._tool, self._files, self._sites, self._cleanup = tool, files, sites, cleanup
        self._lab = tool.request.lab
        self.command = tool.shown_command
        self.abilities = Abilities(tool.selects, orders=False, shuffles=tool.shuffles, keeps_apart=False)
        self._idle: queue.LifoQueue[Bench] = queue.LifoQueue()  # the one used last is the warmest
        self._abandoned = threading.Event()
        self._known = ProjectTests(self._lab.master, files, ToolRun())
        self._pace = 0.0
        self.left_out, self.doubt = 0, ""
        self._offered: Sequence[Spliced] = ()
        self._switches: dict[Bench, Switch] = {}
        self._laid: dict[Bench, Overlay] = {}

    def expect(self, mutants: Sequence[Spliced]) -> None:
        """These will be run, so they are worth building together."""
        self._offered = mutants if self._tool.switches else ()

    def learn(self, plain: ToolRun, pace: float) -> None:
        """What the suite's plain run reported, and the seconds that one takes."""
        self._known, self._pace = ProjectTests(self._lab.master, self._files, plain), pace

    def abandon(self) -> None:
        self._abandoned.set()

    def command_for(self, tests: Sequence[str]) -> str:
        return ""

    def run(self, request: RunRequest) -> RunResult:
        with self._bench(request) as bench:
            if request.watch:
                return self._watch(bench, request)
            cases = None if request.tests is None else [self._known.by_id[name] for name in request.tests]
            if request.edit is Parent.WITH_NEW_TESTS:
                run = partial(self._run_cases, bench, request.shuffle)
                replayed = list(on_the_parent(self._tool, self._known, cases or [], run))
                return RunResult(tuple(replace(one, late=one.hung and bench.late) for one in replayed))
            return self._switched(bench, request, cases) or self._on(self._overlay(request.edit), bench, request, cases)

    def _on(self, overlay: Overlay, bench: Bench, request: RunRequest, cases: Sequence[ToolCase] | None) -> RunResult:
        result = self._result(request, self._run_cases(bench, request.shuffle, overlay, cases), bench.late)
        return replace(result, left_files=bool(bench.lay(overlay)))

    def _switched(self, bench: Bench, request: RunRequest, cases: Sequence[ToolCase] | None) -> RunResult | None:
        """A mutant's failure, or a control. A mutant that passes or hangs here is then tried as an edit to its file."""
        mutation, limits = request.edit if isinstance(request.edit, Mutation) else None, bench.limits
        if mutation and self._offered and bench not in self._switches:
            bench.limits = self._generous
            made = Switch(self._offered, bench.home / "switch")
            made.build(lambda overlay: self._run_tool(bench, overlay, Chosen()), self._known.baseline)
            self._switches[bench], bench.limits, bench.late = made, limits, False
        switch = self._switches.get(bench)
        if not (switch and switch.overlay and (mutation or (request.edit is None and request.stop_at_failure))):
            return None
        if (number := switch.number_of(mutation) if mutation else UNEDITED) is None:
            return None
        if error := switch.error_of(number):
            return RunResult(ending=Ending.NOT_BUILT, explanation=error.message)
        switch.choose(number)
        if self._laid.get(bench) is not switch.overlay and limits.cpu_seconds:  # it must be built again
            seconds = limits.cpu_seconds + 2 * switch.seconds
            bench.limits = replace(limits, cpu_seconds=seconds, wall_seconds=1.5 * seconds)
        result = self._on(switch.overlay, bench, request, cases)
        counts = result.finished and bool(not mutation or result.failure or result.errors)
        if mutation:
            switch.record(number, counts)
        bench.limits, bench.late = limits, False
        return result if counts else None

    @contextlib.contextmanager
    def _bench(self, request: RunRequest) -> Iterator[Bench]:
        def check() -> None:
            if self._abandoned.is_set():
                raise Stopped
            if request.optional and self._lab.budget.is_spent:
                raise OutOfTime

        try:
            bench = self._idle.get_nowait()
        except queue.Empty:
            bench = self._tool.new_bench(self._cleanup)
        bench.check, bench.late, bench.limits = check, False, UNBOUNDED
        if request.bounds:  # the compiler runs under the same cap as the tests, and needs more than they do
            seconds = min(3 + request.bounds.loading.cpu, self._most_seconds)
            bench.limits = Limits(request.bounds.memory_mb << self._tool.compiles, seconds, 1.5 * seconds)
        try:
            yield bench
        finally:
            self._idle.put(bench)

    @property
    def _most_seconds(self) -> float:
        return 15 + 12 * self._pace

    @property
    def _generous(self) -> Limits:
        return replace(UNBOUNDED, cpu_seconds=self._most_seconds, wall_seconds=1.5 * self._most_seconds)

    def _overlay(self, edit: Mutation | Parent | None) -> Overlay:
        if isinstance(edit, Mutation):
            return {edit.path: edit.content}
        files = [file for file in self._tool.request.change.with_submodules if file.regular and edit]
        return {**{file.path: None for file in files}, **{f.old_path: f.old for f in files if f.old is not None}}

    def _run_tool(self, bench: Bench, overlay: Overlay, chosen: Chosen) -> ToolRun:
        bench.lay(overlay)
        self._laid[bench] = overlay
        started = time.monotonic()
        ran = self._tool.run(bench, chosen)
        self._lab.raise_if_full([] if overlay else [ran.fault, *ran.outputs])
        return replace(ran, seconds=time.monotonic() - started)

    def _run_cases(self, bench: Bench, seed: int | None, overlay: Overlay, cases: Sequence[ToolCase] | None) -> ToolRun:
        """By name where that narrows the run, and otherwise by file or package."""
        units, names = {case.unit for case in cases or ()}, {case.id for case in cases or ()}
        every = {case.unit for case in self._known.passing}
        recurs = bench in self._switches and overlay is self._switches[bench].overlay
        is_all, only = cases is None or "" in units or units >= every, every if recurs and len(every) == 1 else set()
        by_unit = Chosen(tuple(sorted(only if is_all else units)), seed=seed, recurs=recurs)
        narrows = any(case.unit in units and case.id not in names for case in self._known.passing)
        fits = sum(map(len, names)) < _LONGEST_FILTER and not any(map(_NO_ARGUMENT.search, names))
        if cases and narrows and self._tool.selects and fits:
            ran = self._run_tool(bench, overlay, Chosen(cases=tuple(cases), seed=seed, recurs=recurs))
            if not ran.green or all(_ran(ran, name) for name in names):  # a doctest, say, has no name to go by
                return ran
        return self._run_tool(bench, overlay, by_unit)

    def _watch(self, bench: Bench, request: RunRequest) -> WatchedRun:
        """The outcomes are those of a plain run. Probes go into a second one."""
        try:
            self.left_out = self._tool.narrow(bench) if self._tool.request.options.affected else 0
        except Doubt as doubt:
            self.doubt = str(doubt)
        plain = self._run_tool(bench, {}, Chosen())
        left = bool(bench.lay({}))
        self._tool.vet(plain)
        if plain.fault or plain.timed_out:
            cause = plain.fault or "it did not end within an hour"
            raise Unavailable(f"`{self.command}` gave no answer\n{cause}", self._tool.remedy)
        self.learn(plain, plain.seconds)
        bench.limits = self._generous
        finder = ReachFinder(self._tool, bench, self._known, lambda overlay: self._run_tool(bench, overlay, Chosen()))
        reach = {} if plain.broken else finder.find(self._sites)
        self._pace = min(plain.seconds, finder.pace)  # the first run may include a cold build
        result = self._result(request, plain, late=False)
        cases = tuple(Case(case.id, case.unit, case.path, case.line or 1) for case in plain.by_id.values())
        loading = Seconds(self._pace, self._pace)
        readers = self._known.reading_source(self._tool.folder)
        return WatchedRun(
            tuple(replace(one, reads_source=one.id in readers) for one in result.results),
            result.errors,
            cases=cases,
            loading=loading,
            left_files=left,
            tests_run=self._known,
            reach=reach,
        )

    def _result(self, request: RunRequest, ran: ToolRun, late: bool) -> RunResult:
        if ran.broken and isinstance(request.edit, Mutation):
            return RunResult(ending=Ending.NOT_BUILT, explanation=ran.broken[0].message)
        asked = [name for name in ran.by_id if name not in request.skip] if request.tests is None else request.tests
        failed, counts = set(ran.having(Outcome.FAILED)), Counter(case.id for case in ran.cases)
        holders = set() if request.explain else _holders(failed & {*asked, *request.skip})
        cases = (ran.by_id[name] for name in asked if name in ran.by_id and name not in holders)
        results = tuple(
            CaseResult(case.id, case.outcome, output=case.output * (case.id in failed), namesakes=counts[case.id] - 1)
            for case in cases
        )
        places = ((one.places[0] if one.places else None, one.message) for one in (*ran.broken, *ran.crashes))
        home = self._tool.folder or "."
        errors = tuple(
            Failure(p.path, p.path, p.line, said) if p else Failure(home, home, 1, said) for p, said in places
        )
        result = RunResult(results, errors, loading=Seconds(ran.seconds, ran.seconds))
        wanted = request.tests or [case.id for case in self._known.passing if case.id not in request.skip]
        if ran.fault or (failed and not result.failure and not all(name in ran.by_id for name in wanted)):
            why = ran.fault[-300:] or f"{min(failed)} ended the run before the tests that were wanted"
            return replace(result, ending=Ending.FAULT, explanation=why)
        if ran.timed_out:
            ending = Ending.OUT_OF_TIME if late else Ending.OUT_OF_CPU
            return replace(result, ending=ending, explanation="it did not end")
        return replace(result, contended=any(map(_PORT_TAKEN.search, ran.outputs)))


def _ran(ran: ToolRun, name: str) -> bool:
    return name in ran.by_id and ran.by_id[name].outcome is not Outcome.SKIPPED


def _holders(failed: Collection[str]) -> set[str]:
    """A test that holds cases fails with them, which says nothing more."""
    return {name[: found.start()] for name in failed for found in re.finditer(" > ", name)}
