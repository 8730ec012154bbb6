"""A session's fixtures, set up once for many forks: Django's test database in memory, or an application's start.

Forks may share only what lives in the process, and what no mutant could have altered.
"""

from __future__ import annotations

import os
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pytest

from . import hits, loading, procs
from .messages import SetUp
from .outbox import clocks
from .warmup import import_modules


class SetUps:
    """A pytest plugin for the watched run, which notes what each test had to wait for."""

    def __init__(self) -> None:
        self._test = ""
        self._fixtures: dict[str, list[str]] = defaultdict(list)
        self._seconds: dict[str, float] = defaultdict(float)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        started = clocks()[0]
        yield
        if fixturedef.scope == "session":
            self._fixtures[self._test].append(fixturedef.argname)
            self._seconds[self._test] += clocks()[0] - started

    def costliest(self) -> SetUp:
        test = max(self._seconds, key=self._seconds.__getitem__, default=None)
        return SetUp() if test is None else SetUp(test, self._fixtures[test], self._seconds[test])


def make(item: Any, wanted: SetUp, places: loading.Layout) -> tuple[bool, bool]:
    """Whether forks can share it, and whether it waited for anything, as one that talks to a server does."""
    import resource

    def waits() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw

    def outside() -> object:
        """With the random numbers, which each job seeds anew."""
        files, children = list(os.walk(os.path.join(places.home, "tmp"))), resource.getrusage(resource.RUSAGE_CHILDREN)
        return (
            os.listdir("/proc/self/fd"),
            files,
            children.ru_minflt,
            places.changed & loading.loaded,
            random.getstate(),
        )

    hits.seen.clear()
    before, waited = outside(), waits()
    time.sleep(0.001)  # a system that does not count this may miss any wait
    if wanted.test:
        _make_fixtures(item, wanted)
    waited, own = waits() - waited, len(loading.loaded)
    import_modules(wanted.modules)
    is_as_before = before == outside() and own == len(loading.loaded)
    return is_as_before and not (hits.seen or procs.has_threads() or procs.has_children()), waited not in (1, 2)


def _make_fixtures(item: Any, wanted: SetUp) -> None:
    request = item._request
    usual = (name for name, found in request._arg2fixturedefs.items() if found[-1].scope == "session")
    item.session._setupstate.setup(item.session)
    for name in [*usual, *wanted.fixtures]:
        request.getfixturevalue(name)
    item._initrequest()
