"""Drawing on the terminal: the progress bar, and styled lines."""

import os
import sys
import threading
from collections.abc import Iterable
from typing import Any

from verifygate.cli.say import plain, say
from verifygate.lab.progress import Progress
from verifygate.reports.terminal import Line


def show(lines: Iterable[Line], err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    if not stream.isatty():  # rich takes longer to import than an unchanged rerun takes to judge
        try:
            say(*("".join(text for text, _ in line).rstrip() for line in lines), err=err)
        except BrokenPipeError:  # `| head` must cost neither the report files nor the exit status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=err, soft_wrap=True, highlight=False)
    for line in lines:
        console.print(Text.assemble(*((plain(text), style) for text, style in line)))


class ProgressBar(Progress):
    """A bar on a terminal; elsewhere a plain line for each task, and for each quarter of a long one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bar: Any = None
        self._tasks: dict[str, Any] = {}
        self._counts: dict[str, list[int]] = {}

    def start(self, task: str, total: int | None = None) -> None:
        with self._lock:
            self._counts[task] = [0, total or 0]
            if not sys.stderr.isatty():
                say(f"verifygate: running {f'{total} ' if total is not None else 'the '}{task}", err=True)
                return
            if self._bar is None:
                self._bar = _new_bar()
            self._tasks[task] = self._bar.add_task(plain(task), total=total)

    def advance(self, task: str) -> None:
        with self._lock:
            counts = self._counts.setdefault(task, [0, 0])
            counts[0] += 1
            done, total = counts
            if task in self._tasks:
                self._bar.advance(self._tasks[task])
            elif done < total and total >= 200 and done % (total // 4) == 0:
                say(f"verifygate: {done} of {total} {task}", err=True)

    def finish(self, task: str) -> None:
        with self._lock:
            if task in self._tasks:
                self._bar.remove_task(self._tasks.pop(task))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    name = progress.TextColumn("{task.description}", markup=False)
    columns = (name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5)
    bar.start()
    return bar
