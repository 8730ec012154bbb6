"""Puts the guard under everything that reaches outside: audit hooks, and stand-ins where Python raises no event."""

from __future__ import annotations

import ctypes
import datetime
import functools
import gc
import importlib.util
import os
import random
import sys
import time
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

from .guard import CLOCK, DATABASE, ENVIRONMENT, FILESYSTEM, NETWORK, RANDOMNESS, SUBPROCESS, Guard, Trip


def _table(groups: dict[str, str]) -> dict[str, str]:
    return {name: group for group, names in groups.items() for name in names.split()}


_READS = ("os.listdir", "os.scandir", "os.chdir", "os.getxattr", "os.listxattr")
_EVENTS = _table(
    {
        FILESYSTEM: "open os.mkdir os.remove os.rename os.rmdir os.chmod os.chown os.chflags os.link os.symlink"
        " os.truncate os.utime os.setxattr os.removexattr shutil.rmtree " + " ".join(_READS),
        ENVIRONMENT: "os.putenv os.unsetenv socket.gethostname",
        NETWORK: "socket.connect socket.bind socket.sendto socket.sendmsg socket.getaddrinfo socket.gethostbyname"
        " socket.gethostbyaddr socket.getnameinfo socket.sethostname syslog.syslog",
        SUBPROCESS: "subprocess.Popen os.system os.exec os.fork os.forkpty os.posix_spawn os.spawn os.startfile"
        " os.kill os.killpg pty.spawn webbrowser.open",
        DATABASE: "sqlite3.connect",
    }
)
_C_SYMBOLS = _table(
    {
        FILESYSTEM: "open open64 openat fopen creat unlink remove rename mkdir rmdir",
        CLOCK: "time gettimeofday clock_gettime",
        RANDOMNESS: "rand random getrandom",
        ENVIRONMENT: "getenv setenv putenv",
        NETWORK: "socket connect bind getaddrinfo",
        SUBPROCESS: "system popen fork vfork execv execve execvp posix_spawn syscall",
    }
)
_OS_FUNCTIONS = _table(
    {
        FILESYSTEM: "stat lstat access readlink statvfs getcwd getcwdb mkfifo mknod",
        CLOCK: "times",
        RANDOMNESS: "urandom getrandom",
        ENVIRONMENT: "getlogin",
    }
)
_CLOCKS = ("monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
# Drivers written in C open their own sockets and files, which no audit hook sees.
_DRIVERS = {
    **dict.fromkeys(("psycopg2", "psycopg", "MySQLdb", "pymysql", "mariadb", "mysql.connector"), "connect"),
    **dict.fromkeys(("asyncpg", "duckdb", "pyodbc", "pymssql", "oracledb", "cx_Oracle"), "connect"),
    **dict.fromkeys(("dbm", "dbm.gnu", "dbm.ndbm", "lmdb"), "open"),
    "apsw": "Connection",
}
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


class _StandIn:
    """Not a function, so that like the built-in it replaces it is not bound when a class holds it."""

    def __init__(self, real: Any, call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, real, updated=())
        self._call = call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(self.__dict__["__name__"])


def _checked(guard: Guard, group: str, what: str, real: Any) -> _StandIn:
    writes = what in ("os.mkfifo", "os.mknod")

    def call(*args: Any, **kwargs: Any) -> Any:
        if not (group == FILESYSTEM and args and isinstance(args[0], int)):  # a descriptor is open already
            guard.check(group, what, args[:1] if group in (FILESYSTEM, CLOCK) else (), writes)
        return real(*args, **kwargs)

    return _StandIn(real, call)


def _audit_hook(guard: Guard) -> Callable[[str, tuple[Any, ...]], None]:
    def hook(event: str, args: tuple[Any, ...]) -> None:
        group = _EVENTS.get(event)
        if group == FILESYSTEM:
            if isinstance(args[0], int) or (event == "open" and args[0] == os.devnull):
                return
            writes = bool(args[2] & _WRITE_FLAGS) if event == "open" else event not in _READS
            guard.check(group, event, args[: 2 if event in ("os.rename", "os.link", "os.symlink") else 1], writes)
        elif group:
            guard.check(group, event)
        elif event == "ctypes.dlsym" and args[1] in _C_SYMBOLS:
            guard.check(_C_SYMBOLS[args[1]], f"ctypes {args[1]}", (os.sep,), writes=True)

    return hook


def _clock_stand_ins(guard: Guard) -> list[tuple[Any, _StandIn]]:
    real_time, localtime = time.time, time.localtime

    def shift(what: str) -> float:
        return guard.clock_shift if guard.check(CLOCK, what) else 0.0

    def reading(name: str, scale: int) -> tuple[Any, _StandIn]:
        real = getattr(time, name)
        return real, _StandIn(real, lambda: real() + int(shift(f"time.{name}")) * scale)

    def defaulting(name: str, position: int, convert: Callable[[float], Any]) -> tuple[Any, _StandIn]:
        real = getattr(time, name)

        def call(*args: Any) -> Any:
            if len(args) < position or (len(args) > position and args[position] is not None):
                return real(*args)
            return real(*args[:position], convert(real_time() + shift(f"time.{name}")))

        return real, _StandIn(real, call)

    def method(name: str) -> Any:
        real = vars(datetime.datetime)[name]

        def call(cls: type, *args: Any, **kwargs: Any) -> Any:
            moved = shift(f"datetime.{name}")
            now = real(cls, *args, **kwargs)
            return now + datetime.timedelta(seconds=moved) if moved else now

        return classmethod(call)

    # Replacing the class would break `isinstance` and miss aliases, so its own methods are replaced.
    gc.get_referents(vars(datetime.datetime))[0].update(now=method("now"), utcnow=method("utcnow"))
    gc.get_referents(vars(datetime.date))[0]["today"] = classmethod(lambda cls: cls.fromtimestamp(time.time()))
    for changed in (datetime.date, datetime.datetime):
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(changed))
    plain = [name for clock in _CLOCKS for name in (clock, f"{clock}_ns") if hasattr(time, name)]
    return [
        reading("time", 1),
        reading("time_ns", 10**9),
        *(defaulting(name, 0, float) for name in ("localtime", "gmtime", "ctime")),
        defaulting("asctime", 0, localtime),
        defaulting("strftime", 1, localtime),
        *((getattr(time, n), _checked(guard, CLOCK, f"time.{n}", getattr(time, n))) for n in (*plain, "sleep")),
    ]


