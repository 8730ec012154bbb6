"""The idempotency proof."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from verifygate.proofs.driving import Effects, finish, fresh, one_loop, wrong_effects
from verifygate.proofs.outcome import Result, at_least, conclude

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_T = TypeVar("_T")


@one_loop()
def idempotent(
    run: Callable[[Any, _T], object],
    *,
    inputs: "SearchStrategy[_T]",
    setup: Callable[[], Any],
    effects: Callable[[Any], Effects],
    calls: int = 3,
    examples: int = 50,
) -> dict[str, Any]:
    """For values drawn from `inputs`, require exactly one effect after each of `calls` calls of `run(state, value)`."""
    __tracebackhide__ = True
    at_least("calls", calls, 2)
    at_least("examples", examples, 1)
    try:
        from hypothesis import HealthCheck, given, settings
    except ImportError:
        raise ImportError("proofs.idempotent needs Hypothesis. Install verifygate with its `proofs` extra.") from None

    class Repeated(Exception):
        pass

    tried = 0

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(inputs)
    def holds(value: _T) -> None:
        nonlocal tried
        tried += 1
        shown = repr(value)
        with fresh(setup) as state:
            for call in range(1, calls + 1):
                finish(run(state, value))
                if wrong := wrong_effects(finish(effects(state))):
                    raise Repeated(f"Call {call} with {shown} left {wrong}, not one.")

    problem = ""
    try:
        holds()
    except Repeated as repeated:
        problem = str(repeated)
    message = problem or f"{calls} calls left one effect, for each of {tried} inputs."
    return conclude(Result("idempotency", not problem, message, {"calls": calls, "inputs": tried}))
