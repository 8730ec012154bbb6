"""Decides whether an intercepted operation is the project's, and stops it unless its group is allowed."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FrameType
from typing import Callable

FILESYSTEM, CLOCK, RANDOMNESS, ENVIRONMENT = ALLOWABLE = ("filesystem", "clock", "randomness", "environment")
NETWORK, SUBPROCESS, DATABASE = NEVER = ("network", "subprocess", "database")
CASE_FILE = "<case>"
# Far enough to change the year, month, weekday, hour, minute and second.
CLOCK_SHIFT = 403 * 86400 + 13 * 3600 + 1237

_LOOKS = ("os.stat", "os.lstat", "os.readlink", "os.access")
_HERE = os.path.dirname(__file__)
_IMPORTING = frozenset({"_find_and_load", "_find_spec", "exec_module", "invalidate_caches", "_recalculate"})
# What these do is the business of the test runner or the interpreter, whoever called them.
_MACHINERY = (
    *("_pytest.", "coverage.", "hypothesis.", "pytest_timeout.", "importlib.metadata.", "importlib_metadata."),
    *("linecache.", "traceback.", "inspect.", "sysconfig.", "zoneinfo.", "_strptime."),
)
# These call whatever the test hands them, so they excuse nothing.
_RELAYS = ("_pytest.python_api.", "_pytest.raises.", "_pytest.recwarn.", "_pytest._py.", "_pytest.legacypath.")
# Bookkeeping that no result depends on: time-outs, the stamp on a log record, a temporary file's name.
_BOOKKEEPING = {
    "time.monotonic": ("threading.", "queue.", "asyncio.", "concurrent.futures._base.", "selectors."),
    CLOCK: ("logging.",),
    RANDOMNESS: ("tempfile.",),
    ENVIRONMENT: ("tempfile.", "asyncio.coroutines."),
}


def _frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _real(paths: tuple[object, ...]) -> list[str]:
    return [os.path.realpath(os.fsdecode(path)) for path in paths if isinstance(path, (str, bytes, os.PathLike))]


@lru_cache(maxsize=4096)
def _is_excused(module: str, group: str, what: str) -> bool:
    excused = _BOOKKEEPING.get(what, ()) + _BOOKKEEPING.get(group, ())
    name = f"{module}."
    return name.startswith(excused) or (name.startswith(_MACHINERY) and not name.startswith(_RELAYS))


def _is_importing(frame: FrameType) -> bool:
    """Nothing above a case's own frame is."""
    for one in _frames(frame):
        if _imports(one.f_code) or one.f_code.co_filename == CASE_FILE:
            return _imports(one.f_code)
    return False


def _imports(code: CodeType) -> bool:
    return code.co_name in _IMPORTING and code.co_filename.startswith("<frozen importlib")


class Trip(BaseException):
    """Stops the operation. It is on record before it is raised, so catching it hides nothing."""


class OutOfBounds(BaseException):
    """A generated input led an allowed file operation out of its fence, or to a sleep."""


class Guard:
    """`report` is told the group, the operation and the place of each trip."""

    def __init__(self, root: str, allow: Iterable[str], report: Callable[[str, str, str], None]) -> None:
        self.root = os.path.join(os.path.realpath(root), "")
        self.allow = frozenset(allow) & frozenset(ALLOWABLE)
        self.report = report
        self.testing = False  # while true, not even a plugin's fixture may use a group that is never allowed
        self.clock_shift = 0.0
        self.fence: str | None = None  # the one folder that may be written to
        self.temporary: tuple[str, ...] = ()  # where it may keep temporary files besides
        self.readable: tuple[str, ...] = ()
        self.strayed = False
        self.stray = ""  # the last path that led outside
        self.at_import: tuple[str, ...] = ()  # if set, imports may use the allowable groups, and write in these
        self.imported_values: set[str] = set()  # of the variables that imports have read
        self.missing: set[str] = set()  # paths inside the fence that were looked for in vain
        self.on_clock: Callable[[FrameType], None] = lambda frame: None
        self.touched: set[str] = set()
        self.variables: set[str] = set()
        self._main = threading.get_ident()
        self._busy = threading.local()

    def owns(self, filename: str) -> bool:
        return filename == CASE_FILE or (filename.startswith(self.root) and "site-packages" not in filename)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """For the search's own housekeeping, which nobody need be blamed for."""
        self._busy.on = True
        try:
            yield
        finally:
            self._busy.on = False

    def check(self, group: str, what: str, subjects: tuple[object, ...] = (), writes: bool = False) -> bool:
        """Raises if the operation may not go on; otherwise says whether it is the project's."""
        if getattr(self._busy, "on", False):
            return False
        self._busy.on = True
        try:
            place = self._blame(group, what, sys._getframe(1))
            if place is None:
                return False
            if self.at_import and group in ALLOWABLE and _is_importing(sys._getframe(1)):
                self._keep_in(self.at_import, _real(subjects) if writes else [])
                names = (name for name in subjects if group == ENVIRONMENT and isinstance(name, str))
                self.imported_values.update(os.environ.get(name, "") for name in names)
                return True
            if group not in self.allow:
                self.report(group, what, place)
                raise Trip(f"{group} is not allowed: {what} at {place}")
            self.touched.add(group)
            if group == ENVIRONMENT:
                self.variables.update(name for name in subjects if isinstance(name, str))
            elif group == CLOCK and what != "time.sleep":
                self.on_clock(next(f for f in _frames(sys._getframe(1)) if not f.f_code.co_filename.startswith(_HERE)))
            elif what == "time.sleep" and self.fence and subjects != (0,):
                self.strayed = True
                raise OutOfBounds("sleep")
            elif group == FILESYSTEM and self.fence:
                folders = (self.fence, *self.temporary, *(() if writes else (self.root, *self.readable)))
                self._keep_in(folders, paths := _real(subjects), above=what in _LOOKS)
                self._note_missing(self.fence, paths, writes)
            return True
        finally:
            self._busy.on = False

    def _keep_in(self, folders: tuple[str, ...], paths: list[str], above: bool = False) -> None:
        """With `above`, the folders that lead to these are allowed too."""
        for real in paths:
            path = os.path.join(real, "")
            if not path.startswith(folders) and not (above and any(one.startswith(path) for one in folders)):
                self.strayed, self.stray = True, real
                raise OutOfBounds(path)

    def _note_missing(self, fence: str, paths: list[str], writes: bool) -> None:
        """What is written needs its folder."""
        for real in map(os.path.dirname, paths) if writes else paths:
            if real.startswith(fence) and not os.path.exists(real):
                self.missing.add(real[len(fence) :] + os.sep * writes)

    def _blame(self, group: str, what: str, frame: FrameType | None) -> str | None:
        """The project's line that asked for this, or None where the project did not."""
        has_caller = False
        while frame is not None:
            filename = frame.f_code.co_filename
            if self.owns(filename):
                return f"{filename.replace(self.root, '', 1)}:{frame.f_lineno}"
            has_caller = has_caller or not filename.startswith(_HERE) or frame.f_code.co_name == "<module>"
            importing = _imports(frame.f_code)
            if importing and what == "socket.bind":
                # HTTP libraries bind a socket as they load, to learn whether IPv6 works.
                raise PermissionError("no network under the guard")
            if group in ALLOWABLE and (importing or _is_excused(str(frame.f_globals.get("__name__")), group, what)):
                return None
            frame = frame.f_back
        if threading.get_ident() != self._main:
            return "another thread"
        if not has_caller:
            return "an exit handler"
        return "a plugin" if self.testing and group in NEVER else None
