"""One run's laboratory: where snapshots and children come from, and what ends them all."""

import contextlib
import itertools
import os
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO

from verifygate.lab import shelf
from verifygate.lab.budget import Budget
from verifygate.lab.copying import copy_files, remove_side_by_side
from verifygate.lab.process import (
    Child,
    Finished,
    Limits,
    available_cores,
    raise_if_unbounded,
    ran_out_of_cpu,
    read_output,
)
from verifygate.lab.progress import Progress
from verifygate.lab.scratch import raise_if_full, run_folder
from verifygate.lab.snapshot import Snapshot
from verifygate.lab.tree import Tree, file_digest
from verifygate.model.environment import for_tests
from verifygate.model.options import Options
from verifygate.probe.procs import crowding


class Stopped(KeyboardInterrupt):
    """The lab was stopped. Whatever its children were doing then is no evidence."""


_open: set["Lab"] = set()
_opened, _interrupted = threading.Event(), threading.Event()
# A Unix socket's path holds about 104 bytes, and tests make theirs well inside their temporary folder.
_LONGEST_RUN_FOLDER = 40
_SLOW_TO_REMOVE = 2000


def stop_every_lab() -> bool:
    """For a signal handler: those opened later stop too. False if none was ever open, so that nothing can be lost."""
    _interrupted.set()
    for lab in list(_open):
        lab.stop()
    return _opened.is_set()


class Lab:
    """Use `Lab.open`. Safe to share between threads. Snapshots' temporary folders go into `short`, if it is given."""

    def __init__(
        self, tree: Tree, folder: Path, options: Options, progress: Progress, short: Path | None = None
    ) -> None:
        self.tree = tree
        self.folder = folder
        self.progress = progress
        self.workers = options.workers or available_cores()
        self.budget = Budget(options.budget)
        self.environment = for_tests(os.environ)
        self._options, self._short = options, short
        self._lock = threading.RLock()
        self._copying = threading.Lock()
        self._numbers = itertools.count()
        self._children: set[Child] = set()
        self._stopped = False
        self._digests: dict[str, str] = {}
        is_worth_keeping = options.cache and len(tree.paths) >= shelf.FEWEST_FILES and not tree.lender
        self._shelf = shelf.Shelf(tree.root, (*tree.paths, *tree.products)) if is_worth_keeping else None
        self._with_build_caches: list[Path] = []

    @classmethod
    @contextlib.contextmanager
    def open(cls, tree: Tree, options: Options | None = None, progress: Progress | None = None) -> Iterator["Lab"]:
        raise_if_unbounded()
        with contextlib.ExitStack() as folders:
            folder = folders.enter_context(run_folder())
            is_long = len(os.fsencode(folder)) > _LONGEST_RUN_FOLDER and os.access("/tmp", os.W_OK)
            short = folders.enter_context(run_folder("/tmp")) if is_long else None
            lab = cls(tree, folder, options or Options(), progress or Progress(), short)
            _open.add(lab)
            _opened.set()
            try:
                if _interrupted.is_set():
                    lab.stop()
                yield lab
            except OSError as error:
                lab.raise_if_full([str(error)])
                raise
            finally:
                _open.discard(lab)
                lab.stop()
                for child in list(lab._children):
                    child.stop()
                if lab._shelf and lab._shelf.is_in_use:
                    lab._shelf.put_back(lab._with_build_caches)
                if len(tree.paths) > _SLOW_TO_REMOVE:
                    remove_side_by_side(entry for entry in folder.iterdir() if entry.is_dir())

    @property
    def master(self) -> Path:
        """A copy of the tree that nothing runs in. The user may go on editing the checkout."""
        master = self.folder / "master"
        with self._copying:
            if not master.exists():
                tree = self.tree
                if self._shelf:
                    self._digests = self._shelf.master(master, {*tree.read, *tree.extra})
                else:
                    self._digests = copy_files(tree.root, master, (*tree.paths, *tree.products))
                self.add_extra_files()
        return master

    def add_extra_files(self) -> None:
        for path, content in {**self.tree.read, **self.tree.extra}.items():
            target = self.folder / "master" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.is_symlink() and not (target.is_file() and target.read_bytes() == content):
                target.write_bytes(content)
                self._digests.pop(path, None)

    @cached_property
    def copied(self) -> Tree:
        """The tree as the master copy has it. A link's own text differs there, so it keeps the checkout's digest."""
        master = self.master

        def read(path: str) -> str:
            return file_digest((self.tree.root if (master / path).is_symlink() else master) / path)

        digests = {path: self._digests.get(path) or read(path) for path in self.tree.digested}
        return replace(self.tree, root=master).with_digests(digests)

    @property
    def as_it_is(self) -> Tree:
        """The checkout, or a kept copy of it where that is the quicker way to its digests."""
        return self.copied if self._shelf and self._shelf.is_stocked else self.tree

    @property
    def judged(self) -> Tree:
        return self.copied if (self.folder / "master").exists() else self.tree

    def snapshot(self, overlay: Mapping[str, bytes | None] | None = None, keep: Collection[str] = ()) -> Snapshot:
        """A fresh copy of the tree, with the files in `overlay` replaced, or deleted where None."""
        self.raise_if_stopped()
        paths = (*self.tree.paths, *self.tree.products, *self.tree.extra)
        home = self.folder / str(next(self._numbers))
        tmp = self._short and self._short / home.name
        master = self.master
        copy = self._shelf.copy if self._shelf and self._shelf.is_in_use else None
        snapshot = Snapshot(home, self.tree.root.name or "root", master, paths, keep, tmp, copy)
        self._with_build_caches += [snapshot.root] if keep else []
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
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        limits: Limits | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> Finished:
        """Run a command to its end, or to its limit. Nothing that it started is left. `check` may raise to end it."""
        limits = limits or Limits()
        with tempfile.TemporaryFile(dir=self.folder) as stdout, tempfile.TemporaryFile(dir=self.folder) as stderr:
            started = time.monotonic()
            child = self.start(command, cwd, self.environment if env is None else env, limits, stdout, stderr)
            try:
                late = not _wait(child, started, limits.wall_seconds, check)
            finally:
                status = child.stop()
            self.raise_if_stopped()
            timed_out = late or ran_out_of_cpu(status)
            seconds = time.monotonic() - started
            return Finished(status, read_output(stdout), read_output(stderr), timed_out, seconds, late)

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

    def raise_if_full(self, outputs: Sequence[str] = ()) -> None:
        for folder in filter(None, (self.folder, self._short)):
            raise_if_full(folder, outputs)


def _wait(child: Child, started: float, seconds: float | None, check: Callable[[], None]) -> bool:
    """On a thread: with a timeout, `wait` polls, and learns of the end up to 50 ms late."""
    (waiter := threading.Thread(target=child.process.wait, daemon=True)).start()
    while seconds is None or time.monotonic() < started + seconds * crowding():
        check()
        waiter.join(0.2)
        if child.process.returncode is not None:
            return True
    return False
