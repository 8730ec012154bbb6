"""See an operation's boundary calls as they happen, and fail them.

No client is patched. The interpreter's profile hook belongs to one thread and sees calls into C too,
so connections that are open already and names imported earlier are covered, and no other work is.
"""

import dis
import inspect
import sys
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

from verifygate.proofs.boundaries import OPAQUE, Boundaries, Boundary
from verifygate.proofs.connections import has_committed_by_itself
from verifygate.proofs.handoffs import following
from verifygate.proofs.places import Place, is_ours, project_stack

_RETURNS = {code for name, code in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}
_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_STARTS_A_TASK = "BaseEventLoop.create_task"
_THREAD_START = threading.Thread.start.__code__


@dataclass
class Call:
    """`index` counts from 0 in the order in which the calls began, and `repeat` among those from one place."""

    index: int
    seam: Boundary
    stack: tuple[Place, ...]
    repeat: int
    durable: bool = False
    changes: int = 0

    @property
    def identity(self) -> tuple[object, ...]:
        return self.seam.name, self.stack, self.repeat

    @property
    def where(self) -> str:
        return str(self.stack[0]) if self.stack else self.seam.name


def _nothing(call: Call) -> None:
    return None


class Watch:
    """`before` and `after` run around each wanted call, and may raise in its place.

    Python drops a thread's hook once it has raised, so that thread is watched no further.
    """

    def __init__(
        self,
        seams: Boundaries,
        wanted: Callable[[Boundary], bool],
        before: Callable[[Call], None] = _nothing,
        after: Callable[[Call], None] = _nothing,
    ) -> None:
        self.calls: list[Call] = []
        self._seams, self._wanted, self._before, self._after = seams, wanted, before, after
        self._lock = threading.Lock()
        self._started: set[object] = set()
        self._repeats: Counter[object] = Counter()
        self._over = False
        self._is_between_calls: dict[object, Callable[[], bool]] = {}

    @contextmanager
    def operation(self) -> Iterator[None]:
        """Watch this thread, the threads that it starts, and the work that it hands to others."""

        def adopt(frame: FrameType, event: str, argument: Any) -> None:
            sys.setprofile(self.hook() if threading.current_thread() in self._started else None)

        before = sys.getprofile(), threading.getprofile()
        threading.setprofile(adopt)
        sys.setprofile(self.hook())
        try:
            with following(lambda: self._is_between_calls.get(sys.getprofile(), bool)(), self._hook_this_thread):
                yield
        finally:
            sys.setprofile(before[0])
            threading.setprofile(before[1])
            self._over = True
            self._started.clear()
            self._is_between_calls.clear()
            for call in self.calls:  # a cursor or connection that is kept here would keep its locks
                call.seam = replace(call.seam, owner=None, sent=None)

    def _hook_this_thread(self) -> Callable[[], None]:
        if (usual := sys.getprofile()) not in self._is_between_calls:
            sys.setprofile(self.hook())
        return lambda: sys.setprofile(usual)

    def hook(self) -> Callable[[FrameType, str, Any], None]:
        """A profile hook for one thread. Only the outermost boundary counts: urlopen, not its socket."""
        inside: tuple[FrameType, bool, Call | None] | None = None
        suspended: dict[FrameType, Call | None] = {}
        unanswered: list[Call] = []
        helpers: weakref.WeakSet[object] = weakref.WeakSet()  # tasks that a boundary call has started

        def is_wanted(seam: Boundary) -> bool:
            asyncio = sys.modules.get("asyncio")
            is_helping = helpers and asyncio and asyncio._get_running_loop() and asyncio.current_task() in helpers
            return seam is not OPAQUE and not is_helping and self._wanted(seam)

        def profile(frame: FrameType, event: str, argument: Any) -> None:
            nonlocal inside
            if self._over:
                sys.setprofile(None)
            elif inside is not None:
                owner, builtin, call = inside
                if frame is owner and (event in ("c_return", "c_exception") if builtin else event == "return"):
                    inside = None
                    returned = event == "c_return" if builtin else frame.f_code.co_code[frame.f_lasti] in _RETURNS
                    if not builtin and not returned and frame.f_code.co_flags & _SUSPENDS:
                        suspended[frame] = call
                    elif call and call.seam.half == 1 and frame.f_code.co_name == "request":
                        unanswered.append(call)
                    elif call and returned:
                        self._end(call, None if builtin else argument)
                elif event == "return" and argument is not None and frame.f_code.co_qualname == _STARTS_A_TASK:
                    helpers.add(argument)
            elif event == "call":
                if frame in suspended:
                    inside = frame, False, suspended.pop(frame)
                elif frame.f_code is _THREAD_START:
                    self._started.add(frame.f_locals["self"])
                    inside = frame, False, None
                elif seam := self._seams.of_frame(frame):
                    if seam.half == 2:
                        inside = frame, False, unanswered.pop() if unanswered else None
                    elif seam is OPAQUE or is_wanted(seam):
                        inside = frame, False, None if seam is OPAQUE else self._begin(seam, frame.f_back)
            elif event == "c_call" and not is_ours(frame.f_code.co_filename):
                seam = self._seams.of_builtin(argument, frame)
                if seam and is_wanted(seam):
                    inside = frame, True, self._begin(seam, frame)

        self._is_between_calls[profile] = lambda: inside is None
        return profile

    def _begin(self, seam: Boundary, frame: FrameType | None) -> Call:
        with self._lock:
            stack = project_stack(frame)
            call = Call(len(self.calls), seam, stack, self._repeats[seam.name, stack], seam.durable, _changes(seam)[0])
            self._repeats[seam.name, stack] += 1
            self.calls.append(call)
        self._before(call)
        return call

    def _end(self, call: Call, result: object) -> None:
        changes, pending = _changes(call.seam)
        call.durable |= (changes > call.changes and not pending) or has_committed_by_itself(call.seam, result)
        self._after(call)


def _changes(seam: Boundary) -> tuple[int, bool]:
    """How many rows a SQLite connection has written, and whether some await a commit."""
    sqlite = sys.modules.get("sqlite3")
    if sqlite is None or not isinstance(seam.owner, sqlite.Cursor | sqlite.Connection):
        return 0, False
    connection = getattr(seam.owner, "connection", seam.owner)
    try:
        return connection.total_changes, connection.in_transaction
    except sqlite.ProgrammingError:  # closed: the call itself is about to say so
        return 0, False
