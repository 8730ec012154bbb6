"""The baseline run's bookkeeping: which signals each test raised, by whatever way, and what it read."""

from __future__ import annotations

import builtins
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pytest

from . import hits, loading
from .messages import Reached
from .observers import Observer
from .sharing import absolute

_SPAWNS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.spawn": 2}
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/usr/share/", "/usr/lib/")


def _is_alive(pid: int) -> bool:
    if sys.platform == "win32":
        return True  # signal 0 would end it
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


class Coverage:
    """Start it before collection. `close` ends a span: the collection, or one test."""

    def __init__(self, places: loading.Layout) -> None:
        self._places = places
        self._log = os.path.join(places.home, "signals")
        self._log_at = os.path.getsize(self._log) if os.path.exists(self._log) else 0
        self._fixtures: dict[str, set[int]] = defaultdict(set)
        self._reads: set[str] = set()
        self._inspected: set[str] = set()
        self._unseen: set[str] = set()
        self._elsewhere: set[int] = set()
        self._lasting: set[int] = set()
        self._started_pythons = self._booted_pythons = 0
        self.outside: set[str] = set()
        self.online = False
        self.observer = Observer()
        self.active = True
        hits.install(None)
        loading.start_instrumenting(places)
        setattr(builtins, hits.ENTER, self.observer.entered)
        sys.addaudithook(self._hook())

    def begin(self) -> None:
        """In the process that runs the tests. What is in the log already belongs to earlier jobs."""
        self._log_at = os.path.getsize(self._log) if os.path.exists(self._log) else 0
        self._inspected.clear()  # by the probe itself, as it noted the lasting state
        hits.log_in_forks(self._log)

    def stop(self) -> None:
        self.active = False
        self._handlers.clear()
        loading.transforms.clear()
        hits.install(None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """What a shared fixture ran, every test that uses it has seen."""
        if not self.active or fixturedef.scope == "function":
            yield
            return
        self._read_log()
        earlier = set(hits.seen)
        hits.seen.clear()
        yield
        self._read_log()
        self._fixtures[fixturedef.argname] |= hits.seen
        hits.seen.update(earlier)

    def close(self, fixtures: set[str]) -> Reached:
        self._read_log()
        seen = set(hits.seen)
        hits.seen.difference_update(seen)
        for name in fixtures & self._fixtures.keys():
            seen |= self._fixtures[name]
        if self._started_pythons > self._booted_pythons:
            self._unseen.update(self._places.relative(real) for real in loading.transforms)
        self._started_pythons = self._booted_pythons = 0
        reached = Reached(
            hits=frozenset(seen),
            elsewhere=frozenset(self._elsewhere),
            lasting=frozenset(self._lasting),
            unseen=frozenset(self._unseen),
            reads=frozenset(self._reads),
            inspected=frozenset(self._inspected),
        )
        for found in (self._elsewhere, self._lasting, self._unseen, self._reads, self._inspected):
            found.clear()
        return reached

    def _read_log(self) -> None:
        try:
            if os.stat(self._log).st_size == self._log_at:
                return
            data = loading.read(self._log)[self._log_at :].rpartition(b"\n")[0]
        except OSError:
            return
        self._log_at += len(data) + 1 if data else 0
        for line in data.decode().splitlines():
            pid, _, text = line.partition(" ")
            if text == "started":
                self._booted_pythons += 1
            elif text.startswith("foreign "):
                loading.foreign.add(text[9:-1])
            elif int(pid) != os.getpid():
                hits.seen.add(int(text))
                self._elsewhere.add(int(text))
                if _is_alive(int(pid)):  # it logs a signal once, and may serve later tests too
                    self._lasting.add(int(text))

    def _hook(self) -> Any:
        handlers = self._handlers = {"open": self._opened, "exec": self._executed, "socket.connect": self._connected}
        handlers.update({**dict.fromkeys(_SPAWNS, self._spawned), "object.__getattr__": self._looked_at})
        handlers["ctypes.dlopen"] = self._opened

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](event, args)

        return hook

    def _opened(self, event: str, args: tuple[Any, ...]) -> None:
        path = absolute(args[0])
        if self._places.holds(path):
            if not path.endswith((".py", ".pyc")):
                self._reads.add(self._places.relative(path))
        elif path and not path.startswith((*self._places.own, *_SYSTEM)) and not path.endswith(".pyc"):
            self.outside.add(path)

    def _executed(self, event: str, args: tuple[Any, ...]) -> None:
        """A changed file that was compiled past our loader raises no signal, so any of its lines may have run."""
        code = args[0]
        if getattr(code, "co_name", "") == "<module>":
            real = absolute(code.co_filename)
            if real in loading.transforms and code is not loading.instrumented.get(real, (None,))[0]:
                self._unseen.add(self._places.relative(real))

    def _looked_at(self, event: str, args: tuple[Any, ...]) -> None:
        if args[1] in ("__defaults__", "__kwdefaults__"):
            code = args[0].__code__
            if (real := absolute(code.co_filename)) in loading.transforms:
                self._inspected.add(f"{self._places.relative(real)}:{code.co_name}")

    def _connected(self, event: str, args: tuple[Any, ...]) -> None:
        address = args[1]
        local = isinstance(address, tuple) and str(address[0]).startswith(("127.", "::1", "localhost"))
        self.online = self.online or not (local and address[1] >= 32768)

    def _spawned(self, event: str, args: tuple[Any, ...]) -> None:
        command = args[_SPAWNS[event]]
        words = command[:2] if isinstance(command, (list, tuple)) else [command]
        if "python" in os.path.basename(str(words[0] if words else "")).lower():
            self._started_pythons = 1
