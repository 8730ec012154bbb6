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
from .events import Events, clocks
from .parent import OnTheParent
from .state import LastingState
from .warmup import compiled_patterns
from .watch import Coverage

MAX_OUTPUT = 6000
_PARENT_ONLY = "missing-symbol"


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
        self._explain = False
        builtins.__verifygate_record__ = self._record  # type: ignore[attr-defined]

    def _record(self, channel: str, value: Any) -> None:
        self._records.setdefault(channel, []).append(value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        if self.parent and call.excinfo:
            self._errors.append(call.excinfo.value)
        if self.watch and call.when == "call":
            self._fixtures.update(getattr(getattr(item, "_request", None), "fixturenames", ()))

    def run(self, session: Any, chosen: list[tuple[str, Any]], job: dict[str, Any], events: Events) -> None:
        self._explain = job.get("explain", False)
        limits, checkpoints = job.get("limits", {}), set(job.get("checkpoints", ()))
        if stride := job.get("checkpoint_share"):
            checkpoints = {*range(0, len(chosen), 1 + len(chosen) // stride), len(chosen) - 1}
        for position, (name, item) in enumerate(chosen):
            following = chosen[position + 1][1] if position + 1 < len(chosen) else None
            events.limit(limits.get(name) or job.get("limit"))
            events.emit("start", id=name)
            facts = self._run_one(item, following)
            is_last = job.get("stop") and facts["outcome"] in ("failed", "error")
            looks = position in checkpoints and not is_last
            if self.state and looks and (change := self.state.change()) is not None:
                facts["state"] = change
            events.emit("result", id=name, **facts)
            if is_last:
                with contextlib.suppress(BaseException):  # fixtures may hold things outside the snapshot
                    session._setupstate.teardown_exact(None)
                break
        events.limit(job.get("limit"))
        events.emit("finished", **self._provenance())

    def _run_one(self, item: Any, following: Any) -> dict[str, Any]:
        self._reports, self._errors, self._records = [], [], {}
        self._fixtures = set(getattr(item, "fixturenames", ()))
        if not self._explain:
            item.repr_failure = item._repr_failure_py = _no_traceback
        elif self.parent and not hasattr(item, "dtest"):
            item.repr_failure = item._repr_failure_py = self._short_traceback
        if self.watch:
            self.watch.observer.begin(item)
        wall, cpu = clocks()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            facts = self._judge()
        except (KeyboardInterrupt, pytest.exit.Exception) as stop:
            facts = {"outcome": "failed", "output": f"The test stopped pytest with {type(stop).__name__}."}
        later_wall, later_cpu = clocks()
        facts.update(wall=round(later_wall - wall, 5), cpu=round(later_cpu - cpu, 5))
        if self.watch:
            facts.update(self.watch.close(self._fixtures))
            for channel, value in self.watch.observer.end(item).items():
                self._record(channel, value)
        if self._records:
            facts["records"] = self._records
        return facts

    def _short_traceback(self, excinfo: Any, style: Any = None) -> str:
        """pytest's own parses every file in the traceback, and on the parent many tests fail."""
        error = excinfo.value
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self._places.holds(frame.filename)]
        said = "".join(traceback.format_exception_only(type(error), error)).splitlines()
        places = (f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}" for frame in frames[-6:])
        return "\n".join([*places, *(f"E   {line}" for line in said)])

    def _judge(self) -> dict[str, Any]:
        failed = [report for report in self._reports if report.failed]
        if not failed:
            own = [report for report in self._reports if not hasattr(report, "context")]  # not its subtests'
            ran = any(report.when == "call" and report.passed for report in own)
            return {"outcome": "passed" if ran else "skipped"}
        outcome = "failed" if any(report.when == "call" for report in failed) else "error"
        output = "\n".join(filter(None, (failed[0].longreprtext, failed[0].capstderr))) if self._explain else ""
        parent = self.parent
        if parent and self._errors and all(parent.is_missing_symbol(error, output) for error in self._errors):
            outcome = _PARENT_ONLY
        return {"outcome": outcome, "output": output.replace(self._places.root + os.sep, "")[-MAX_OUTPUT:]}

    def _provenance(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"foreign": sorted(loading.foreign), "entered": hits.MUTANT_ENTERED in hits.seen}
        facts["loaded"] = sorted(loading.loaded)
        if self.watch:
            files = dict(module_files())
            facts["foreign"] = sorted({*loading.foreign, *filter(self._places.twin, files.values())})
            outside = {file for file in files.values() if not file.startswith(self._places.run)}
            facts["outside"] = sorted(self.watch.outside | outside)
            facts["online"] = self.watch.online
            facts["memory"] = _peak_memory()
            facts["patterns"] = compiled_patterns()
        return facts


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
