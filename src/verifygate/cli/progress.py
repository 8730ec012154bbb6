"""Showing a run's progress: a bar on a terminal, and plain lines in a log."""

import math
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from verifygate.cli.say import plain, say
from verifygate.lab.progress import Progress
from verifygate.model.evidence import Mutant, MutantStatus
from verifygate.reports.wording import both_sides

# A run that is over sooner says it all in its report.
_QUIET_SECONDS = 3
_SECONDS_BETWEEN_LINES = 10
_ENOUGH_FOR_A_PACE = 16


@dataclass
class _Task:
    name: str
    total: int | None
    started: float
    said_at: float
    done: int = 0
    bar: Any = None

    def state(self, now: float) -> str:
        if self.total is None:
            return f"still running the {self.name}, after {_time(now - self.started)}"
        left = max(0, self.total - self.done)
        is_known = left and self.done >= min(_ENOUGH_FOR_A_PACE, self.total / 3)
        estimate = f", {_time((now - self.started) / self.done * left)} left at this pace" if is_known else ""
        return f"{self.total - left} of {self.total} {self.name}{estimate}"


def _time(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 100 else f"{round(seconds / 60)} min"


class ProgressBar(Progress):
    """A line in a log comes every ten seconds at first, and less often as a task grows old."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._began = clock, clock()
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._bar: Any = None
        self._tasks: dict[str, _Task] = {}
        self._survivors: list[str] = []
        threading.Thread(target=self._keep_ticking, daemon=True).start()

    def start(self, task: str, total: int | None = None) -> None:
        with self._lock:
            own = self._tasks[task] = _Task(task, total, self._clock(), self._clock())
            if not sys.stderr.isatty():
                name = task.removesuffix("s") if total == 1 else task
                self._say(f"running {f'{total} ' if total is not None else 'the '}{name}")
                return
            self._bar = self._bar or _new_bar()
            own.bar = self._bar.add_task(plain(task), total=total)

    def advance(self, task: str) -> None:
        with self._lock:
            if own := self._tasks.get(task):
                own.done += 1
                if own.bar is not None:
                    self._bar.advance(own.bar)

    def finish(self, task: str) -> None:
        with self._lock:
            if (own := self._tasks.pop(task, None)) and own.bar is not None:
                self._bar.remove_task(own.bar)

    def escaped(self, mutant: Mutant) -> None:
        if mutant.status is MutantStatus.SURVIVED:
            with self._lock:
                self._survivors.append(f"survivor at {mutant.path}:{mutant.line}: {'  ->  '.join(both_sides(mutant))}")
                self.tick()

    def tick(self) -> None:
        with self._lock:
            now = self._clock()
            while self._survivors and now - self._began >= _QUIET_SECONDS:
                self._say(self._survivors.pop(0))
            for task in (task for task in self._tasks.values() if task.bar is None):
                if now - task.said_at >= max(_SECONDS_BETWEEN_LINES, min(60, (now - task.started) / 5)):
                    self._say(task.state(now))
                    task.said_at = now

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._tasks.clear()
            self._survivors.clear()
            if self._bar is not None:
                self._bar.stop()

    def _keep_ticking(self) -> None:
        while not self._closed.wait(1):
            self.tick()

    def _say(self, text: str) -> None:
        if self._bar is None:
            say(f"verifygate: {text}", err=True)
        else:
            self._bar.console.print(plain(text), markup=False, highlight=False)


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    name, count = progress.TextColumn("{task.description}", markup=False), progress.TaskProgressColumn()
    columns = (name, progress.BarColumn(), count, progress.TimeElapsedColumn(), progress.TimeRemainingColumn())
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=5, speed_estimate_period=math.inf
    )
    bar.start()
    return bar
