"""Keeps workers apart. The first use of a fixed port, or of a file outside the snapshot, takes a run-wide lock."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

from .loading import Layout
from .messages import Locked, Waiting
from .outbox import Outbox

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_FIRST_EPHEMERAL_PORT = 32768
_SYSTEM = ("/dev/", "/proc/", "/sys/")


def absolute(path: Any) -> str:
    """Empty for a descriptor, or for anything else that is no path."""
    try:
        return os.path.abspath(os.fsdecode(path))
    except (TypeError, OSError, ValueError):
        return ""


class Sharing:
    def __init__(self, places: Layout, outbox: Outbox) -> None:
        self._own = (*places.own, *_SYSTEM)
        self._outbox = outbox
        self._lock = os.open(os.path.join(places.run, "sharing"), os.O_WRONLY | os.O_CREAT)
        self._owner = os.getpid()
        self._watched: dict[str, Callable[[tuple[Any, ...]], bool]] = {
            "open": self._opens,
            "os.mkdir": self._names_a_file,
            "sqlite3.connect": self._names_a_file,
            "socket.bind": lambda args: self._names_a_port(args, 1 << 16),
            "socket.connect": lambda args: self._names_a_port(args, _FIRST_EPHEMERAL_PORT),
        }

    def start(self) -> None:
        watched = self._watched

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in watched and watched[event](args):
                watched.clear()
                self._take_the_lock()

        if sys.platform != "win32":
            sys.addaudithook(hook)

    def _opens(self, args: tuple[Any, ...]) -> bool:
        return bool(args[2] & _WRITING) and self._names_a_file(args)

    def _names_a_file(self, args: tuple[Any, ...]) -> bool:
        path = absolute(args[0])
        return bool(path) and not path.startswith(self._own)

    def _names_a_port(self, args: tuple[Any, ...], below: int) -> bool:
        address = args[1]
        if isinstance(address, tuple):
            return len(address) > 1 and isinstance(address[1], int) and 0 < address[1] < below
        return self._names_a_file((address,))

    def _take_the_lock(self) -> None:
        import fcntl

        if os.getpid() != self._owner:
            return
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self._outbox.send(Waiting())
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._outbox.send(Locked())
