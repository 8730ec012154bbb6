import asyncio
import contextvars
import http.client
import runpy
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import strategies

from verifygate import proofs

EXAMPLE = Path(__file__).parents[2] / "examples" / "double_charge"


@pytest.fixture
def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table items (id integer)")
    yield connection
    connection.close()


@pytest.fixture
def open_shop(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return runpy.run_path(str(EXAMPLE / "test_checkout.py"), run_name=__name__)["open_shop"]


def nothing_remains(state, point):
    return proofs.Remains()


def test_should_catch_the_double_charge_when_the_worked_example_runs(repo):
    command = [sys.executable, "-m", "pytest", "-q", "-c", "/dev/null", "-p", "no:cacheprovider", EXAMPLE]

    done = subprocess.run(command, env=repo.env, capture_output=True, text=True)

    assert "2 passed" in done.stdout, done.stdout


def test_should_name_the_query_when_there_is_one_for_each_item(database):
    def load(ids):
        return [database.execute("select * from items where id = ?", (id_,)).fetchall() for id_ in ids]

    with pytest.raises(proofs.ProofFailed, match="100 items take 100 round trips; 10 are allowed") as failure:
        proofs.round_trips(load, inputs=range)

    assert "database.execute" in failure.value.measurements["cause"]["text"]


def test_should_hold_when_items_are_written_in_batches(database):
    def save(ids):
        for start in range(0, len(ids), 25):
            database.cursor().executemany("insert into items values (?)", [(i,) for i in ids[start : start + 25]])

    assert proofs.round_trips(save, inputs=range, batch=25)["counters"] == {"n=10": 1, "n=100": 4}
    with pytest.raises(proofs.ProofFailed, match="4 round trips; 2 are allowed"):
        proofs.round_trips(save, inputs=range, batch=25, at_most=2)


def test_should_count_each_query_once_when_it_goes_through_sqlalchemy():
    import sqlalchemy

    engine = sqlalchemy.create_engine("sqlite://")
    with engine.connect() as connection, pytest.raises(proofs.ProofFailed, match="20 items take 20") as failure:
        proofs.round_trips(lambda ids: [connection.scalar(sqlalchemy.select(i)) for i in ids], inputs=range, n=2)
    engine.dispose()

    assert failure.value.measurements["cause"]["path"] == "tests/proofs/test_boundaries.py"


def test_should_count_a_request_and_its_response_as_one_when_using_http_client(open_shop):
    def post(count):
        for _ in range(count):
            connection = http.client.HTTPConnection(shop.gateway.split("/")[2])
            connection.request("POST", "/", b"x")
            connection.getresponse().read()
            connection.close()

    for shop in open_shop():  # noqa: B007
        with pytest.raises(proofs.ProofFailed, match="10 items take 10 round trips"):
            proofs.round_trips(post, inputs=int, n=1)


def test_should_count_only_the_named_callable_when_others_share_its_class():
    fetch, other = mock.Mock(), mock.Mock()

    measured = proofs.round_trips(lambda ids: [fetch(ids), *map(other, ids)], inputs=range, boundaries=[fetch])

    assert measured["counters"] == {"n=10": 1, "n=100": 1}


def test_should_refuse_when_no_boundary_is_crossed():
    with pytest.raises(ValueError, match="No round trip was seen"):
        proofs.round_trips(list, inputs=range)
    with pytest.raises(ValueError, match="No boundary call was seen"):
        proofs.failpoints(lambda sent: sent.append(1), setup=list, effects=len, remains=nothing_remains)


def send(outbox, key):
    outbox.append(key)


async def send_later(outbox, key):
    await asyncio.sleep(0)
    outbox.append(key)
    await asyncio.sleep(0)


def test_should_fail_before_and_after_the_effect_when_the_boundary_is_a_coroutine():
    async def notify(outbox):
        await send_later(outbox, "k")

    with pytest.raises(proofs.ProofFailed, match="1 of 2 failure points") as failure:
        proofs.failpoints(
            notify, setup=list, effects=len, remains=lambda o, p: proofs.Remains(external=len(o)), boundaries=send_later
        )

    rows = [(row["timing"], row["remains"]["external"], row["problem"]) for row in failure.value.measurements["matrix"]]
    assert rows == [("before", "0", ""), ("ack-lost", "1", "2 effects after the retry")]


def test_should_fail_when_the_operation_swallows_the_error_and_does_nothing():
    def notify(outbox):
        try:
            send(outbox, "k")
        except ConnectionError:
            return

    with pytest.raises(proofs.ProofFailed, match="0 effects though the operation returned"):
        proofs.failpoints(notify, setup=list, effects=len, remains=nothing_remains, boundaries=[send])


def test_should_strike_its_own_threads_and_no_others_when_both_cross_the_boundary():
    stop, bystander = threading.Event(), []

    def chatter():
        while not stop.wait(0.001):
            send(bystander, "noise")

    def notify(outbox):
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor() as pool:
            seen = len(bystander)
            while len(bystander) == seen:
                stop.wait(0.001)
            if not outbox:
                pool.submit(send, outbox, "k").result()

    thread = threading.Thread(target=chatter)
    thread.start()
    try:
        measured = proofs.failpoints(notify, setup=list, effects=len, remains=nothing_remains, boundaries=[send])
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()

    assert [row["response"] for row in measured["matrix"]] == ["raises ConnectionResetError"] * 2


def test_should_fail_when_a_failpoint_never_fires():
    turns = iter(range(100))

    def moody(outbox):
        if next(turns) < 2:
            send(outbox, "k")
        else:
            outbox.append("k")

    with pytest.raises(proofs.ProofFailed, match="fired 0 times"):
        proofs.failpoints(moody, setup=list, effects=len, remains=nothing_remains, boundaries=[send])


def test_should_report_the_users_own_assertion_when_what_remains_is_wrong():
    def remains(outbox, point):
        assert not outbox, "mail went out"
        return proofs.Remains()

    with pytest.raises(proofs.ProofFailed, match=r"ack-lost.*what remains is wrong: mail went out"):
        proofs.failpoints(lambda o: o or send(o, "k"), setup=list, effects=len, remains=remains, boundaries=[send])


def test_should_shrink_to_the_input_when_a_repeat_has_a_second_effect():
    def receive(seen, event):
        if event > 10 or event not in seen:
            seen.append(event)

    with pytest.raises(proofs.ProofFailed, match="Call 2 with 11 left 2 effects"):
        proofs.idempotent(receive, inputs=strategies.integers(0, 1000), setup=list, effects=len)


def test_should_hold_when_many_calls_give_one_effect():
    measured = proofs.idempotent(set.add, inputs=strategies.integers(), setup=set, effects=len, examples=20)

    assert measured == {"calls": 3, "inputs": 20}


def test_should_see_each_set_ups_context_and_wait_for_its_executor_when_the_operation_is_async():
    outbox = contextvars.ContextVar("outbox")

    def setup():
        outbox.set([])
        return outbox.get()

    async def notify(state, value):
        if not (own := outbox.get()):
            asyncio.get_running_loop().run_in_executor(None, lambda: time.sleep(0.02) or own.append(1))

    assert proofs.idempotent(notify, inputs=strategies.integers(), setup=setup, effects=len, examples=3)["inputs"] == 3
