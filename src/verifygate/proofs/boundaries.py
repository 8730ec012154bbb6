"""Which calls cross a boundary: to a database, the network, a process, a file, or what the user names."""

import inspect
import io
import os
import pkgutil
import socket
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import BuiltinFunctionType, CodeType, FrameType
from typing import Any

Named = Callable[..., object] | str
DATABASE, HTTP, NETWORK, PROCESS, FILE, WAIT = "database", "http", "network", "process", "file", "wait"
REMOTE = frozenset({DATABASE, HTTP, NETWORK, PROCESS})


@dataclass(frozen=True)
class Boundary:
    """`writes` is false only for a call known to change nothing; `owner` is the connection or file.

    `half` marks a request (1) and its response (2) where a library makes two calls of one round trip.
    """

    dependency: str
    interaction: str
    name: str
    writes: bool = True
    durable: bool = False
    named: bool = False
    owner: Any = None
    half: int = 0

    def error(self) -> Exception:
        """What that dependency really raises when it fails."""
        text = f"injected failure of {self.name}"
        if self.dependency == DATABASE:
            for kind in type(self.owner).__mro__:
                if error := getattr(sys.modules.get(kind.__module__.partition(".")[0]), "OperationalError", None):
                    return error(text)  # type: ignore[no-any-return]
        package = self.name.partition(".")[0]
        if package in _ERRORS and not self.named:
            return pkgutil.resolve_name(_ERRORS[package])(text)  # type: ignore[no-any-return]
        return OSError(5, text) if self.dependency in (FILE, PROCESS) else ConnectionResetError(104, text)


# Calls made on the operation's behalf by these are none of its own.
OPAQUE = Boundary("", "", "")
_OPAQUE_MODULES = frozenset({"logging", "importlib._bootstrap", "_frozen_importlib", "linecache", "warnings"})
_ERRORS = {
    "requests": "requests:ConnectionError",
    "httpx": "httpx:ReadError",
    "urllib": "urllib.error:URLError",
    "urllib3": "urllib3.exceptions:ProtocolError",
    "aiohttp": "aiohttp:ClientConnectionError",
    "redis": "redis:ConnectionError",
    "smtplib": "smtplib:SMTPServerDisconnected",
}
_LIBRARY_CALLS = {
    "urllib.request.OpenerDirector.open": HTTP,
    "http.client.HTTPConnection.request": HTTP,
    "http.client.HTTPConnection.getresponse": HTTP,
    "urllib3.connectionpool.HTTPConnectionPool.urlopen": HTTP,
    "requests.sessions.Session.send": HTTP,
    "httpx._client.Client.send": HTTP,
    "httpx._client.AsyncClient.send": HTTP,
    "aiohttp.client.ClientSession._request": HTTP,
    "botocore.client.BaseClient._make_api_call": NETWORK,
    "redis.client.Redis.execute_command": NETWORK,
    "redis.client.Pipeline.execute": NETWORK,
    "smtplib.SMTP.sendmail": NETWORK,
    "asyncio.streams.open_connection": NETWORK,
    "asyncio.streams.StreamWriter.drain": NETWORK,
    "subprocess.run": PROCESS,
    "subprocess.call": PROCESS,
    "threading.Event.wait": WAIT,
    "threading.Barrier.wait": WAIT,
}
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
            if dependency != HTTP:
                return Boundary(dependency, code.co_name, name)
            verb = _http_verb(frame.f_locals)
            half = {"request": 1, "getresponse": 2}.get(code.co_name, 0)
            return Boundary(HTTP, verb, name, writes=verb not in ("GET", "HEAD", "OPTIONS"), half=half)
        return _query(_first_argument(frame), code.co_name) if code.co_name in _QUERIES - {"__exit__"} else None

    def of_builtin(self, function: Any, caller: FrameType) -> Boundary | None:
        for target, seam in self._builtin:
            if function == target:
                return seam
        if known := _FUNCTIONS.get(id(function)):
            return known
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        if name in _QUERIES:
            return _query(owner, name)
        if name in _SOCKET_METHODS and isinstance(owner, socket.socket):
            in_loop = str(caller.f_globals.get("__name__")).startswith("asyncio")
            return None if in_loop else Boundary(NETWORK, name, f"socket.{name}", writes=name.startswith("send"))
        if name in _FILE_METHODS and isinstance(owner, io.IOBase) and not isinstance(owner, io.StringIO | io.BytesIO):
            writes = name.startswith("write")
            return None if owner in (sys.stdout, sys.stderr) else Boundary(FILE, name, f"file.{name}", writes, writes)
        return None


def _first_argument(frame: FrameType) -> object:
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
