"""A memory cap for macOS, whose kernel enforces none. It is checked at intervals, so a process can overshoot it."""

from __future__ import annotations

import _thread
import contextlib
import os
import signal
import sys
import time

_SECONDS = 0.1
_UNIT = 1 if sys.platform == "darwin" else 1024


def cap_self(most: int) -> None:
    """Its thread is one that `threading` does not list, since tests count those."""
    import resource

    sleep, usage, kill = time.sleep, resource.getrusage, os.kill  # tests replace these

    def watch() -> None:
        while usage(resource.RUSAGE_SELF).ru_maxrss * _UNIT <= most:
            sleep(_SECONDS)
        kill(os.getpid(), signal.SIGKILL)

    _thread.start_new_thread(watch, ())


def cap_group(group: int, most: int) -> None:
    """For each process of that group, from outside it."""
    import subprocess

    def watch() -> None:
        while True:
            time.sleep(5 * _SECONDS)
            listed = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "pgid=", "-o", "rss="], capture_output=True)
            for pid, own, kilobytes in (map(int, line.split()) for line in listed.stdout.splitlines()):
                if own == group and kilobytes << 10 > most:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)

    _thread.start_new_thread(watch, ())
