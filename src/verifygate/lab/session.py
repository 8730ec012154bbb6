"""One run's laboratory: where snapshots and children come from, and what ends them all."""

import contextlib
import itertools
import os
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from verifygate.lab.process import Child, Finished, Limits, available_cores, ran_out_of_cpu, read_output
from verifygate.lab.progress import Progress
from verifygate.lab.scratch import run_folder
from verifygate.lab.snapshot import Snapshot, copy_files
from verifygate.lab.tree import Tree
from verifygate.model.environment import for_tests
from verifygate.model.options import Options
from verifygate.probe.procs import crowding


class Stopped(KeyboardInterrupt):
    """The lab was stopped. Whatever its children were doing then is no evidence."""


_open: set["Lab"] = set()


def stop_every_lab() -> bool:
    """For a signal handler. False if none is open."""
    labs = list(_open)
    for lab in labs:
        lab.stop()
    return bool(labs)


class Lab:
    """Use `Lab.open`. Safe to share between threads."""

    def __init__(self, tree: Tree, folder: Path, options: Options, progress: Progress) -> None:
        self.tree = tree
        self.folder = folder
        self.progress = progress
        self.workers = options.workers or available_cores()
        self.environment = for_tests(os.environ)
        self._options = options
        self._started = time.monotonic()
        self._lock = threading.RLock()
        self._copying = threading.Lock()
        self._numbers = itertools.count()
        self._children: set[Child] = set()
        self._stopped = False

    @classmethod
    @contextlib.contextmanager
    def open(cls, tree: Tree, options: Options | None = None, progress: Progress | None = None) -> Iterator["Lab"]:
        with run_folder() as folder:
            lab = cls(tree, folder, options or Options(), progress or Progress())
            _open.add(lab)
            try:
                yield lab
            finally:
                _open.discard(lab)
                lab.stop()
                for child in list(lab._children):
                    child.stop()

    @property
    def master(self) -> Path:
        """A copy of the tree that nothing runs in. The user may go on editing the checkout."""
        master = self.folder / "master"
        with self._copying:
            if not master.exists():
                copy_files(self.tree.root, master, (*self.tree.paths, *self.tree.products))
                self.add_extra_files()
        return master

    def add_extra_files(self) -> None:
        for path, content in self.tree.extra.items():
            target = self.folder / "master" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)

    def snapshot(self, overlay: Mapping[str, bytes | None] | None = None, keep: Collection[str] = ()) -> Snapshot:
        """A fresh copy of the tree, with the files in `overlay` replaced, or deleted where None."""
        self.raise_if_stopped()
        paths = (*self.tree.paths, *self.tree.products, *self.tree.extra)
        home = self.folder / str(next(self._numbers))
        snapshot = Snapshot(home, self.tree.root.name or "root", self.master, paths, keep)
        if overlay:
            snapshot.lay(overlay)
        return snapshot

    def environment_in(self, snapshot: Snapshot) -> dict[str, str]:
        """The user's environment, less git's and the gate's own, with the snapshot's temporary folder."""
        tmp = str(snapshot.tmp)
        return {**self.environment, "TMPDIR": tmp, "TEMP": tmp, "TMP": tmp, "PWD": str(snapshot.root)}

    def start(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        limits: Limits,
        stdout: IO[bytes] | int,
        stderr: IO[bytes],
        relay: bool = False,
    ) -> Child:
        if self._options.no_network:
            from verifygate.lab.network import deny_network

            command, env = deny_network(command, env)
        with self._lock:
            self.raise_if_stopped()
            self._children = {child for child in self._children if child.process.returncode is None}
            child = Child(command, cwd, env, limits, stdout, stderr, relay)
            self._children.add(child)
        return child

    def run(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, limits: Limits | None = None
    ) -> Finished:
        """Run a command to its end, or to its limit. Nothing that it started is left."""
        limits = limits or Limits()
        with tempfile.TemporaryFile(dir=self.folder) as stdout, tempfile.TemporaryFile(dir=self.folder) as stderr:
            started = time.monotonic()
            child = self.start(command, cwd, self.environment if env is None else env, limits, stdout, stderr)
            try:
                late = not _wait(child, started, limits.wall_seconds)
            finally:
                status = child.stop()
            self.raise_if_stopped()
            timed_out = late or ran_out_of_cpu(status)
            return Finished(status, read_output(stdout), read_output(stderr), timed_out, time.monotonic() - started)

    def stop(self) -> None:
        """Kill every child. Threads that wait for one get `Stopped`."""
        with self._lock:
            self._stopped = True
            for child in self._children:
                child.release()

    @property
    def stopped(self) -> bool:
        return self._stopped

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise Stopped

    @property
    def seconds_left(self) -> float | None:
        """Of `--budget`."""
        budget = self._options.budget
        return None if budget is None else max(0.0, budget - (time.monotonic() - self._started))

    @property
    def out_of_time(self) -> bool:
        return self.seconds_left == 0

    def in_shard(self, mutant_id: str) -> bool:
        index, count = self._options.shard or (1, 1)
        return zlib.crc32(mutant_id.encode()) % count == index - 1


def _wait(child: Child, started: float, seconds: float | None) -> bool:
    if seconds is None:
        child.process.wait()
        return True
    while (left := started + seconds * crowding() - time.monotonic()) > 0:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.process.wait(left)
            return True
    return False
