"""The PostgreSQL connections that an operation has used: whether each holds a transaction, and ending that."""

import contextlib
import re
import sys
import weakref
from typing import Any

from verifygate.proofs.boundaries import DATABASE, Boundary

_DRIVERS = frozenset({"psycopg", "psycopg2", "asyncpg"})
_BUSY, _IN_A_TRANSACTION = 1, (2, 3)  # as libpq numbers them
_WRITES = re.compile(r"(?i)\s*(?:insert|update|delete|merge|truncate|copy)\b")


def connection_of(seam: Boundary) -> Any:
    """None for a call of any other driver."""
    homes = {kind.__module__.partition(".")[0] for kind in type(seam.owner).__mro__}
    if seam.dependency != DATABASE or homes.isdisjoint(_DRIVERS):
        return None
    if "asyncpg" in homes:
        return getattr(seam.owner, "_connection", seam.owner)
    return getattr(seam.owner, "connection", seam.owner)


def in_a_transaction(connection: Any) -> bool:
    if hasattr(connection, "is_in_transaction"):
        return not connection.is_closed() and bool(connection.is_in_transaction())
    return not connection.closed and connection.info.transaction_status in _IN_A_TRANSACTION


def has_committed_by_itself(seam: Boundary, result: object) -> bool:
    """Whether the call that has just given `result` was a write outside any transaction."""
    if (connection := connection_of(seam)) is None or in_a_transaction(connection):
        return False
    words = (seam.sent, *(getattr(one, "statusmessage", "") for one in (seam.owner, result)))
    return any(_WRITES.match(str(text)) for text in words)


def roll_back(connection: Any) -> None:
    """Past the driver's own record of its transactions, as the server would."""
    if hasattr(connection, "pgconn"):
        connection.pgconn.exec_(b"ROLLBACK")
    elif hasattr(connection, "terminate"):  # asyncpg can say nothing without being awaited
        if sys.modules["asyncio"]._get_running_loop() is connection._loop:
            connection.terminate()
        else:
            connection._loop.call_soon_threadsafe(connection.terminate)
    else:
        connection.rollback()


class Connections:
    """One that was in a transaction already is left alone: that is the test's, which undoes it itself."""

    def __init__(self) -> None:
        self._is_ours: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()

    def note(self, seam: Boundary) -> None:
        if (connection := connection_of(seam)) is not None:
            self._is_ours.setdefault(connection, not in_a_transaction(connection))

    def release(self) -> None:
        """End their transactions, and with those their locks."""
        for connection, is_ours in list(self._is_ours.items()):
            with contextlib.suppress(Exception):  # it has broken meanwhile, which does the same
                if is_ours and in_a_transaction(connection):
                    roll_back(connection)

    def cancel(self) -> None:
        """From any thread: end the statements that are running."""
        for connection in list(self._is_ours):
            with contextlib.suppress(Exception):
                if hasattr(connection, "cancel") and connection.info.transaction_status == _BUSY:
                    connection.cancel()
