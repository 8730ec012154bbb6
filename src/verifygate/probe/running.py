"""Runs a job's tests in a collected session, and reports each as it ends."""

from __future__ import annotations

import contextlib
import os
import random
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pytest

from . import hits, loading
from .calls import UNFOLLOWED
from .footprints import Footprints
from .messages import Delegated, Job, Provenance, Started, Tested
from .ordering import imposed
from .outbox import Outbox, clocks
from .outcomes import MAX_OUTPUT, Outcomes
from .parent import OnTheParent
from .set_up import SetUps
from .state import LastingState
from .tracebacks import parse_each_file_once
from .warmup import compiled_patterns

_LONGEST = 86_400.0
_MOST_CAPTURED = 1 << 20
_random_state = random.getstate  # bound now: tests may replace it


def index_items(items: list[Any]) -> dict[Any, Any]:
    """By id, and by function and ordinal: ids made of addresses or times differ between processes."""
    index: dict[Any, Any] = {}
    seen: Counter[str] = Counter()
    for item in items:
        function = item.nodeid.partition("[")[0]
        index.setdefault(item.nodeid, item)
        index[function, seen[function]] = item
        seen[function] += 1
    return index


def _no_traceback(excinfo: Any, style: Any = None) -> str:
    return str(excinfo.typename)


