"""Work that an operation hands to a thread that is already running: a pool's, an event loop's, a test client's.

A hook belongs to one thread, so for as long as a proof lasts the functions that hand work over bring it along.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]
# Each takes the work as its first argument.
_TO_A_POOL = (
    ("concurrent.futures.thread", "ThreadPoolExecutor", "submit"),
    ("anyio._backends._asyncio", "AsyncIOBackend", "run_sync_in_worker_thread"),
)
_TO_A_LOOP = ("asyncio.base_events", "BaseEventLoop", "call_soon_threadsafe")
_TO_A_PORTAL = ("anyio.from_thread", "BlockingPortal", "start_task_soon")


@contextmanager
def _wrapping(place: tuple[str, str, str], wrap: Wrap) -> Iterator[None]:
    module, owner, name = place
    kind = getattr(sys.modules.get(module), owner, None)
    found = vars(kind).get(name) if kind else None
    usual: Any = getattr(found, "__func__", found)

    def hand_over(receiver: object, /, *args: Any, **named: Any) -> Any:
        return usual(receiver, *map(wrap, args[:1]), *args[1:], **named)

    if found:
        setattr(kind, name, classmethod(hand_over) if isinstance(found, classmethod) else hand_over)
    try:
        yield
    finally:
        if found:
            setattr(kind, name, found)


@contextmanager
def following(is_followed: Callable[[], bool], hook_this_thread: Callable[[], Callable[[], None]]) -> Iterator[None]:
    """`hook_this_thread` returns what undoes it. A loop's thread keeps its hook, which must then remove itself."""

    def bringing_the_hook(stays: bool) -> Wrap:
        def wrap(work: Callable[..., Any]) -> Callable[..., Any]:
            def hooked(*args: Any, **named: Any) -> Any:
                undo = hook_this_thread()
                try:
                    return work(*args, **named)
                finally:
                    if not stays:
                        undo()

            return hooked if is_followed() else work

        return wrap

    with ExitStack() as stack:
        for place in (*_TO_A_POOL, _TO_A_LOOP):
            stack.enter_context(_wrapping(place, bringing_the_hook(stays=place is _TO_A_LOOP)))
        yield


@contextmanager
def sparing_portals(fatal: type[BaseException], instead: type[Exception]) -> Iterator[None]:
    """A test client's event loop would end with an error that is no `Exception`, so there it becomes one."""

    def wrap(work: Callable[..., Any]) -> Callable[..., Any]:
        async def spared(*args: Any) -> Any:
            try:
                return await work(*args)
            except* fatal:
                raise instead from None

        return spared if inspect.iscoroutinefunction(work) else work

    with _wrapping(_TO_A_PORTAL, wrap):
        yield
