"""Many clients, released together."""

import threading
import time
from collections.abc import Callable
from typing import Any

# A hundred default stacks reserve 800 MB, which a memory cap may not allow.
_STACK_BYTES = 2 << 20


class Clients:
    """One thread a client, off a barrier. They are daemons, so that a deadlock cannot hold the suite."""

    def __init__(self, client: Callable[[int], object], clients: int) -> None:
        self.errors: dict[int, BaseException] = {}
        barrier = threading.Barrier(clients)

        def attend(number: int) -> None:
            try:
                barrier.wait()
                client(number)
            except BaseException as error:
                self.errors[number] = error

        self.threads = [threading.Thread(target=attend, args=(number,), daemon=True) for number in range(clients)]
        usual = threading.stack_size(_STACK_BYTES)
        try:
            for thread in self.threads:
                thread.start()
        except RuntimeError:
            barrier.abort()
            raise
        finally:
            threading.stack_size(usual)

    def stragglers(self, seconds: float) -> int:
        """Wait for all, and say how many never finished."""
        deadline = time.monotonic() + seconds
        for thread in self.threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return sum(thread.is_alive() for thread in self.threads)


def trouble(errors: dict[int, BaseException], stuck: int, seconds: float) -> str:
    if stuck:
        return f"{stuck} clients had not finished after {seconds:g} s: a deadlock, or too low a timeout"
    if errors:
        first = errors[min(errors)]
        return f"{len(errors)} clients raised, the first with {type(first).__name__}: {first}"
    return ""


async def as_tasks(coroutines: dict[int, Any], timeout: float) -> tuple[dict[int, BaseException], int]:
    import asyncio

    # No task takes a step until this one waits, so they all start in the same turn of the loop.
    tasks = {number: asyncio.ensure_future(coroutine) for number, coroutine in coroutines.items()}
    done, pending = await asyncio.wait(tasks.values(), timeout=timeout)
    outcomes = {number: task.exception() for number, task in tasks.items() if task in done and not task.cancelled()}
    return {number: error for number, error in outcomes.items() if error}, len(pending)
