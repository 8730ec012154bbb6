"""The guard as a pytest plugin. `-p` imports it, and so arms it, before any conftest file or test is read.

Each fact is one line of JSON, written at once: a trip stays on record however the process ends.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

import pytest

from .confine import confine
from .guard import Guard
from .hooks import arm

_JOB = json.loads(os.environ["VERIFYGATE_GUARD"])
_LOG = os.open(_JOB["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write = os.write
_running = [""]


def _log(kind: str, **facts: object) -> None:
    _write(_LOG, json.dumps({"kind": kind, **facts}).encode() + b"\n")


def _trip(group: str, what: str, place: str) -> None:
    _log("trip", group=group, what=what, place=place, test=_running[0])


_guard = Guard(_JOB["root"], _JOB["allow"], _trip)
if _JOB["guarded"]:
    _log("armed", unguarded=arm(_guard))
if _JOB["confined"]:
    confine(_JOB["confined"])
    _guard.at_import = tuple(_JOB["confined"])


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    # Workers would be subprocesses, and coverage would write files.
    for option, value in (("numprocesses", 0), ("dist", "no"), ("tx", []), ("no_cov", True), ("maxfail", 0)):
        if hasattr(config.option, option):
            setattr(config.option, option, value)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    first = set(_JOB["first"])
    items.sort(key=lambda item: os.path.realpath(str(item.fspath)) not in first)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    _running[0], _guard.testing = item.nodeid, True
    yield
    _running[0], _guard.testing = "", False


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        outcome = "error" if report.failed and report.when != "call" else report.outcome
        _log("test", test=report.nodeid, outcome=outcome, output=report.longreprtext[-2000:])


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _log("unbuilt", test=report.nodeid, output=report.longreprtext[-2000:])


def pytest_sessionfinish() -> None:
    _log("finished")
