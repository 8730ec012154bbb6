"""Calling what users hand to a proof: plain functions, coroutines, and set-ups that tidy up."""

import contextvars
import random
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from verifygate.proofs.handoffs import following

if TYPE_CHECKING:
    import asyncio

_T = TypeVar("_T")
Effects = int | Mapping[str, int]


class _Loop(threading.local):
    runner: "asyncio.Runner | None" = None
    is_shared = False


_loop = _Loop()


@contextmanager
def one_loop() -> Iterator[None]:
    """A connection belongs to the loop that made it, so one loop serves a proof's set-ups, runs and checks."""
    outer, _loop.is_shared = _loop.is_shared, True
    try:
        yield
    finally:
        _loop.is_shared = outer
        if _loop.runner and not outer:
            runner, _loop.runner = _loop.runner, None
            runner.close()


def finish(value: Any, keep_tasks: bool = False) -> Any:
    """Run a coroutine as `asyncio.run` would, in the proof's loop. Any other value is finished already."""
    if not isinstance(value, Coroutine):
        return value
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    refuse_running_loop(value)
    if not _loop.is_shared:
        return asyncio.run(value)
    runner = _loop.runner = _loop.runner or asyncio.Runner()
    loop = runner.get_loop()
    earlier = asyncio.all_tasks(loop)
    loop.set_default_executor(executor := ThreadPoolExecutor())
    try:
        return runner.run(value, context=contextvars.copy_context())
    finally:
        if not keep_tasks:
            for task in (left := asyncio.all_tasks(loop) - earlier):
                task.cancel()
            with ThreadPoolExecutor(1) as waiter:
                runner.run(asyncio.wait([*left, loop.run_in_executor(waiter, executor.shutdown)]))


def refuse_running_loop(coroutine: Coroutine[Any, Any, Any]) -> None:
    if (loaded := sys.modules.get("asyncio")) and loaded._get_running_loop():
        coroutine.close()
        raise ValueError("A proof runs coroutines in a loop of its own. Call it from a plain `def` test.")


@contextmanager
def fresh(setup: Callable[[], Any]) -> Iterator[Any]:
    """`setup` returns the state, yields it as a fixture does, or is a `contextmanager` function."""
    made = finish(setup(), keep_tasks=True)
    if isinstance(made, AsyncGenerator):
        made = _stepping(made)
    if isinstance(made, Generator):
        made = contextmanager(lambda generator: generator)(made)
    # A connection or a file is a context manager too, but as a state it is meant as it stands.
    if isinstance(made, AbstractContextManager) and type(made).__module__ == "contextlib":
        with made as state:
            yield state
    else:
        yield made


def _stepping(fixture: AsyncGenerator[Any, None]) -> Iterator[Any]:
    async def step() -> Any:
        return await anext(fixture, None)

    try:
        yield finish(step(), keep_tasks=True)
    finally:
        finish(step())


def wrong_effects(effects: object) -> str:
    """Nothing when there is exactly one effect of each kind, else what there is."""
    counts = effects if isinstance(effects, Mapping) else {"effects": effects}
    if not counts or not all(type(count) is int for count in counts.values()):
        raise TypeError(f"effects must return a count, or a mapping of names to counts, not {effects!r}")
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count != 1)


@contextmanager
def seeded() -> Iterator[None]:
    state = random.getstate()
    random.seed(0)
    try:
        yield
    finally:
        random.setstate(state)


@contextmanager
def tracing(tracer: Any) -> Iterator[None]:
    """Trace this thread, new ones and the work that it hands over, then hand back to a debugger or coverage tool."""
    before, is_over = (sys.gettrace(), threading.gettrace()), False

    def elsewhere(frame: object, event: str, argument: object) -> Any:
        return sys.settrace(None) if is_over else tracer(frame, event, argument)

    def trace_this_thread() -> Callable[[], None]:
        usual = sys.gettrace()
        sys.settrace(elsewhere)
        return lambda: sys.settrace(usual)

    with following(lambda: sys.gettrace() in (tracer, elsewhere), trace_this_thread):
        threading.settrace(tracer)
        sys.settrace(tracer)
        try:
            yield
        finally:
            sys.settrace(before[0])
            threading.settrace(before[1])
            is_over = True
