"""Keeps workers apart, by locks that a job holds to its end.

The first use of a fixed port, or of a file outside the snapshot, takes the run-wide lock. Each database of a known
service has a lock of its own, so workers that have a database each never wait.
"""

from __future__ import annotations

import contextlib
import os
import zlib
from typing import Any, Callable

from . import audit, clients
from .loading import Layout
from .messages import Connected, Locked, Waiting
from .outbox import Outbox

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_FIRST_EPHEMERAL_PORT = 32768
_SYSTEM = ("/dev/", "/proc/", "/sys/")
# A client connects to one of these to create or drop its own database.
_FOR_MAINTENANCE = ("postgres", "template1")


def absolute(path: Any) -> str:
    """Empty for a descriptor, or for anything else that is no path."""
    try:
        return os.path.abspath(os.fsdecode(path))
    except (TypeError, OSError, ValueError):
        return ""


def _service(kind: str, port: str, database: str) -> str:
    return f"{kind} database `{database}` ({f'port {port}' if port.isdigit() else port})"


class Sharing:
    """Services are heard at once, and ports and files from the `start`."""

    def __init__(self, places: Layout, outbox: Outbox) -> None:
        self._own = (*places.own, *_SYSTEM)
        self._outbox, self._owner = outbox, os.getpid()
        self._locks = os.open(os.path.join(places.run, "sharing"), os.O_WRONLY | os.O_CREAT)
        self._databases: dict[str, set[str]] = {}
        self._watched: dict[str, Callable[[tuple[Any, ...]], bool]] = {}
        clients.listeners[:] = [self._connecting]

    def release(self) -> None:
        """In a server, whose forks take their own locks."""
        self._databases.clear()
        self._unlock(0, 0)

    def start(self, outbox: Outbox) -> None:
        self._outbox, self._owner, watched = outbox, os.getpid(), self._watched
        watched.update(dict.fromkeys(("os.mkdir", "sqlite3.connect"), self._names_a_file), open=self._opens)
        watched["socket.bind"] = lambda args: self._names_a_port(args, 1 << 16)
        watched["socket.connect"] = lambda args: self._is_unknown(args[1]) and self._names_a_port(args)
        audit.listen(watched, self._heard)

    def _heard(self, event: str, args: tuple[Any, ...]) -> None:
        if event in self._watched and self._watched[event](args):
            self._watched.clear()
            if os.getpid() == self._owner and self._lock(""):
                self._outbox.send(Locked())

    def _opens(self, args: tuple[Any, ...]) -> bool:
        return bool(args[2] & _WRITING) and self._names_a_file(args)

    def _names_a_file(self, args: tuple[Any, ...]) -> bool:
        path = absolute(args[0])
        return bool(path) and not path.startswith(self._own)

    def _names_a_port(self, args: tuple[Any, ...], below: int = _FIRST_EPHEMERAL_PORT) -> bool:
        address = args[1]
        if isinstance(address, tuple):
            return len(address) > 1 and isinstance(address[1], int) and 0 < address[1] < below
        return self._names_a_file((address,))

    def _is_unknown(self, address: Any) -> bool:
        port = address[1] if isinstance(address, tuple) and len(address) > 1 else address
        return str(port).rpartition(".s.PGSQL.")[2] not in self._databases

    def _connecting(self, kind: str, port: str, database: str) -> None:
        known = self._databases.setdefault(port, set())
        is_for_maintenance = kind == clients.POSTGRESQL and database in _FOR_MAINTENANCE
        if os.getpid() != self._owner or database in known or (is_for_maintenance and known - {*_FOR_MAINTENANCE}):
            return
        passed = [_service(kind, port, name) for name in _FOR_MAINTENANCE if name in known and not is_for_maintenance]
        for service in passed:
            self._unlock(1, _place_of(service))
        self._lock(service := _service(kind, port, database))
        known.add(database)
        self._outbox.send(Connected(service, tuple(passed)))

    def _lock(self, service: str) -> bool:
        """False if the other worker is waiting for this one too. Then both have said so, and a failure is run again."""
        import fcntl

        try:
            fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _place_of(service))
        except OSError:
            self._outbox.send(Waiting(service))
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX, 1, _place_of(service))
            except OSError:
                return False
        return True

    def _unlock(self, length: int, start: int) -> None:
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.lockf(self._locks, fcntl.LOCK_UN, length, start)


def _place_of(service: str) -> int:
    """Each lock is one byte of one file, so that the system can see a deadlock among them."""
    return zlib.crc32(service.encode(errors="replace")) >> 1
