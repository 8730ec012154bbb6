"""Runs a job's tests in a collected session, and reports each from pytest's own reports."""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pytest

from . import hits, loading
from .messages import Job, Outbox, Provenance, Started, Tested, clocks
from .parent import OnTheParent
from .state import LastingState
from .warmup import compiled_patterns
from .watch import Coverage

MAX_OUTPUT = 6000
_MOST_CAPTURED = 1 << 20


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
    """A pytest plugin. One instance serves every job of a process, and of its forks."""

    def __init__(self, places: loading.Layout) -> None:
        self._places = places
        self.watch: Coverage | None = None
        self.parent: OnTheParent | None = None
        self.state: LastingState | None = None
        self._reports: list[Any] = []
        self._errors: list[BaseException] = []
        self._fixtures: set[str] = set()
        self._records: dict[str, list[Any]] = {}
        self._explain = self._looking = False
        builtins.__verifygate_record__ = self._record  # type: ignore[attr-defined]

    def _record(self, channel: str, value: Any) -> None:
        self._records.setdefault(channel, []).append(value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":  # a plugin tries again, and only the last try counts
            self._reports, self._errors = [], []
        else:
            self._reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        if self.watch and call.when == "call":
            self._fixtures.update(getattr(getattr(item, "_request", None), "fixturenames", ()))
        yield
        if self.parent and call.excinfo:  # only now: a TestCase's error is put there as the report is made
            self._errors.append(call.excinfo.value)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        outcome: Any = yield
        if self.state and self._looking and not outcome.excinfo and (value := outcome.get_result()) is not None:
            if fixturedef.scope != "function":
                fixturedef.addfinalizer(self.state.follow(value))
            elif fixturedef.argname == "tmp_path":
                self.state.files.private.add(str(value))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: Any) -> Iterator[None]:
        yield
        _trim_capture(item.config)

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    def run(self, session: Any, chosen: list[tuple[str, Any]], job: Job, outbox: Outbox) -> None:
        self._explain, checkpoints = job.explain, set(job.checkpoints)
        if job.looks:
            checkpoints = {*range(0, len(chosen), 1 + len(chosen) // job.looks), len(chosen) - 1}
        self._looking = bool(checkpoints)
        for position, (name, item) in enumerate(chosen):
            following = chosen[position + 1][1] if position + 1 < len(chosen) else None
            outbox.limit(job.limits.get(name) or job.loading)
            outbox.send(Started(name))
            outcome, output, wall, cpu = self._run_one(item, following)
            reached = self.watch.close(self._fixtures) if self.watch else None
            if self.watch and (inputs := self.watch.observer.take()):
                self._record("inputs", inputs)
            is_last = job.stop_at_failure and outcome in ("failed", "error")
            state = self.state.change() if self.state and position in checkpoints and not is_last else None
            outbox.send(Tested(name, outcome, output, wall, cpu, reached, self._records, state))
            if is_last:
                with contextlib.suppress(BaseException):  # fixtures may hold things outside the snapshot
                    session._setupstate.teardown_exact(None)
                break
        outbox.limit(job.loading)
        outbox.send(self._provenance())

    def _run_one(self, item: Any, following: Any) -> tuple[str, str, float, float]:
        """Its outcome, its output, and its wall and CPU seconds."""
        self._reports, self._errors, self._records = [], [], {}
        self._fixtures = set(getattr(item, "fixturenames", ()))
        if not self._explain:
            item.repr_failure = item._repr_failure_py = _no_traceback
        elif self.parent and not hasattr(item, "dtest"):
            item.repr_failure = item._repr_failure_py = self._short_traceback
        wall, cpu = clocks()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            outcome, output = self._judge()
        except (KeyboardInterrupt, pytest.exit.Exception) as stop:
            outcome, output = "failed", f"The test stopped pytest with {type(stop).__name__}."
        later_wall, later_cpu = clocks()
        output = output.replace(self._places.root + os.sep, "")[-MAX_OUTPUT:]
        return outcome, output, round(later_wall - wall, 5), round(later_cpu - cpu, 5)

    def _short_traceback(self, excinfo: Any, style: Any = None) -> str:
        """pytest's own parses every file in the traceback, and on the parent many tests fail."""
        error = excinfo.value
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self._places.holds(frame.filename)]
        said = "".join(traceback.format_exception_only(type(error), error)).splitlines()
        places = (f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}" for frame in frames[-6:])
        return "\n".join([*places, *(f"E   {line}" for line in said)])

    def _judge(self) -> tuple[str, str]:
        failed = [report for report in self._reports if report.failed]
        if not failed:
            own = [report for report in self._reports if not hasattr(report, "context")]  # not its subtests'
            if any(report.when == "call" and report.passed for report in own):
                return "passed", ""
            return "skipped", "".join(reason_to_skip(report) for report in own if report.skipped and self._explain)
        outcome = "failed" if any(report.when == "call" for report in failed) else "error"
        output = "\n".join(filter(None, (failed[0].longreprtext, failed[0].capstderr))) if self._explain else ""
        return self.parent.outcome_of(self._errors, outcome, output) if self.parent else (outcome, output)

    def _provenance(self) -> Provenance:
        loaded, entered = tuple(sorted(loading.loaded)), hits.MUTANT_ENTERED in hits.seen
        if not self.watch:
            return Provenance(tuple(sorted(loading.foreign)), loaded, entered)
        files = [file for _, file in module_files()]
        foreign = tuple(sorted({*loading.foreign, *filter(self._places.twin, files)}))
        outside = tuple(sorted(self.watch.outside.union(f for f in files if not f.startswith(self._places.own))))
        return Provenance(foreign, loaded, entered, outside, self.watch.online, _peak_memory(), compiled_patterns())


def reason_to_skip(report: Any) -> str:
    return str(report.longrepr[-1])[:MAX_OUTPUT] if isinstance(report.longrepr, tuple) else ""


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


def module_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        with contextlib.suppress(AttributeError):
            file = object.__getattribute__(module, "__dict__").get("__file__")  # wakes no lazy module
            if isinstance(file, str):
                yield name, file


def _peak_memory() -> int:
    """Bytes that count against the cap."""
    with contextlib.suppress(OSError):
        sizes = dict(line.split(b":", 1) for line in loading.read("/proc/self/status").splitlines())
        data, size, peak = (int(sizes[name].split()[0]) << 10 for name in (b"VmData", b"VmSize", b"VmPeak"))
        return data + peak - size
    return 0
