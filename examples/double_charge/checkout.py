"""Two ways to take a payment. Only one survives a lost acknowledgement."""

import sqlite3
import urllib.request
from contextlib import closing


def checkout_naively(database: str, gateway: str, order: str) -> None:
    with closing(sqlite3.connect(database)) as connection:
        if connection.execute("select 1 from orders where id = ?", (order,)).fetchone():
            return
        urllib.request.urlopen(gateway, data=order.encode(), timeout=30).close()
        with connection:
            connection.execute("insert into orders values (?, 'paid')", (order,))


def checkout(database: str, gateway: str, order: str) -> None:
    """Record the intent first, and give the gateway a key by which it knows a repeat."""
    with closing(sqlite3.connect(database)) as connection:
        with connection:
            connection.execute("insert or ignore into orders values (?, 'pending')", (order,))
        request = urllib.request.Request(gateway, data=order.encode(), headers={"Idempotency-Key": order})
        urllib.request.urlopen(request, timeout=30).close()
        with connection:
            connection.execute("update orders set state = 'paid' where id = ?", (order,))
