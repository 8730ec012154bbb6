"""Bounding a process, and ending all that it started."""

from __future__ import annotations

import contextlib
import os
import signal
import stat
import sys

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, a descendant that detaches itself becomes our child instead of init's."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    """Known on Linux only."""
    me = os.getpid()
    if not has_children():
        return []
    try:
        with open(f"/proc/{me}/task/{me}/children") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:
        return _children_by_scan(me) if sys.platform == "linux" else []


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return False
    return True


def _children_by_scan(me: int) -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == me:
                found.append(int(name))
    return found


def has_threads() -> bool:
    """Whether a forked child would lack a thread. Native ones count, unless their library ends them for a fork."""
    import threading
    import warnings

    def count() -> int:
        return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 1

    if threading.active_count() > 1:
        return True
    if count() > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pid = os.fork()
        if pid == 0:
            os._exit(0)
        os.waitpid(pid, 0)
    return count() > 1


def kill_group(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def kill_orphans() -> None:
    """Killing one generation hands us the next."""
    while found := children():
        for pid in found:
            kill_group(pid)
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def set_limits(memory: int | None, cpu_seconds: float | None = None) -> None:
    """Cap this process and what it starts. Data, not address space, which runtimes reserve without using."""
    import resource

    cpu = None if cpu_seconds is None else int(cpu_seconds) + 1
    for kind, value in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_CPU, cpu), (resource.RLIMIT_CORE, 0)):
        if value is not None:
            hard = resource.getrlimit(kind)[1]
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (value if hard == resource.RLIM_INFINITY else min(value, hard), hard))


def crowding() -> float:
    """How many times slower than usual the wall clock may make a run look."""
    try:
        return max(1.0, os.getloadavg()[0] / (os.cpu_count() or 1))
    except (AttributeError, OSError):
        return 1.0


def has_connections() -> bool:
    """To a server. The two ends of a pair, such as an event loop has, have no names."""
    import _socket

    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                blocks, found = os.get_blocking(descriptor), _socket.socket(fileno=descriptor)
                try:
                    if found.type == _socket.SOCK_STREAM and found.getpeername():
                        return True
                finally:
                    os.set_blocking(found.detach(), blocks)  # a default timeout would have altered that
    return False
