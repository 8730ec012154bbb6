"""Which calls cross a boundary: to a database, the network, a process, a file, or what the user names."""

import inspect
import io
import os
import pkgutil
import re
import socket
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import BuiltinFunctionType, CodeType, FrameType
from typing import Any

from verifygate.proofs.places import is_called_by_a_test

Named = Callable[..., object] | str
DATABASE, HTTP, NETWORK, PROCESS, FILE, WAIT = "database", "http", "network", "process", "file", "wait"
REMOTE = frozenset({DATABASE, HTTP, NETWORK, PROCESS})


@dataclass(frozen=True)
class Boundary:
    """`writes` is false only for a call known to change nothing; `owner` is the connection or client.

    `half` marks a request (1) and its response (2) where a library makes two calls of one round trip.
    `sent` is the request or the statement, where the call shows it.
    """

    dependency: str
    interaction: str
    name: str
    writes: bool = True
    durable: bool = False
    named: bool = False
    owner: Any = None
    half: int = 0
    sent: Any = None


# Calls made on the operation's behalf by these are none of its own.
OPAQUE = Boundary("", "", "")
_OPAQUE_MODULES = frozenset({"logging", "importlib._bootstrap", "_frozen_importlib", "linecache", "warnings"})
# A pool's own questions, which depend on its state and not on the operation.
_HOUSEKEEPING = frozenset(
    {
        "sqlalchemy.pool.base._ConnectionFairy._checkout",
        "django.db.backends.base.base.BaseDatabaseWrapper.connect",
        "asyncpg.pool.PoolConnectionHolder.release",
        "psycopg_pool.pool.ConnectionPool.getconn",
        "psycopg_pool.pool_async.AsyncConnectionPool.getconn",
    }
)
# They wrap a driver's error in one of their own, so it is the driver's call that must fail.
_ABOVE_A_DRIVER = ("sqlalchemy.", "django.")
_FETCHES = ("executemany", "fetch", "fetchmany", "fetchrow", "fetchval")
_COPIES = ("copy_from_query", "copy_from_table", "copy_records_to_table", "copy_to_table")
_OF_REDIS = ("Redis.execute_command", "Pipeline.execute", "Pipeline.immediate_execute_command")
_LIBRARY_CALLS = {
    "urllib.request.OpenerDirector.open": HTTP,
    "http.client.HTTPConnection.request": HTTP,
    "http.client.HTTPConnection.getresponse": HTTP,
    "urllib3.connectionpool.HTTPConnectionPool.urlopen": HTTP,
    "requests.sessions.Session.send": HTTP,
    **{f"{home}._client.{kind}.send": HTTP for home in ("httpx", "httpx2") for kind in ("Client", "AsyncClient")},
    "aiohttp.client.ClientSession._request": HTTP,
    **{f"asyncpg.connection.Connection.{name}": DATABASE for name in ("execute", *_FETCHES, *_COPIES)},
    **{f"asyncpg.prepared_stmt.PreparedStatement.{name}": DATABASE for name in _FETCHES},
    "asyncpg.cursor.BaseCursor._bind_exec": DATABASE,
    "asyncpg.cursor.BaseCursor._exec": DATABASE,
    **{f"{home}.BaseConnection._exec_command": DATABASE for home in ("psycopg._connection_base", "psycopg.connection")},
    "botocore.client.BaseClient._make_api_call": NETWORK,
    **{f"{home}.client.{name}": NETWORK for home in ("redis", "redis.asyncio") for name in _OF_REDIS},
    **{
        f"ssl.SSLSocket.{name}": NETWORK
        for name in ("connect", "send", "sendall", "write", "recv", "recv_into", "read")
    },
    "smtplib.SMTP.sendmail": NETWORK,
    "asyncio.streams.open_connection": NETWORK,
    "asyncio.streams.StreamWriter.drain": NETWORK,
    "subprocess.run": PROCESS,
    "subprocess.call": PROCESS,
    "threading.Event.wait": WAIT,
    "threading.Barrier.wait": WAIT,
}
# Transports that call an application in this process.
_TO_AN_APPLICATION = frozenset({"_TestClientTransport", "ASGITransport", "WSGITransport"})
_READING = re.compile(
    r"(?:Get|List|Head|Describe)[A-Z]\w*|[HM]?GET|HGETALL|HMGET|EXISTS|P?TTL|[HSZ]?SCAN|[LZ]RANGE|PING"
)
_QUERIES = frozenset({"execute", "executemany", "executescript", "callproc", "commit", "__exit__"})
_FILE_WRITES = (os.write, os.replace, os.rename, os.remove, os.unlink, os.fsync, os.mkdir)
_FUNCTIONS = {
    **{id(call): Boundary(FILE, call.__name__, f"os.{call.__name__}", durable=True) for call in _FILE_WRITES},
    **{id(call): Boundary(FILE, call.__name__, call.__name__, writes=False) for call in (open, os.open, os.read)},
    id(os.system): Boundary(PROCESS, "system", "os.system"),
    id(time.sleep): Boundary(WAIT, "sleep", "time.sleep", writes=False),
}
_FILE_METHODS = frozenset({"read", "readline", "readlines", "write", "writelines"})
_SOCKET_METHODS = frozenset({"connect", "send", "sendall", "sendto", "recv", "recv_into"})


