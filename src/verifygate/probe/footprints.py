"""Which of the project's functions ran, with no change to their code.

From Python 3.12 a function costs one event, and is then silent until the next `take`. Before that only a profile
function can tell, which slows every call.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from types import CodeType, FrameType
from typing import Any

from . import audit, procs
from .calls import ANY_IMPORT, DATA, MODULE, UNFOLLOWED, Calls, Lasting, key_of
from .loading import Layout

MONITORING: Any = getattr(sys, "monitoring", None)
_TOOL = 4
_CALL_TESTS = ("pytest_pyfunc_call", "call_fixture_func", "_callTestMethod")
_SPAWNS = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty"})


def _functions(code: CodeType, classes: str = "", outermost: str = "") -> Iterator[tuple[CodeType, str]]:
    """Each under the name of the outermost function that it is, or is in."""
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        is_named = not inner.co_name.startswith("<")
        name = outermost or (classes + inner.co_name if is_named and inner.co_flags & CO_OPTIMIZED else "")
        if name:
            yield inner, name
        yield from _functions(inner, f"{classes}{inner.co_name}." if is_named else classes, name)


def _work_of_children() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


class Footprints:
    """A profile function gives up after `most_events`. With `links`, it also notes who calls whom."""

    def __init__(self, places: Layout, most_events: int, links: bool) -> None:
        self._places, self._events_left, self._links = places, most_events, links
        self._named: dict[int, tuple[CodeType, str]] = {}
        self._silent: dict[int, CodeType] = {}
        self._entered: set[str] = set()
        self._callers: dict[str, set[str]] = defaultdict(set)
        self._importers: dict[str, set[str]] = defaultdict(set)
        self._modules: set[str] = set()
        self._collecting = self._importing = self._active = True
        self._children = _work_of_children()
        self._profile = self._on_event
        if MONITORING and MONITORING.get_tool(_TOOL) is None:
            MONITORING.use_tool_id(_TOOL, "verifygate")
            for event in (MONITORING.events.PY_START, MONITORING.events.PY_RESUME):
                MONITORING.register_callback(_TOOL, event, self._on_start)
        elif MONITORING:
            self._active = False
        audit.listen(["exec"], lambda event, args: self._executed(args[0]))
        audit.listen(_SPAWNS, lambda event, args: self._entered.add(UNFOLLOWED))

    def follow(self, module: CodeType) -> None:
        path = self._places.relative(os.path.abspath(module.co_filename))
        self._named[id(module)] = module, f"{path}:{MODULE}"
        self._modules.add(path)
        for code, name in _functions(module):
            self._named[id(code)] = code, f"{path}:{name}"
            self._listen(code)

    def opened(self, path: str) -> None:
        """A file that is read as data counts as one more function."""
        self._enter(f"{path}:{DATA}", sys._getframe())

    def pause(self) -> None:
        """The collection has ended. What it ran is known by its importers, and is no test's."""
        self._collecting = False
        if self._links:
            self._entered.clear()
            self._wake()
        self._set_profile(None)

    def resume(self, links: bool) -> None:
        """In the process that runs the tests."""
        self._children, self._links = _work_of_children(), links
        self._entered.discard(UNFOLLOWED)  # the server's own fork
        if links or MONITORING:
            self._set_profile(self._profile)
        else:
            self.stop()

    def stop(self) -> None:
        self._active = False
        self._set_profile(None)

    def take(self) -> set[str]:
        """The keys of all that ran since the last call. `UNFOLLOWED` is among them if more may have."""
        entered, self._entered, self._importing = self._entered, set(), False
        before, self._children = self._children, _work_of_children()
        is_heard = MONITORING.get_tool(_TOOL) == "verifygate" if MONITORING else sys.getprofile() is self._profile
        if not (self._active and is_heard) or before != self._children or procs.has_children():
            entered.add(UNFOLLOWED)
            self._set_profile(self._profile)
        self._wake()
        return {name if name == UNFOLLOWED else key_of(name) for name in entered}

    def calls(self, lasting: Lasting | None, teardowns: dict[str, str]) -> Calls | None:
        def listed(table: dict[str, set[str]]) -> dict[str, list[str]]:
            return {name: sorted(others) for name, others in table.items()}

        found = Calls(sorted(self._modules), listed(self._callers), listed(self._importers), lasting, teardowns)
        return found if self._active and self._links else None

    def _executed(self, code: Any) -> None:
        is_module = self._active and getattr(code, "co_name", "") == MODULE and not code.co_filename.startswith("<")
        with contextlib.suppress(OSError):
            if is_module and self._places.holds(os.path.abspath(code.co_filename)):
                self._importing = True
                self._wake()
                self.follow(code)
                self._set_profile(self._profile if self._collecting else sys.getprofile())

    def _listen(self, code: CodeType) -> None:
        if MONITORING and self._active:
            with contextlib.suppress(ValueError):  # a test has taken the tool away, which `take` notices
                MONITORING.set_local_events(_TOOL, code, 0)
                MONITORING.set_local_events(_TOOL, code, MONITORING.events.PY_START | MONITORING.events.PY_RESUME)

    def _wake(self) -> None:
        while self._silent and self._links:
            self._listen(self._silent.popitem()[1])

    def _set_profile(self, function: Any) -> None:
        if not MONITORING:
            sys.setprofile(function if self._active else None)
            threading.setprofile(function if self._active else None)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        self._started(code, sys._getframe(1) if self._links else None)
        return MONITORING.DISABLE

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        self._events_left -= 1
        if self._events_left < 0:
            self.stop()
        elif event == "call" and id(code := frame.f_code) in self._named and id(code) not in self._silent:
            self._started(code, frame)

    def _started(self, code: CodeType, frame: FrameType | None) -> None:
        key = id(code)
        name = self._named[key][1]
        if self._links and name not in self._callers:  # it may fill a cache, by calling what is silent by now
            for callee in [one for one in self._silent.copy().values() if one.co_name in code.co_names]:
                self._listen(self._silent.pop(id(callee), callee))
        self._silent[key] = code  # only now: woken while it is being silenced, it would stay so for good
        if code.co_name != MODULE:
            self._enter(name, frame)

    def _enter(self, name: str, frame: FrameType | None) -> None:
        self._entered.add(name)
        if frame is None:
            return
        callers, is_linked = self._callers[name], False
        while frame and (frame := frame.f_back) and (self._importing or not is_linked):
            code = frame.f_code  # once, since each look is audited
            if code.co_name in _CALL_TESTS and not self._collecting:
                return
            outer = self._named.get(id(code), (None, name))[1]
            if outer.endswith(MODULE):
                self._importers[name].add(outer.rpartition(":")[0])
                return
            if outer != name and not is_linked:
                callers.add(outer)
                is_linked = True
        if self._collecting:
            self._importers[name].add(ANY_IMPORT)
