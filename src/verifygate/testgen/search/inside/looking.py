"""A pytest plugin that runs chosen tests of the project's suite, and writes down what each could have asserted.

`verifygate.testgen.suggest.existing` writes the calls of `look` and the `Unknown` values into those tests.
"""

from __future__ import annotations

import builtins
import contextlib
import inspect
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import Any, Callable

import pytest

from .cases import short_id
from .literals import literal
from .views import Viewer

_KEYS, _ITEMS, _LEVELS, _ENDS = 16, 3, 3, 30
_SECONDS_A_TABLE = 4
# A size in bytes tells of any change to a body, and says nothing of what is right.
_INCIDENTAL = re.compile(r"(?i)content.length|num_bytes|\d+ bytes")

with open(os.environ["VERIFYGATE_LOOK"], encoding="utf-8") as _file:
    _JOB = json.load(_file)
_LOG = os.open(_JOB["out"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_PLACES = (*(folder.rstrip(os.sep) for folder in _JOB["confined"]), sys.prefix + os.sep + "lib")
_write, _clock = os.write, time.monotonic
_running = [""]
_spent: dict[str, float] = {}


def _log(**facts: object) -> None:
    _write(_LOG, json.dumps({"test": _running[0], **facts}).encode() + b"\n")


class _Onlooker(Viewer):
    """It also gives the parts of a value that has a literal, since one of them may differ from run to run."""

    def _equals(self, expression: str, value: Any) -> bool:
        has_literal = super()._equals(expression, value)
        if type(value) is dict and all(type(key) is str for key in value):
            super()._equals(f"sorted({expression})", sorted(value))
        has_parts = type(value) is dict or (type(value) in (list, tuple) and not _INCIDENTAL.search(repr(value)))
        if has_parts and expression.count("[") < _LEVELS:
            keys = list(value)[:_KEYS] if isinstance(value, dict) else range(min(len(value), _ITEMS))
            for key in filter(None, map(literal, keys)):
                self.view(f"{expression}[{key}]", 1)
        return has_literal

    def _parts(self, expression: str, value: Any, depth: int) -> None:
        if isinstance(value, pytest.ExceptionInfo):
            self.view(f"{expression}.value", depth)
        elif hasattr(value, "expected_regex"):  # what unittest's assertRaises gives
            self.view(f"{expression}.exception", depth)
        elif type(value) in (str, bytes):  # too long to be written out
            self.exact(f"{expression}[:{_ENDS}]")
            self.exact(f"{expression}[-{_ENDS}:]")
            super()._parts(expression, value, depth)
        elif not isinstance(value, Iterator) or hasattr(value, "getvalue"):  # the test may still need its items
            if depth and callable(getattr(value, "json", None)):
                self.view(f"{expression}.json()", depth)
            super()._parts(expression, value, depth)


def look(place: int, own: dict[str, Any], outer: dict[str, Any], name: str = "", call: str = "") -> None:
    """At the test's variables, or with a `call` only at its result, under that `name`."""
    names = {**outer, **own}
    seen: dict[str, str] = {}
    subjects = [name for name in own if name.isidentifier() and name != "self"]
    subjects += [f"self.{name}" for name in getattr(own.get("self"), "__dict__", ())]
    with contextlib.suppress(Exception):
        if call:
            names[name], subjects = eval(call, names), [name]
        for subject in (one for one in reversed(subjects) if not one.rpartition(".")[2].startswith("_")):
            if not inspect.isroutine(value := eval(subject, names)) and not inspect.isclass(value):
                (viewer := _Onlooker(names, _PLACES)).view(subject)
                seen.update((one.actual, one.expected) for one in viewer.checks if not _INCIDENTAL.search(one.line()))
    _log(place=place, seen=seen)


class Unknown:
    """The expected value of a row that is only tried. It equals anything, and writes down what it was compared with."""

    def __init__(self, place: int) -> None:
        self.place = place

    def __eq__(self, other: object) -> bool:
        _log(place=self.place, seen={"": literal(other, _PLACES) or ""})
        return True

    def __hash__(self) -> int:
        return self.place


def row_or_none(make: Callable[[], object]) -> list[object]:
    """One that cannot be made, such as the 60th of May, must not keep its file from loading."""
    try:
        return [make()]
    except Exception:
        return []


vars(builtins).update(__verifygate_look__=look, __verifygate_unknown__=Unknown, __verifygate_row__=row_or_none)


def _function(item: pytest.Item) -> str:
    return short_id(item.nodeid).partition("[")[0]


def _unknown(item: pytest.Item) -> Unknown | None:
    values = getattr(getattr(item, "callspec", None), "params", {}).values()
    return next((value for value in values if isinstance(value, Unknown)), None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    wanted = set(map(short_id, _JOB["tests"]))
    chosen = [item for item in items if _function(item) in wanted and bool(_unknown(item)) == _JOB["rows"]]
    items[:] = chosen[::-1] if _JOB["backwards"] and not _JOB["rows"] else chosen


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    _running[0], started = item.nodeid, _clock()
    if _JOB["rows"] and _spent.get(_function(item), 0) > _SECONDS_A_TABLE:
        item.add_marker(pytest.mark.skip)
    yield
    _spent[_function(item)] = _spent.get(_function(item), 0) + _clock() - started


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Iterator[None]:
    outcome: Any = yield
    if outcome.get_result().failed and (unknown := _unknown(item)):
        _log(place=unknown.place, seen={"": ""})
