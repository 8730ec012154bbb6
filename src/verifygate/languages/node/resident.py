"""A test runner that stays loaded in one snapshot (`inside/resident_*`)."""

import json
import os
import re
import secrets
import select
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from verifygate.lab.process import Child, Limits
from verifygate.languages.syntax.bench import Bench
from verifygate.probe.procs import crowding

_SECONDS_TO_START = 20


class Resident:
    """`server` starts the package at `home`, and again after a run that did not end, unless it has never answered."""

    def __init__(self, bench: Bench, server: Sequence[str], home: Path, words: Sequence[str], memory_mb: int) -> None:
        self._bench, self._limits, self._mark = bench, Limits(memory_mb), secrets.token_hex(8)
        self.report = bench.home / "resident.json"
        job = {"home": str(home), "words": words, "report": str(self.report), "mark": self._mark}
        self._command = [*server, json.dumps(job)]
        self._has_answered = False
        self._child: Child | None = self._start()
        bench.cleanup.callback(self.stop)

    def _start(self) -> Child:
        bench, self._is_new = self._bench, True
        with open(os.devnull, "wb") as unread:
            env = {**bench.env, "PWD": str(bench.cwd)}
            return bench.lab.start(self._command, bench.cwd, env, self._limits, subprocess.PIPE, unread, relay=True)

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            assert self._child.process.stdout
            self._child.process.stdout.close()
        self._child = None

    def run(self, **asked: object) -> int | None:
        """The status with which the runner would have ended, or None for no answer."""
        bench = self._bench
        if not (self._child or self._has_answered):
            return None
        self._child = self._child or self._start()
        self.report.unlink(missing_ok=True)
        self._child.send(json.dumps(asked).encode() + b"\n")
        answer = None
        try:
            answer = self._answer(self._child, (bench.limits.wall_seconds or 0) + _SECONDS_TO_START * self._is_new)
        finally:
            if answer is None:
                self.stop()
        self._has_answered |= answer is not None
        self._is_new = False
        status: int | None = json.loads(answer)["status"] if answer else None
        return status

    def _answer(self, child: Child, seconds: float) -> bytes | None:
        assert child.process.stdout
        started, said, pipe = time.monotonic(), b"", child.process.stdout.fileno()
        while time.monotonic() < started + seconds * crowding():
            self._bench.check()
            if select.select([pipe], [], [], 0.2)[0]:
                if not (more := os.read(pipe, 1 << 16)):
                    return None
                if found := re.search(rf"{self._mark}(.*)\n".encode(), said := said[-200:] + more):
                    return found[1]
        return None
