"""Runs side by side, or one while all others wait, and where their time went."""

import contextlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from enum import StrEnum
from typing import Any, ParamSpec, TypeVar

from verifygate.engine.runner import Mutation, Parent, Runner, RunRequest, RunResult
from verifygate.lab.budget import Budget, OutOfTime

_P = ParamSpec("_P")
_T = TypeVar("_T")
# A test whose id differs in every process cannot be skipped, and would be met again for ever.
_MOST_RESTARTS = 200


class Purpose(StrEnum):
    BASELINE = "baseline"
    SHUFFLE = "shuffle"
    PARENT_CASES = "parent-cases"
    REPLAY = "replay"
    MUTANT = "mutant"
    CONTROL = "control"


def purpose_of(request: RunRequest) -> Purpose:
    if isinstance(request.edit, Mutation):
        return Purpose.MUTANT
    if isinstance(request.edit, Parent):
        return Purpose.PARENT_CASES if request.describe else Purpose.REPLAY
    if request.shuffle is not None:
        return Purpose.SHUFFLE
    return Purpose.BASELINE if request.tests is None and request.bounds is None else Purpose.CONTROL


class Pool:
    """`run` is for tasks given to `submit`. While it is `serial`, runs take turns; `collided` says that they had to.

    `old_failures` are digests of what the parent has been seen to fail, in this check or in an earlier one.
    """

    def __init__(self, runner: Runner, size: int = 1, budget: Budget | None = None) -> None:
        self.runner, self.size, self.budget = runner, size, budget or Budget()
        self.serial = not runner.abilities.keeps_apart
        self.collided = False
        self.old_failures: set[str] = set()
        self.spent: dict[Purpose, float] = defaultdict(float)
        self._threads = ThreadPoolExecutor(size, "verifygate")
        self._tasks: list[Future[Any]] = []
        self._turn = threading.Condition()
        self._running = self._started = self._waiting_to_be_alone = 0
        self._alone = False

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.runner.abandon()
        self._threads.shutdown()

    def submit(self, task: Callable[_P, _T], *arguments: _P.args, **named: _P.kwargs) -> "Future[_T]":
        future = self._threads.submit(task, *arguments, **named)
        self._tasks.append(future)
        return future

    def settle(self) -> None:
        """Wait for every task so far."""
        wait(self._tasks)

    def take_turns(self) -> None:
        self.serial = self.collided = True

    def try_company(self, request: RunRequest, passes: Callable[[RunResult], bool]) -> None:
        """A runner that cannot keep runs apart gets company only if this request passes beside its own copies."""
        if self.serial and not self.collided and self.size > 1:
            self.settle()
            self.serial = False
            copies = [self.submit(self._run_once, request, False) for _ in range(self.size)]
            if not all([passes(copy.result()) for copy in copies]):  # noqa: C419  (every copy must have ended)
                self.take_turns()

    def run(self, request: RunRequest, alone: bool = False) -> RunResult:
        run = self._run_once(request, alone)
        if run.contended and run.crowded and (run.failure or run.errors):
            again = self._run_once(request, alone=True)
            recovered = run.failure and not again.failure and request.edit is None
            return replace(again, wavered=frozenset({run.failure.id} if run.failure and recovered else ()))
        return replace(run, crowded=False) if run.exclusive else run

    def run_to_the_end(self, request: RunRequest, alone: bool = False) -> RunResult:
        """When a test takes its process down, go on with the tests after it."""
        run = self.run(request, alone)
        for _ in range(_MOST_RESTARTS):
            if not run.cut_short:
                break
            done, known = set(run.tests), {case.id for case in run.cases}
            rest = replace(request, skip=request.skip | done)
            if request.tests is not None:
                rest = request.only([test for test in request.tests if test not in done])
            more = self.run(rest, alone)
            run = replace(
                more,
                results=run.results + more.results,
                cases=run.cases + tuple(case for case in more.cases if case.id not in known),
                foreign=tuple(dict.fromkeys(run.foreign + more.foreign)),
                memory_mb=max(run.memory_mb, more.memory_mb),
                left_files=run.left_files or more.left_files,
                crowded=run.crowded or more.crowded,
                wavered=run.wavered | more.wavered,
            )
        return run

    def _run_once(self, request: RunRequest, alone: bool) -> RunResult:
        with self._taking_a_turn(alone or self.serial):
            if request.optional and self.budget.is_spent:
                raise OutOfTime
            started, company, clock = self._started, self._running > 1, self.budget.used
            try:
                run = self.runner.run(request)
            finally:
                with self._turn:
                    self.spent[purpose_of(request)] += self.budget.used - clock
            _trace(request, run, clock, self.budget.used - clock)
            return replace(run, crowded=run.crowded or company or self._started != started)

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


def _trace(request: RunRequest, run: RunResult, started: float, seconds: float) -> None:
    """With VERIFYGATE_TRACE naming a file, a line a run: start, seconds, worker, route, kind, tests, their time."""
    if target := os.environ.get("VERIFYGATE_TRACE"):
        whole = isinstance(request.edit, Mutation) and request.tests is None
        kind = purpose_of(request) + ("-timeout" if run.timed_out else "-whole-suite" if whole else "")
        where = (f"{started:.3f}", f"{seconds:.3f}", threading.current_thread().name, request.route.name)
        in_tests = f"{sum(result.took.wall for result in run.results):.3f}"
        with open(target, "a") as file:
            print(*where, kind, len(run.results), in_tests, sep="\t", file=file)
