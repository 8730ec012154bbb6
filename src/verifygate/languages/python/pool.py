"""Workers, each on a thread of its own, and the means to run a job while all others wait."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from verifygate.lab.session import Lab
from verifygate.languages.python.runner.results import Route, Run
from verifygate.languages.python.runner.worker import Bench, Edits, Job, Worker

_T = TypeVar("_T")


class Pool:
    """`run` is for tasks given to `submit`. Once `serial` is set, jobs run one at a time.

    `suspects` are tests that failed beside other workers, and passed alone.
    """

    def __init__(self, lab: Lab, bench: Bench, size: int) -> None:
        self.lab, self.bench = lab, bench
        self.serial = False
        self.suspects: set[str] = set()
        self._threads = ThreadPoolExecutor(size, "verifygate")
        self._local = threading.local()
        self._workers: list[Worker] = []
        self._turn = threading.Condition()
        self._running = self._started = self._waiting_to_be_alone = 0
        self._alone = False

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and not issubclass(kind, Exception):
            self.lab.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if kind is not None:
            for worker in self._workers:
                worker.abandon()
        self._threads.shutdown()
        with ThreadPoolExecutor(len(self._workers) or 1) as closers:
            list(closers.map(Worker.close, self._workers))

    def submit(self, task: Callable[..., _T], *arguments: Any) -> "Future[_T]":
        return self._threads.submit(task, *arguments)

    @property
    def worker(self) -> Worker:
        """The calling thread's."""
        if not hasattr(self._local, "worker"):
            self._local.worker = Worker(self.lab, self.bench)
            self._workers.append(self._local.worker)
        own: Worker = self._local.worker
        return own

    def run(self, route: Route, job: Job, edits: Edits | None = None, alone: bool = False) -> Run:
        worker = self.worker
        with self._taking_a_turn(alone or self.serial):
            started, company, clock = self._started, self._running > 1, time.monotonic()
            run = worker.run(route, job, edits)
            _trace(route, job, edits, run, clock)
            run.crowded = company or self._started != started
        if run.waited and run.failure and run.crowded:  # waiting for another worker's port or file may be the cause
            again = self.run(route, job, edits, alone=True)
            if not again.failure and not edits:
                self.suspects.add(run.failure.id)
            return again
        run.crowded = run.crowded and not run.locked  # it had what it shares to itself
        return run

    @contextlib.contextmanager
    def _taking_a_turn(self, alone: bool) -> Iterator[None]:
        with self._turn:
            self._waiting_to_be_alone += alone
            self._turn.wait_for(lambda: not (self._running if alone else self._alone or self._waiting_to_be_alone))
            self._waiting_to_be_alone -= alone
            self._running += 1
            self._started += 1
            self._alone = alone
        try:
            yield
        finally:
            with self._turn:
                self._running -= 1
                self._alone = False
                self._turn.notify_all()


def _trace(route: Route, job: Job, edits: Edits | None, run: Run, started: float) -> None:
    """With VERIFYGATE_TRACE naming a file, a line a job: start, seconds, worker, route, kind, tests, their time."""
    if target := os.environ.get("VERIFYGATE_TRACE"):
        marks = {"watch": "baseline", "seed": "shuffle", "added": "replay", "describe": "parent-cases"}
        kind = next((name for key, name in marks.items() if key in job), "mutant" if edits else "control")
        kind += "-timeout" if run.timeout else "-whole-suite" if kind == "mutant" and "tests" not in job else ""
        times = (f"{started:.3f}", f"{time.monotonic() - started:.3f}", threading.current_thread().name)
        with open(target, "a") as file:
            print(*times, route, kind, len(run.results), f"{sum(r.wall for r in run.results):.3f}", sep="\t", file=file)


def run_to_the_end(pool: Pool, route: Route, job: Job, edits: Edits | None = None, alone: bool = False) -> Run:
    """When a test takes its process down, go on with the tests after it."""
    run = last = pool.run(route, job, edits, alone)
    while last.provenance is None and last.results and not last.fault:
        done = set(run.tests)
        rest = {**job, "skip": [*job.get("skip", ()), *done], "describe": False}
        if job.get("tests") is not None:
            rest["tests"] = [test for test in job["tests"] if test[0] not in done]
        rest["doctests"] = {name: text for name, text in job.get("doctests", {}).items() if name not in done}
        last = pool.run(route, rest, edits, alone)
        run.results += last.results
        run.provenance, run.crowded = last.provenance, run.crowded or last.crowded
    return run
