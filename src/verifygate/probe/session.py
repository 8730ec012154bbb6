"""The pytest plugin that turns a session into one job, or into a server of jobs."""

from __future__ import annotations

import gc
import os
import random
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import pytest

from . import loading, procs
from .cases import describe
from .events import Events, clocks
from .parent import OnTheParent
from .running import MAX_OUTPUT, TestLoop, index_items, module_files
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

    def __init__(self, places: loading.Layout, job: dict[str, Any], events: Events, channel: Channel | None) -> None:
        self._places, self._job, self._events, self._channel = places, job, events, channel
        self._started = clocks()
        self._runner = TestLoop(places)
        self._errors: list[dict[str, str]] = []
        self._skipped: list[str] = []
        self._deselected: list[str] = []
        self._files = {places.absolute(file) for file in job.get("files") or ()}
        self._folders = {str(folder) for file in self._files for folder in _folders_above(file)}
        names = (name.partition("[")[0].rpartition("::")[2] for name, _ in job.get("tests") or ())
        self._functions = set(names) if self._files else set()
        self.plugins: list[object] = [self, self._runner]
        if job.get("watch"):
            self._runner.watch = Coverage(places)
            self.plugins.append(self._runner.watch)
            if not channel:
                self._runner.watch.begin()
        if "added" in job:
            self._runner.parent = OnTheParent(places, job["added"])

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
            self._events.emit("broken", output=str(outcome.excinfo[1]).replace(self._places.root + os.sep, ""))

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
            self._errors.append({"id": report.nodeid, "output": output[-MAX_OUTPUT:]})
        elif report.skipped:
            self._skipped.append(report.nodeid)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += [item.nodeid for item in items]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        gc.enable()
        hazard = _fork_hazard() if self._channel else ""
        self._report_collection(session, hazard)
        index = index_items(session.items)
        if not self._channel:
            self._run(session, index, self._job, self._events)
        elif not hazard:
            self._serve(session, index, self._channel)
        return True

    def _report_collection(self, session: Any, hazard: str) -> None:
        watch, parent = self._runner.watch, self._runner.parent
        wall, cpu = (now - then for now, then in zip(clocks(), self._started))
        facts: dict[str, Any] = {"errors": self._errors, "skipped": self._skipped, "wall": wall, "cpu": cpu}
        if self._job.get("describe"):
            definitions: dict[Any, tuple[str, str, int]] = {}
            facts["cases"] = [describe(item, self._places, definitions) for item in session.items]
            facts["deselected"] = self._deselected
            facts["libraries"] = [name for name, file in module_files() if not self._places.holds(file)]
        if watch:
            facts.update(watch.close(set()))
        self._events.emit("collected", hazard=hazard, lost=parent.lost if parent else [], **facts)

    def _serve(self, session: Any, index: dict[Any, Any], channel: Channel) -> None:
        self._events.limit(None)
        watch, live = self._runner.watch, LiveCode()
        self._runner.state = LastingState(self._places)
        job = channel.next_job(compile_patterns)
        if job is None:
            if not _has_closing_hooks(session.config, self._places):
                os._exit(0)
            return
        try:
            events = Events(job["events"])
            begin_job(job)
            if watch and job.get("watch"):
                watch.begin()
            elif watch:
                watch.stop()
                self._runner.watch = None
                live.remove_instrumentation()
            try:
                if "swap" in job:
                    live.swap(self._places.absolute(job["swap"]["path"]), job["swap"])
            except (Unswappable, SyntaxError):
                events.emit("unswappable")
            else:
                self._run(session, index, job, events)
        except BaseException:
            report_fault(Events(job["events"]), self._places)
        finally:
            os._exit(0)

    def _run(self, session: Any, index: dict[Any, Any], job: dict[str, Any], events: Events) -> None:
        if job.get("tests") is None:
            items = shuffled(session.items, job["seed"], job["lent"]) if "seed" in job else session.items
            skip = set(job.get("skip", ()))
            chosen = [(item.nodeid, item) for item in items if item.nodeid not in skip]
        else:
            found = ((name, index.get(name) or index.get((name.partition("[")[0], nth))) for name, nth in job["tests"])
            chosen = [(name, item) for name, item in found if item is not None]
        if job.get("stop") and any(
            error["id"] not in job.get("skip", ()) for error in self._errors if not self._channel
        ):
            chosen = []
        for name, docstring in job.get("doctests", {}).items() if self._runner.parent else ():
            events.limit(job.get("limit"))
            events.emit("start", id=name)
            outcome, output = self._runner.parent.run_doctest(name.rpartition("::")[2], docstring)  # type: ignore[union-attr]
            events.emit("result", id=name, outcome=outcome, output=output)
        Sharing(self._places, events).start()
        self._runner.run(session, chosen, job, events)


def begin_job(job: dict[str, Any]) -> None:
    procs.set_limits(job.get("memory"))
    os.environ.update(job.get("env", {}))
    if "random" in job:
        random.seed(job["random"])


def report_fault(events: Events, places: loading.Layout) -> None:
    """An exception that escaped pytest: the project's if its code raised it, otherwise ours."""
    frames = traceback.extract_tb(sys.exc_info()[2])
    event = "broken" if any(places.holds(frame.filename) for frame in frames) else "fault"
    lines = traceback.format_exc().replace(places.root + os.sep, "").splitlines()
    events.emit(event, output="\n".join(line for line in lines[-12:] if not line.startswith("Traceback")))


def _folders_above(file: str) -> Iterator[str]:
    while (folder := os.path.dirname(file)) != file:
        yield folder
        file = folder


def _fork_hazard() -> str:
    """What a forked child would lack, or share with its siblings."""
    if threading.active_count() > 1:
        return "a thread is running after collection"
    if procs.children():
        return "a process is running after collection"
    return ""


def _has_closing_hooks(config: Any, places: loading.Layout) -> bool:
    hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
    return any(places.holds(str(getattr(h.plugin, "__file__", ""))) for hook in hooks for h in hook.get_hookimpls())