class Boundaries:
    def __init__(self, boundaries: Iterable[Named] = (), durable: Iterable[Named] = ()) -> None:
        self._python: dict[CodeType, list[tuple[object, Boundary]]] = {}
        self._builtin: list[tuple[object, Boundary]] = []
        for group, lasting in ((durable, True), (boundaries, False)):
            for named in [group] if isinstance(group, str) or callable(group) else group:
                self._add(named, lasting)

    def _add(self, named: Named, durable: bool) -> None:
        target: Any = pkgutil.resolve_name(named) if isinstance(named, str) else named
        name = named if isinstance(named, str) else getattr(target, "__qualname__", type(target).__qualname__)
        name = name.rpartition("<locals>.")[2]
        seam = Boundary(name.rpartition(".")[0] or name, name.rpartition(".")[2], name, durable=durable, named=True)
        if isinstance(target, BuiltinFunctionType):
            self._builtin.append((target, seam))
            return
        function: Any
        if inspect.ismethod(target):
            owner, function = target.__self__, target.__func__
        elif inspect.isfunction(target) or hasattr(type(target), "cache_info"):
            owner, function = None, target
        elif inspect.isclass(target):
            owner, function = None, target.__init__
        else:
            owner, function = target, type(target).__call__ if callable(target) else None
        code = getattr(inspect.unwrap(function), "__code__", None) if function else None
        if code is None:
            raise ValueError(f"Cannot watch {named!r}. Name a function, a method, a callable object or a dotted path.")
        self._python.setdefault(code, []).append((owner, seam))

    def of_frame(self, frame: FrameType) -> Boundary | None:
        code = frame.f_code
        for owner, seam in self._python.get(code, ()):
            if owner is None or _first_argument(frame) is owner:
                return seam
        module = frame.f_globals.get("__name__")
        if module in _OPAQUE_MODULES:
            return OPAQUE
        name = f"{module}.{code.co_qualname}"
        if dependency := _LIBRARY_CALLS.get(name):
            return _library_call(dependency, name, frame)
        if code.co_name not in _QUERIES or code.co_name == "__exit__" or str(module).startswith(_ABOVE_A_DRIVER):
            return None
        return _unless_housekeeping(_query(_first_argument(frame), code.co_name), frame)

    def of_builtin(self, function: Any, caller: FrameType) -> Boundary | None:
        for target, seam in self._builtin:
            if function == target:
                return seam
        if known := _FUNCTIONS.get(id(function)):
            return known
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        if name in _QUERIES:
            return _unless_housekeeping(_query(owner, name), caller)
        if name in _SOCKET_METHODS and isinstance(owner, socket.socket):
            in_loop = str(caller.f_globals.get("__name__")).startswith("asyncio")
            return None if in_loop else Boundary(NETWORK, name, f"socket.{name}", writes=name.startswith("send"))
        if name in _FILE_METHODS and isinstance(owner, io.IOBase) and not isinstance(owner, io.StringIO | io.BytesIO):
            writes = name.startswith("write")
            return None if owner in (sys.stdout, sys.stderr) else Boundary(FILE, name, f"file.{name}", writes, writes)
        return None


def _library_call(dependency: str, name: str, frame: FrameType) -> Boundary | None:
    method, owner, names = frame.f_code.co_name, _first_argument(frame), frame.f_locals
    if dependency == HTTP:
        if type(getattr(owner, "_transport", None)).__name__ in _TO_AN_APPLICATION and is_called_by_a_test(frame):
            return None  # the way in to what is being proved
        verb, half = _http_verb(names), {"request": 1, "getresponse": 2}.get(method, 0)
        writes = verb not in ("GET", "HEAD", "OPTIONS")
        return Boundary(HTTP, verb, name, writes=writes, half=half, sent=names.get("request"))
    if dependency == DATABASE:
        sent = names.get("query") or names.get("command") or getattr(owner, "_query", "")
        if sent in ("COMMIT", "COMMIT;", b"COMMIT"):
            return Boundary(DATABASE, "commit", name, durable=True, owner=owner)
        is_control = method == "_exec_command" or str(sent).startswith(("BEGIN", "ROLLBACK"))
        return (
            OPAQUE
            if is_control
            else _unless_housekeeping(Boundary(DATABASE, method, name, owner=owner, sent=sent), frame)
        )
    if name.startswith("ssl."):
        method = {"write": "send", "read": "recv"}.get(method, method)
        return Boundary(NETWORK, method, f"socket.{method}", writes=method.startswith("send"))
    command = names.get("operation_name") or (name.startswith("redis.") and (*names.get("args", ()), "")[0])
    return Boundary(dependency, method, name, writes=not _READING.fullmatch(str(command)), owner=owner)


def _unless_housekeeping(seam: Boundary | None, frame: FrameType | None) -> Boundary | None:
    while seam and frame:
        if f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}" in _HOUSEKEEPING:
            return OPAQUE
        frame = frame.f_back
    return seam


def _first_argument(frame: FrameType) -> Any:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None


def _query(owner: object, method: str) -> Boundary | None:
    """DB-API is a shape and not a class. SQLAlchemy and Django are seen where they call their driver."""
    kind = type(owner)
    connection = hasattr(kind, "cursor") and hasattr(kind, "commit")
    if not connection and not (hasattr(kind, "fetchone") and hasattr(kind, "execute")):
        return None
    if method == "__exit__" and not (connection and getattr(owner, "in_transaction", True)):
        return None
    interaction = "commit" if method == "__exit__" else method
    name = f"{kind.__module__}.{kind.__name__}.{method}"
    return Boundary(DATABASE, interaction, name, durable=interaction == "commit", owner=owner)


def _http_verb(names: Any) -> str:
    request = names.get("request", names.get("fullurl"))
    if isinstance(request, str):
        return "GET" if names.get("data") is None else "POST"
    if hasattr(request, "get_method"):
        return "POST" if names.get("data") is not None else str(request.get_method())
    return str(getattr(request, "method", names.get("method", "request"))).upper()
