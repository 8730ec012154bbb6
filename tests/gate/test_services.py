"""Tests that reach a real PostgreSQL or Redis, from several workers."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from shop import ENGINE, MUTATION, START, WEAK, assert_only_the_boundary_survives, jobs

EXAMPLE = Path(__file__).parents[2] / "examples/service"
TWO = ("--workers", "2")
# Another worker's run would put a second row beside this test's.
ALONE = """
    import os, time
    import pytest

    {client}

    @pytest.fixture(autouse=True)
    def alone():
        assert add() == 1
        yield
        time.sleep(0.02)
        assert clear() == 1
"""
LIBPQ = """import {driver}

    def ask(text):
        connection = {driver}.connect(os.environ["URL"]{suffix})
        with connection, connection.cursor() as cursor:
            cursor.execute(text)
            count = cursor.rowcount
        connection.close()
        return count

    def add():
        ask("create table if not exists seats (); insert into seats default values")
        return ask("table seats")

    def clear():
        return ask("delete from seats")"""
REDIS = """import redis
    client = redis.from_url(os.environ["URL"])
    add, clear = lambda: client.incr("seats"), lambda: int(client.getdel("seats"))"""
ASYNC = """import asyncio
    {connect}

    add, clear = lambda: asyncio.run(ask(1)), lambda: asyncio.run(ask(-1)) + 1"""
SEATS = "create table if not exists seats as select 0 as n"
ASYNC_CLIENTS = {
    "asyncpg": f"""import asyncpg
    async def ask(step):
        connection = await asyncpg.connect(os.environ["URL"])
        await connection.execute("{SEATS}")
        count = await connection.fetchval(f"update seats set n = n + {{step}} returning n")
        await connection.close()
        return count""",
    "psycopg.async": f"""import psycopg
    async def ask(step):
        async with await psycopg.AsyncConnection.connect(os.environ["URL"]) as connection:
            await connection.execute("{SEATS}")
            cursor = await connection.execute(f"update seats set n = n + {{step}} returning n")
            return (await cursor.fetchone())[0]""",
    "redis.asyncio": """import redis.asyncio
    async def ask(step):
        async with redis.asyncio.from_url(os.environ["URL"]) as client:
            return await client.incrby("seats", step)""",
}
CLIENTS = {
    **{driver: LIBPQ.format(driver=driver, suffix="") for driver in ("psycopg", "psycopg2")},
    **{name: ASYNC.format(connect=text) for name, text in ASYNC_CLIENTS.items()},
    "redis": REDIS,
}
OWN = ' + os.environ.get("PYTEST_XDIST_WORKER", "")'


def conftest(client):
    return {**START, "tests/conftest.py": ALONE.format(client=client)}


def settings(**values):
    return {"verifygate.toml": "".join(f"{key} = {value!r}\n" for key, value in values.items())}


@pytest.mark.parametrize("driver", CLIENTS)
def test_should_take_turns_and_say_why_when_the_workers_share_a_service(repo, request, driver):
    number = {"redis": 3, "redis.asyncio": 6}.get(driver)
    url = f"{request.getfixturevalue('redis_url')}/{number}" if number else request.getfixturevalue("database_url")
    repo.change(conftest(CLIENTS[driver]), WEAK)

    run = repo.check(*ENGINE, *TWO, env={"URL": url})

    assert_only_the_boundary_survives(run)
    assert (run.report["findings"], run.report["cache"][0]["not_kept"]) == ([], "a test used the network")
    assert f"database `{url.rpartition('/')[2]}`" in run.output and "one at a time" in run.output


def test_should_run_side_by_side_when_a_command_prepares_a_database_for_each_worker(repo, database_url):
    create = "import os, psycopg\nurl = os.environ['URL']\nname = url.rpartition('/')[2]" + OWN
    create += "\npsycopg.connect(url, autocommit=True).execute(f'create database {name}')\n"
    base = {**conftest(LIBPQ.format(driver="psycopg2", suffix=OWN)), "scripts/create.py": create}
    repo.change({**base, **settings(workers=2, prepare_command="python scripts/create.py")}, WEAK)

    run = repo.check(*ENGINE, env={"URL": database_url})

    assert_only_the_boundary_survives(run)
    assert "one at a time" not in run.output
    for worker in ("gw0", "gw1"):
        with psycopg.connect(database_url + worker) as connection:
            assert connection.execute("table seats").rowcount == 0


@pytest.mark.parametrize("existing", [[], ["gw0"]])
def test_should_use_the_one_database_when_a_workers_own_does_not_exist(repo, database_url, existing):
    with psycopg.connect(database_url, autocommit=True) as connection:
        for worker in existing:
            connection.execute(f"create database {connection.info.dbname}{worker}")
    repo.change(conftest(LIBPQ.format(driver="psycopg2", suffix=OWN)), WEAK)
    run = repo.check(*MUTATION, *TWO, env={"URL": database_url})
    assert (run.item("suite"), run.statuses()) == ("pass", {"killed", "survived"})


def test_should_fork_no_connection_when_one_is_opened_at_import(repo, database_url, tmp_path):
    shared = "import os, psycopg2\nCONNECTION = psycopg2.connect(os.environ['URL'])\n"
    shared += "def pytest_runtest_setup():\n    CONNECTION.cursor().execute('select 1')\n"
    repo.change({**START, "tests/conftest.py": shared}, WEAK)

    run = repo.check(*MUTATION, env={"URL": database_url, "VERIFYGATE_TRACE": str(tmp_path / "trace")})

    assert_only_the_boundary_survives(run)
    assert "a connection is open after collection" in run.output
    assert ("warm", "mutant") not in jobs(tmp_path / "trace")


LEAVES = {
    "src/shop/seats.py": """
        def visit(client):
            client.set("seat", 1)
            client.delete("seat")
            return 1 + 1
    """,
    "tests/test_seats.py": """
        import os, redis
        from shop.seats import visit

        def test_should_leave_the_seat():
            client = redis.from_url(os.environ["URL"])
            assert client.dbsize() == 0
            visit(client)
            assert client.dbsize() == 0
    """,
}


@pytest.mark.parametrize(("database", "resets"), [(4, False), (5, True)])
def test_should_credit_no_kill_when_it_is_an_earlier_mutants_data_that_fails_the_test(
    repo, redis_url, database, resets
):
    files = {"scripts/flush.py": "import os, redis\nredis.from_url(os.environ['URL']).flushdb()"}
    files |= settings(reset_command="python scripts/flush.py") if resets else {}
    repo.change({**START, **files}, LEAVES)
    # With a second worker, a mutant of the sum may rightly survive before any data has been left.
    run = repo.check(*MUTATION, "--workers", "1", env={"URL": f"{redis_url}/{database}"})

    assert run.statuses("1 + 1") == {"survived" if resets else "error"}
    assert ("reset-command" in run.output, "killed" in run.statuses("delete")) == (not resets, resets)


def test_should_name_the_command_and_what_it_said_when_preparing_fails(repo):
    run = repo.change({**START, **settings(prepare_command="echo no server; exit 3")}, WEAK).check(*MUTATION)
    assert (run.exit, "`prepare-command` ended with status 3" in run.stderr, "no server" in run.stderr) == (
        2,
        True,
        True,
    )


MIGRATION = {"alembic/versions/1a_add-seats.py": "def upgrade():\n    print('seats')\n"}
LOADS = """
import importlib.util
spec = importlib.util.spec_from_file_location("step", "alembic/versions/1a_add-seats.py")
spec.loader.exec_module(step := importlib.util.module_from_spec(spec))
"""


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"tests/conftest.py": LOADS}, "missing"),
        ({"tests/conftest.py": LOADS + "def pytest_runtest_setup():\n    step.upgrade()\n"}, "tested"),
        ({"scripts/up.py": LOADS + "step.upgrade()\n", **settings(prepare_command="python scripts/up.py")}, "tested"),
    ],
)
def test_should_judge_a_migration_by_whether_it_is_run(repo, files, status):
    run = repo.change({**START, **files}, MIGRATION).check(*MUTATION)
    assert (run.rows("symbol", "migration"), run.report["mutants"]) == ({status}, [])
    assert ("Make the tests' database by migrating" in run.output) == (status == "missing")


def test_should_fail_only_its_three_proofs_until_they_are_mended_when_the_example_is_run(repo, postgresql):
    def failing(*parts):
        for part in parts:
            shutil.copytree(EXAMPLE / part, repo.root, dirs_exist_ok=True)
        command, env = [sys.executable, "-B", "-m", "pytest", "-q"], {**repo.env, "POSTGRESQL_URL": postgresql}
        done = subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True)
        return done.returncode, re.findall(r"^E +\S+ProofFailed: (.*)", done.stdout, re.M), done.stdout.count("FAILED ")

    status, (trips, failpoints, race), count = failing("base", "change")

    assert (status, count, failing("mended")) == (1, 3, (0, [], 0))
    assert ("round trips" in trips, "failure points" in failpoints, "orders, not one" in race) == (True, True, True)


def test_should_not_start_over_without_names_when_a_test_that_passed_under_one_fails_once(repo, tmp_path):
    once = """
        import os, pathlib, pytest

        @pytest.fixture(autouse=True)
        def stumble(request):
            name = os.environ.get("PYTEST_XDIST_WORKER", "none")
            with open(os.environ["SCRATCH"] + "/names", "a+") as log:
                log.seek(0)
                earlier = log.read().split().count(name + request.node.name)
                print(name + request.node.name, file=log)
            assert earlier != 1
    """
    repo.change({**START, "tests/conftest.py": once}, WEAK).check("--only", "order", *TWO)
    names = (tmp_path / "names").read_text().split()
    assert max(map(names.count, names)) > 1 and all(name.startswith("gw") for name in names)
