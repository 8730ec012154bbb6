import asyncio
import functools
import itertools
import logging
import os
import sqlite3
import threading

import pytest

from verifygate import proofs


@pytest.fixture
def descriptors():
    opened = []
    yield opened
    for descriptor in opened:
        os.close(descriptor)


def test_should_name_descriptors_when_one_is_left_open(descriptors):
    with pytest.raises(AssertionError, match="Descriptors keep growing"):
        proofs.no_leak(lambda: descriptors.append(os.open(os.devnull, os.O_RDONLY)))


@pytest.mark.parametrize("make", [lambda: None, lambda: bytearray(1000)])
def test_should_name_the_line_when_memory_is_kept(make):
    kept = []

    with pytest.raises(proofs.ProofFailed, match=r"(?s)Bytes keep growing.*allocated at tests/proofs/test_leaks.py"):
        proofs.no_leak(lambda: kept.append(make()))


def test_should_fail_when_only_the_high_water_mark_climbs():
    sizes = itertools.count(1)

    with pytest.raises(proofs.ProofFailed, match="Peak bytes keep growing"):
        proofs.no_leak(lambda: bytearray(100 * next(sizes)))


def test_should_name_threads_when_they_never_end():
    stop = threading.Event()
    try:
        with pytest.raises(proofs.ProofFailed, match="Threads keep growing"):
            proofs.no_leak(lambda: threading.Thread(target=stop.wait).start())
    finally:
        stop.set()


def test_should_name_tasks_when_they_never_end():
    async def forget():
        asyncio.ensure_future(asyncio.sleep(3600))  # noqa: RUF006

    with pytest.raises(proofs.ProofFailed, match="Tasks keep growing"):
        proofs.no_leak(forget)


def test_should_hold_when_growth_is_a_bounded_cache_a_log_or_a_brief_thread():
    keys, cached = itertools.count(), functools.lru_cache(maxsize=200)(lambda key: [key] * 50)

    def serve():
        logging.getLogger("shop").warning("served %s", cached(next(keys)))
        threading.Thread(target=int).start()

    assert proofs.no_leak(serve)["leaking"] == []


def test_should_find_the_leak_when_it_is_only_on_a_querys_error_path():
    connection, borrowed = sqlite3.connect(":memory:"), []

    def query():
        borrowed.append(bytearray(4 << 20))
        connection.execute("select 1")
        borrowed.pop()

    assert proofs.no_leak(query, failing="none")["error_paths"] == 0
    with pytest.raises(proofs.ProofFailed, match=r"when sqlite3\.Connection\.execute fails at tests/proofs"):
        proofs.no_leak(query)
    connection.close()


def test_should_fail_file_calls_too_when_asked_to_fail_all(descriptors):
    def careless():
        descriptors.append(os.open(os.devnull, os.O_RDONLY))
        os.read(descriptors[-1], 1)
        os.close(descriptors.pop())

    def careful():
        with open(os.devnull) as file:
            file.read()

    assert proofs.no_leak(careful, failing="all")["error_paths"] == 2
    assert proofs.no_leak(careless)["leaking"] == []
    with pytest.raises(proofs.ProofFailed, match="Descriptors keep growing when read fails"):
        proofs.no_leak(careless, failing="all")
