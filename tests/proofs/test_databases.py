"""The proofs, through each real driver of a real PostgreSQL."""

import contextlib
import subprocess
import sys
import textwrap
from typing import Annotated

import asyncpg
import psycopg
import psycopg2
import pytest
import sqlalchemy
from fastapi import Depends, FastAPI
from fastapi.testclient import TestClient
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

from verifygate import proofs

PAY = "insert into paid values (1) on conflict do nothing"
LOCK = "select * from orders for update"


@pytest.fixture
def url(database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("create table paid (id int primary key); create table orders as select 1 as id")
    return database_url


@pytest.fixture
def matrix_of(url):
    """Runs the failpoints of something that pays, and gives the rows."""
    with psycopg.connect(url, autocommit=True) as watcher:

        def count(state):
            return watcher.execute("select count(*) from paid").fetchone()[0]

        def empty():
            watcher.execute("set lock_timeout = '5s'; truncate paid")

        def remains(state, point):
            return proofs.Remains(durable=count(state))

        def matrix(run, setup=None, **how):
            def fresh():
                empty()
                return setup and setup()

            return proofs.failpoints(run, setup=fresh, effects=count, remains=remains, **how)["matrix"]

        yield matrix


def at_the_commit(matrix):
    """What is raised and what is stored, for a commit that is refused and for one whose answer is lost."""
    return [(row["response"], row["remains"]["durable"]) for row in matrix if row["interaction"] == "commit"]


def failing_with(error):
    return [(f"raises {error}", "0"), (f"raises {error}", "1")]


def engine_of(url, **options):
    return sqlalchemy.create_engine(url.replace("postgresql", "postgresql+psycopg"), **options)


def test_should_fail_the_commit_when_it_ends_a_psycopg_transaction_block(url, matrix_of):
    def pay(state):
        with connection.transaction():
            connection.execute(PAY)

    with psycopg.connect(url, autocommit=True) as connection:
        assert at_the_commit(matrix_of(pay)) == failing_with("OperationalError")


def test_should_fail_the_commit_when_it_ends_an_async_psycopg_transaction_block(url, matrix_of):
    async def connect():
        async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
            yield connection

    async def pay(connection):
        async with connection.transaction():
            await connection.execute(PAY)

    assert at_the_commit(matrix_of(pay, connect)) == failing_with("OperationalError")


def test_should_fail_the_commit_when_it_ends_a_psycopg2_block(url, matrix_of):
    def pay(state):
        with connection, connection.cursor() as cursor:
            cursor.execute(PAY)

    with contextlib.closing(psycopg2.connect(url)) as connection:
        assert at_the_commit(matrix_of(pay)) == failing_with("OperationalError")


def test_should_fail_each_query_and_the_commit_when_they_go_through_an_asyncpg_pool(url, matrix_of):
    async def connect():
        async with asyncpg.create_pool(url, min_size=1, max_size=1) as pool:
            yield pool

    async def pay(pool):
        async with pool.acquire() as connection, connection.transaction():
            await connection.fetch(LOCK)
            await connection.execute(PAY)

    matrix = matrix_of(pay, connect)

    assert [row["interaction"] for row in matrix if row["timing"] == "before"] == ["fetch", "execute", "commit"]
    assert at_the_commit(matrix) == failing_with("ConnectionDoesNotExistError")


def test_should_crash_after_a_write_when_it_commits_by_itself(url, matrix_of):
    with psycopg.connect(url, autocommit=True) as connection:
        matrix = matrix_of(lambda state: [connection.execute(text) for text in ("select 1", PAY, "select 2")])

    assert [(row["step"], row["remains"]["durable"]) for row in matrix if row["response"] == "raises Crash"] == [
        (1, "1")
    ]


@pytest.mark.parametrize("through", ["asyncpg", "sqlalchemy"])
def test_should_count_each_query_when_asyncpg_makes_one_for_each_item(url, through):
    async def with_asyncpg(ids):
        async with asyncpg.create_pool(url, min_size=1) as pool:
            return [await pool.fetchval("select $1::int", one) for one in ids]

    async def with_sqlalchemy(ids):
        async with engine.connect() as connection:
            return [await connection.scalar(sqlalchemy.select(one)) for one in ids]

    engine = create_async_engine(url.replace("postgresql", "postgresql+asyncpg"), poolclass=sqlalchemy.NullPool)
    with pytest.raises(proofs.ProofFailed, match="20 items take 20 round trips"):
        proofs.round_trips(with_asyncpg if through == "asyncpg" else with_sqlalchemy, inputs=range, n=2)


def application(engine):
    app = FastAPI()

    def session():
        with Session(engine) as opened:
            yield opened

    @app.post("/pay")
    def pay(db: Annotated[Session, Depends(session)]):
        db.execute(sqlalchemy.text(LOCK))
        db.execute(sqlalchemy.text(PAY))
        db.commit()
        db.execute(sqlalchemy.text(LOCK))
        db.execute(sqlalchemy.text("update orders set id = 1"))
        db.commit()

    @app.get("/orders")
    def orders(count: int, db: Annotated[Session, Depends(session)]):
        return [db.scalar(sqlalchemy.select(one)) for one in range(count)]

    return app


@pytest.mark.parametrize("kept_open", [False, True])
def test_should_see_and_fail_the_applications_queries_when_a_test_client_calls_it(url, matrix_of, kept_open):
    engine = engine_of(url, pool_size=1, max_overflow=0, pool_pre_ping=True)
    client = TestClient(application(engine))
    with client if kept_open else contextlib.nullcontext():
        matrix = matrix_of(lambda state: client.post("/pay").raise_for_status(), timeout=5)
        with pytest.raises(proofs.ProofFailed, match="20 items take 20 round trips"):
            proofs.round_trips(lambda count: client.get("/orders", params={"count": count}), inputs=int, n=2)

    assert at_the_commit(matrix)[:2] == failing_with("OperationalError")
    assert (len({row["step"] for row in matrix}), engine.pool.checkedout()) == (6, 0)
    engine.dispose()


@pytest.mark.parametrize("driver", [psycopg, psycopg2])
def test_should_end_the_row_and_start_the_next_clean_when_a_failure_leaves_a_lock_held(url, matrix_of, driver):
    opened = []

    def pay(state):
        opened.append(connection := driver.connect(url))
        connection.cursor().execute(f"{LOCK}; {PAY}")
        connection.commit()

    with pytest.raises(proofs.ProofFailed, match="4 of 5 failure points") as failure:
        matrix_of(pay, timeout=4)

    (stuck,) = (row for row in failure.value.measurements["matrix"] if row["problem"])
    assert (stuck["step"], stuck["timing"], stuck["retry"]) == (1, "ack-lost", "does not end")
    assert "the retry had not ended after 4 s" in stuck["problem"]
    for connection in opened:
        connection.close()


def test_should_raise_djangos_own_error_when_its_query_or_its_commit_fails(url):
    script = f"""
        import django
        from django.conf import settings
        from verifygate import proofs

        port, name = {url.rpartition(":")[2].split("/")!r}
        database = dict(ENGINE="django.db.backends.postgresql", NAME=name, HOST="127.0.0.1", PORT=port, USER="postgres")
        settings.configure(DATABASES=dict(default=database))
        django.setup()
        from django.db import OperationalError, connection, transaction

        def ask(text):
            with connection.cursor() as cursor:
                cursor.execute(text)
                return cursor.rowcount

        def pay(state):
            try:
                with transaction.atomic():
                    ask({PAY!r})
            except OperationalError:
                print("handled")
                raise

        nothing = lambda state, point: proofs.Remains()
        proofs.failpoints(pay, setup=lambda: ask("truncate paid"), effects=lambda _: ask("table paid"), remains=nothing)
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)

    assert (done.stdout.split(), done.stderr) == (["handled"] * 4, "")
