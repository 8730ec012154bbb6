"""Notices what a test leaves behind: in the project's modules, in shared fixtures, in temporary files, in the process.

A mutant can reach a test that never runs its line only through such state. If it leaves the same
state as the real code does, the tests that do not run its line cannot see it.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from io import FileIO
from os import getcwd, scandir
from types import ModuleType
from typing import Any, Callable
from zlib import crc32

from .calls import Lasting, Late
from .loading import Layout
from .objects import Objects

_MOST_READ = 1 << 20


class LastingState:
    def __init__(self, places: Layout) -> None:
        self._places = places
        self._modules: set[str] = set()
        self._known_modules: set[str] = set()
        self._environment: Any = getattr(os.environ, "_data", {})
        self._process = self._of_the_process()
        self._objects = Objects(places, self._modules, [sys.path, *self._new_modules()])
        self._fixtures: list[Objects] = []
        self._torn_down: list[Any] = []
        self._kinds: set[type] = set()
        self._spans: list[list[str]] = [[]]
        self.files = TemporaryFiles(os.path.realpath(os.path.join(places.home, "tmp")))

    def follow(self, fixture: object) -> Callable[[], None]:
        """A shared fixture's value. Call the result before its teardown, which may wipe what a later test would see."""
        objects = Objects(self._places, self._modules, [fixture], self._objects)
        self._fixtures.append(objects)

        def let_go() -> None:
            self._fixtures.remove(objects)
            self._kinds.update(objects.by_kind())
            self._torn_down += objects.changes([]) + self.files.changes()

        return let_go

    def ran(self, test: str) -> None:
        self._spans[-1].append(test.partition("[")[0])

    def change(self) -> int | None:
        """A digest of what has changed since the last call, or None if nothing has."""
        self._spans.append([])
        words, self._torn_down = self._torn_down, []
        words += self._objects.changes(self._new_modules()) + self.files.changes()
        for fixture in self._fixtures:
            words += fixture.changes([])
        if (process := self._of_the_process()) != self._process:
            words.append(process)
            self._process = process
        return crc32(ascii(sorted(map(ascii, words))).encode()) if words else None

    def classes(self, test_files: set[str]) -> Lasting | None:
        """Those with an object in a shared fixture or in the other modules. None past the limit."""
        self._new_modules()
        tables = (vars(sys.modules[name]) for name in sorted(self._modules) if name in sys.modules)
        objects = Objects(self._places, self._modules, [one for one in tables if one.get("__file__") not in test_files])
        always = {base.__qualname__ for kind in self._kinds for base in kind.__mro__}
        tests: dict[str, set[str]] = defaultdict(set)
        holders: dict[str, set[str]] = defaultdict(set)
        for kind, things in objects.by_kind().items():
            own = [base.__qualname__ for base in kind.__mro__ if str(base.__module__) in self._modules]
            looks = self._objects.looks_at(things) if own else None
            if looks is None:
                always.update(own)
                continue
            names = objects.holders(things)
            for name in own:
                tests[name].update(test for look in looks for test in self._spans[look])
                holders[name] |= names
        late = {name: Late(sorted(tests[name]), sorted(holders[name])) for name in sorted(tests.keys() - always)}
        return None if objects.is_full else Lasting(sorted(always), late)

    def _of_the_process(self) -> tuple[list[Any], str]:
        variables = sorted(entry for entry in self._environment.items() if b"PYTEST_" not in os.fsencode(entry[0]))
        try:
            return variables, getcwd()
        except OSError:
            return variables, ""

    def _new_modules(self) -> list[Any]:
        found = []
        if len(sys.modules) != len(self._known_modules):
            for name in sorted(sys.modules.keys() - self._known_modules):
                module = sys.modules[name]
                names = vars(module) if type(module) is ModuleType else {}
                if self._places.holds(str(names.get("__file__"))):
                    self._modules.add(name)
                    found.append(names)
            self._known_modules = set(sys.modules)
        return found


class TemporaryFiles:
    """Those under one folder, less the folders that are `private` to one test."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.private: set[str] = set()
        self._stamps = dict(self._scan(folder))

    def changes(self) -> list[Any]:
        """Since the last call, by content alone: the names of temporary files are drawn at random."""
        before, self._stamps = self._stamps, dict(self._scan(self._folder))
        return [_content(path) for path in {path for path, _ in before.items() ^ self._stamps.items()}]

    def _scan(self, folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
        with contextlib.suppress(OSError), scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.path not in self.private:
                        yield from self._scan(entry.path)
                elif entry.is_file(follow_symlinks=False) and entry.name != ".lock":  # pytest's own holds a process id
                    found = entry.stat()
                    yield entry.path, (found.st_size, found.st_mtime_ns)


def _content(path: str) -> tuple[int, ...]:
    try:
        with FileIO(path) as file:
            return crc32(file.read(_MOST_READ)), file.seek(0, os.SEEK_END)
    except OSError:
        return ()
