import json
import os
from dataclasses import dataclass

import httpx2
import psycopg
import pytest
from fastapi.testclient import TestClient
from orders.app import make_app
from orders.gateway import Gateway
from orders.tables import Base
from sqlalchemy import NullPool, create_engine


@dataclass
class Shop:
    client: TestClient
    database: psycopg.Connection
    charges: dict

    def open(self, items=1, stock=1, ordered=False):
        """Start afresh. Item n costs 10 n, and if they are `ordered`, order n is for it."""
        self.charges.clear()
        self.database.execute("delete from orders; delete from items; alter sequence orders_id_seq restart")
        self.database.execute("insert into items select n, 10 * n, %s from generate_series(1, %s) n", (stock, items))
        rows = "select id, false from items where %s order by id"
        self.database.execute(f"insert into orders (item_id, paid) {rows}", (ordered,))
        return self

    def count(self, rows):
        return self.database.execute(f"select count(*) from {rows}").fetchone()[0]


def engine_of(url, **options):
    return create_engine(url.replace("postgresql", "postgresql+psycopg", 1), **options)


@pytest.fixture(scope="session")
def url():
    """Each pytest-xdist worker has a database of its own, and so has each of verifygate's."""
    server, name = os.environ["POSTGRESQL_URL"], f"orders_{os.environ.get('PYTEST_XDIST_WORKER', 'main')}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        if not connection.execute("select from pg_database where datname = %s", (name,)).rowcount:
            connection.execute(f"create database {name}")
            Base.metadata.create_all(engine_of(f"{server}/{name}", poolclass=NullPool))
    return f"{server}/{name}"


@pytest.fixture
def shop(url):
    charges = {}

    def provider(request):
        charges.setdefault(request.headers.get("Idempotency-Key", len(charges)), json.loads(request.content)["amount"])
        return httpx2.Response(200)

    engine = engine_of(url, max_overflow=35)
    gateway = Gateway(httpx2.Client(base_url="http://provider.invalid", transport=httpx2.MockTransport(provider)))
    with TestClient(make_app(engine, gateway)) as client, psycopg.connect(url, autocommit=True) as database:
        yield Shop(client, database, charges)
    engine.dispose()
