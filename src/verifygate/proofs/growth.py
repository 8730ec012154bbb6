"""The complexity proof."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, Literal, TypeVar

from verifygate.proofs.counting.fit import CLASSES, fit, rank
from verifygate.proofs.counting.meter import Meter, Work
from verifygate.proofs.driving import finish, seeded
from verifygate.proofs.outcome import Result, at_least, conclude, observed_nothing, table
from verifygate.proofs.places import Place, is_project

_T = TypeVar("_T")
Bound = Literal["1", "log n", "n", "n log n", "n^2", "n^3"]
# The name changes whenever the tariff does, so that old baselines are not compared with new counts.
_DEFAULT_COUNTER = "work-1"


def complexity(
    run: Callable[[_T], object],
    *,
    inputs: Callable[[int], _T],
    bound: Bound,
    n: int = 100,
    counter: Literal["work", "instructions"] | Callable[[], float] = "work",
) -> dict[str, Any]:
    """Hold the work of `run(inputs(size))`, at sizes n, 2n, 4n and 8n, to `bound`.

    `counter` is "work" (lines run, plus built-ins by the size of their operands), "instructions"
    (valgrind), or a function that returns a running total. Building the input is never counted.
    """
    __tracebackhide__ = True
    if bound not in CLASSES:
        raise ValueError(f"bound must be one of {', '.join(map(repr, CLASSES))}, not {bound!r}")
    at_least("n", n, 8)
    sizes = [n, 2 * n, 4 * n, 8 * n]
    builders = [partial(inputs, size) for size in (n // 2, *sizes)]  # the first only warms up
    meter = Meter()
    ladder: list[Work] = []
    totals: list[float]
    if counter == "work":
        ladder = [meter.measure(run, build) for build in builders][1:]
        totals, name = [work.total() for work in ladder], _DEFAULT_COUNTER + ("-partial" if meter.unread else "")
    elif counter == "instructions":
        import platform

        from verifygate.proofs.counting import instructions

        with seeded():
            totals = [*instructions.count(run, [build() for build in builders])[1:]]
        name = f"instructions-{platform.machine()}"
    elif callable(counter):
        totals, name = [_own_count(run, build, counter) for build in builders][1:], "custom"
    else:
        raise ValueError(f'counter must be "work", "instructions" or a function, not {counter!r}')
    if not any(totals) and counter != "work":
        return observed_nothing(
            "complexity", "The counter never moved, so nothing was measured. It must return a running total."
        )
    if not any(totals):
        said = 'No Python code ran, so nothing was measured. For compiled code use counter="instructions".'
        return observed_nothing("complexity", said)

    fitted = fit(n, totals, ([work[part] for work in ladder] for part in (ladder[-1] if ladder else ())))
    holds = rank(fitted) <= rank(bound)
    growth = [
        "",
        *(f"x{after / before:.2f}" if before else "" for before, after in pairwise(totals)),
    ]
    rows = [(size, f"{total:,}", step) for size, total, step in zip(sizes, totals, growth, strict=True)]
    message = f"The work grows as {fitted}; its bound is {bound}.\n{table([('n', 'work', 'growth'), *rows])}"
    cause = None
    if not holds:
        cause, costs = _fastest(n, ladder or [meter.measure(run, build) for build in builders][1:])
        if cause:
            message += f"\nIt grows fastest at {cause} ({', '.join(f'{cost:,}' for cost in costs)}): {cause.text}"
    measurements: dict[str, Any] = {"bound": bound, "fitted": fitted}
    if meter.unread:
        measurements["counted_by_line_only"] = sorted(meter.unread)
    counters = {f"n={size}": total for size, total in zip(sizes, totals, strict=True)}
    return conclude(Result("complexity", holds, message, measurements, name, counters, cause=cause))


def _own_count(run: Callable[[Any], object], build: Callable[[], object], counter: Callable[[], float]) -> float:
    with seeded():
        value = build()
        before = counter()
        result = finish(run(value))
        if isinstance(result, Iterator):
            deque(result, maxlen=0)
        return counter() - before


def _fastest(n: int, ladder: list[Work]) -> tuple[Place | None, list[int]]:
    """The line of the steepest class; among those the project's own, and then the dearest."""
    places = sorted({place for place, _ in ladder[-1] if place.line})
    costs = {place: [work[place, False] + work[place, True] for work in ladder] for place in places}

    def steepness(place: Place) -> tuple[int, bool, int]:
        counts = costs[place]
        return rank(fit(n, counts)) if counts[0] else 0, is_project(place.path), counts[-1] - counts[0]

    found = max(places, key=steepness, default=None)
    return found, costs[found] if found else []
