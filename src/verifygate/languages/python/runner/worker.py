"""One workspace, and the probe processes that run jobs in it, one at a time."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verifygate.lab.process import Child, Limits, read_output
from verifygate.lab.session import Lab, Stopped
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.runner.results import Route, Run, read_events
from verifygate.languages.python.runner.workspace import PROBE_PACKAGE, Workspace
from verifygate.probe.procs import crowding, kill_group

Job = dict[str, Any]
Edits = Mapping[str, bytes | None]

# CPU and wall seconds for one test, or for collection, where no earlier run says what to expect.
GENEROUS = (900.0, 900.0)
_TICK = 0.2
_OUT_OF_CPU = 128 + getattr(signal, "SIGPROF", 0)
_MAIN = f"import sys; from {PROBE_PACKAGE}.main import main; main(*sys.argv[1:])"


class OutOfTime(Exception):
    """`--budget` ran out during a job that may be cut short."""


@dataclass
class Bench:
    """What every worker of one project shares. `folder` is where pytest runs; `plan` is what to instrument."""

    interpreter: Interpreter
    args: tuple[str, ...] = ()
    folder: str = ""
    plan: Mapping[str, Any] = field(default_factory=dict)
    sources: tuple[str, ...] | None = None
    changed: tuple[str, ...] = ()
    warm_up: Mapping[str, Any] | None = None


class _Server:
    def __init__(self, child: Child) -> None:
        assert child.process.stdout is not None
        self.child = child
        self._descriptor = child.process.stdout.fileno()
        self._buffer = b""

    def reply(self, seconds: float) -> dict[str, Any] | None:
        """None if there is none yet; empty if the server has ended."""
        while True:
            line, newline, rest = self._buffer.partition(b"\n")
            if newline:
                self._buffer = rest
                if line.startswith(b'{"'):  # a .pth file may print before the probe takes the stream over
                    with contextlib.suppress(ValueError):
                        return dict(json.loads(line))
            elif not select.select([self._descriptor], [], [], seconds)[0]:
                return None
            elif data := os.read(self._descriptor, 1 << 16):
                self._buffer += data
            else:
                return {}

    def close(self, seconds: float = 0) -> int:
        """An empty line asks the server to let pytest finish, so that the project's own clean-up runs."""
        if seconds:
            self.child.send(b"\n")
            self.reply(seconds)
        status = self.child.stop()
        if self.child.process.stdout:
            self.child.process.stdout.close()
        return status


