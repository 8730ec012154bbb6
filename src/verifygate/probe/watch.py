"""The baseline run's bookkeeping: which signals each test raised, by whatever way, and what it read."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from . import audit, hits, loading, peeks
from .calls import UNFOLLOWED
from .footprints import Footprints
from .late_imports import LateImports
from .messages import Reached
from .observers import Observer
from .openers import openers
from .sharing import absolute

_SPAWNS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.spawn": 2}
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/usr/share/", "/usr/lib/")


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


class Coverage:
    """Start it before collection. `close` ends a span: the collection, or one test."""

    def __init__(self, places: loading.Layout, footprints: Footprints | None) -> None:
        self._places, self._footprints = places, footprints
        self._ran: set[str] = set()
        self._torn_down: dict[str, set[str]] = defaultdict(set)
        self._fixture_ran: dict[str, set[str]] = defaultdict(set)
        self._log = os.path.join(places.home, "signals")
        self._log_at = os.path.getsize(self._log) if os.path.exists(self._log) else 0
        self._fixtures: dict[str, set[int]] = defaultdict(set)
        self._fixture_reads: dict[str, set[str]] = defaultdict(set)
        self._reads: set[str] = set()
        self._openers: set[tuple[str, str]] = set()
        self._plugins = {"pluggy", "pytest", "_pytest"}
        self._hidden: set[str] = set()
        self._peeks: set[tuple[str, str, int]] = set()
        self._fixture_peeks: dict[str, set[tuple[str, str, int]]] = defaultdict(set)
        self._executed_text: set[bool] = set()
        self._inspected: set[str] = set()
        self._unseen: set[str] = set()
        self._elsewhere: set[int] = set()
        self._lasting: set[int] = set()
        self._started_pythons = self._booted_pythons = 0
        self.outside: set[str] = set()
        self.online = False
        self.late_imports = LateImports(places)
        self.observer = Observer()
        self.active = True
        loading.start_instrumenting(places)
        setattr(builtins, hits.ENTER, self.observer.entered)
        self._handlers = {"open": self._opened, "ctypes.dlopen": self._opened, "exec": self._executed}
        self._handlers.update({"socket.connect": self._connected, "object.__getattr__": self._looked_at})
        self._handlers.update(dict.fromkeys(_SPAWNS, self._spawned))
        for event, handler in self._handlers.items():
            audit.listen([event], handler)
        inspect.getsourcelines = self._noting_source(inspect.getsourcelines)  # type: ignore[assignment]

    def _noting_source(self, usual: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Whoever reads a definition's text may compile it again, and run that copy for any test."""

        @functools.wraps(usual)
        def getsourcelines(object: Any) -> Any:
            found, real = usual(object), absolute(inspect.getsourcefile(inspect.unwrap(object)))
            if self._footprints and self._places.holds(real):
                self._footprints.opened(self._places.relative(real))
            if real in loading.transforms:
                self._peeked(real)
                hide = functools.partial(self._note, "hidden", self._places.relative(real))
                return peeks.telling_when_read(found[0], hide), found[1]
            return found

        return getsourcelines

    def pytest_plugin_registered(self, plugin: object) -> None:
        name = plugin.__name__ if inspect.ismodule(plugin) else type(plugin).__module__
        self._plugins.add(name.partition(".")[0])

    def begin(self) -> None:
        """In the process that runs the tests. What is in the log already belongs to earlier jobs."""
        self._log_at = os.path.getsize(self._log) if os.path.exists(self._log) else 0
        self._inspected.clear()  # by the probe itself, as it noted the lasting state
        hits.log_in_forks(self._log)

    def stop(self) -> None:
        self.active = False
        for handler in self._handlers.values():
            audit.forget(handler)
        loading.transforms.clear()
        hits.install(None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        with contextlib.nullcontext() if fixturedef.scope == "function" else self.shared(fixturedef.argname):
            yield
        if fixturedef.scope != "function" and self.active:
            fixturedef.addfinalizer(self._set_the_footprint_aside)

    def _set_the_footprint_aside(self) -> None:
        self._ran = self._footprint()

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function" and self.active and self._footprints:
            self._ran |= (own := self._footprints.take())
            self._torn_down[fixturedef.argname] |= own

    @property
    def teardowns(self) -> dict[str, str]:
        return {name: "".join(sorted(keys)) for name, keys in self._torn_down.items() if keys}

    @contextlib.contextmanager
    def shared(self, name: str) -> Iterator[None]:
        """What a shared fixture ran or read, every test that uses it has seen."""
        if not self.active:
            yield
            return
        self._read_log()
        earlier, read = set(hits.seen), set(self._reads)
        peeked, ran = set(self._peeks), self._footprint()
        hits.seen.clear()
        self._reads.clear()
        yield
        self._read_log()
        self._fixtures[name] |= hits.seen
        self._fixture_reads[name] |= self._reads & self._places.changed
        self._fixture_peeks[name] |= set() if self._executed_text else self._peeks - peeked
        self._fixture_ran[name] |= (own := self._footprint())
        self._ran = ran | own
        hits.seen.update(earlier)
        self._reads |= read

    def _footprint(self) -> set[str]:
        ran, self._ran = self._ran, set()
        return ran | (self._footprints.take() if self._footprints else {UNFOLLOWED})

    def close(self, fixtures: set[str] | None) -> Reached:
        """With a test's fixtures, or with None for the collection."""
        self._read_log()
        seen, ran = set(hits.seen), set() if fixtures is None else self._footprint()
        hits.seen.difference_update(seen)
        for name in self._fixtures.keys() & (fixtures or ()):
            ran |= self._fixture_ran[name]
            seen |= self._fixtures[name]
            self._reads |= self._fixture_reads[name]
            self._peeks |= self._fixture_peeks[name]
        self.late_imports.end_span(is_a_test=fixtures is not None, reached_the_change=bool(seen))
        if self._unseen:  # a module stays, where a script does not
            modules = {self._places.relative(file) for _, file in loading.module_files() if self._places.holds(file)}
            self._hidden |= self._unseen & modules
        if self._started_pythons > self._booted_pythons:
            self._unseen.update(self._places.relative(real) for real in loading.transforms)
        executes = bool(self._executed_text or self._started_pythons)
        self._started_pythons = self._booted_pythons = 0
        reached = Reached(
            hits=frozenset(seen),
            elsewhere=frozenset(self._elsewhere),
            lasting=frozenset(self._lasting),
            unseen=frozenset(self._unseen),
            hidden=frozenset(self._hidden),
            reads=frozenset(self._reads),
            openers=frozenset(self._openers),
            inspected=frozenset(self._inspected),
            peeks=frozenset(self._peeks),
            executes=executes,
            ran="".join(sorted(ran)),
        )
        for found in (self._elsewhere, self._lasting, self._unseen, self._hidden, self._reads, self._inspected):
            found.clear()
        self._openers.clear()
        self._peeks.clear()
        self._executed_text.clear()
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
            elif text.startswith("("):
                self._keep(*ast.literal_eval(text))
            elif int(pid) != os.getpid():
                hits.seen.add(int(text))
                self._elsewhere.add(int(text))
                if _is_alive(int(pid)):  # it logs a signal once, and may serve later tests too
                    self._lasting.add(int(text))

    def _note(self, kind: str, value: Any) -> None:
        """A fork, such as one that a plugin runs a test in, notes it in the log."""
        self._keep(kind, value)
        hits.log(ascii((kind, value)))

    def _keep(self, kind: str, value: Any) -> None:
        found: dict[str, set[Any]] = {
            "reads": self._reads,
            "openers": self._openers,
            "unseen": self._unseen,
            "hidden": self._hidden,
            "peeks": self._peeks,
            "executed": self._executed_text,
        }
        found[kind].add(value)

    def _opened(self, event: str, args: tuple[Any, ...]) -> None:
        path = absolute(args[0])
        if self._places.holds(path):
            name, is_data = self._places.relative(path), not path.endswith((".py", ".pyc"))
            if is_data or (path in loading.transforms and name not in loading.loaded):
                self._note("reads", name)
            if path in loading.transforms:
                self._peeked(path)
            if self._footprints and (is_data or peeks.asker(self._places)):
                self._footprints.opened(name)
            for opener in openers(self._places, self._plugins) if is_data and name in self._places.changed else ():
                self._note("openers", (name, opener))
        elif path and not path.startswith((*self._places.own, *_SYSTEM)) and not path.endswith(".pyc"):
            self.outside.add(path)

    def _peeked(self, real: str, only_bytecode: bool = False) -> None:
        frame = peeks.asker(self._places)
        if frame and (peeks.reads_bytecode(frame) or not only_bytecode):
            source, own = self._places.relative(real), self._places.relative(frame.f_code.co_filename)
            self._note("peeks", (source, own, dict(peeks.lines_in_file(frame, self._places)).get(own, 0)))

    def _executed(self, event: str, args: tuple[Any, ...]) -> None:
        """A changed file that was compiled past our loader raises no signal, so any of its lines may have run."""
        code = args[0]
        if getattr(code, "co_name", "") == "<module>":
            self.late_imports.note(code.co_filename)
            real = absolute(code.co_filename)
            if real in loading.transforms and code is not loading.instrumented.get(real, (None,))[0]:
                self._note("unseen", self._places.relative(real))
            if self._peeks and self._is_made_of_a_peek(code):
                self._note("executed", True)

    def _is_made_of_a_peek(self, code: Any) -> bool:
        """Whether text that was read is now run, under whatever name."""
        is_imported = sys._getframe(3).f_code.co_filename.startswith("<frozen importlib")
        if is_imported and not absolute(code.co_filename).startswith(self._places.own[1]):
            return False
        texts = (loading.planned[self._places.absolute(source)] for source, _, _ in self._peeks)
        names = [name.encode() for name in code.co_names if not name.startswith("__")]
        return bool(names) and any(all(name in text for name in names) for text in texts)

    def _looked_at(self, event: str, args: tuple[Any, ...]) -> None:
        if args[1] == "__code__" and (file := self._file_of(args[0])) in loading.transforms:
            self._peeked(file, only_bytecode=True)
        elif args[1] in ("__defaults__", "__kwdefaults__"):
            code = args[0].__code__
            if (real := absolute(code.co_filename)) in loading.transforms:
                self._inspected.add(f"{self._places.relative(real)}:{code.co_name}")

    def _file_of(self, function: Any) -> str:
        """Not by its `__code__`, which would be audited again."""
        return str(getattr(function, "__globals__", {}).get("__file__"))

    def _connected(self, event: str, args: tuple[Any, ...]) -> None:
        address = args[1]
        local = isinstance(address, tuple) and str(address[0]).startswith(("127.", "::1", "localhost"))
        self.online = self.online or not (local and address[1] >= 32768)

    def _spawned(self, event: str, args: tuple[Any, ...]) -> None:
        command = args[_SPAWNS[event]]
        for word in peeks.files_handed_to_a_reader(command):
            if (real := absolute(word)) in loading.transforms:
                self._peeked(real)
        words = command[:2] if isinstance(command, (list, tuple)) else [command]
        if "python" in os.path.basename(str(words[0] if words else "")).lower():
            self._started_pythons = 1
