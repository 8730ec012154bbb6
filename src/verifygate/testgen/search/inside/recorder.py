"""A pytest plugin that turns chosen tests of the project's suite into cases for the search to start from."""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from types import FrameType
from typing import Any

import pytest

from .calls import variable_for
from .carve import carve, tree_of
from .cases import MODES, Scenario, needed, short_id
from .literals import reference, source
from .modes import modes_in
from .portable import with_own_files

MAX_CALLS = 25
MAX_EVENTS = 100_000
MAX_HISTORY = 10

with open(os.environ["VERIFYGATE_RECORD"], encoding="utf-8") as _file:
    _JOB = json.load(_file)
_ROOT = os.path.join(os.path.realpath(_JOB["root"]), "")
_cases: dict[str, list[Scenario]] = defaultdict(list)


class _Calls:
    """Records the calls that a test makes into the project: the public side of whatever runs beneath them."""

    def __init__(self, test_file: str) -> None:
        self.test_file = test_file
        self.imports: set[str] = set()
        self.steps: list[str] = []
        self.objects: dict[int, tuple[Any, str]] = {}
        self.cases: list[Scenario] = []
        self.events = 0

    def __call__(self, frame: FrameType, event: str, arg: object) -> None:
        self.events += 1
        if self.events > MAX_EVENTS or len(self.cases) >= MAX_CALLS:
            sys.setprofile(None)
        elif event == "call" and frame.f_back and frame.f_back.f_code.co_filename == self.test_file:
            path = frame.f_code.co_filename
            written = not frame.f_code.co_name.endswith("__") or frame.f_code.co_name in ("__init__", "__call__")
            if written and path.startswith(_ROOT) and path != self.test_file:
                with contextlib.suppress(Exception):
                    self._record(frame)

    def _text(self, value: Any) -> str:
        text = source(value, self.imports, lambda thing: self.objects.get(id(thing), (None, None))[1])
        if text is None:
            raise ValueError("no source")
        return text

    def _record(self, frame: FrameType) -> None:
        names, spread, keywords, values = inspect.getargvalues(frame)
        name, code = frame.f_code.co_name, frame.f_code
        function = frame.f_globals.get(name)
        is_function = getattr(inspect.unwrap(function or len), "__code__", None) is code
        receiver = None if is_function else values[names[0]]
        signature = inspect.signature(function if is_function else getattr(receiver, name))  # type: ignore[arg-type]
        given: list[str] = []
        by_name = False
        for key, parameter in signature.parameters.items():
            if key == spread:
                given += map(self._text, values[key])
            elif key == keywords:
                given += [f"{word}={self._text(value)}" for word, value in values[key].items()]
            elif values[key] is parameter.default and not values.get(spread or ""):
                by_name = True
            else:
                given.append(
                    f"{key}=" * (by_name or parameter.kind is parameter.KEYWORD_ONLY) + self._text(values[key])
                )
        if name == "__init__":
            callee = reference(type(receiver), self.imports)
        else:
            callee = reference(function, self.imports) if is_function else f"{self._text(receiver)}.{name}"
        if callee is None:
            return
        call = f"{callee.removesuffix('.__call__')}({', '.join(given)})"
        history = self.steps if any(variable in call for _, variable in self.objects.values()) else []
        steps = (*history, call)
        self.cases.append(Scenario(needed(self.imports, "\n".join(steps)), steps))
        if name == "__init__":
            variable = variable_for(type(receiver).__name__) + (f"_{len(self.objects) + 1}" if self.objects else "")
            self.objects[id(receiver)] = receiver, variable
            self.steps.append(f"{variable} = {call}")
        elif history and len(self.steps) < MAX_HISTORY:
            self.steps.append(call)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for path in sorted({str(item.fspath) for item in items if str(item.fspath).endswith(".py")}):
        with open(path, "rb") as file:
            _cases[MODES] += modes_in(tree_of(path)) if b"finally" in file.read() else ()
    named = set(map(short_id, _JOB["tests"]))
    wanted = {item.nodeid for item in items if short_id(item.nodeid) in named}
    chosen = [item for item in items if item.nodeid in wanted]
    others = list({item.nodeid.partition("[")[0]: item for item in items if item.nodeid not in wanted}.values())
    items[:] = chosen + (others[:: len(others) // _JOB["others"] + 1] if _JOB["others"] else [])


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Iterator[None]:
    with contextlib.suppress(Exception):  # a test that cannot be cut up still has its calls recorded
        _cases[item.nodeid] += carve(item)
    calls = _Calls(os.path.realpath(str(item.fspath)))
    sys.setprofile(calls)
    yield
    sys.setprofile(None)
    _cases[item.nodeid] = [
        *filter(None, (with_own_files(case, _ROOT) for case in (*_cases[item.nodeid], *calls.cases)))
    ]


def pytest_sessionfinish() -> None:
    with open(_JOB["out"], "w", encoding="utf-8") as file:
        json.dump({test: [(case.imports, case.steps) for case in cases] for test, cases in _cases.items()}, file)
