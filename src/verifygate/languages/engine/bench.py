"""A snapshot with a runner in it: lay some files over the tree, run tests, and put the tree back."""

import contextlib
import os
import posixpath
import queue
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from verifygate.lab.process import Finished, Limits
from verifygate.languages.engine.runner import Selection, Tool, ToolRun

Overlay = Mapping[str, bytes | None]
UNBOUNDED_SECONDS = 3600.0
_PORT_TAKEN = re.compile(r"EADDRINUSE|[Aa]ddress already in use")
_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Bench:
    def __init__(self, runner: Tool, cleanup: contextlib.ExitStack) -> None:
        self.runner = runner
        self.lab = runner.request.lab
        self.cleanup = cleanup
        self.snapshot = self.lab.snapshot(keep=runner.kept)
        self.home = self.snapshot.home
        self.reach_log = self.home / "reach.log"
        self.cwd = self.snapshot.root / runner.folder
        self.env = {**self.lab.environment_in(self.snapshot), "NO_COLOR": "1"}
        self.env.pop("FORCE_COLOR", None)
        self._seconds: float | None = None
        runner.prepare(self)
        self.snapshot.adopt()

    def lay(self, overlay: Overlay, seconds: float | None = None) -> None:
        """`seconds` is the processor time that each process of the next commands may take."""
        for path in self.snapshot.restore():
            # A build tool that goes by dates would take the old date for "unchanged", and keep the mutant.
            with contextlib.suppress(OSError):
                os.utime(self.snapshot.root / path)
        for path, content in overlay.items():
            self.snapshot.write(path, content)
        self._seconds = seconds

    def run(self, overlay: Overlay, selection: Selection | None = None, seconds: float | None = None) -> ToolRun:
        self.lay(overlay, seconds)
        started = time.monotonic()
        result = self.runner.run(self, selection or Selection())
        return replace(result, seconds=time.monotonic() - started)

    def execute(self, command: Sequence[str], cwd: Path | None = None, **env: str) -> Finished:
        folder = cwd or self.cwd
        # The compiler runs under the same cap as the tests, and needs more than they do.
        memory = self.runner.request.settings.memory_mb * (2 if self.runner.compiles else 1)
        wall = self._seconds * 1.5 if self._seconds else UNBOUNDED_SECONDS
        return self.lab.run(
            command, folder, {**self.env, "PWD": str(folder), **env}, Limits(memory, self._seconds, wall)
        )

    def relative(self, path: str, cwd: Path | None = None) -> str:
        """From the repository's root. A path outside the snapshot starts with `..`."""
        return Path(os.path.relpath((cwd or self.cwd) / path, self.snapshot.root)).as_posix()

    def from_project(self, path: str) -> str:
        return posixpath.relpath(path, self.runner.folder or ".")

    def read(self, path: str) -> bytes:
        try:
            return (self.snapshot.root / path).read_bytes()
        except OSError:
            return b""

    def scrubbed(self, output: str) -> str:
        """Without the snapshot's own path, which differs from run to run."""
        return output.replace(f"{self.snapshot.root}/", "").replace(str(self.home), "")


class Benches:
    """As many benches as there are jobs at once. The first is kept the warmest."""

    def __init__(self, runner: Tool, cleanup: contextlib.ExitStack) -> None:
        self._runner = runner
        self._cleanup = cleanup
        self._idle: queue.LifoQueue[Bench] = queue.LifoQueue()
        self._width: int | None = None
        self._collided = False

    @contextlib.contextmanager
    def one(self) -> Iterator[Bench]:
        try:
            bench = self._idle.get_nowait()
        except queue.Empty:
            bench = Bench(self._runner, self._cleanup)
        try:
            yield bench
        finally:
            self._idle.put(bench)

    def run(self, overlay: Overlay, selection: Selection | None = None, seconds: float | None = None) -> ToolRun:
        with self.one() as bench:
            result = bench.run(overlay, selection, seconds)
        said = (*(case.output for case in result.cases), *(crash.message for crash in result.crashes))
        self._collided |= any(map(_PORT_TAKEN.search, said))
        return result

    def each(self, task: str, job: Callable[[_In], _Out], items: Sequence[_In]) -> list[_Out]:
        """Side by side only if the suite can bear it: two runs that share a port or a file fail each other."""
        runner = self._runner
        if self._width is None and len(items) > 2 and not runner.request.lab.out_of_time:
            width = 1 if runner.compiles else runner.request.lab.workers
            controls = self._map(task, lambda _: self.run({}).green, range(width), width) if width > 1 else []
            self._width = width if all(controls) else 1
        self._collided = False
        done = self._map(task, job, items, self._width or 1)
        if self._collided and (self._width or 1) > 1:
            self._width = 1
            return self._map(task, job, items, 1)
        return done

    def _map(self, task: str, job: Callable[[_In], _Out], items: Sequence[_In], width: int) -> list[_Out]:
        lab = self._runner.request.lab

        def tracked(item: _In) -> _Out:
            done = job(item)
            lab.progress.advance(task)
            return done

        lab.progress.start(task, len(items))
        pool = ThreadPoolExecutor(width)
        try:
            return list(pool.map(tracked, items))
        except KeyboardInterrupt:
            lab.stop()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            lab.progress.finish(task)
