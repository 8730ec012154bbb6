"""Which service a client is about to connect to, and which of its databases. A driver in C raises no audit event.

Every process of a snapshot loads this module, so it imports only what the interpreter has loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # The kind of server, its port or its socket's path, and the database.
    Address = tuple[str, object, object]

POSTGRESQL = "PostgreSQL"
_CO_COROUTINE = 0x80
listeners: list[Callable[[str, str, str], None]] = []


def _libpq(given: dict[str, Any]) -> Address:
    database = given.get("dbname") or os.environ.get("PGDATABASE") or given.get("user") or os.environ.get("PGUSER")
    return POSTGRESQL, given.get("port") or os.environ.get("PGPORT") or 5432, database or ""


def _psycopg(module: Any, cls: object, conninfo: str = "", **named: object) -> Address:
    given = {key: named[key] for key in ("dbname", "user", "port") if key in named}
    return _libpq(sys.modules["psycopg.conninfo"].conninfo_to_dict(conninfo, **given))


def _psycopg2(module: Any, dsn: str, **others: object) -> Address:
    return _libpq(module.extensions.parse_dsn(dsn))


def _asyncpg(module: Any, addr: Any, params: Any, **others: object) -> Address:
    return POSTGRESQL, addr.rpartition(".")[2] if isinstance(addr, str) else addr[1], params.database


def _redis(module: Any, connection: Any) -> Address:
    return "Redis", getattr(connection, "path", None) or connection.port, connection.db


_OF_REDIS = (("Connection._connect", "UnixDomainSocketConnection._connect"), _redis)
# By module: the functions that connect, and how to read their arguments.
CLIENTS: dict[str, tuple[tuple[str, ...], Callable[..., Address]]] = {
    "psycopg.connection": (("Connection.connect",), _psycopg),
    "psycopg.connection_async": (("AsyncConnection.connect",), _psycopg),
    "psycopg2": (("_connect",), _psycopg2),
    "asyncpg.connect_utils": (("_connect_addr",), _asyncpg),
    "redis.connection": _OF_REDIS,
    "redis.asyncio.connection": _OF_REDIS,
}


def hear_once_loaded(name: str, loader: Any) -> None:
    usual = loader.exec_module

    def exec_module(module: Any) -> None:
        del loader.exec_module
        usual(module)
        for path in CLIENTS[name][0]:
            holder, _, function = path.rpartition(".")
            _hear(module, getattr(module, holder, None) if holder else module, function, CLIENTS[name][1])

    loader.exec_module = exec_module


def _hear(module: Any, holder: Any, name: str, read: Callable[..., Address]) -> None:
    """A release of the client that connects in another way is left as it is."""
    found = getattr(holder, "__dict__", {}).get(name)
    usual: Any = getattr(found, "__func__", found)

    def tell(args: tuple[object, ...], named: dict[str, object]) -> None:
        try:
            kind, port, database = read(module, *args, **named)
        except Exception:  # the client is about to say what is wrong with its arguments
            return
        for listener in listeners:
            listener(kind, str(port), str(database))

    def connect(*args: object, **named: object) -> object:
        tell(args, named)
        return usual(*args, **named)

    async def connect_later(*args: object, **named: object) -> object:
        tell(args, named)
        return await usual(*args, **named)

    if found:
        from functools import wraps  # the client has loaded it

        # A mock that takes its place is of the same kind, with the same signature.
        is_async = hasattr(usual, "__code__") and usual.__code__.co_flags & _CO_COROUTINE
        heard: Any = wraps(usual)(connect_later if is_async else connect)
        setattr(holder, name, classmethod(heard) if isinstance(found, classmethod) else heard)
