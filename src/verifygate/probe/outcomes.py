"""A test's outcome, from what pytest finally reports of it, in whichever process it ran."""

from __future__ import annotations

import builtins
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pytest

from .parent import OnTheParent
from .watch import Coverage

MAX_OUTPUT = 6000
_CARRIED = "verifygate_notes"


@dataclass
class Notes:
    """What reports do not say. `errors` are read as `OnTheParent.read` reads them."""

    errors: list[tuple[bool, str]] = field(default_factory=list)
    fixtures: list[str] = field(default_factory=list)
    records: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, more: Notes) -> None:
        self.errors += more.errors
        self.fixtures += more.fixtures
        for channel, values in more.records.items():
            self.records.setdefault(channel, []).extend(values)


class Outcomes:
    """A pytest plugin. Where a plugin runs a test in a child, only reports come back, so they carry the notes."""

    def __init__(self, watch: Coverage | None, parent: OnTheParent | None) -> None:
        self.watch, self._parent = watch, parent
        self._reports: dict[str, list[Any]] = defaultdict(list)
        self._notes: dict[str, Notes] = defaultdict(Notes)
        self._fresh = Notes()
        self._pid = os.getpid
        self._owner = 0
        builtins.__verifygate_record__ = self._record  # type: ignore[attr-defined]

    def begin(self) -> None:
        self._owner, self._fresh = self._pid(), Notes()

    def _record(self, channel: str, value: Any) -> None:
        self._fresh.records.setdefault(channel, []).append(value)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        if self.watch and call.when == "call":
            self._fresh.fixtures += getattr(getattr(item, "_request", None), "fixturenames", ())
        outcome: Any = yield
        if self._parent and call.excinfo:  # only now: a TestCase's error is put there as the report is made
            self._fresh.errors.append(self._parent.read(call.excinfo.value))
        if self.watch and call.when == "teardown" and (inputs := self.watch.observer.take()):
            self._record("inputs", inputs)
        notes, self._fresh = self._fresh, Notes()
        if self._pid() == self._owner:
            self._notes[item.nodeid].add(notes)
        elif not outcome.excinfo:
            setattr(outcome.get_result(), _CARRIED, json.dumps(vars(notes), default=str))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if carried := getattr(report, _CARRIED, ""):
            self._notes[report.nodeid].add(Notes(**json.loads(carried)))
        self._reports[report.nodeid].append(report)
        if report.outcome == "rerun":  # a plugin tries again, and only the last try counts
            self._reports[report.nodeid].clear()
            self._notes[report.nodeid].errors.clear()

    def seconds(self, name: str) -> float | None:
        """None if nothing has been reported of it."""
        return sum(report.duration for report in self._reports[name]) if name in self._reports else None

    def take(self, name: str, explain: bool, counted: bool | None = None) -> tuple[str, str, Notes]:
        """Its outcome, output and notes. `counted` says whether pytest held a failure against it, if known."""
        reports, notes = self._reports.pop(name, []), self._notes.pop(name, Notes())
        failed = [report for report in reports if report.failed and not hasattr(report, "wasxfail")]
        if not (bool(failed) if counted is None else counted):
            own = [report for report in reports if not hasattr(report, "context")]  # not its subtests'
            if any(report.when == "call" and report.passed for report in own):
                return "passed", "", notes
            return "skipped", "".join(reason_to_skip(report) for report in own if report.skipped and explain), notes
        outcome = "error" if failed and all(report.when in ("setup", "teardown") for report in failed) else "failed"
        output = "\n".join(filter(None, (failed[0].longreprtext, failed[0].capstderr))) if explain and failed else ""
        if self._parent:
            outcome, output = self._parent.outcome_of(notes.errors, outcome, output)
        return outcome, output, notes


def reason_to_skip(report: Any) -> str:
    return str(report.longrepr[-1])[:MAX_OUTPUT] if isinstance(report.longrepr, (tuple, list)) else ""
