"""The race proof."""

import inspect
import sys
import time
from collections.abc import Callable, Coroutine
from functools import partial
from types import FrameType
from typing import Any

from verifygate.proofs.clients import Clients, as_tasks, trouble
from verifygate.proofs.driving import Effects, finish, fresh, one_loop, wrong_effects
from verifygate.proofs.outcome import Result, at_least, begin, conclude
from verifygate.proofs.places import is_project

_PAUSE = 1e-4
_PAUSES_A_LINE = 2


@one_loop()
def race(
    run: Callable[[Any, int], object],
    *,
    setup: Callable[[], Any],
    effects: Callable[[Any], Effects],
    clients: int = 100,
    times: int = 5,
    refusals: tuple[type[BaseException], ...] = (),
    timeout: float = 60,
) -> dict[str, Any]:
    """Release `clients` calls of `run(state, client)` together and require exactly one effect, `times` in a row.

    Each time gets a new `setup()`. A client that loses may raise one of `refusals`. Clients that
    return coroutines run as tasks of one loop, and others as threads.
    """
    __tracebackhide__ = True
    begin("race")
    at_least("clients", clients, 100)
    at_least("times", times, 1)
    problem, passed = "", 0
    while passed < times and not problem:
        with fresh(setup) as state:
            errors, stuck = _release(partial(run, state), clients, timeout)
            unexpected = {number: error for number, error in errors.items() if not isinstance(error, refusals)}
            problem = trouble(unexpected, stuck, timeout)
            if not stuck and (wrong := wrong_effects(finish(effects(state)))):
                problem = "; ".join(filter(None, (f"{clients} clients left {wrong}, not one", problem)))
        passed += not problem
    held = f"{clients} clients left exactly one effect, {times} times in a row."
    message = f"In run {passed + 1} of {times}, {problem}." if problem else held
    return conclude(Result("race", not problem, message, {"clients": clients, "times": times, "passed": passed}))


def _release(run: Callable[[int], object], clients: int, timeout: float) -> tuple[dict[int, BaseException], int]:
    if inspect.iscoroutinefunction(run):
        return finish(as_tasks({number: run(number) for number in range(clients)}, timeout))  # type: ignore[no-any-return]
    coroutines: dict[int, Any] = {}

    def client(number: int) -> None:
        sys.settrace(_giving_way())
        result = run(number)
        sys.settrace(None)
        if isinstance(result, Coroutine):  # a lambda around a coroutine function
            coroutines[number] = result

    crowd = Clients(client, clients)
    stuck = crowd.stragglers(timeout)
    if coroutines and not stuck:
        errors, stuck = finish(as_tasks(dict(sorted(coroutines.items())), timeout))
        crowd.errors.update(errors)
    return crowd.errors, stuck


def _giving_way() -> Any:
    """Pause before each of the project's lines. Left alone, a thread ends before the next one begins."""
    visits: dict[tuple[str, int], int] = {}

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if event == "call":
            return trace if is_project(frame.f_code.co_filename) else None
        place = frame.f_code.co_filename, frame.f_lineno
        visits[place] = visits.get(place, 0) + 1
        if event == "line" and visits[place] <= _PAUSES_A_LINE:
            time.sleep(_PAUSE)
        return trace

    return trace
