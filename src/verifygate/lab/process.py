"""Child processes that are bounded in memory and time, and die with the gate."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from verifygate import probe
from verifygate.errors import VerifygateError

KEEPER = Path(probe.__file__).with_name("keeper.py")
MAX_OUTPUT_BYTES = 32 << 20


@dataclass(frozen=True)
class Limits:
    """`cpu_seconds` holds for each process. `wall_seconds` is stretched on a crowded machine."""

    memory_mb: int | None = None
    cpu_seconds: float | None = None
    wall_seconds: float | None = None


@dataclass(frozen=True)
class Finished:
    """`status` is 128 plus the signal for a child that one ended, and 127 for one that did not start.

    Of those that `timed_out`, one that is `late` did so by the wall clock.
    """

    status: int
    stdout: str
    stderr: str
    timed_out: bool
    seconds: float
    late: bool = False


def raise_if_unbounded() -> None:
    if sys.platform == "win32":
        raise VerifygateError(
            "Tests cannot be run on Windows itself: the gate has no way to bound a mutant there.",
            "Run verifygate in WSL, on a clone inside WSL's own file system.",
        )


class Child:
    """A command under a keeper process (`probe/keeper.py`), in a session of its own."""

    def __init__(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        limits: Limits,
        stdout: IO[bytes] | int,
        stderr: IO[bytes],
        relay: bool = False,
    ) -> None:
        raise_if_unbounded()
        bounds = [str((limits.memory_mb or 0) << 20), str(limits.cpu_seconds or 0), str(int(relay))]
        self.process = subprocess.Popen(
            [sys.executable, "-E", "-S", "-B", str(KEEPER), *bounds, *command],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )

    def send(self, data: bytes) -> None:
        """A child that has ended shows it by its silence."""
        with contextlib.suppress(OSError, ValueError):
            if self.process.stdin:
                self.process.stdin.write(data)
                self.process.stdin.flush()

    def release(self) -> None:
        """Have the keeper kill the command. Safe from any thread, and more than once."""
        with contextlib.suppress(OSError, ValueError):
            if self.process.stdin:
                self.process.stdin.close()

    def stop(self) -> int:
        self.release()
        return self.process.wait()


def ran_out_of_cpu(status: int) -> bool:
    return status == 128 + signal.SIGXCPU


def read_output(file: IO[bytes], most: int = MAX_OUTPUT_BYTES) -> str:
    """The end of what a child wrote."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - most))
    return file.read().decode(errors="replace")


def most_memory_mb() -> int | None:
    """The cap for runs of unmutated code, whose needs are not known beforehand."""
    if sys.platform == "win32":  # asked at import, before the refusal
        return None
    return max(4096, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4 >> 20)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
