"""Runs the project's code in short-lived children, so that a hang, a crash or changed state costs one input."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Iterator, Sequence
from typing import BinaryIO, Callable, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CPU_SECONDS = 0.25
PREPARE_CPU_SECONDS = 20.0
WALL_SECONDS = 4.0


def _limit(cpu: float) -> None:
    # The signals' default action ends the process even inside a loop written in C.
    signal.setitimer(signal.ITIMER_PROF, cpu)
    signal.setitimer(signal.ITIMER_REAL, WALL_SECONDS + 4 * cpu)


def _serve(
    out: BinaryIO,
    work: Callable[[T], R],
    items: Sequence[T],
    prepare: Callable[[], None],
    last: Callable[[R], bool],
    cpu: float,
) -> None:
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    _limit(PREPARE_CPU_SECONDS)
    prepare()
    pickle.dump(True, out)
    out.flush()
    for item in items:
        _limit(cpu)
        result = work(item)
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
