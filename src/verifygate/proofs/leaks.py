"""The leak proof."""

import asyncio
import gc
import logging
import os
import sys
import threading
import time
import tracemalloc
import warnings
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from verifygate.proofs.boundaries import FILE, REMOTE, Boundaries, Named
from verifygate.proofs.driving import refuse_running_loop
from verifygate.proofs.failures import refuse
from verifygate.proofs.outcome import Result, at_least, begin, conclude, table
from verifygate.proofs.places import Place, is_ours
from verifygate.proofs.watching import Call, Watch

_HANDLES = ("descriptors", "threads", "tasks")
_FIRST_WINDOW = 16
# A cache or a pool grows and then stops. Growth is given this many rounds to stop, unless it is ruinous.
_PATIENCE = 4000
_RUINOUS = {"descriptors": 100, "threads": 100, "tasks": 100, "bytes": 256 << 20, "peak bytes": 256 << 20}
_BYTES_A_ROUND = 4


@dataclass(frozen=True)
class _Reading:
    rounds: int
    levels: dict[str, int]


def no_leak(
    run: Callable[[], object],
    *,
    rounds: int = 100,
    failing: Literal["remote", "all", "none"] = "remote",
    boundaries: Iterable[Named] = (),
) -> dict[str, Any]:
    """Require that repeating `run()` leaves no memory, descriptor, thread or task behind.

    It is then repeated with each boundary call failing in turn: those to databases, the network,
    processes and `boundaries`, and with `failing="all"` those that open, read and write files too.
    """
    __tracebackhide__ = True
    begin("leak")
    at_least("rounds", rounds, 10)
    if failing not in ("remote", "all", "none"):
        raise ValueError(f'failing must be "remote", "all" or "none", not {failing!r}')
    kinds = REMOTE | {FILE} if failing == "all" else REMOTE
    seams = Boundaries(boundaries)
    loop = _Loop()

    def watched(before: Callable[[Call], None]) -> list[Call]:
        watch = Watch(seams, lambda seam: seam.named or seam.dependency in kinds, before)
        with watch.operation():
            loop.finish(run())
        return watch.calls

    def failing_at(target: Call) -> Callable[[], None]:
        def strike(call: Call) -> None:
            if call.identity == target.identity:
                fired.add(target.index)
                refuse(call.seam)

        def once() -> None:
            with suppress(Exception):
                watched(strike)

        return once

    fired: set[int] = set()
    with _undisturbed(), loop:
        leaking, readings, origin = _observe(lambda: loop.finish(run()), rounds, loop)
        path = ""
        # A loop's later turns take the same error path as its first.
        points = [] if leaking or failing == "none" else [c for c in watched(lambda call: None) if c.repeat < 2]
        for point in points:
            leaking, found, origin = _observe(failing_at(point), max(rounds // 4, 10), loop)
            if leaking:
                path, readings = f" when {point.seam.name} fails at {point.where}", found
                break

    names = list(readings[0].levels)
    ladder = table([("rounds", *names), *((r.rounds, *(f"{r.levels[name]:,}" for name in names)) for r in readings)])
    headline = f"{' and '.join(leaking).capitalize()} keep growing{path}" if leaking else "Nothing is left behind"
    message = f"{headline}.\n{ladder}"
    if origin:
        message += f"\nMost of the memory was allocated at {origin}: {origin.text}"
    measurements = {"leaking": leaking, "rounds": readings[-1].rounds, "error_paths": len(fired)}
    missed = [point for point in points if point.index not in fired]
    if missed and not leaking:
        message += f"\nThe call at {missed[0].where} did not recur, so its error path was not tried."
    return conclude(Result("leak", not leaking, message, measurements, unknown=bool(missed) and not leaking))


class _Loop:
    """One event loop for all rounds, made when first needed: closing a loop would hide its leaked tasks."""

    def __init__(self) -> None:
        self._runner: asyncio.Runner | None = None

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: object) -> None:
        if self._runner:
            self._runner.close()

    def finish(self, value: object) -> None:
        if isinstance(value, Coroutine):
            refuse_running_loop(value)
            self._runner = self._runner or asyncio.Runner()
            self._runner.get_loop().run_until_complete(value)

    def tasks(self) -> int:
        return len(asyncio.all_tasks(self._runner.get_loop())) if self._runner else 0

    def pause(self, seconds: float) -> None:
        if self._runner:
            self.finish(asyncio.sleep(seconds))
        else:
            time.sleep(seconds)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """pytest keeps every log record and warning, which would look like the operation's leak."""
    root = logging.getLogger()
    handlers = root.handlers
    root.handlers = [h for h in handlers if not type(h).__module__.startswith("_pytest")] or [logging.NullHandler()]
    started = not tracemalloc.is_tracing()
    if started:
        tracemalloc.start()
    gc.collect()
    gc.freeze()  # each reading collects, and need not go through the whole suite's objects
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        gc.unfreeze()
        root.handlers = handlers
        if started:
            tracemalloc.stop()


def _handles(loop: _Loop) -> dict[str, int]:
    folder = next((path for path in ("/proc/self/fd", "/dev/fd") if os.path.isdir(path)), None)
    counts = len(os.listdir(folder)) if folder else 0, threading.active_count(), loop.tasks()
    return dict(zip(_HANDLES, counts, strict=True))


def _read(loop: _Loop, before: dict[str, int], floor: int) -> dict[str, int]:
    peak = tracemalloc.get_traced_memory()[1] - floor
    gc.collect()
    handles, still = _handles(loop), 0
    # A thread that has been told to end, or the far side of a socket, takes a moment.
    while still < 20 and any(handles[name] > before[name] for name in _HANDLES):
        loop.pause(0.01)
        latest = _handles(loop)
        handles, still = latest, 0 if sum(latest.values()) < sum(handles.values()) else still + 1
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    gc.collect()
    kept = sum(size for place, size in _allocations())
    return {**handles, "bytes": kept, "peak bytes": max(peak, 0)}


def _observe(once: Callable[[], None], rounds: int, loop: _Loop) -> tuple[list[str], list[_Reading], Place | None]:
    """Run ever longer windows until one shows no growth, or growth has outlasted any cache."""
    readings: list[_Reading] = []
    levels, done, window = _handles(loop), 0, _FIRST_WINDOW
    growing: list[str] = []
    while True:
        floor = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        for _ in range(window):
            once()
            gc.collect(0)
        done += window
        before, levels = levels, _read(loop, levels, floor)
        readings.append(_Reading(done, levels))
        if len(readings) > 1:
            slack = {"bytes": _BYTES_A_ROUND * window, "peak bytes": before["peak bytes"] // 2 + 1024}
            earlier, growing = growing, [name for name in levels if levels[name] - before[name] > slack.get(name, 0)]
            if not growing and done >= rounds:
                return [], readings, None
            lasting = [name for name in growing if name in earlier]
            ruinous = [name for name in lasting if levels[name] - readings[0].levels[name] >= _RUINOUS[name]]
            if ruinous or done >= max(rounds, _PATIENCE):
                leaking = [name for name in ruinous or lasting if name != "peak bytes" or "bytes" not in lasting]
                return leaking, readings, _allocations()[0][0] if "bytes" in leaking else None
        window *= 2


def _allocations() -> list[tuple[Place, int]]:
    """Live memory by the line that allocated it, largest first, without the proof's own."""
    statistics = tracemalloc.take_snapshot().statistics("lineno")
    found = [(Place(entry.traceback[0].filename, entry.traceback[0].lineno), entry.size) for entry in statistics]
    return [(place, size) for place, size in found if not is_ours(place.path) and place.path != tracemalloc.__file__]
