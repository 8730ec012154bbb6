"""The pytest plugin that turns a session into one job, or into a server of jobs."""

from __future__ import annotations

import contextlib
import gc
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import pytest

from . import loading, procs, resident, set_up
from .cases import describe
from .footprints import MONITORING, Footprints
from .messages import PLAIN_ASSERTS, Cause, Collected, Delegated, Halted, Job, Reached, Started, Tested, Waited
from .ordering import arranged
from .outbox import Outbox, clocks
from .outcomes import MAX_OUTPUT, Outcomes, reason_to_skip
from .parent import OnTheParent
from .running import TestLoop, index_items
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
    "pytest-testmon": ["--no-testmon"],
    "hypothesispytest": ["--hypothesis-seed=0"],
}


class Session:
    """With a `channel` it collects once and serves; without one it runs `job` itself."""

    def __init__(self, places: loading.Layout, job: Job, outbox: Outbox, channel: Channel | None) -> None:
        self._places, self._job, self.outbox, self._channel = places, job, outbox, channel
        self._started = clocks()
        self._sharing = Sharing(places, outbox)
        self._errors: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._deselected: list[str] = []
        self._files = {places.absolute(file) for file in job.files}
        self._folders = {str(folder) for file in self._files for folder in _folders_above(file)}
        self._functions = set(job.functions)
        self._left_out = {places.absolute(file) for file in job.left_out.files} if job.left_out else set()
        links = job.watch and job.describe
        self._footprints = Footprints(places, job.follow, links) if job.follow and (MONITORING or links) else None
        self._watch = Coverage(places, self._footprints if links else None) if job.watch else None
        self._parent = OnTheParent(places, job.added) if job.added else None
        self._outcomes = Outcomes(self._watch, self._parent)
        self._loop = TestLoop(places, self._outcomes, self._parent)
        self._loop.footprints = self._footprints
        self.plugins: list[object] = [self, self._loop, self._outcomes]
        self.plugins += [self._watch, self._loop.set_ups] if self._watch else []
        self.hazards: list[Callable[[], str]] = [_fork_hazard]
        if self._watch and not channel:
            self._watch.begin()

    def shared(self, name: str) -> contextlib.AbstractContextManager[None]:
        """Around a set-up that is no pytest fixture, for the tests that have `name` among theirs."""
        return self._watch.shared(name) if self._watch else contextlib.nullcontext()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Iterator[None]:
        manager = early_config.pluginmanager
        modules = {"xdist.plugin": "xdist", "pytest_cov.plugin": "pytest_cov", "pytest_randomly": "randomly"}
        present = {modules.get(name, name) for name, plugin in manager.list_name_plugin() if plugin is not None}
        flags = [flag for name in _TAMING if name in present for flag in _TAMING[name]]
        at = args.index("--") if "--" in args else len(args)
        args[at:at] = flags
        _take_the_place_of_a_worker()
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
        if [*self._job.args, *config.getini("addopts")].count(PLAIN_ASSERTS) == 1 and PLAIN_ASSERTS in self._job.args:
            # A test that needs the rewriting must fail, and so go to the route that has it. Told, it would skip.
            config.option.assertmode = "rewrite"
        config.addinivalue_line("markers", "verifygate(category, ...): the test's categories, for verifygate")

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = str(collection_path)
        needed = (not self._files or path in self._files or path in self._folders) and path not in self._left_out
        return (
            None
            if needed or (collection_path.name == "__init__.py" and os.path.dirname(path) in self._folders)
            else True
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> list[Any] | None:
        """Building the cases of every other function is most of the cost of collecting a large file."""
        is_other = self._functions and isinstance(obj, FunctionType) and name not in self._functions
        return [] if is_other and collector.funcnamefilter(name) else None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            output = report.longreprtext.replace(self._places.root + os.sep, "")
            self._errors[report.nodeid] = output[-MAX_OUTPUT:]
        elif report.skipped:
            self._skipped[report.nodeid] = reason_to_skip(report)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += [item.nodeid for item in items]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: Any) -> Iterator[None]:
        yield
        session.config.pluginmanager.register(_Outermost(self._around_the_loop))

    def _around_the_loop(self, session: Any) -> Iterator[None]:
        """The project's loop then runs a job's tests. A fork ends here, unless its status is the suite's."""
        gc.enable()
        if self._footprints:
            self._footprints.pause()
        if self._job.left_out:
            families = set(self._job.left_out.families)
            wanted = (item for item in session.items if item.nodeid.partition("[")[0] not in families)
            session.items = [item for item in wanted if str(item.path) not in self._left_out]
        hazard = next(filter(None, (check() for check in self.hazards)), "") if self._channel else ""
        self._report_collection(session, hazard)
        index = index_items(session.items)
        job = None if hazard else self._serve(session, index, self._channel) if self._channel else self._job
        try:
            chosen = self._choose(session, index, job) if job else {}
            session.items = list(chosen)
            if job:
                self._begin(chosen, job)
            outcome: Any = yield
            if job:
                outcome.get_result()
                self._loop.end(session)
        except BaseException:
            if not self._channel:
                raise
            report_fault(self.outbox, self._places)
            os._exit(0)
        if self._channel and job and not job.watch:
            os._exit(0)

    def _report_collection(self, session: Any, hazard: str) -> None:
        watch, parent, describes = self._watch, self._parent, self._job.describe
        wall, cpu = (now - then for now, then in zip(clocks(), self._started))
        rootdir, modules = str(session.config.rootpath), list(loading.module_files() if describes else ())
        definitions: dict[Any, tuple[str, str, int]] = {}
        collected = Collected(
            errors=self._errors,
            skipped=self._skipped,
            deselected=tuple(self._deselected if describes else ()),
            items=tuple(describe(item, self._places, definitions) for item in (session.items if describes else ())),
            libraries=tuple(name for name, file in modules if not self._places.holds(file)),
            packages=tuple({name.partition(".")[0] for name, file in modules if self._places.holds(file)}),
            files=tuple(self._places.relative(file) for _, file in modules if self._places.holds(file)),
            lost=tuple(parent.lost if parent else ()),
            hazard=hazard,
            closes=self._closes(session.config),
            rootdir=self._places.relative(rootdir) if self._places.holds(rootdir) else "",
            wall=wall,
            cpu=cpu,
            reached=watch.close(None) if watch else Reached(),
        )
        self.outbox.send(collected)

    def _closes(self, config: Any) -> bool:
        """Whether the project has anything of its own to do at the session's end."""
        hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
        files = (str(getattr(one.plugin, "__file__", "")) for hook in hooks for one in hook.get_hookimpls())
        return any(map(self._places.holds, files))

    def _serve(self, session: Any, index: dict[Any, Any], channel: Channel) -> Job | None:
        """Returns in a fork with each job. The server returns last, and only if the project has a session to end."""
        self.outbox.limit(None)
        self._sharing.release()
        watch, live = self._watch, LiveCode(self._footprints)
        self._loop.state = LastingState(self._places)
        job = channel.next_job(compile_patterns)
        if job is None:
            if not (self._job.command or self._closes(session.config)):
                os._exit(0)
            return None
        if job.set_up:
            job = self._serve_after(session, index.get(job.set_up.test), job, channel, live)
        self.outbox = Outbox(job.messages)
        try:
            begin_job(job)
            if watch and job.watch:
                watch.begin()
            elif watch:
                watch.stop()
                self._outcomes.watch = None
                live.remove_instrumentation()
            if job.swap:
                live.swap(self._places.absolute(job.swap.path), job.swap)
            return job
        except (Unswappable, SyntaxError):
            self.outbox.send(Halted(Cause.UNSWAPPABLE, "its function cannot be swapped"))
        except BaseException:
            report_fault(self.outbox, self._places)
        os._exit(0)

    def _serve_after(self, session: Any, item: Any, job: Job, channel: Channel, live: LiveCode) -> Job:
        """Makes the job's set-up, and returns in a fork with each later job."""
        assert job.set_up is not None
        outbox, later = Outbox(job.messages), None
        outbox.limit(job.loading)
        outbox.send(Delegated())
        self._sharing.start(outbox)
        with contextlib.suppress(BaseException), self._loop.following_fixtures():
            is_shareable, has_waited = set_up.make(item, job.set_up, self._places)
            if has_waited:
                outbox.send(Waited())
            live.look()
            outbox.limit(None)
            later = job if is_shareable else None
        if later and (later := channel.next_job(compile_patterns)):
            return later
        with contextlib.suppress(BaseException):
            session._setupstate.teardown_exact(None)
        os._exit(0)

    def _choose(self, session: Any, index: dict[Any, Any], job: Job) -> dict[Any, str]:
        """The job's tests in their order, each with its name."""
        skip = set(job.skip)
        if job.stop_at_failure and not self._channel and not skip.issuperset(self._errors):
            return {}
        if job.tests is None:
            items = session.items if job.shuffle is None else shuffled(session.items, job.shuffle, job.lent)
            until = set(job.until)
            end = max((at + 1 for at, item in enumerate(items) if item.nodeid in until), default=None)
            names = {item: item.nodeid for item in items[:end] if item.nodeid not in skip}
        else:
            found = ((name, index.get(name) or index.get((name.partition("[")[0], nth))) for name, nth in job.tests)
            names = {item: name for name, item in found if item is not None}
        if job.arrange or job.shuffle is not None:
            return {item: names[item] for item in arranged(session, list(names))}
        return names

    def _begin(self, chosen: dict[Any, str], job: Job) -> None:
        for name, docstring in job.doctests.items():
            assert self._parent is not None
            self.outbox.limit(job.limits.get(name) or job.loading)
            self.outbox.send(Started(name))
            self.outbox.send(Tested(name, *self._parent.run_doctest(name.rpartition("::")[2], docstring)))
        self._sharing.start(self.outbox)
        self._loop.begin(chosen, job, self.outbox)
        if self._footprints:
            self._footprints.resume(job.watch)


class _Outermost:
    """Of the plugins that ask to come first, the one registered last does."""

    def __init__(self, around: Callable[[Any], Iterator[None]]) -> None:
        self._around = around

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        yield from self._around(session)


def begin_job(job: Job) -> None:
    procs.set_limits(job.memory)
    if sys.platform == "darwin" and job.memory:
        resident.cap_self(job.memory)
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
    return "a connection is open after collection" if procs.has_connections() else ""


def _take_the_place_of_a_worker() -> None:
    """For xdist's `worker_id`. Its `workerinput` stays unset: a project would wait for a controller's set-up."""
    name = os.environ.get("PYTEST_XDIST_WORKER") if os.environ.get("VERIFYGATE_AS_XDIST") else None
    for module in (sys.modules[known] for known in ("xdist", "xdist.plugin") if name and known in sys.modules):
        module.get_xdist_worker_id = lambda request_or_session: name  # type: ignore[attr-defined]
