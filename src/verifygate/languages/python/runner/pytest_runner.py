"""The engine's `Runner` for pytest: a request becomes a job for the probe, and its messages a result."""

import itertools
import posixpath
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from verifygate.engine.pool import Pool
from verifygate.engine.runner import Abilities, Ending, Mutation, Parent, Route, RunRequest
from verifygate.errors import VerifygateError
from verifygate.lab.budget import OutOfTime
from verifygate.lab.session import Lab
from verifygate.languages.python.runner.jobs import Jobs
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.results import PytestResult, PytestRun, as_run, not_collected
from verifygate.languages.python.runner.services import FailsAsAWorker, Services
from verifygate.languages.python.runner.shared_set_up import SharedSetUp
from verifygate.languages.python.runner.starting import raise_if_no_tests, raise_if_not_installed
from verifygate.languages.python.runner.worker import GENEROUS, Edits, Setup, Worker
from verifygate.model.evidence import Outcome
from verifygate.probe.messages import Added, Cause, Collected, Mode, Provenance, WarmUp

ROUTES = (
    Route(Mode.WARM.value, preloaded=True),
    Route(Mode.COLD.value, "imports the project anew"),
    Route(Mode.SPAWN.value, "runs in a fresh process"),
)
_NOT_STATE = (".pytest_cache", ".hypothesis", "__pycache__", ".git/")
_OF_EFFECTS = ("failpoints", "idempotency", "race", "round-trips")
_OUR_CALLS = "__verifygate_"


@dataclass
class Parents:
    """The edits that turn a snapshot into each kind of parent, and what the parent lacks."""

    edits: Mapping[Parent, Edits] = field(default_factory=dict)
    added: Added = field(default_factory=Added)


