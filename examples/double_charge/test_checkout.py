"""A failpoint proof against real SQLite and a real HTTP service on loopback."""

import sqlite3
import tempfile
import threading
from contextlib import closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from checkout import checkout, checkout_naively

from verifygate import proofs


class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        key = self.headers["Idempotency-Key"]
        if key is None or key not in self.server.charges:
            self.server.charges.append(key)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@dataclass
class Shop:
    database: str
    gateway: str
    charges: list

    def orders(self):
        with closing(sqlite3.connect(self.database)) as connection:
            return [state for (state,) in connection.execute("select state from orders")]


def open_shop():
    with tempfile.TemporaryDirectory() as folder, HTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.charges = []
        threading.Thread(target=server.serve_forever, args=(0.001,)).start()
        try:
            with closing(sqlite3.connect(f"{folder}/shop.db")) as connection:
                connection.execute("create table orders (id text primary key, state text)")
            yield Shop(f"{folder}/shop.db", f"http://127.0.0.1:{server.server_port}/charge", server.charges)
        finally:
            server.shutdown()


def prove(take_payment):
    return proofs.failpoints(
        lambda shop: take_payment(shop.database, shop.gateway, "order-1"),
        setup=open_shop,
        effects=lambda shop: {"charges": len(shop.charges), "paid orders": shop.orders().count("paid")},
        remains=lambda shop, point: proofs.Remains(shop.orders(), f"{len(shop.charges)} charged", "an error page"),
    )


def test_should_charge_once_when_any_step_fails():
    matrix = prove(checkout)["matrix"]

    assert {row["timing"] for row in matrix} == {"before", "ack-lost", "after-durable-write"}
    assert not any(row["finding"] for row in matrix)


def test_should_catch_a_double_charge_when_the_acknowledgement_is_lost():
    with pytest.raises(proofs.ProofFailed, match=r"http +POST +ack-lost +\S+ +2 charges after the retry") as failure:
        prove(checkout_naively)

    assert "before any durable record of intent" in str(failure.value)
