"""The parallelism proof: how many clients can really be inside at once.

Clocks would make that a matter of luck. Instead each thread is held where it would wait for
something (a sleep, a query, a request) until every other is held too, has finished, or is stuck
behind a lock. Those behind a lock are the ones that could not get in.
"""

import dis
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from verifygate.proofs import outcome
from verifygate.proofs.boundaries import Boundaries
from verifygate.proofs.clients import Clients, as_tasks, trouble
from verifygate.proofs.driving import finish
from verifygate.proofs.places import Place, is_project, project_stack
from verifygate.proofs.watching import Call, Watch

_POLL = 0.005
_POLLS_BEHIND_A_LOCK = 30
_POLLS_ELSEWHERE = 300
_LOCKING = re.compile(r"with\s+(.+?)\s*(?:\bas\b.*)?:|([\w.\[\]]+)\.(?:acquire|get|wait)\(|^@([\w.]+)")


@dataclass
class _Round:
    inside: int
    obstacle: Place | None = None
    problem: str = ""


def parallel(
    run: Callable[[int], object],
    *,
    clients: int = 100,
    at_least: int | None = None,
    times: int = 3,
    timeout: float = 60,
) -> dict[str, Any]:
    """Require that `at_least` of `clients` calls of `run(client)` are inside at once, `times` in a row.

    `at_least` defaults to half of them. Coroutines run as tasks of one loop, and others as threads.
    """
    __tracebackhide__ = True
    outcome.begin("parallel")
    outcome.at_least("clients", clients, 100)
    outcome.at_least("times", times, 1)
    needed = clients // 2 if at_least is None else at_least
    outcome.at_least("at_least", needed, 2)
    if needed > clients:
        raise ValueError(f"at_least is {needed}, but there are only {clients} clients")
    first, middle = _rehearse(run)
    if isinstance(first, Coroutine):
        worst = finish(_task_rounds(first, run, clients, needed, times, timeout))
    else:
        worst = _Round(clients)
        for _ in range(times):
            if worst.inside >= needed and not worst.problem:
                worst = _worse(worst, _Threads(run, clients, middle).observe(needed, timeout))
    serial = worst.inside < needed
    message = f"{worst.inside} of {clients} clients were inside at once; at least {needed} must be."
    measurements: dict[str, Any] = {"clients": clients, "inside": worst.inside, "at_least": needed, "times": times}
    if serial and worst.obstacle:
        named = _LOCKING.search(worst.obstacle.text)
        measurements["lock"] = next(filter(None, named.groups())) if named else worst.obstacle.text
        message += f"\nThe others waited for {measurements['lock']} at {worst.obstacle}."
    elif serial:
        message += "\nNo task gave way to another: the operation never awaits anything that waits."
    if worst.problem:
        message += f"\n{worst.problem}."
    cause = worst.obstacle if serial else None
    return outcome.conclude(
        outcome.Result("parallel", not (serial or worst.problem), message, measurements, cause=cause)
    )


def _worse(one: _Round, other: _Round) -> _Round:
    return other if other.problem or other.inside < one.inside else one


