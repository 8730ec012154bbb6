"""The engine's `Runner` for a project whose tests are run by its own command."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from verifygate.engine.runner import (
    Abilities,
    Case,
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
from verifygate.languages.syntax.reach import Probed, ReachFinder, SiteReach
from verifygate.languages.syntax.replay import on_the_parent
from verifygate.languages.syntax.results import as_result
from verifygate.languages.syntax.runs import Runs
from verifygate.languages.syntax.switch import UNEDITED, Switch
from verifygate.languages.syntax.tool import Tool, Unavailable
from verifygate.languages.syntax.tool_run import Chosen, ToolCase, ToolRun
from verifygate.model.evidence import Outcome
from verifygate.model.options import Step


@dataclass(frozen=True)
class WatchedRun(RunResult):
    tests_run: ProjectTests | None = None
    reach: Mapping[Site, SiteReach] = field(default_factory=dict)


class CommandRunner:
    """With `--affected`, so many tests are `left_out`, or else none because of the `doubt`.

    A suite `bears_company` once it has passed beside itself.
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
        self.left_out, self.doubt, self.bears_company = 0, "", False
        self._offered: Mapping[Spliced, bool] = {}
        self._switches: dict[Bench, Switch] = {}
        self._steady: set[str] = set()

    def expect(self, mutants: Mapping[Spliced, bool]) -> None:
        """These will be run, so they are worth building together. Each says if only the whole suite can acquit it."""
        fewest = self._tool.switched_for_each_unit * len({case.unit for case in self._known.passing})
        self._offered = mutants if self._tool.switches and len(mutants) >= fewest else {}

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
            runs = Runs(self._tool, bench, self._known, self._steady, self._pace)
            if request.edit is Parent.WITH_NEW_TESTS:
                run = partial(runs.of_cases, request.shuffle)
                replayed = list(on_the_parent(self._tool, self._known, cases or [], run))
                return RunResult(tuple(replace(one, late=one.hung and bench.late) for one in replayed))
            if switched := self._switched(runs, request, cases):
                return switched
            overlay = self._overlay(request.edit)
            if isinstance(request.edit, Mutation) and request.stop_at_failure:
                return self._ended(runs, request, runs.to_a_failure(overlay, cases))
            return self._ended(runs, request, runs.of_cases(request.shuffle, overlay, cases))

    def fails_on_the_parent(self, path: str, content: bytes) -> str:
        """A test that passes on the parent, and twice fails there once that file has this content."""
        with self._bench(RunRequest(self.routes[0])) as bench:
            bench.limits, parent = self._generous, self._tool.parent_overlay()
            runs, failed = Runs(self._tool, bench, self._known, self._steady), set(self._known.by_id)
            edited = {**parent, path: content}
            for overlay, outcome in ((edited, Outcome.FAILED), (parent, Outcome.PASSED), (edited, Outcome.FAILED)):
                failed &= set(runs.by_the_tool(overlay, Chosen()).having(outcome) if failed else ())
            return min(failed, default="")

    def _ended(self, runs: Runs, request: RunRequest, ran: ToolRun) -> RunResult:
        bench = runs.bench
        result = as_result(request, ran, bench.late, self._known.passing, self._tool.folder)
        return replace(result, left_files=bool(bench.lay(bench.overlay)))

    def _switched(self, runs: Runs, request: RunRequest, cases: Sequence[ToolCase] | None) -> RunResult | None:
        """A mutant's failure, or a control. One that would survive or hang here is tried as an edit to its file."""
        bench, mutation = runs.bench, request.edit if isinstance(request.edit, Mutation) else None
        if mutation and self._offered and bench not in self._switches:
            self._switches[bench] = self._new_switch(runs)
        switch = self._switches.get(bench)
        if not (switch and switch.overlay and (mutation or (request.edit is None and request.stop_at_failure))):
            return None
        if (number := switch.number_of(mutation) if mutation else UNEDITED) is None:
            return None
        if error := switch.error_of(number):
            return RunResult(ending=Ending.NOT_BUILT, explanation=error.message)
        ran = runs.switched(switch, number, cases)
        if ran and (result := self._ended(runs, request, ran)).finished:
            has_all = ran.by_id.keys() >= {case.id for case in cases or self._known.passing}
            is_last_word = mutation and (cases is None or not self._offered[switch.mutants[number]])
            if result.failure or (has_all and not is_last_word):
                return result
        switch.withdraw([number])
        return None

    def _new_switch(self, runs: Runs) -> Switch:
        bench, switch = runs.bench, Switch(list(self._offered), runs.bench.home / "switch")
        limits, bench.limits = bench.limits, self._generous
        switch.build(partial(runs.by_the_tool, chosen=Chosen()), self._known.baseline)
        if switch.overlay:
            bench.programs.lasting.add(bench.edits)
            if not self._steady.issuperset(case.id for case in self._known.passing):
                runs.again(switch.overlay, Chosen())
        bench.limits, bench.late = limits, False
        return switch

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
        return self._tool.parent_overlay() if edit else {}

    def _plainly(self, bench: Bench) -> ToolRun:
        if Step.MUTATION in self._tool.request.options.steps and self._sites:
            self._tool.warm_up(bench)
        return Runs(self._tool, bench, self._known, self._steady).by_the_tool({}, Chosen())

    def _finder(self, bench: Bench, pace: float) -> ReachFinder:
        runs = Runs(self._tool, bench, self._known, self._steady, pace)
        return ReachFinder(self._tool, bench, self._known, partial(runs.of_cases, None, cases=None, types=False))

    def _beside_the_probes(self, bench: Bench, request: RunRequest) -> tuple[ToolRun, Probed | None] | None:
        """Both runs at once, which also shows whether the tests bear company. One that fails may have met the other.

        The probed run is left to end: cut short, it could leave a lock or a row behind that fails every later run.
        """
        if self._tool.compiles or self._lab.workers < 2 or not self._sites or self._known.baseline.cases:
            return None
        deadline = math.inf
        with self._bench(request) as other, ThreadPoolExecutor(1) as thread:
            abandoned = other.check

            def check() -> None:
                abandoned()
                if time.monotonic() > deadline:
                    raise TimeoutError

            other.check = check
            probing = thread.submit(self._finder(other, math.inf).probe, self._sites)
            try:
                plain = self._plainly(bench)
            except BaseException:
                deadline = 0
                raise
            if plain.green:  # how soon a run fails says nothing of how long one takes
                deadline = time.monotonic() + 15 + 12 * plain.seconds
            with contextlib.suppress(TimeoutError):
                self.bears_company = (probed := probing.result())[0].green and plain.green
        return (plain, probed if self.bears_company else None) if plain.green else None

    def _watch(self, bench: Bench, request: RunRequest) -> WatchedRun:
        """The outcomes are those of a plain run. Probes go into a second one."""
        try:
            self.left_out = self._tool.narrow(bench) if self._tool.request.options.affected else 0
        except Doubt as doubt:
            self.doubt = str(doubt)
        plain, probed = self._beside_the_probes(bench, request) or (self._plainly(bench), None)
        left = bool(bench.lay({}))
        self._tool.vet(plain)
        if plain.fault or plain.timed_out:
            cause = plain.fault or "it did not end within an hour"
            raise Unavailable(f"`{self.command}` gave no answer\n{cause}", self._tool.remedy)
        self.learn(plain, plain.seconds)
        bench.limits = self._generous
        finder = self._finder(bench, self._pace)
        reach = {} if plain.broken else finder.find(self._sites, probed)
        self._pace = min(plain.seconds, finder.pace)  # the first run may include a cold build
        result = as_result(request, plain, False, self._known.passing, self._tool.folder)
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
