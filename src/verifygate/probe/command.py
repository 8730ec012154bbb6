"""Runs a project's own unittest or Django command in this process, and takes over as it starts its suite."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from .loading import Layout
from .way import Command


class Databases:
    """Gives Django's test databases names that no other worker has, wherever workers would share them."""

    def __init__(self, places: Layout) -> None:
        self._places = places
        self._outside = False

    def keep_apart(self) -> None:
        from django.db.backends.base.creation import BaseDatabaseCreation
        from django.db.backends.sqlite3.creation import DatabaseCreation

        create = BaseDatabaseCreation.create_test_db

        def create_test_db(
            creation: Any, verbosity: int = 1, autoclobber: bool = False, *more: Any, **named: Any
        ) -> Any:
            return create(creation, verbosity, True, *more, **named)  # one of that name is what a killed job left

        BaseDatabaseCreation.create_test_db = create_test_db
        for kind in (BaseDatabaseCreation, DatabaseCreation):
            kind._get_test_db_name = self._renaming(kind._get_test_db_name)

    def _renaming(self, usual: Callable[[Any], Any]) -> Callable[[Any], Any]:
        suffix = f"_vg{os.path.basename(self._places.home)}"

        def name(creation: Any) -> Any:
            given = usual(creation)
            if creation.connection.vendor == "sqlite" and (
                creation.is_in_memory_db(given) or os.path.abspath(given).startswith(self._places.own)
            ):
                return given
            self._outside = True
            return given if str(given).endswith(suffix) else f"{given}{suffix}"

        return name

    def hazard(self) -> str:
        """Why jobs cannot be forked from here. If they can, they share no connection."""
        if self._outside:
            return "its test database is outside the snapshot, where one job's rows would stay for the next"
        sys.modules["django.db"].connections.close_all()  # one in memory stays open, and each fork has its own copy
        return ""


def run_command(command: Command, take_over: Callable[[Any], None]) -> tuple[int, int]:
    """Its exit status, and how many suites it started. `take_over` runs the first in its place."""
    usual, owner, started = unittest.TestSuite.run, os.getpid(), [0]

    def run(suite: Any, result: Any, debug: bool = False) -> Any:
        nonlocal owner
        if os.getpid() != owner:
            return usual(suite, result, debug)
        started[0] += 1
        if started[0] == 1:
            with _replaced(usual):
                take_over(suite)
            owner = os.getpid()  # it returns in a job's fork too
            result.testsRun += 1  # or the command would fail for having run none
        return result

    os.chdir(command.folder or ".")
    with _replaced(run):
        return _status_of(command), started[0]


@contextlib.contextmanager
def _replaced(run: Callable[..., Any]) -> Iterator[None]:
    kind: Any = unittest.TestSuite
    earlier, kind.run = kind.run, run
    try:
        yield
    finally:
        kind.run = earlier


def _status_of(command: Command) -> int:
    first, *rest = command.words
    try:
        if first == "-m":
            sys.argv[:], sys.path[0] = rest, os.getcwd()
            runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
        else:
            sys.argv[:], sys.path[0] = command.words, os.path.dirname(os.path.abspath(first))
            runpy.run_path(os.path.abspath(first), run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        return int(stop.code) if isinstance(stop.code, int) else int(stop.code is not None)
    except Exception as error:  # Django's, say, for settings that a mutant has spoilt
        print(*traceback.format_exception(type(error), error, error.__traceback__), sep="", file=sys.stderr)
        return 1
    return 0