def _rehearse(run: Callable[[int], object]) -> tuple[object, Place | None]:
    """Run one client alone. If it waits for nothing, the line in the middle of its work is where to hold it."""
    lines: list[Place] = []

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            lines.append(Place(frame.f_code.co_filename, frame.f_lineno))
        return trace if is_project(frame.f_code.co_filename) and len(lines) < 1_000_000 else None

    watch = Watch(Boundaries(), lambda seam: True)
    before = sys.gettrace()
    try:
        with watch.operation():
            sys.settrace(trace)
            result = run(0)
    finally:
        sys.settrace(before)
    return result, lines[len(lines) // 2] if lines and not watch.calls else None


class _Threads:
    def __init__(self, run: Callable[[int], object], clients: int, middle: Place | None) -> None:
        self._run, self._clients, self._middle = run, clients, middle
        self._held: set[int] = set()
        self._gate = threading.Event()
        self._guard = threading.Lock()
        self._open = False
        self._seams = Boundaries()

    def _client(self, number: int) -> None:
        seen: set[object] = set()

        def hold(place: object) -> None:
            if place not in seen and not self._open:
                seen.add(place)
                with self._guard:
                    gate = self._gate
                    self._held.add(number)
                if not self._open:
                    gate.wait()

        def at_call(call: Call) -> None:
            hold(call.stack)

        def at_line(frame: FrameType, event: str, _: object) -> Any:
            assert self._middle
            if event == "line" and frame.f_lineno == self._middle.line:
                hold(self._middle)
            return at_line if frame.f_code.co_filename == self._middle.path and not seen else None

        if self._middle:
            sys.settrace(at_line)
        else:
            sys.setprofile(Watch(self._seams, lambda seam: True, at_call).hook())
        self._run(number)

    def _release(self) -> None:
        with self._guard:
            gate, self._gate = self._gate, threading.Event()
            self._held.clear()
        gate.set()

    def observe(self, needed: int, timeout: float) -> _Round:
        found = _Round(self._clients)
        crowd = Clients(self._client, self._clients)
        deadline = time.monotonic() + timeout
        last, still = None, 0
        try:
            while found.inside >= needed and still < _POLLS_ELSEWHERE and time.monotonic() < deadline:
                time.sleep(_POLL)
                held = set(self._held)
                alive = {number: thread.ident for number, thread in enumerate(crowd.threads) if thread.is_alive()}
                if not alive:
                    break
                frames = sys._current_frames()
                others = [frames[ident] for number, ident in alive.items() if number not in held and ident in frames]
                picture = held, [(id(frame), frame.f_lasti) for frame in others]
                last, still = picture, still + 1 if picture == last and held else 0
                locked = [_lock_awaited(frame) for frame in others] if still >= _POLLS_BEHIND_A_LOCK else []
                if held and (not others or (locked and all(locked))):
                    obstacle = Counter(locked).most_common(1)[0][0] if locked else None
                    found = _worse(found, _Round(self._clients - len(locked), obstacle))
                    self._release()
                    still = 0
        finally:
            self._open = True
            self._release()
        found.problem = trouble(crowd.errors, crowd.stragglers(timeout), timeout)
        return found


def _lock_awaited(frame: FrameType) -> Place | None:
    """The project's line on which a thread that stands still is waiting for a lock, if it is."""
    stack = project_stack(frame)
    here = Place(frame.f_code.co_filename, frame.f_lineno)
    entering = dis.opname[frame.f_code.co_code[frame.f_lasti]] == "BEFORE_WITH" or here.text.startswith("with ")
    locking = entering or frame.f_globals.get("__name__") in ("threading", "queue") or _LOCKING.search(here.text)
    return stack[0] if stack and locking else None


class _Tasks:
    """Steps each coroutine, and looks at what it awaits whenever it stops."""

    def __init__(self) -> None:
        self.begun = self.most_begun = 0
        self.waiting: dict[int, Place] = {}
        self.most_waiting: list[Place] = []

    async def client(self, coroutine: Coroutine[Any, Any, object]) -> None:
        self.begun += 1
        self.most_begun = max(self.most_begun, self.begun)
        try:
            await _Stepped(coroutine, self)
        finally:
            self.begun -= 1


@dataclass
class _Stepped:
    coroutine: Any
    tasks: _Tasks

    def __await__(self) -> Generator[Any, Any, None]:
        resume, value = self.coroutine.send, None
        while True:
            self.tasks.waiting.pop(id(self), None)
            try:
                awaited = resume(value)
            except StopIteration:
                return
            if place := _async_lock_awaited(self.coroutine):
                self.tasks.waiting[id(self)] = place
                if len(self.tasks.waiting) > len(self.tasks.most_waiting):
                    self.tasks.most_waiting = list(self.tasks.waiting.values())
            try:
                resume, value = self.coroutine.send, (yield awaited)
            except BaseException as error:
                resume, value = self.coroutine.throw, error


def _async_lock_awaited(coroutine: Any) -> Place | None:
    place = None
    while frame := getattr(coroutine, "cr_frame", None):
        if is_project(frame.f_code.co_filename):
            place = Place(frame.f_code.co_filename, frame.f_lineno)
        elif frame.f_code.co_name == "acquire" or frame.f_code.co_qualname == "Queue.get":
            return place
        coroutine = coroutine.cr_await
    return None


async def _task_rounds(
    first: Any, run: Callable[[int], Any], clients: int, needed: int, times: int, timeout: float
) -> _Round:
    blocking = Watch(Boundaries(), lambda seam: True)
    with blocking.operation():
        await first
    worst = _Round(clients)
    for _ in range(times):
        if worst.inside >= needed and not worst.problem:
            tasks = _Tasks()
            errors, stuck = await as_tasks({number: tasks.client(run(number)) for number in range(clients)}, timeout)
            places = tasks.most_waiting or [place for call in blocking.calls for place in call.stack[:1]]
            inside = min(tasks.most_begun, clients - len(tasks.most_waiting))
            obstacle = Counter(places).most_common(1)[0][0] if places else None
            worst = _worse(worst, _Round(inside, obstacle, trouble(errors, stuck, timeout)))
    return worst
