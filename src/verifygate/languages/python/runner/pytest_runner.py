"""The engine's `Runner` for pytest: a request becomes a job for the probe, and its messages a result."""

import importlib.util
import re
import shlex
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from verifygate.engine.baseline import LOOKS_AT_STATE
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Abilities, Ending, Mutation, Parent, Route, RunRequest
from verifygate.errors import VerifygateError
from verifygate.lab.session import Lab
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.results import PytestResult, PytestRun, as_run, not_collected
from verifygate.languages.python.runner.worker import Edits, Setup, Worker
from verifygate.probe.messages import Added, Cause, Item, Job, Mode, Provenance, Swap, WarmUp

ROUTES = (
    Route(Mode.WARM.value, preloaded=True),
    Route(Mode.COLD.value, "imports the project anew"),
    Route(Mode.SPAWN.value, "runs in a fresh process"),
)
_NOT_STATE = (".pytest_cache", ".hypothesis", "__pycache__", ".git/")


@dataclass(frozen=True)
class Parents:
    """The edits that turn a snapshot into each kind of parent, and what the parent lacks."""

    edits: Mapping[Parent, Edits] = field(default_factory=dict)
    added: Added = field(default_factory=Added)


class PytestRunner:
    """Each thread that calls `run` gets a worker of its own. Close it after the pool."""

    abilities = Abilities()

    def __init__(self, lab: Lab, setup: Setup, parents: Parents | None = None) -> None:
        self.setup, self._lab, self._parents = setup, lab, parents or Parents()
        project = setup.project
        self.routes: Sequence[Route] = ROUTES if project.forks else ROUTES[-1:]
        command = shlex.join(["python", "-m", "pytest", *project.args])
        self.command = f"(cd {shlex.quote(project.folder)} && {command})" if project.folder else command
        self._workers: dict[int, Worker] = {}
        self._abandoned = threading.Event()
        self._items: dict[str, tuple[Item, int]] = {}
        self._warm_up: WarmUp | None = None

    def __enter__(self) -> "PytestRunner":
        return self

    def __exit__(self, *_: object) -> None:
        with ThreadPoolExecutor(len(self._workers) or 1) as closers:
            list(closers.map(Worker.close, self._workers.values()))

    def abandon(self) -> None:
        self._abandoned.set()

    def command_for(self, tests: Sequence[str]) -> str:
        return shlex.join(["pytest", "-p", "no:randomly", *tests])

    def preload(self) -> None:
        """Have the calling thread's worker collect the suite now, while it has nothing else to do."""
        if self.routes[0].preloaded:
            self._worker.serve(Mode.WARM)

    def learn(self, watched: PytestRun) -> None:
        """From the watched run: each case's place in its function, and what a server can do once for all its forks."""
        if watched.collected and watched.provenance:
            seen: Counter[str] = Counter()
            for item in watched.collected.items:
                self._items.setdefault(item.id, (item, seen[item.family]))
                seen[item.family] += 1
            # Top-level packages only: importing a library's inner modules out of order may need the project's set-up.
            libraries = [name for name in watched.collected.libraries if name.isidentifier() and name != "__main__"]
            self._warm_up = WarmUp(libraries, watched.provenance.patterns)

    def run(self, request: RunRequest) -> PytestRun:
        run = self._run(request)
        if request.watch:
            self._raise_if_no_tests(run, is_last=request.route == self.routes[-1])
            self.learn(run)
            return self._with_proofs_uninstrumented(request, run)
        if isinstance(request.edit, Mutation):
            return _of_a_mutant(request, request.edit, run)
        if request.edit is Parent.WITH_NEW_TESTS and run.finished and run.collected:
            absent = (self._items[name][0] for name in sorted(set(request.tests or ()).difference(run.tests)))
            return replace(run, results=(*run.results, *(not_collected(item, run.collected) for item in absent)))
        return run

    @property
    def _worker(self) -> Worker:
        if threading.get_ident() not in self._workers:
            self._workers[threading.get_ident()] = Worker(self._lab, self.setup, self._abandoned)
        return self._workers[threading.get_ident()]

    def _run(self, request: RunRequest) -> PytestRun:
        worker, mode, edit, folder = self._worker, Mode(request.route.name), request.edit, self.setup.project.folder
        job = self._job(request, worker.blank_job(mode is Mode.SPAWN and edit is not Parent.WITH_NEW_TESTS))
        collected = None
        if mode is not Mode.SPAWN:
            serves, start = worker.serve(mode, self._warm_up, request.describe, request.optional)
            collected = start.collected if request.describe else None
            if not serves:
                why = (start.collected and start.collected.hazard) or "pytest could not be kept loaded"
                return PytestRun(ending=Ending.UNAVAILABLE, explanation=why)
        edits = {edit.path: edit.content} if isinstance(edit, Mutation) else self._parents.edits[edit] if edit else {}
        said, dirty = worker.run(mode, job, edits, request.optional)
        if mode is Mode.WARM and collected and collected.closes and request.watch:
            worker.drop(mode)  # its fork has ended the session, and with it whatever the project's hooks had begun
        run = as_run(replace(said, collected=said.collected or collected), job, folder)
        return replace(run, left_files=any(not any(part in path for part in _NOT_STATE) for path in dirty))

    def _job(self, request: RunRequest, blank: Job) -> Job:
        bounds, edit = request.bounds, request.edit
        swap = edit.swap if isinstance(edit, Mutation) and request.route.preloaded else None
        job = replace(
            blank,
            loading=bounds.loading if bounds else blank.loading,
            limits=dict(bounds.tests) if bounds else {},
            memory=bounds.memory_mb << 20 if bounds else None,
            tests=None if request.tests is None else [(name, self._place(name)) for name in request.tests],
            skip=sorted(request.skip),
            files=request.files or (),
            swap=swap if isinstance(swap, Swap) else None,
            shuffle=request.shuffle,
            lent="" if request.shuffle is None else _lent_randomly(),
            chance=request.chance,
            checkpoints=request.checkpoints,
            looks=LOOKS_AT_STATE if request.watch else 0,
            stop_at_failure=request.stop_at_failure,
            watch=request.watch,
            describe=request.describe,
            explain=request.explain,
        )
        if edit is not Parent.WITH_NEW_TESTS:
            return job
        items = [self._items[name][0] for name in request.tests or ()]
        doctests = {item.id: item.doctest for item in items if item.doctest is not None}
        # No place: on the parent, another case in the same place is another case.
        tests = [(item.id, -1) for item in items if item.doctest is None]
        return replace(job, added=self._parents.added, doctests=doctests, tests=tests)

    def _place(self, name: str) -> int:
        return self._items[name][1] if name in self._items else -1

    def _with_proofs_uninstrumented(self, watched: RunRequest, run: PytestRun) -> PytestRun:
        """A proof counts the work that our inserted calls do too, so its test's outcome comes from a run without."""
        proving = [result.id for result in run.results if result.measured and result.reached.hits]
        files = tuple(sorted({case.file for case in run.cases if case.id in proving}))
        request = RunRequest(watched.route, tuple(proving), files=files, explain=True)
        plain = {result.id: result for result in self._run(request).results} if proving else {}

        def corrected(seen: PytestResult) -> PytestResult:
            true = plain[seen.id]
            records = {**seen.records, "proof": true.records.get("proof", [])}
            return replace(seen, outcome=true.outcome, output=true.output, records=records)

        return replace(run, results=tuple(corrected(seen) if seen.id in plain else seen for seen in run.results))

    def _raise_if_no_tests(self, run: PytestRun, is_last: bool) -> None:
        if run.collected is None:
            if is_last:
                raise cannot_start(self.setup.project, run)
            return
        outputs = "\n".join(run.collected.errors.values())
        if absent := re.findall(r"No module named '([\w.]+)'", outputs):
            paths = (*self._lab.tree.paths, *self.setup.changed)
            stems = {part.removesuffix(".py") for path in paths for part in path.split("/")}
            if foreign := [name for name in absent if name.partition(".")[0] not in stems]:
                cause = f"The tests cannot be collected: there is no module named {foreign[0]}."
                raise VerifygateError(cause, _install(self.setup.project))
        if run.finished and not run.cases and not run.errors:
            said = [line for line in run.explanation.splitlines() if line.startswith("ERROR")]
            raise VerifygateError(
                " ".join(["pytest found no tests.", *said]),
                "Add one (tests/test_*.py), or name their folder after `--`. `verifygate net` can write some.",
            )


