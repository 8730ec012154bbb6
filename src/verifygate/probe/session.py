"""The pytest plugin that turns a session into one job, or into a server of jobs."""

from __future__ import annotations

import gc
import os
import random
import sys
import traceback
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import pytest

from . import loading, procs
from .cases import describe
from .messages import Cause, Collected, Halted, Job, Outbox, Reached, Started, Tested, clocks
from .parent import OnTheParent
from .running import MAX_OUTPUT, TestLoop, index_items, module_files, reason_to_skip
from .server import Channel
from .sharing import Sharing
from .shuffle import shuffled
from .state import LastingState
from .swap import LiveCode, Unswappable
from .warmup import compile_patterns
from .watch import Coverage

# Each plugin's flags are appended only where it is present: without it they are usage errors.
_TAMING = {
    "xdist": ["-n0", "--dist=no"],
    "pytest_cov": ["--no-cov"],
    "randomly": ["--randomly-dont-reorganize", "--randomly-seed=0"],
    "random_order": ["--random-order-bucket=none"],
    "hypothesispytest": ["--hypothesis-seed=0"],
}


class Session:
    """With a `channel` it collects once and serves; without one it runs `job` itself."""

    def __init__(self, places: loading.Layout, job: Job, outbox: Outbox, channel: Channel | None) -> None:
        self._places, self._job, self.outbox, self._channel = places, job, outbox, channel
        self._started = clocks()
        self._loop = TestLoop(places)
        self._errors: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._deselected: list[str] = []
        self._files = {places.absolute(file) for file in job.files}
        self._folders = {str(folder) for file in self._files for folder in _folders_above(file)}
        names = (name.partition("[")[0].rpartition("::")[2] for name, _ in job.tests or ())
        self._functions = set(names) if self._files else set()
        self.plugins: list[object] = [self, self._loop]
        if job.watch:
            self._loop.watch = Coverage(places)
            self.plugins.append(self._loop.watch)
            if not channel:
                self._loop.watch.begin()
        if job.added:
            self._loop.parent = OnTheParent(places, job.added)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Iterator[None]:
        manager = early_config.pluginmanager
        modules = {"xdist.plugin": "xdist", "pytest_cov.plugin": "pytest_cov", "pytest_randomly": "randomly"}
        present = {modules.get(name, name) for name, plugin in manager.list_name_plugin() if plugin is not None}
        flags = [flag for name in _TAMING if name in present for flag in _TAMING[name]]
        at = args.index("--") if "--" in args else len(args)
        args[at:at] = flags
        early_config.known_args_namespace.no_cov = True
        early_config.known_args_namespace.cov_source = []
        outcome: Any = yield
        if outcome.excinfo and type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            self.outbox.send(Halted(Cause.PROJECT, str(outcome.excinfo[1]).replace(self._places.root + os.sep, "")))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.usepdb = False
        config.option.basetemp = None  # pytest empties that folder, which may be shared or in the checkout
        config.option.tbstyle = "short"
        config.addinivalue_line("markers", "verifygate(category, ...): the test's categories, for verifygate")

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = str(collection_path)
        needed = not self._files or path in self._files or path in self._folders
        return (
            None
            if needed or (collection_path.name == "__init__.py" and os.path.dirname(path) in self._folders)
            else True
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[Any] | None:
        """Building the cases of every other function is most of the cost of collecting a large file."""
        return [] if self._functions and isinstance(obj, FunctionType) and name not in self._functions else None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            output = report.longreprtext.replace(self._places.root + os.sep, "")
            self._errors[report.nodeid] = output[-MAX_OUTPUT:]
        elif report.skipped:
            self._skipped[report.nodeid] = reason_to_skip(report)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += [item.nodeid for item in items]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        gc.enable()
        hazard = _fork_hazard() if self._channel else ""
        self._report_collection(session, hazard)
        index = index_items(session.items)
        if not self._channel:
            self._run(session, index, self._job)
        elif not hazard:
            self._serve(session, index, self._channel)
        return True

    def _report_collection(self, session: Any, hazard: str) -> None:
        watch, parent, describes = self._loop.watch, self._loop.parent, self._job.describe
        wall, cpu = (now - then for now, then in zip(clocks(), self._started))
        definitions: dict[Any, tuple[str, str, int]] = {}
        collected = Collected(
            errors=self._errors,
            skipped=self._skipped,
            deselected=tuple(self._deselected if describes else ()),
            items=tuple(describe(item, self._places, definitions) for item in (session.items if describes else ())),
            libraries=tuple(name for name, file in module_files() if describes and not self._places.holds(file)),
            lost=tuple(parent.lost if parent else ()),
            hazard=hazard,
            closes=_has_closing_hooks(session.config, self._places),
            wall=wall,
            cpu=cpu,
            reached=watch.close(set()) if watch else Reached(),
        )
        self.outbox.send(collected)

    def _serve(self, session: Any, index: dict[Any, Any], channel: Channel) -> None:
        """Returns only where pytest is to end its session: in a watched job, whose status is the suite's, or last."""
        self.outbox.limit(None)
        watch, live = self._loop.watch, LiveCode()
        self._loop.state = LastingState(self._places)
        job = channel.next_job(compile_patterns)
        if job is None:
            if not _has_closing_hooks(session.config, self._places):
                os._exit(0)
            return
        self.outbox = Outbox(job.messages)
        try:
            begin_job(job)
            if watch and job.watch:
                watch.begin()
            elif watch:
                watch.stop()
                self._loop.watch = None
                live.remove_instrumentation()
            if self._swapped(live, job):
                self._run(session, index, job)
                if job.watch:
                    return
        except BaseException:
            report_fault(self.outbox, self._places)
        os._exit(0)

    def _swapped(self, live: LiveCode, job: Job) -> bool:
        try:
            if job.swap:
                live.swap(self._places.absolute(job.swap.path), job.swap)
        except (Unswappable, SyntaxError):
            self.outbox.send(Halted(Cause.UNSWAPPABLE, "its function cannot be swapped"))
            return False
        return True

    def _run(self, session: Any, index: dict[Any, Any], job: Job) -> None:
        skip, parent = set(job.skip), self._loop.parent
        if job.tests is None:
            items = session.items if job.shuffle is None else shuffled(session.items, job.shuffle, job.lent)
            chosen = [(item.nodeid, item) for item in items if item.nodeid not in skip]
        else:
            found = ((name, index.get(name) or index.get((name.partition("[")[0], nth))) for name, nth in job.tests)
            chosen = [(name, item) for name, item in found if item is not None]
        if job.stop_at_failure and not self._channel and not skip.issuperset(self._errors):
            chosen = []
        for name, docstring in job.doctests.items():
            assert parent is not None
            self.outbox.limit(job.limits.get(name) or job.loading)
            self.outbox.send(Started(name))
            self.outbox.send(Tested(name, *parent.run_doctest(name.rpartition("::")[2], docstring)))
        Sharing(self._places, self.outbox).start()
        self._loop.run(session, chosen, job, self.outbox)


def begin_job(job: Job) -> None:
    procs.set_limits(job.memory)
    if job.chance is not None:
        random.seed(job.chance)


def report_fault(outbox: Outbox, places: loading.Layout) -> None:
    """An exception that escaped pytest: the project's if its code raised it, otherwise ours."""
    frames = traceback.extract_tb(sys.exc_info()[2])
    cause = Cause.PROJECT if any(places.holds(frame.filename) for frame in frames) else Cause.PROBE
    lines = traceback.format_exc().replace(places.root + os.sep, "").splitlines()
    outbox.send(Halted(cause, "\n".join(line for line in lines[-12:] if not line.startswith("Traceback"))))


def _folders_above(file: str) -> Iterator[str]:
    while (folder := os.path.dirname(file)) != file:
        yield folder
        file = folder


def _fork_hazard() -> str:
    """What a forked child would lack, or share with its siblings."""
    if procs.has_threads():
        return "a thread is running after collection"
    if procs.children():
        return "a process is running after collection"
    return ""


def _has_closing_hooks(config: Any, places: loading.Layout) -> bool:
    hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
    return any(places.holds(str(getattr(h.plugin, "__file__", ""))) for hook in hooks for h in hook.get_hookimpls())
