"""One workspace, and the probe processes that run jobs in it, one at a time."""

import contextlib
import functools
import importlib.util
import json
import os
import select
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import reader
from verifygate.lab.budget import OutOfTime
from verifygate.lab.process import Child, Limits, most_memory_mb, read_output
from verifygate.lab.scratch import NO_SPACE
from verifygate.lab.session import Lab, Stopped
from verifygate.languages.python.runner.interpreter import PROBE_PACKAGE
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.results import Transcript
from verifygate.languages.python.runner.service_commands import run_service_command
from verifygate.languages.python.runner.services import as_a_worker
from verifygate.languages.python.runner.workspace import Workspace
from verifygate.probe.messages import PLAIN_ASSERTS, Job, LeftOut, Mode, Reply, WarmUp
from verifygate.probe.procs import crowding, kill_group

Edits = Mapping[str, bytes | None]

# CPU and wall seconds for one test, or for collection, where no earlier run says what to expect.
GENEROUS = (900.0, 900.0)
_TICK = 0.2
_SECONDS_TO_END = 10
_GONE = Reply(usable=False, status=-1)
_MAIN = f"import sys; from {PROBE_PACKAGE}.main import main; main(*sys.argv[1:])"


@dataclass(frozen=True)
class Setup:
    """What every worker of one project shares. `plan` is what to instrument.

    `follow` and `left_out` are as for a `Job`, and the rest as for a `Workspace`. Workers are `named` as xdist's are
    if the project seems to expect that, or has a command to prepare them.
    """

    project: PytestProject
    plan: Mapping[str, Any] = field(default_factory=dict)
    sources: tuple[str, ...] | None = None
    changed: tuple[str, ...] = ()
    follow: int = 0
    left_out: LeftOut | None = None
    named: bool = False


@functools.cache
def _lent() -> str:
    spec = importlib.util.find_spec("verifygate_lent")
    if spec is None or not spec.submodule_search_locations:
        raise VerifygateError("This installation lacks the tools that it lends.", "Install verifygate again.")
    return next(iter(spec.submodule_search_locations))


def _encoded(message: Job | WarmUp) -> bytes:
    return json.dumps(msgspec.to_builtins(message)).encode() + b"\n"


class _Server:
    def __init__(self, child: Child) -> None:
        assert child.process.stdout is not None
        self.child = child
        self._descriptor = child.process.stdout.fileno()
        self._buffer = b""
        self.deputy: int | None = None  # the child that has made a set-up, and serves for now

    def reply(self, seconds: float) -> Reply | None:
        """None if there is none yet."""
        while True:
            line, newline, rest = self._buffer.partition(b"\n")
            if newline:
                self._buffer = rest
                if line.startswith(b'{"usable"'):  # a .pth file may print before the probe takes the stream over
                    return msgspec.json.decode(line, type=Reply)
            elif not select.select([self._descriptor], [], [], seconds)[0]:
                return None
            elif data := os.read(self._descriptor, 1 << 16):
                self._buffer += data
            else:
                return _GONE

    def dismiss_deputy(self, seconds: float) -> None:
        if self.deputy:
            self.child.send(b"\n")
            if not self.reply(seconds):
                kill_group(self.deputy)
                self.reply(seconds)
            self.deputy = None

    def close(self, seconds: float = 0) -> int:
        """An empty line asks the server to let pytest finish, so that the project's own clean-up runs."""
        if seconds:
            self.dismiss_deputy(seconds)
            self.child.send(b"\n")
            self.reply(seconds)
        status = self.child.stop()
        if self.child.process.stdout:
            self.child.process.stdout.close()
        return status


