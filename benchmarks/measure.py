"""Timing one command, under a memory cap and a time cap. Linux only."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verifygate.lab.process import Child, Limits

GATE = [sys.executable, "-P", "-m", "verifygate", "check"]


@dataclass(frozen=True)
class Timing:
    """`own_mb` is the peak of the command's own process and `own_cpu` its seconds, both sampled;
    `status` is None if the time cap ended it.
    """

    seconds: float
    own_mb: int
    own_cpu: float
    status: int | None


def forget_bytecode(repo: Path) -> None:
    """As in a fresh CI checkout: installed packages are compiled, and the project is not."""
    for cache in [cache for cache in repo.rglob("__pycache__") if ".venv" not in cache.parts]:
        shutil.rmtree(cache)


def measure(command: Sequence[str], repo: Path, cap: float) -> Timing:
    forget_bytecode(repo)
    env = {**os.environ, "VIRTUAL_ENV": f"{repo}/.venv", "PATH": f"{repo}/.venv/bin{os.pathsep}{os.environ['PATH']}"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    peak, ticks, status = 0, 0, None
    with tempfile.TemporaryFile() as log:
        started = time.monotonic()
        # The shell says which process becomes the command.
        child = Child(
            ["sh", "-c", 'echo $$; exec "$@" >&2', "sh", *command], repo, env, Limits(4096), subprocess.PIPE, log
        )
        assert child.process.stdout is not None
        memory = Path(f"/proc/{int(child.process.stdout.readline())}/status")
        while (status := child.process.poll()) is None and time.monotonic() - started < cap:
            with contextlib.suppress(OSError):
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", memory.read_text()))])
                ticks = sum(map(int, memory.with_name("stat").read_text().rpartition(")")[2].split()[11:13]))
            time.sleep(0.02)
        seconds = time.monotonic() - started
        child.stop()
    return Timing(seconds, peak >> 10, ticks / os.sysconf("SC_CLK_TCK"), status)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
