"""Calling what users hand to a proof: plain functions, coroutines, and set-ups that tidy up."""

import random
import sys
import threading
from collections.abc import Callable, Coroutine, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

_T = TypeVar("_T")
Effects = int | Mapping[str, int]


def finish(value: Any) -> Any:
    """Run a coroutine to its end. Any other value is finished already."""
    if isinstance(value, Coroutine):
        import asyncio

        refuse_running_loop(value)
        return asyncio.run(value)
    return value


def refuse_running_loop(coroutine: Coroutine[Any, Any, Any]) -> None:
    if (asyncio := sys.modules.get("asyncio")) and asyncio._get_running_loop():
        coroutine.close()
        raise ValueError("A proof runs coroutines in a loop of its own. Call it from a plain `def` test.")


@contextmanager
def fresh(setup: Callable[[], Any]) -> Iterator[Any]:
    """`setup` returns the state, yields it as a fixture does, or is a `contextmanager` function."""
    made = finish(setup())
    if isinstance(made, Generator):
        made = contextmanager(lambda generator: generator)(made)
    # A connection or a file is a context manager too, but as a state it is meant as it stands.
    if isinstance(made, AbstractContextManager) and type(made).__module__ == "contextlib":
        with made as state:
            yield state
    else:
        yield made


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
    """Trace this thread and new ones, then hand back to a debugger or coverage tool."""
    before = sys.gettrace(), threading.gettrace()
    threading.settrace(tracer)
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(before[0])
        threading.settrace(before[1])
