"""How a job tells the gate what happened: one JSON object a line, written at once so that a crash loses none."""

from __future__ import annotations

import os
import signal
import time
from json import JSONEncoder
from typing import Any

# Held in a tuple, where neither a mock nor a frozen clock finds them.
_REAL = (os.write, time.monotonic, time.process_time, JSONEncoder(default=str).encode)


def clocks() -> tuple[float, float]:
    """Wall and CPU seconds."""
    return _REAL[1](), _REAL[2]()


class Events:
    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._owner = os.getpid()
        self._pid = os.getpid
        self._timer = getattr(signal, "setitimer", None)
        self.wall_limit: float | None = None

    def emit(self, event: str, **facts: Any) -> None:
        if self._pid() != self._owner:
            os._exit(0)  # a test forked, and its child has come back into pytest
        data = _REAL[3]({"event": event, "limit": self.wall_limit, **facts}).encode() + b"\n"
        while data:
            data = data[_REAL[0](self._descriptor, data) :]

    def limit(self, seconds: list[float] | None) -> None:
        """Allow this much CPU and wall time. SIGPROF ends the process even inside a C loop; the gate keeps the wall."""
        cpu, self.wall_limit = seconds or (0, None)
        if self._timer:
            self._timer(signal.ITIMER_PROF, cpu)
