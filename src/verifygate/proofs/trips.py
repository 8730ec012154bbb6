"""The N+1 proof."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from verifygate.proofs.boundaries import HTTP, REMOTE, Boundaries, Named
from verifygate.proofs.driving import finish, one_loop, seeded
from verifygate.proofs.outcome import Result, at_least, conclude, observed_nothing, table
from verifygate.proofs.places import is_a_test
from verifygate.proofs.watching import Call, Watch

_T = TypeVar("_T")


@one_loop()
def round_trips(
    run: Callable[[_T], object],
    *,
    inputs: Callable[[int], _T],
    n: int = 10,
    boundaries: Iterable[Named] = (),
    batch: int | None = None,
    at_most: int | None = None,
) -> dict[str, Any]:
    """Require that `run(inputs(10 * n))` makes no more round trips than `run(inputs(n))`.

    Queries, HTTP requests, processes and calls to `boundaries` are counted. `batch` allows one more
    for each that many items; `at_most` limits the count itself.
    """
    __tracebackhide__ = True
    at_least("n", n, 1)
    if batch is not None:
        at_least("batch", batch, 2)
    seams = Boundaries(boundaries)

    def calls(size: int) -> list[Call]:
        watch = Watch(seams, lambda seam: seam.named or (seam.dependency in REMOTE and "recv" not in seam.interaction))
        with seeded():
            value = finish(inputs(size), keep_tasks=True)
            with watch.operation():
                result = finish(run(value))
                if isinstance(result, Iterator):
                    deque(result, maxlen=0)
        return watch.calls

    warm_up, few, many = calls(1), calls(n), calls(10 * n)  # a first connection asks questions of its own
    if all(map(_saw_only_the_way_in, (few, many))) and (few or not warm_up):
        remedy = "Call an application in this process, or name the calls to count in boundaries=[...]."
        return observed_nothing("round-trips", f"No round trip was seen, so nothing was measured. {remedy}")
    allowed = len(few) + (-(-10 * n // batch) + (-n // batch) if batch else 0)
    allowed = allowed if at_most is None else min(allowed, at_most)
    holds = len(many) <= allowed
    ladder = table([("n", "round trips"), (n, len(few)), (10 * n, len(many))])
    message = f"{10 * n} items take {len(many)} round trips; {allowed} are allowed.\n{ladder}"
    extra = Counter(call.stack[:1] for call in many) - Counter(call.stack[:1] for call in few)
    cause = None
    if not holds and extra and (stack := extra.most_common(1)[0][0]):
        cause = stack[0]
        message += f"\nThey grow at {cause}: {cause.text}"
    counters: dict[str, float] = {f"n={n}": len(few), f"n={10 * n}": len(many)}
    return conclude(Result("round-trips", holds, message, {"allowed": allowed}, "calls-1", counters, cause=cause))


def _saw_only_the_way_in(calls: list[Call]) -> bool:
    """Whether there was no call, or just the test's own request to a server whose work is out of sight."""
    own = [call for call in calls if call.seam.dependency == HTTP and all(is_a_test(one.path) for one in call.stack)]
    return len(own) == len(calls) <= 1