class TestLoop:
    """A pytest plugin. One instance serves every job of a process, and of its forks.

    It stands in for pytest's own loop. A plugin's loop comes before it, and may take any of the tests.
    """

    def __init__(self, places: loading.Layout, outcomes: Outcomes, parent: OnTheParent | None) -> None:
        self._places, self._outcomes, self._parent = places, outcomes, parent
        self.state: LastingState | None = None
        self.footprints: Footprints | None = None
        self.set_ups = SetUps()
        self._work: tuple[Job, Outbox] | None = None
        self._names: dict[Any, str] = {}
        self._looking = False
        self._undrawn: object = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        outcome: Any = yield
        if self.state and self._looking and not outcome.excinfo and (value := outcome.get_result()) is not None:
            if fixturedef.scope != "function":
                fixturedef.addfinalizer(self.state.follow(value))
            elif fixturedef.argname == "tmp_path":
                self.state.files.private.add(str(value))

    @contextlib.contextmanager
    def following_fixtures(self) -> Iterator[None]:
        """Around a set-up that later jobs share. What it leaves is where their state starts from."""
        assert self.state is not None
        self._looking = True
        yield
        self.state.change()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: Any) -> Iterator[None]:
        yield
        _trim_capture(item.config)

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    def begin(self, chosen: dict[Any, str], job: Job, outbox: Outbox) -> None:
        """`chosen` are the tests that the session has been left with, each with the name to report it by."""
        self._work, self._names = (job, outbox), chosen
        self._outcomes.begin()
        self._undrawn = _random_state()
        if job.explain:
            parse_each_file_once()
        self._allow_for_the_rest(job, outbox)

    def _allow_for_the_rest(self, job: Job, outbox: Outbox) -> None:
        limits = [job.loading, *(job.limits.get(name) or job.loading for name in self._names.values())]
        outbox.limit([min(sum(column), _LONGEST) for column in zip(*limits)])
        outbox.send(Delegated())

    def pytest_runtestloop(self, session: Any) -> bool:
        if self._work is None or session.config.option.collectonly:  # as pytest's own, which plugins rely on
            return True
        (job, outbox), items = self._work, list(session.items)
        checkpoints = set(job.checkpoints)
        if job.looks:
            checkpoints |= {*range(0, len(items), 1 + len(items) // job.looks), len(items) - 1}
        self._looking = bool(checkpoints)
        for position, item in enumerate(items):
            name = self._names.pop(item, item.nodeid)
            outbox.limit(job.limits.get(name) or job.loading)
            outbox.send(Started(name))
            tested = self._run_one(item, items[position + 1] if position + 1 < len(items) else None, name, job)
            is_last = job.stop_at_failure and tested.outcome in ("failed", "error")
            if self.state:
                self.state.ran(name)
            if self.state and position in checkpoints and not is_last:
                tested = replace(tested, state=self.state.change())
            outbox.send(tested)
            if is_last:
                with contextlib.suppress(BaseException):  # fixtures may hold things outside the snapshot
                    session._setupstate.teardown_exact(None)
                break
        self._allow_for_the_rest(job, outbox)
        return True

    def end(self, session: Any) -> None:
        """Tests that a plugin's loop ran may have run side by side, so each is taken to have run what any did."""
        assert self._work is not None
        (job, outbox), watch = self._work, self._outcomes.watch
        others = [(item, took) for item in self._names if (took := self._outcomes.seconds(item.nodeid)) is not None]
        fixtures = {name for item, _ in others for name in getattr(item, "fixturenames", ())}
        reached = watch.close(fixtures) if watch and others else None
        for item, took in others:
            outcome, output, notes = self._outcomes.take(item.nodeid, job.explain)
            if self.state:
                self.state.ran(self._names[item])
            state = self.state.change() if self.state and item is others[-1][0] else None
            outbox.send(
                Tested(self._names[item], outcome, self._short(output), took, took, reached, notes.records, state)
            )
        outbox.limit(job.loading)
        outbox.send(self._provenance(session))

    def _run_one(self, item: Any, following: Any, name: str, job: Job) -> Tested:
        if not job.explain:
            item.repr_failure = item._repr_failure_py = _no_traceback
        elif self._parent and not hasattr(item, "dtest"):
            item.repr_failure = item._repr_failure_py = self._short_traceback
        session, watch, stopped = item.session, self._outcomes.watch, ""
        failures, (wall, cpu) = session.testsfailed, clocks()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as stop:
            stopped = f"The test stopped pytest with {type(stop).__name__}."
        outcome, output, notes = self._outcomes.take(item.nodeid, job.explain, session.testsfailed > failures)
        later_wall, later_cpu = clocks()
        outcome, output = ("failed", stopped) if stopped else (outcome, self._short(output))
        reached = watch.close({*getattr(item, "fixturenames", ()), *notes.fixtures}) if watch else None
        took = round(later_wall - wall, 5), round(later_cpu - cpu, 5)
        return Tested(name, outcome, output, *took, reached, notes.records)

    def _short(self, output: str) -> str:
        return output.replace(self._places.root + os.sep, "")[-MAX_OUTPUT:]

    def _short_traceback(self, excinfo: Any, style: Any = None) -> str:
        """pytest's own parses every file in the traceback, and on the parent many tests fail."""
        error = excinfo.value
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self._places.holds(frame.filename)]
        said = "".join(traceback.format_exception_only(type(error), error)).splitlines()
        places = (f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}" for frame in frames[-6:])
        return "\n".join([*places, *(f"E   {line}" for line in said)])

    def _provenance(self, session: Any) -> Provenance:
        watch, entered, places = self._outcomes.watch, hits.MUTANT_ENTERED in hits.seen, self._places
        if not watch:
            ran = frozenset(self.footprints.take() if self.footprints else {UNFOLLOWED})
            foreign, loaded = tuple(sorted(loading.foreign)), tuple(sorted(loading.loaded))
            drew = _random_state() != self._undrawn
            return Provenance(foreign, loaded, entered, patterns=compiled_patterns(), ran=ran, drew=drew)
        test_files = {str(item.path) for item in session.items}
        lasting = self.state.classes(test_files) if self.state and self.footprints else None
        calls = self.footprints.calls(lasting, watch.teardowns) if self.footprints else None
        files = [file for _, file in loading.module_files()]
        # Another import hook loads a file without our loader's knowing.
        loaded = tuple(sorted(loading.loaded.union(places.relative(file) for file in files if places.holds(file))))
        foreign = tuple(sorted({*loading.foreign, *filter(places.twin, files)}))
        outside = tuple(sorted(watch.outside.union(file for file in files if not file.startswith(places.own))))
        order = imposed(session, list(session.items))
        found = Provenance(foreign, loaded, entered, outside, watch.online, _peak_memory(), imposed=order, calls=calls)
        return replace(found, set_up=replace(self.set_ups.costliest(), modules=watch.late_imports.modules()))


def _trim_capture(config: Any) -> None:
    """pytest is about to read all that the test printed, and would keep it to the session's end. Leave it the end."""
    capture = getattr(config.pluginmanager.getplugin("capturemanager"), "_global_capturing", None)
    for stream in (getattr(capture, "out", None), getattr(capture, "err", None)):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            file = stream.tmpfile.buffer  # type: ignore[union-attr]
            if file.seek(0, os.SEEK_END) > _MOST_CAPTURED:
                file.seek(-_MOST_CAPTURED, os.SEEK_END)
                kept = file.read().decode(errors="ignore").encode()
                file.seek(0)
                file.truncate()
                file.write(kept)


def _peak_memory() -> int:
    """Bytes that count against the cap."""
    with contextlib.suppress(OSError):
        sizes = dict(line.split(b":", 1) for line in loading.read("/proc/self/status").splitlines())
        data, size, peak = (int(sizes[name].split()[0]) << 10 for name in (b"VmData", b"VmSize", b"VmPeak"))
        return data + peak - size
    return 0