class Worker:
    """Once `abandoned` is set, the job in hand is no longer wanted. `prepared` are the signals of its preparation."""

    def __init__(self, lab: Lab, setup: Setup, abandoned: threading.Event, number: int = 0) -> None:
        self._lab, self._setup, self._abandoned, self.number = lab, setup, abandoned, number
        self._workspace = Workspace(lab, setup.project.interpreter, sources=setup.sources, changed=setup.changed)
        self._snapshot = self._workspace.snapshot
        self._home = self._snapshot.home
        self._servers: dict[Mode, _Server] = {}
        self._starts: dict[Mode, Transcript] = {}
        self._warmed: set[Mode] = set()
        self._wanted: dict[Mode, WarmUp] = {}
        self._described = self._optional = False
        self._name = as_a_worker(number, lab.workers, lab.folder.name) if setup.named or setup.project.prepare else {}
        self._workspace.env.update(self._name)
        self.prepared = self._prepare() if setup.project.prepare else frozenset[int]()

    def _prepare(self) -> frozenset[int]:
        with self._watching():
            self._command("prepare-command", self._setup.project.prepare)
        self._snapshot.adopt()
        said = (line.partition(b" ")[2] for line in (reader(self._home)("signals") or b"").splitlines())
        return frozenset(int(signal) for signal in said if signal.isdigit())

    def reset(self) -> None:
        self._optional = False
        self._command("reset-command", self._setup.project.reset)
        self._snapshot.restore()

    def _command(self, setting: str, command: str) -> None:
        project = self._setup.project
        run_service_command(self._lab, self._workspace, project, setting, command, self._raise_if_unwanted)

    def blank_job(self, rewrite_asserts: bool = False) -> Job:
        """Rewriting assertions is most of a collection's cost, and changes only how a failure reads."""
        project, plain = self._setup.project, [] if rewrite_asserts else [PLAIN_ASSERTS]
        args = ["-q", "--color=no", "--continue-on-collection-errors", "--disable-warnings", *plain, *project.args]
        job = Job(args, str(self._home / "messages"), GENEROUS, command=project.way.command, lent=_lent())
        return replace(job, follow=self._setup.follow, left_out=self._setup.left_out)

    def serve(
        self, mode: Mode, warm_up: WarmUp | None = None, describe: bool = False, optional: bool = False
    ) -> tuple[bool, Transcript]:
        """Start a server, unless that has been tried. Returns whether it serves, and what it said as it started."""
        self._optional = optional
        if mode is Mode.WARM and describe and not self._described:
            self.drop(mode)
        if mode not in self._starts:
            self._starts[mode] = self._collect(describe) if mode is Mode.WARM else self._start_server(mode)
        if mode in self._servers and warm_up and mode not in self._warmed:
            self._warmed.add(mode)
            self._wanted[mode] = replace(self._wanted.get(mode, warm_up), libraries=warm_up.libraries)
        if mode in self._servers and (wanted := self._wanted.pop(mode, None)):
            self._servers[mode].child.send(b"!" + _encoded(wanted))
            if not self._await(mode, self._servers[mode])[0].usable:
                self.drop(mode)
                return self.serve(mode, None, describe, optional)
        return mode in self._servers, self._starts[mode]

    def set_up(self, job: Job) -> set[type] | None:
        """Have later warm forks start from the job's set-up. Returns what it said, or None if they cannot."""
        server, replies = self._servers[Mode.WARM], list[Reply]()
        if server.deputy:
            return set()
        self._clear()
        server.child.send(_encoded(replace(job, left_out=None)))
        try:
            replies = self._replies(server, 2)
        finally:
            if is_lost := not replies or _GONE in replies:
                self.drop(Mode.WARM)
            dirty = self._snapshot.restore()
        if not is_lost and all(reply.status is None for reply in replies):
            server.deputy = replies[0].pid or replies[1].pid
        if dirty:
            self.undo_set_up()
        return self._read(0, False).kinds if server.deputy else None

    def undo_set_up(self) -> None:
        if (server := self._servers.get(Mode.WARM)) and server.deputy:
            server.dismiss_deputy(_SECONDS_TO_END)
            self._snapshot.restore()

    def run(
        self, mode: Mode, job: Job, edits: Edits, optional: bool = False, spared: Collection[str] = ()
    ) -> tuple[Transcript, list[str]]:
        """`edits` are on the disk while the job runs, and the files `spared` are not instrumented.

        Also returns the files that it left, which are then put back.
        """
        self._optional = optional
        self._raise_if_unwanted()
        self._clear()
        try:
            self._snapshot.write_all(edits)
            with self._watching(spared) if job.watch else contextlib.nullcontext():
                said = self._read(*(self._spawn(job) if mode is Mode.SPAWN else self._fork(mode, job)))
            if job.tests and said.provenance and said.provenance.patterns:  # the next job may need them too
                self._wanted[mode] = WarmUp(patterns=said.provenance.patterns)
            if not edits:  # before its files are cleared away
                self._lab.raise_if_full([said.log, *(tested.output for tested in said.tested)])
        finally:
            dirty = self._snapshot.restore()
        self._lab.raise_if_full([])
        return said, [path for path in dirty if path not in edits]

    def passes_by_itself(self, seconds: float, *more: str) -> bool:
        """Whether the project's own command does, with no probe in its way, and no name that we only guessed at."""
        project, place = self._setup.project, self._workspace
        limits = Limits(most_memory_mb(), wall_seconds=seconds)
        try:
            command, cwd = [place.python, *project.words, *more], self._snapshot.root / project.cwd
            env = {
                key: value for key, value in place.env_for(project).items() if project.prepare or key not in self._name
            }
            return self._lab.run(command, cwd, env, limits, self._raise_if_unwanted).status == 0
        finally:
            self._snapshot.restore()

    def drop(self, mode: Mode) -> None:
        """The next job in this mode starts another server."""
        self._starts.pop(mode, None)
        if server := self._servers.pop(mode, None):
            server.close()

    def close(self) -> None:
        for mode, server in self._servers.items():
            server.close(_SECONDS_TO_END if mode is Mode.WARM else 0)
        self._servers.clear()

    def _raise_if_unwanted(self) -> None:
        self._lab.raise_if_stopped()
        if self._abandoned.is_set():
            raise Stopped
        if self._optional and self._lab.budget.is_spent:
            raise OutOfTime

    def _clear(self) -> None:
        (self._home / "messages").write_bytes(b"")
        (self._home / "log").write_bytes(b"")

    @contextlib.contextmanager
    def _watching(self, spared: Collection[str] = ()) -> Iterator[None]:
        """While this file exists, every Python process of the workspace instruments the changed files."""
        plan = {path: sites for path, sites in self._setup.plan.items() if path not in spared}
        (self._home / "watching").write_text(ascii(plan))
        try:
            yield
        finally:
            (self._home / "watching").unlink(missing_ok=True)

    def _collect(self, describe: bool) -> Transcript:
        self._described = describe
        try:
            with self._watching():
                return self._start_server(Mode.WARM, replace(self.blank_job(), watch=True, describe=describe))
        finally:
            if Mode.WARM in self._servers:
                self._snapshot.adopt()  # collection may have made files that tests expect
            else:
                self._snapshot.restore()

    def _start(self, mode: Mode, job: Job) -> Child:
        (self._home / "job").write_bytes(_encoded(job))
        command = [self._workspace.python, "-c", _MAIN, mode.value, str(self._home / "job")]
        cwd, serves = self._snapshot.root / self._setup.project.folder, mode is not Mode.SPAWN
        with (self._home / "log").open("ab") as log:
            limits, out = Limits(memory_mb=most_memory_mb()), subprocess.PIPE if serves else log
            return self._lab.start(command, cwd, self._workspace.env_for(self._setup.project), limits, out, log, serves)

    def _start_server(self, mode: Mode, job: Job | None = None) -> Transcript:
        self._clear()
        server = self._servers[mode] = _Server(self._start(mode, job or self.blank_job()))
        reply, late = self._await(mode, server)
        said = self._read(0 if reply.usable else self._servers.pop(mode).close(), late)
        self._lab.raise_if_full([said.log])
        return said

    def _await(self, mode: Mode, server: _Server) -> tuple[Reply, bool]:
        try:
            replies = self._replies(server, 1)
        except OutOfTime:
            self.drop(mode)
            raise
        return replies[0] if replies else _GONE, not replies

    def _replies(self, server: _Server, count: int) -> list[Reply]:
        """Fewer if the server has gone, and none if it is late."""
        replies: list[Reply] = []

        def answered() -> bool:
            replies.extend(filter(None, [server.reply(_TICK)]))
            return len(replies) == count or _GONE in replies

        return [] if self._supervise(answered) else replies

    def _fork(self, mode: Mode, job: Job) -> tuple[int, bool]:
        server, last = self._servers[mode], Reply()
        server.child.send(_encoded(replace(job, left_out=None) if mode is Mode.WARM else job))

        def ended() -> bool:
            nonlocal last
            while last.status is None and (reply := server.reply(_TICK)):
                last = reply
            return last.status is not None

        try:
            late = self._supervise(ended)
        finally:
            while last.status is None:
                if last.pid:
                    kill_group(last.pid)
                ended()
        if last is _GONE:  # the job took its server down
            self.drop(mode)
        elif last.pid == server.deputy:
            server.deputy = None
        return last.status, late

    def _spawn(self, job: Job) -> tuple[int, bool]:
        child = self._start(Mode.SPAWN, job)

        def ended() -> bool:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.process.wait(_TICK)
            return child.process.returncode is not None

        try:
            late = self._supervise(ended)
        finally:
            status = child.stop()
        return status, late

    def _supervise(self, ended: Callable[[], bool]) -> bool:
        """True if the job stayed silent for longer than its last message allowed."""
        messages, size, since, allowed = self._home / "messages", 0, time.monotonic(), GENEROUS[1]
        while not ended():
            self._raise_if_unwanted()
            if (now := messages.stat().st_size) != size:
                size, since, allowed = now, time.monotonic(), _last_allowance(messages) or float("inf")
            elif time.monotonic() - since > allowed * crowding():
                return True
        return False

    def _read(self, status: int, late: bool) -> Transcript:
        self._lab.raise_if_stopped()
        with (self._home / "log").open("rb") as log:
            printed = read_output(log, 4000).replace(f"{self._snapshot.root}{os.sep}", "")
        said = Transcript.read((self._home / "messages").read_bytes(), status, late, printed)
        if said.torn:
            self._lab.raise_if_full([NO_SPACE])
        return said


def _last_allowance(messages: Path) -> float | None:
    with messages.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16)))
        lines = file.read().split(b"\n")
    try:
        limit: float | None = json.loads(lines[-2])["limit"]
    except (IndexError, ValueError):  # a very long message
        return GENEROUS[1]
    return limit
