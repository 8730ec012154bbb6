"""Hands pytest the very suite that a project's own command was about to run, so that the same tests run.

Discovery, order, class and module fixtures and each test's run are unittest's. pytest only makes the reports.
"""

from __future__ import annotations

import contextlib
import copy
import os
import sys
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from .loading import Layout

Shared = Callable[[str], contextlib.AbstractContextManager[None]]
_USUAL_RUNS = ("unittest.suite", "doctest", f"{__package__}.command")


class _Result(unittest.TestResult):
    """One for a whole job, since unittest keeps in it which class and module are set up."""

    def __init__(self) -> None:
        super().__init__()
        self._testRunEntered = True  # or each run would end by tearing them down
        self.raised: list[BaseException] = []
        self.said = ""

    def addError(self, test: Any, err: Any) -> None:
        text = self._exc_info_to_string(err, test)  # type: ignore[attr-defined]
        self.said = self.said or "\n".join(line for line in text.splitlines() if not line.startswith("Traceback ("))
        self.raised.append(err[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        if not hasattr(test, "test_case"):  # not a subtest
            self.raised.append(pytest.skip.Exception(reason))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.raised.append(pytest.xfail.Exception("expected to fail"))

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.raised.append(AssertionError("It passed, and is marked as expected to fail."))

    @contextlib.contextmanager
    def raising(self) -> Iterator[None]:
        """What unittest records inside the block is raised at its end: a failure, before a skip."""
        self.raised, self.said = [], ""
        yield
        for error in sorted(self.raised, key=lambda error: isinstance(error, pytest.skip.Exception)):
            raise error


class _Fixtures:
    """unittest's own steps between two tests, taken one at a time so that each is charged to the right test."""

    def __init__(self, shared: Shared) -> None:
        self.result: Any = _Result()
        self._steps: Any = unittest.TestSuite()
        self._shared = shared
        self._stopped: BaseException | None = None

    def set_up(self, item: Test) -> None:
        result = self.result
        with result.raising():
            with self._shared(item.fixturenames[0]):
                self._steps._handleModuleFixture(item.case, result)
            with self._shared(item.fixturenames[1]):
                self._steps._handleClassSetUp(item.case, result)
            result._previousTestClass = item.cls
            self._stopped = result.raised[0] if result.raised else self._stopped
        if self._stopped and (result._moduleSetUpFailed or getattr(item.cls, "_classSetupFailed", False)):
            raise self._stopped

    def tear_down(self, following: type | None = None) -> None:
        result, last = self.result, self.result._previousTestClass
        if last is not None and last is not following:
            with result.raising():
                self._steps._tearDownPreviousClass(None, result)
                result._previousTestClass = type("TornDown", (), {"__module__": last.__module__})
                if following is None or following.__module__ != last.__module__:
                    self._steps._handleModuleTearDown(result)
                    result._previousTestClass, result._moduleSetUpFailed = None, False


class Test(pytest.Item):
    """`around` are the suites that hold it and have a way of their own to run tests, outermost first."""

    def __init__(self, *, case: Any, around: tuple[Any, ...], fixtures: _Fixtures, **node: Any) -> None:
        super().__init__(**node)
        self.case, self._around, self._fixtures = case, around, fixtures
        self.cls, self.module = type(case), sys.modules.get(type(case).__module__)
        self.originalname = getattr(case, "_testMethodName", "")
        self.fixturenames = (f"{self.cls.__module__}:", f"{self.cls.__module__}:{self.cls.__qualname__}")
        if hasattr(case, "_dt_test"):
            self.dtest = case._dt_test

    def setup(self) -> None:
        self.session.addfinalizer(self._fixtures.tear_down)
        self._fixtures.set_up(self)

    def runtest(self) -> None:
        suite: Any = unittest.TestSuite([self.case])
        for outer in map(copy.copy, reversed(self._around)):
            outer._tests, suite = [suite], outer
        with self._fixtures.result.raising():
            suite(self._fixtures.result)

    def repr_failure(self, excinfo: Any, style: Any = None) -> str:
        return str(self._fixtures.result.said or excinfo.exconly())


class Suite:
    """A pytest plugin that collects the tests of `suite`, and no others."""

    def __init__(self, suite: Any, places: Layout, shared: Shared) -> None:
        self._suite, self._places, self._fixtures = suite, places, _Fixtures(shared)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> bool:
        seen: Counter[str] = Counter()
        session.items = []
        for case, around in _cases(self._suite, ()):
            if type(case).__module__ == "unittest.loader":
                self._report_unloaded(session, case)
                continue
            file, name = self._place(case)
            usual = f"{_relative(session, file)}::{name}"
            seen[usual] += 1
            nodeid = usual if seen[usual] == 1 else f"{usual}[{seen[usual]}]"
            fields = {"case": case, "around": around, "fixtures": self._fixtures}
            session.items.append(Test.from_parent(session, name=name, nodeid=nodeid, path=Path(file), **fields))
        session.testscollected = len(session.items)
        return True

    def pytest_collection_modifyitems(self, items: list[Test]) -> None:
        """Django runs the tests that flush the database after those that need what the migrations put there."""
        kinds = getattr(getattr(sys.modules.get("django.test.runner"), "DiscoverRunner", None), "reorder_by", ())
        items.sort(
            key=lambda item: next((at for at, kind in enumerate(kinds) if issubclass(item.cls, kind)), len(kinds))
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem: Test | None) -> None:
        self._fixtures.tear_down(nextitem.cls if nextitem else None)

    def _place(self, case: Any) -> tuple[str, str]:
        if doctest := getattr(case, "_dt_test", None):
            return os.path.abspath(doctest.filename or doctest.name), doctest.name
        owner = getattr(case, "_testFunc", type(case))
        file = os.path.abspath(getattr(sys.modules.get(owner.__module__), "__file__", None) or owner.__module__)
        names = [owner.__name__, *([] if hasattr(case, "_testFunc") else [getattr(case, "_testMethodName", "run")])]
        return file if self._places.holds(file) else os.path.abspath(owner.__module__), "::".join(names)

    def _report_unloaded(self, session: Any, case: Any) -> None:
        """unittest makes a test of each module that it could not import, or that skipped itself."""
        result, stem = _Result(), case._testMethodName.replace(".", os.sep)
        case.run(result)
        files = (os.path.join(folder or ".", stem + end) for folder in sys.path for end in (".py", "/__init__.py"))
        name = _relative(session, next(filter(os.path.isfile, files), stem))
        said: Any = result.said or (name, 0, str(result.raised[0]))
        report = pytest.CollectReport(name, "failed" if result.said else "skipped", said, [])
        session.config.hook.pytest_collectreport(report=report)


def _relative(session: Any, file: str) -> str:
    return os.path.relpath(file, session.config.rootpath).replace(os.sep, "/")


def _cases(suite: Any, around: tuple[Any, ...]) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    for test in suite:
        if not isinstance(test, unittest.BaseTestSuite):
            yield test, around
        else:
            yield from _cases(test, around if type(test).run.__module__ in _USUAL_RUNS else (*around, test))
