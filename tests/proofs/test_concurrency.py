import asyncio
import threading
import time

import pytest

from verifygate import proofs

ONE_LOCK = threading.Lock()


def book_carelessly(seats, client):
    if not seats:
        seats.append(client)


def book_under_a_lock(seats, client):
    with ONE_LOCK:
        if seats:
            raise LookupError("sold out")
        seats.append(client)


async def book_across_an_await(seats, client):
    if not seats:
        await asyncio.sleep(0)
        seats.append(client)


@pytest.mark.parametrize("book", [book_carelessly, book_across_an_await, lambda s, c: book_across_an_await(s, c)])
def test_should_see_several_effects_when_a_check_and_its_act_are_apart(book):
    with pytest.raises(proofs.ProofFailed, match=r"100 clients left \d+ effects, not one"):
        proofs.race(book, setup=list, effects=len)


def test_should_hold_when_the_losers_are_refused():
    measured = proofs.race(book_under_a_lock, setup=list, effects=len, refusals=(LookupError,), times=2)

    assert measured == {"clients": 100, "times": 2, "passed": 2}


def test_should_fail_when_a_client_raises_what_is_no_refusal():
    with pytest.raises(proofs.ProofFailed, match="99 clients raised, the first with LookupError: sold out"):
        proofs.race(book_under_a_lock, setup=list, effects=len)


def test_should_report_a_deadlock_when_clients_never_finish():
    with pytest.raises(proofs.ProofFailed, match="100 clients had not finished"):
        proofs.race(lambda state, client: asyncio.Event().wait(), setup=list, effects=len, timeout=0.5)


def test_should_refuse_when_there_are_too_few_clients():
    with pytest.raises(ValueError, match="clients must be a whole number of at least 100, not 5"):
        proofs.race(book_carelessly, setup=list, effects=len, clients=5)


def wait_under_the_lock(client):
    time.sleep(0)
    with ONE_LOCK:
        time.sleep(0.001)


def compute_under_the_lock(client):
    ONE_LOCK.acquire()
    total = 0
    for number in range(10):
        total += number
    ONE_LOCK.release()


def count_under_the_lock_and_wait_outside(client):
    with ONE_LOCK:
        client += 1
    time.sleep(0)


@pytest.mark.parametrize("serve", [wait_under_the_lock, compute_under_the_lock])
def test_should_name_the_lock_when_it_lets_one_client_in_at_a_time(serve):
    with pytest.raises(AssertionError, match="1 of 100 clients were inside at once") as failure:
        proofs.parallel(serve)

    assert failure.value.measurements["lock"] == "ONE_LOCK"


@pytest.mark.parametrize("serve", [count_under_the_lock_and_wait_outside, lambda client: sum(range(client))])
def test_should_count_every_client_when_no_lock_is_held_over_the_work(serve):
    assert proofs.parallel(serve)["inside"] == 100


def test_should_count_the_pool_exactly_when_a_semaphore_limits_it():
    pool = threading.Semaphore(40)

    def serve(client):
        with pool:
            time.sleep(0)

    assert proofs.parallel(serve, at_least=40, times=1)["inside"] == 40


def test_should_name_the_lock_when_tasks_wait_for_it():
    lock = asyncio.Lock()

    async def serve(client):
        async with lock:
            await asyncio.sleep(0)

    with pytest.raises(proofs.ProofFailed, match=r"(?s)1 of 100.*waited for lock at"):
        proofs.parallel(serve)


def test_should_tell_awaiting_from_blocking_when_clients_are_tasks():
    async def blocking(client):
        time.sleep(0)

    assert proofs.parallel(lambda client: asyncio.sleep(0))["inside"] == 100
    with pytest.raises(proofs.ProofFailed, match=r"(?s)1 of 100.*time\.sleep"):
        proofs.parallel(blocking)
