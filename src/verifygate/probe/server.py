"""Forks for each job that the gate sends, and leaves nothing of one job running into the next."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import sys
from collections.abc import Callable

from . import procs
from .messages import Job, Reply, WarmUp
from .warmup import note_patterns


class Channel:
    """Takes over standard input and output, which tests and plugins must not reach."""

    def __init__(self) -> None:
        self._jobs = os.fdopen(os.dup(0), "rb")
        self._replies = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def _reply(self, reply: Reply) -> None:
        os.write(self._replies, b"\n" + json.dumps(vars(reply)).encode() + b"\n")

    def next_job(self, warm_up: Callable[[WarmUp], bool]) -> Job | None:
        """Returns in a new child with each job, and in the server, with None, when the gate has no more.

        A child whose job is a set-up may call this in its turn. A line that starts with `!` is no job: it names
        work that the server can do once for all its children.
        """
        procs.adopt_orphans()
        note_patterns()
        gc.freeze()  # or each child's first collection would copy every page
        self._reply(Reply())
        while (line := self._jobs.readline()).strip():
            if line.startswith(b"!"):
                self._reply(Reply(usable=warm_up(WarmUp(**json.loads(line[1:])))))
                gc.freeze()
                continue
            pid = os.fork()
            if pid == 0:
                os.setpgid(0, 0)
                job = Job.read(json.loads(line))
                if not job.set_up:
                    self._jobs.close()
                    os.close(self._replies)
                return job
            self._reply(Reply(pid=pid))
            status = self._wait(pid)
            with contextlib.suppress(OSError):
                os.killpg(pid, 9)
            procs.kill_orphans()
            code = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            self._reply(Reply(pid=pid, status=code))
        return None

    def _wait(self, pid: int) -> int:
        while sys.platform != "linux":  # there the keeper ends our children when the gate is gone
            done, status = os.waitpid(pid, os.WNOHANG)
            if done:
                return status
            if select.select([self._jobs], [], [], 0.002)[0]:
                procs.kill_group(pid)
        return os.waitpid(pid, 0)[1]