class PytestRunner:
    """Each thread that calls `run` gets a worker of its own. Close it after the pool. `mark` amends a watched run."""

    abilities = Abilities()

    def __init__(
        self,
        lab: Lab,
        setup: Setup,
        parents: Parents | None = None,
        mark: Callable[[PytestRun], PytestRun] = lambda run: run,
    ) -> None:
        self._mark = mark
        self.setup, self._lab, self._parents = setup, lab, parents or Parents()
        project = setup.project
        self.routes: Sequence[Route] = ROUTES if project.forks else ROUTES[-1:]
        self.command = project.typed(["python", *project.words])
        self._workers: dict[int, Worker] = {}
        self._numbers = itertools.count()
        self._asked: set[Worker] = set()
        self._passed: dict[Worker, set[str]] = defaultdict(set)
        # One worker's reset would spoil another's run, unless each has a service of its own.
        self.services = Services(in_turn=bool(project.reset) and not (setup.named or project.prepare))
        self._abandoned = threading.Event()
        self._warm_up: WarmUp | None = None
        self._jobs = Jobs(PytestRun())
        self._set_up = SharedSetUp(PytestRun())
        self._spared: frozenset[str] = frozenset()

    def __enter__(self) -> "PytestRunner":
        return self

    def __exit__(self, *_: object) -> None:
        with ThreadPoolExecutor(len(self._workers) or 1) as closers:
            list(closers.map(Worker.close, self._workers.values()))

    def abandon(self) -> None:
        self._abandoned.set()

    def command_for(self, tests: Sequence[str]) -> str:
        project, collected = self.setup.project, self._jobs.watched.collected or Collected()
        if project.way.command:  # unittest takes an order, but Django does not, and a script may take no tests at all
            return ""
        return project.typed(["pytest", "-p", "no:randomly", *tests], collected.rootdir)

    def preload(self) -> None:
        """Have the calling thread's worker collect the suite now, while it has nothing else to do."""
        if self.routes[0].preloaded:
            self._worker.serve(Mode.WARM)

    def learn(self, watched: PytestRun) -> PytestRun:
        """From the watched run: the cases, and what a server can do once for all its forks, such as a set-up."""
        if watched.collected and (watched.provenance or not self._jobs.items):  # even of a run that did not end
            self._jobs, self._set_up = Jobs(watched), SharedSetUp(watched)
        if watched.collected and watched.provenance:
            # Top-level packages only: importing a library's inner modules out of order may need the project's set-up.
            libraries = [name for name in watched.collected.libraries if name.isidentifier() and name != "__main__"]
            self._warm_up = WarmUp(libraries)
        return replace(watched, sets_up=bool(self._set_up.wanted))

    def run(self, request: RunRequest) -> PytestRun:
        if request.watch:
            run = self._watch(request)
            if run.collected or run.halted is Cause.COMMAND or request.route == self.routes[-1]:
                raise_if_no_tests(self.setup.project, run, self.setup.changed, self._lab.tree.paths)
            return self._mark(self._with_proofs_uninstrumented(request, self.learn(run)))
        if request.edit is Parent.WITH_NEW_TESTS:
            return self._on_the_parent(request)
        run = self._with_prerequisites(request)
        if self.setup.project.way.command and request.confirms:
            return self._confirmed(run)
        return _of_a_mutant(request, request.edit, run) if isinstance(request.edit, Mutation) else run

    def _raise_if_only_a_worker_fails(self, run: PytestRun) -> None:
        """Asked once of each worker: a project may have databases for only some names.

        The name is not to blame for a test that has passed under it.
        """
        if not self.setup.named or self.setup.project.prepare or self._worker in self._asked:
            return
        passed = self._passed[self._worker]
        passed.update(result.id for result in run.results if result.outcome is Outcome.PASSED)
        if run.failure.id not in passed if run.failure else run.errors or run.ending is Ending.DIED:
            self._asked.add(self._worker)
            rootdir = (run.collected or self._jobs.watched.collected or Collected()).rootdir
            test = run.failure and posixpath.relpath(
                posixpath.join(rootdir, run.failure.id), self.setup.project.cwd or "."
            )
            if self._worker.passes_by_itself(GENEROUS[1], "-x", test or "--collect-only"):
                raise FailsAsAWorker

    def _confirmed(self, run: PytestRun) -> PytestRun:
        """Even the last route takes a unittest suite over, so the command itself has the last word on a failure."""
        whole = max(run, self._jobs.watched, key=lambda one: len(one.results))
        seconds = 60 + 10 * (whole.loading.wall + sum(result.took.wall for result in whole.results))
        failed = [*(error.test for error in run.errors), *(result.id for result in run.results if result.failed)]
        if not (failed and self._worker.passes_by_itself(seconds)):
            return run
        why = f"{failed[0]} fails only as verifygate runs it, since `{self.command}` passes by itself"
        return PytestRun(ending=Ending.FAULT, explanation=why)

    def _watch(self, request: RunRequest) -> PytestRun:
        """A file that does not work with our calls in it, as one compiled to machine code, is left without them."""
        while not (self._spared and request.route.preloaded):
            run = self._run(request)
            if not (hindered := self._hindered(run)):
                return _with_hidden(run, self._spared)
            self._spared |= hindered
        why = f"{min(self._spared)} does not work while its coverage is recorded"
        return PytestRun(ending=Ending.UNAVAILABLE, explanation=why)

    def _hindered(self, run: PytestRun) -> set[str]:
        watched = self.setup.plan.keys() - self._spared
        said = "\n".join([run.explanation, *(one.output for one in run.errors), *(one.output for one in run.results)])
        unloaded = run.collected.errors if run.collected else run.ending is Ending.DIED
        if watched and _OUR_CALLS not in said and unloaded:
            plain = self._run(RunRequest(self.routes[-1], (), describe=True))
            unloaded = plain.collected is not None and (run.collected is None or len(plain.errors) < len(run.errors))
        return ({path for path in watched if path in said} or watched) if unloaded or _OUR_CALLS in said else set()

    def _with_prerequisites(self, request: RunRequest) -> PytestRun:
        def passes(tests: Sequence[str]) -> bool:
            route = self._jobs.watched.route or request.route
            run = self._with_prerequisites(RunRequest(route, tuple(tests), optional=request.optional))
            return any(result.id == tests[-1] and result.outcome is Outcome.PASSED for result in run.results)

        while True:
            run = self._set_up.run(widened := self._jobs.with_prerequisites(request), self._run)
            self._jobs.prerequisites.learn(run.results if request.tests else (), passes)
            if self._jobs.with_prerequisites(request).tests == widened.tests:
                return run

    def _on_the_parent(self, request: RunRequest) -> PytestRun:
        """A case that is not found there may only have an id that differs in every process."""
        run = self._with_prerequisites(request)
        if not (run.finished and run.collected):
            return run
        absent = [self._jobs.items[name] for name in sorted(set(request.tests or ()).difference(run.tests))]
        if cases := {item.id for item in absent if item.id != item.family} - self._jobs.unsteady:
            today = self._run(RunRequest(request.route, (), files=request.files, describe=True))
            if today.cases and (unsteady := cases - {case.id for case in today.cases}):
                self._jobs.unsteady |= unsteady
                return self._on_the_parent(request)
        return replace(run, results=(*run.results, *(not_collected(item, run.collected) for item in absent)))

    @property
    def _worker(self) -> Worker:
        if threading.get_ident() not in self._workers:
            self._workers[threading.get_ident()] = Worker(self._lab, self.setup, self._abandoned, next(self._numbers))
        return self._workers[threading.get_ident()]

    def _run(self, request: RunRequest) -> PytestRun:
        worker, resets = self._worker, bool(self.setup.project.reset)
        with self.services.turn() as is_alone:
            if self.services.spoiled and isinstance(request.edit, Mutation):
                return PytestRun(ending=Ending.FAULT, explanation="an earlier run has left data that fails the tests")
            try:
                run = self._run_job(request)
            except OutOfTime:
                if resets:
                    worker.reset()
                raise
            self.services.note(worker.number, run.services)
            if resets and request.tests != () and (request.edit or not run.finished):
                worker.reset()
        if request.edit is None:
            self._raise_if_only_a_worker_fails(run)
        # A worker with a name has services of its own, so another's control does not speak for it.
        watched = self._jobs.watched
        is_online = watched.services or (watched.provenance and watched.provenance.online)
        is_named = bool(self.setup.project.prepare or (self.setup.named and is_online))
        exclusive, leaves_data = run.exclusive or is_alone, is_named or (bool(run.services) and not resets)
        run = replace(run, exclusive=exclusive, leaves_data=leaves_data, prepared=worker.prepared)
        self.services.check(watched, request, run)
        return run

    def _run_job(self, request: RunRequest) -> PytestRun:
        worker, mode, edit, folder = self._worker, Mode(request.route.name), request.edit, self.setup.project.folder
        blank = worker.blank_job(mode is Mode.SPAWN and edit is not Parent.WITH_NEW_TESTS)
        job = self._jobs.job(request, blank, self._parents.added)
        collected, at_import = None, set[str]()
        if mode is not Mode.SPAWN:
            serves, start = worker.serve(mode, self._warm_up, request.describe, request.optional)
            self.services.note(worker.number, at_import := start.services)
            collected = start.collected if request.describe else None
            if collected and request.watch:  # now, and not after a whole suite
                raise_if_not_installed(self.setup.project, collected, self.setup.changed, self._lab.tree.paths)
            if not serves or (mode is Mode.WARM and not self._set_up.enter(worker, request)):
                why = (start.collected and start.collected.hazard) or "pytest could not be kept loaded"
                return PytestRun(ending=Ending.UNAVAILABLE, explanation=why)
        edits = {edit.path: edit.content} if isinstance(edit, Mutation) else self._parents.edits[edit] if edit else {}
        said, dirty = worker.run(mode, job, edits, request.optional, self._spared)
        if mode is Mode.WARM and collected and collected.closes and request.watch:
            worker.drop(mode)  # its fork has ended the session, and with it whatever the project's hooks had begun
        run = as_run(
            replace(said, collected=said.collected or collected, services=said.services | at_import), job, folder
        )
        left_files = any(not any(part in path for part in _NOT_STATE) for path in dirty)
        return replace(run, left_files=left_files, route=request.route)

    def _with_proofs_uninstrumented(self, watched: RunRequest, run: PytestRun) -> PytestRun:
        """A proof counts the work that our inserted calls do too, so its test's outcome comes from a run without."""
        is_profiled = self.setup.follow and self.setup.project.interpreter.version < (3, 12)
        proving = [result.id for result in run.results if _may_have_counted_us(result, bool(is_profiled))]
        files = tuple(sorted({case.file for case in run.cases if case.id in proving}))
        request = RunRequest(watched.route, tuple(proving), files=files, explain=True)
        plain = {result.id: result for result in self._run(request).results} if proving else {}

        def corrected(seen: PytestResult) -> PytestResult:
            true = plain[seen.id]
            records = {**seen.records, "proof": true.records.get("proof", [])}
            return replace(seen, outcome=true.outcome, output=true.output, records=records)

        return replace(run, results=tuple(corrected(seen) if seen.id in plain else seen for seen in run.results))