def _random_stand_ins(guard: Guard) -> list[tuple[Any, _StandIn]]:
    real_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:  # a generator with a seed of its own is a pure function
            guard.check(RANDOMNESS, "random.Random without a seed")
        real_seed(self, a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    shared = {n: f for n, f in vars(random).items() if isinstance(getattr(f, "__self__", None), random.Random)}
    return [(real, _checked(guard, RANDOMNESS, f"random.{name}", real)) for name, real in shared.items()]


def _guard_environment(guard: Guard) -> None:
    def replace(name: str) -> None:
        real = getattr(type(os.environ), name)

        def method(self: Any, *args: Any) -> Any:
            guard.check(ENVIRONMENT, f"os.environ[{args[0]!r}]" if args else "os.environ", args[:1])
            return real(self, *args)

        setattr(type(os.environ), name, method)

    for name in ("__getitem__", "__setitem__", "__delitem__", "__iter__", "__len__", "__repr__"):
        replace(name)


def _replace_everywhere(pairs: list[tuple[Any, _StandIn]]) -> None:
    """Modules that were loaded before the guard hold aliases of their own."""
    stand_ins = {id(real): stand_in for real, stand_in in pairs}
    holders: list[Any] = [m for m in list(sys.modules.values()) if type(m) is ModuleType]
    holders.append(getattr(sys.modules.get("pathlib"), "_NormalAccessor", ModuleType("absent")))
    for holder in holders:
        for name, value in list(vars(holder).items()):
            if id(value) in stand_ins:
                setattr(holder, name, stand_ins[id(value)])
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        able.update([stand_ins[id(real)] for real in able if id(real) in stand_ins])


class _DriverFinder:
    """Guards a database driver's way in as soon as the driver has loaded."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._finding: set[str] = set()

    def guard_module(self, module: ModuleType) -> None:
        name = _DRIVERS[module.__name__]
        if hasattr(module, name):
            setattr(module, name, _checked(self._guard, DATABASE, f"{module.__name__}.{name}", getattr(module, name)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _DRIVERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.discard(name)
        loader: Any = spec and spec.loader
        if loader is not None and not isinstance(loader, type):
            load = loader.exec_module

            def exec_module(module: ModuleType) -> None:
                load(module)
                if module.__name__ in _DRIVERS:
                    self.guard_module(module)

            loader.exec_module = exec_module
        return spec


def arm(guard: Guard) -> list[str]:
    """There is no way back. Returns the groups that a harmless trial showed to be unguarded."""
    pairs = _clock_stand_ins(guard) + _random_stand_ins(guard)
    for name, group in _OS_FUNCTIONS.items():
        if hasattr(os, name):
            pairs.append((getattr(os, name), _checked(guard, group, f"os.{name}", getattr(os, name))))
    # multiprocessing starts its children through this, with no audit event.
    for module, name, group in (("_posixsubprocess", "fork_exec", SUBPROCESS), ("_uuid", "generate_time_safe", CLOCK)):
        real = importlib.util.find_spec(module) and getattr(importlib.import_module(module), name, None)
        if real:
            pairs.append((real, _checked(guard, group, f"{module}.{name}", real)))
    _replace_everywhere(pairs)
    _guard_environment(guard)
    finder = _DriverFinder(guard)
    sys.meta_path.insert(0, finder)
    for name in _DRIVERS.keys() & sys.modules.keys():
        finder.guard_module(sys.modules[name])
    sys.addaudithook(_audit_hook(guard))
    return _unguarded(guard)


_TRIALS = {
    FILESYSTEM: "os.listdir('.')",
    CLOCK: "datetime.datetime.now()",
    RANDOMNESS: "os.urandom(1)",
    ENVIRONMENT: "os.environ.get('HOME')",
    NETWORK: "sys.audit('socket.connect', None, None)",
    SUBPROCESS: "sys.audit('os.system', '')",
    DATABASE: "sys.audit('sqlite3.connect', '')",
}


def _unguarded(guard: Guard) -> list[str]:
    allow, report = guard.allow, guard.report
    guard.allow, guard.report = frozenset(), lambda group, what, place: None
    failed = []
    for group, trial in _TRIALS.items():
        try:
            eval(compile(trial, guard.root + "trial", "eval"), {"os": os, "sys": sys, "datetime": datetime})
            failed.append(group)
        except Trip:
            pass
    guard.allow, guard.report = allow, report
    return failed