class Worker:
    def __init__(self, lab: Lab, bench: Bench) -> None:
        self._lab, self._bench = lab, bench
        self._workspace = Workspace(lab, bench.interpreter, sources=bench.sources, changed=bench.changed)
        self._snapshot = self._workspace.snapshot
        self._home = self._snapshot.home
        self._servers: dict[Route, _Server] = {}
        self._collection: Run | None = None
        self._warmed: set[Route] = set()
        self._abandoned = False
        self.trails: dict[tuple[str, ...], list[tuple[int, int]]] = {}

    def collect(self, describe: bool = False) -> Run:
        """Start the warm server. Its collection is the result; `is_warm` says whether it now serves."""
        if self._collection is None:
            with self._watching():
                job = {"watch": True, "describe": describe, "collection_limit": GENEROUS}
                self._collection = self._start_server(Route.WARM, job)
            if self.is_warm:
                self._snapshot.adopt()  # collection may have made files that tests expect
            else:
                self._snapshot.restore()
        return self._collection

    @property
    def is_warm(self) -> bool:
        return Route.WARM in self._servers

    def run(self, route: Route, job: Job, edits: Edits | None = None) -> Run:
        """`edits` are on the disk while the job runs. Afterwards the snapshot is as it was."""
        self._raise_if_stopped()
        if route is not Route.SPAWN and not self._ensure_server(route):
            return Run(fault=f"the {route} route is not available")
        job = self._complete(route, {"limit": GENEROUS, "collection_limit": GENEROUS, **job})
        try:
            self._snapshot.write_all(edits or {})
            with self._watching() if job.get("watch") else contextlib.nullcontext():
                status, late = self._spawn(job) if route is Route.SPAWN else self._fork(route, job)
            run = self._read(status, late)
        finally:
            dirty = self._snapshot.restore()
        run.dirty = [path for path in dirty if path not in (edits or ())]
        return run

    def abandon(self) -> None:
        """From another thread: the job in hand is no longer wanted."""
        self._abandoned = True

    def _raise_if_stopped(self) -> None:
        self._lab.raise_if_stopped()
        if self._abandoned:
            raise Stopped

    def close(self) -> None:
        for route, server in self._servers.items():
            server.close(10 if route is Route.WARM else 0)
        self._servers.clear()

    def _ensure_server(self, route: Route) -> bool:
        if route is Route.WARM:
            self.collect()
        elif route not in self._servers:
            self._start_server(route, {})
        if route in self._servers and self._bench.warm_up and route not in self._warmed:
            self._warmed.add(route)
            self._servers[route].child.send(b"!" + json.dumps(self._bench.warm_up).encode() + b"\n")
            if not (self._servers[route].reply(GENEROUS[1]) or {}).get("usable"):
                self._drop(route)
                return self._ensure_server(route)
        return route in self._servers

    def _drop(self, route: Route) -> None:
        """The next job on this route starts another server."""
        self._servers.pop(route).close()
        if route is Route.WARM:
            self._collection = None
            self.trails.clear()

    def _complete(self, route: Route, job: Job) -> Job:
        """Rewriting assertions is most of a collection's cost, and changes only how a failure reads."""
        plain = ["--assert=plain"] if route is not Route.SPAWN or "added" in job else []
        args = ["-q", "--color=no", "--continue-on-collection-errors", "--disable-warnings", *plain, *self._bench.args]
        events = self._home / "events"
        events.write_bytes(b"")
        (self._home / "log").write_bytes(b"")
        return {**job, "args": args, "events": str(events)}

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        """While this file exists, every Python process of the workspace instruments the changed files."""
        (self._home / "watching").write_text(ascii(dict(self._bench.plan)))
        try:
            yield
        finally:
            (self._home / "watching").unlink(missing_ok=True)

    def _start(self, route: Route, job: Job) -> Child:
        (self._home / "job").write_text(json.dumps(job))
        command = [self._workspace.python, "-c", _MAIN, route, str(self._home / "job")]
        cwd, serves = self._snapshot.root / self._bench.folder, route is not Route.SPAWN
        env = {**self._workspace.env, **job.get("env", {})}
        with (self._home / "log").open("ab") as log:
            limits = Limits(memory_mb=_most_memory_mb())
            return self._lab.start(command, cwd, env, limits, subprocess.PIPE if serves else log, log, serves)

    def _start_server(self, route: Route, job: Job) -> Run:
        server = _Server(self._start(route, self._complete(route, job)))
        replies: list[dict[str, Any]] = []

        def answered() -> bool:
            reply = server.reply(_TICK)
            replies.extend([] if reply is None else [reply])
            return bool(replies)

        late = self._supervise(answered, job)
        if late or not replies[0]:
            return self._read(server.close(), late)
        self._servers[route] = server
        return self._read(0, False)

    def _fork(self, route: Route, job: Job) -> tuple[int, bool]:
        server, facts = self._servers[route], dict[str, Any]()
        server.child.send(json.dumps(job).encode() + b"\n")

        def ended() -> bool:
            while "status" not in facts and (reply := server.reply(_TICK)) is not None:
                facts.update(reply or {"status": -1})
            return "status" in facts

        try:
            late = self._supervise(ended, job)
        finally:
            while "status" not in facts:
                if "pid" in facts:
                    kill_group(facts["pid"])
                ended()
        if facts["status"] == -1:  # the job took its server down
            self._drop(route)
        return facts["status"], late

    def _spawn(self, job: Job) -> tuple[int, bool]:
        child = self._start(Route.SPAWN, job)

        def ended() -> bool:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.process.wait(_TICK)
            return child.process.returncode is not None

        try:
            late = self._supervise(ended, job)
        finally:
            status = child.stop()
        return status, late

    def _supervise(self, ended: Callable[[], bool], job: Job) -> bool:
        """True if the job stayed silent for longer than its last event allowed."""
        events, size, since, allowed = self._home / "events", 0, time.monotonic(), GENEROUS[1]
        while not ended():
            self._raise_if_stopped()
            if job.get("optional") and self._lab.out_of_time:
                raise OutOfTime
            if (now := events.stat().st_size) != size:
                size, since, allowed = now, time.monotonic(), _last_allowance(events) or float("inf")
            elif time.monotonic() - since > allowed * crowding():
                return True
        return False

    def _read(self, status: int, late: bool) -> Run:
        self._lab.raise_if_stopped()
        timeout = "wall" if late else "cpu" if status == _OUT_OF_CPU else ""
        run = read_events((self._home / "events").read_bytes(), status, timeout)
        if run.provenance is None:
            with (self._home / "log").open("rb") as log:
                run.log = read_output(log)[-4000:].replace(f"{self._snapshot.root}{os.sep}", "")
        return run


def _last_allowance(events: Path) -> float | None:
    with events.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16)))
        lines = file.read().split(b"\n")
    try:
        limit: float | None = json.loads(lines[-2])["limit"]
    except (IndexError, ValueError):  # a very long event
        return GENEROUS[1]
    return limit


def _most_memory_mb() -> int | None:
    """The cap for runs of unmutated code, whose needs are not known beforehand."""
    if sys.platform == "win32":
        return None
    return max(4096, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4 >> 20)