def _may_have_counted_us(result: PytestResult, is_profiled: bool) -> bool:
    """A proof that counts only effects or calls, and that holds, has nothing to measure again."""
    is_settled = not result.failed and all(one["kind"] in _OF_EFFECTS for one in result.records.get("proof", ()))
    return result.measured and not is_settled and bool(result.reached.hits or is_profiled)


def _with_hidden(run: PytestRun, files: frozenset[str]) -> PytestRun:
    collected = run.collected or Collected()
    reached = replace(collected.reached, hidden=collected.reached.hidden | files)
    return replace(run, collected=replace(collected, reached=reached)) if files and run.collected else run


def _of_a_mutant(request: RunRequest, edit: Mutation, run: PytestRun) -> PytestRun:
    said = "".join(error.output for error in run.errors) or run.explanation
    if run.never_began and "SyntaxError" in said and edit.path.rpartition("/")[2] in said:
        return replace(run, ending=Ending.NOT_BUILT)
    seen = run.provenance or Provenance()
    return replace(run, in_force=seen.entered if request.route.preloaded else edit.path in seen.loaded)


def run_plain(lab: Lab, project: PytestProject) -> dict[str, PytestResult]:
    """The suite in a fresh process, for commands that need outcomes and records and no verdict."""
    with PytestRunner(lab, Setup(project)) as runner, Pool(runner) as pool:
        run = pool.submit(pool.run_to_the_end, RunRequest(ROUTES[-1], describe=True, explain=True)).result()
    assert isinstance(run, PytestRun)
    raise_if_no_tests(project, run, (), lab.tree.paths)
    for output in run.collected.errors.values() if run.collected else ():
        raise VerifygateError(f"pytest could not collect the tests:\n{output}", f"Make `{runner.command}` work first.")
    return {result.id: result for result in run.results}
