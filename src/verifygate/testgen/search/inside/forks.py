"""Runs the project's code in short-lived children, so that a hang, a crash or changed state costs one input."""

from __future__ import annotations

import os
import pickle
import resource
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from typing import BinaryIO, Callable, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CPU_SECONDS = 0.25
PREPARE_CPU_SECONDS = 20.0
_IMPORT_CPU_SECONDS = 3.0
_TICK_SECONDS = 0.25
_IDLE_TICKS = 3
_MOST_SLOWDOWN = 2


class _Limits:
    """Ends this process when it computes for too long or waits for ever. A busy machine causes neither."""

    def __init__(self) -> None:
        self._idle = 0
        self._usage = resource.getrusage(resource.RUSAGE_SELF)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends it even inside a loop written in C
        signal.signal(signal.SIGALRM, self._tick)
        self._has_imported = False
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: object) -> None:
        """Loading a module is not the call's own work, so a call that does gets more time, once."""
        if event == "import" and not self._has_imported:
            self._has_imported = True
            left, whole = signal.getitimer(signal.ITIMER_PROF)
            signal.setitimer(signal.ITIMER_PROF, left + _IMPORT_CPU_SECONDS, whole)

    def start(self, cpu: float) -> None:
        self._idle, self._has_imported = 0, False
        self._patience = max(_IDLE_TICKS, cpu / _TICK_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, cpu, cpu)  # the interval is only there for `again` to read
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)

    def _tick(self, number: int, frame: object) -> None:
        before, self._usage = self._usage, resource.getrusage(resource.RUSAGE_SELF)
        # A process that waits gives up the processor by its own will; one that is kept waiting does not.
        self._idle += self._usage.ru_nvcsw > before.ru_nvcsw
        if self._idle >= self._patience:
            os._exit(1)


class Stopwatch:
    """Seconds of processor time, with those of ended children, so that a busy machine does not cut work short.

    Waiting takes none, so the watch never runs at less than half the speed of the clock.
    """

    def __init__(self) -> None:
        self._started, self._used = time.monotonic(), self._cpu()

    def _cpu(self) -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    def __call__(self) -> float:
        return max(self._cpu() - self._used, (time.monotonic() - self._started) / _MOST_SLOWDOWN)


def again() -> None:
    """The item at hand is tried anew, with all of its time."""
    left, whole = signal.getitimer(signal.ITIMER_PROF)
    signal.setitimer(signal.ITIMER_PROF, max(left, whole), whole)


def _serve(
    out: BinaryIO,
    work: Callable[[T], R],
    items: Sequence[T],
    prepare: Callable[[], None],
    last: Callable[[R], bool],
    cpu: float,
) -> None:
    limits = _Limits()
    limits.start(PREPARE_CPU_SECONDS)
    prepare()
    pickle.dump(True, out)
    out.flush()
    for item in items:
        limits.start(cpu)
        result = work(item)
        limits.start(PREPARE_CPU_SECONDS)
        pickle.dump(result, out)
        out.flush()
        if last(result):
            return


def each(
    work: Callable[[T], R],
    items: Sequence[T],
    prepare: Callable[[], None] = lambda: None,
    last: Callable[[R], bool] = lambda result: False,
    cpu: float = CPU_SECONDS,
    deaths: int = 6,
) -> Iterator[R | None]:
    """Results in order, and None for an item that ended its child.

    They stop early after a `last` result, after `deaths` deaths, or if `prepare` fails.
    """
    done = 0
    while done < len(items) and deaths:
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            try:
                os.close(reader)
                _serve(os.fdopen(writer, "wb"), work, items[done:], prepare, last, cpu)
            finally:
                os._exit(0)
        os.close(writer)
        results: list[R] = []
        with os.fdopen(reader, "rb") as stream:
            try:
                while True:
                    results.append(pickle.load(stream))
            except (EOFError, pickle.UnpicklingError):
                pass
        os.waitpid(child, 0)
        yield from results[1:]
        done += len(results) - 1
        if not results or (len(results) > 1 and last(results[-1])):
            return
        if done < len(items):
            yield None
            done += 1
            deaths -= 1
