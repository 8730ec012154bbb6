"""Sends the probe's messages, and keeps the time limit that they state."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Sequence
from json import JSONEncoder
from typing import Any

from .messages import Waiting

_PACKAGE = __name__.rpartition(".")[0]


def _plain(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(value)
    return value.__dict__ if type(value).__module__.startswith(_PACKAGE) else str(value)


# Held in a tuple, where neither a mock nor a frozen clock finds them.
_REAL = (os.write, time.monotonic, time.process_time, JSONEncoder(default=_plain).encode)


def clocks() -> tuple[float, float]:
    """Wall and CPU seconds."""
    return _REAL[1](), _REAL[2]()


class Outbox:
    """Each message says how many seconds may pass before the next, with None for any number."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._owner = os.getpid()
        self._pid = os.getpid
        self._timer = getattr(signal, "setitimer", None)
        self._wall_limit: float | None = None

    def send(self, message: object) -> None:
        if self._pid() != self._owner:
            os._exit(0)  # a test forked, and its child has come back into pytest
        limit = None if type(message) is Waiting else self._wall_limit
        data = _REAL[3]({"kind": type(message).__name__, "limit": limit, **message.__dict__}).encode() + b"\n"
        while data:
            data = data[_REAL[0](self._descriptor, data) :]

    def limit(self, seconds: Sequence[float] | None) -> None:
        """Allow this much CPU and wall time. SIGPROF ends the process even inside a C loop; the gate keeps the wall."""
        cpu, self._wall_limit = seconds or (0, None)
        if self._timer:
            self._timer(signal.ITIMER_PROF, cpu)