def _of_a_mutant(request: RunRequest, edit: Mutation, run: PytestRun) -> PytestRun:
    said = "".join(error.output for error in run.errors) or run.explanation
    if run.never_began and "SyntaxError" in said and edit.path.rpartition("/")[2] in said:
        return replace(run, ending=Ending.NOT_BUILT)
    seen = run.provenance or Provenance()
    return replace(run, in_force=seen.entered if request.route.preloaded else edit.path in seen.loaded)


def _install(project: PytestProject) -> str:
    where = f"{project.interpreter.executable} ({project.interpreter.why})"
    return f"Install the project's test dependencies for {where}, or name another interpreter with --python."


def cannot_start(project: PytestProject, run: PytestRun) -> VerifygateError:
    where = f"{project.interpreter.executable} ({project.interpreter.why})"
    if run.halted is Cause.NO_PYTEST:
        remedy = "Install pytest there, or name another with --python."
        return VerifygateError(f"pytest is not installed for {where}.", remedy)
    if run.halted is Cause.OLD_PYTEST:
        cause = f"{where} has pytest {run.explanation}; verifygate needs pytest 7 or newer."
        return VerifygateError(cause, "Upgrade pytest there, or name another interpreter with --python.")
    remedy = f"Make `python -m pytest` work. {_install(project)}"
    return VerifygateError(f"pytest could not start:\n{run.explanation}", remedy)


def run_plain(lab: Lab, project: PytestProject) -> dict[str, PytestResult]:
    """The suite in a fresh process, for commands that need outcomes and records and no verdict."""
    with PytestRunner(lab, Setup(project)) as runner, Pool(runner) as pool:
        run = pool.submit(pool.run_to_the_end, RunRequest(ROUTES[-1], explain=True)).result()
    assert isinstance(run, PytestRun)
    if run.collected is None:
        raise cannot_start(project, run)
    for output in run.collected.errors.values():
        raise VerifygateError(f"pytest could not collect the tests:\n{output}", "Make `python -m pytest` work first.")
    return {result.id: result for result in run.results}


def _lent_randomly() -> str:
    spec = importlib.util.find_spec("verifygate_lent")
    if spec is None or not spec.submodule_search_locations:
        raise VerifygateError("This installation lacks its copy of pytest-randomly.", "Install verifygate again.")
    return str(Path(next(iter(spec.submodule_search_locations)), "pytest_randomly.py"))
