"""The failpoint proof, and its partial-completion matrix."""

import gc
import threading
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

from verifygate.proofs.boundaries import DATABASE, FILE, REMOTE, Boundaries, Boundary, Named
from verifygate.proofs.connections import Connections
from verifygate.proofs.deadline import Stuck, within
from verifygate.proofs.driving import Effects, finish, fresh, one_loop, wrong_effects
from verifygate.proofs.failures import error_of, refuse
from verifygate.proofs.handoffs import sparing_portals
from verifygate.proofs.outcome import Result, begin, conclude, observed_nothing, table
from verifygate.proofs.places import short
from verifygate.proofs.watching import Call, Watch

_NEVER_ENDS = "does not end"
Timing = Literal["before", "ack-lost", "after-durable-write"]


@dataclass(frozen=True)
class Failpoint:
    """The operation's `step`-th boundary call, which is its `call`-th to that dependency; both count from 1."""

    step: int
    call: int
    dependency: str
    interaction: str
    timing: Timing
    where: str


@dataclass(frozen=True)
class Remains:
    """What a failure left behind: in your own stores, in other systems, and in front of the user."""

    durable: object = ""
    external: object = ""
    visible: object = ""


class _Crash(BaseException):
    """The process dies here, so no `except Exception` gets to tidy up."""


class _Crashed(Exception):
    """A crash, once it has left the application."""


def _wanted(seam: Boundary) -> bool:
    return seam.named or seam.dependency in REMOTE or (seam.dependency == FILE and seam.writes)


@one_loop()
def failpoints(
    run: Callable[[Any], object],
    *,
    setup: Callable[[], Any],
    effects: Callable[[Any], Effects],
    remains: Callable[[Any, Failpoint], Remains],
    retry: Callable[[Any], object] | None = None,
    boundaries: Iterable[Named] = (),
    durable: Iterable[Named] = (),
    error: Callable[[Failpoint], BaseException] | None = None,
    timeout: float = 20,
) -> dict[str, Any]:
    """Fail each boundary call of `run(state)` in turn, retry, and require exactly one effect.

    Every attempt gets a new `setup()`. `remains(state, point)` says, and may assert, what the failure
    left. `retry` defaults to `run`, and is called only when the failure reached the caller.
    Each attempt, with its retry, has `timeout` seconds.
    """
    __tracebackhide__ = True
    begin("failpoints")
    seams = Boundaries(boundaries, durable)
    for _ in range(2):  # the first run warms up: a first connection asks questions of its own
        with fresh(setup) as state:
            clean = Watch(seams, _wanted)
            with clean.operation():
                finish(run(state))
            if wrong := wrong_effects(finish(effects(state))):
                return conclude(Result("failpoints", False, f"A run with no failure left {wrong}, not one."))
    if not clean.calls:
        remedy = "Name the calls in boundaries=[...]."
        return observed_nothing("failpoints", f"No boundary call was seen, so there is nothing to fail. {remedy}")

    def play(point: Failpoint, target: Call, row: dict[str, Any], used: Connections, state: Any) -> None:
        is_a_crash = point.timing == "after-durable-write"
        failure = _Crash() if is_a_crash else (error and error(point))
        fired, raised = _inject(seams, target, point.timing, failure, partial(run, state), used)
        if is_a_crash:  # a process that dies takes its transactions with it
            used.release()
        row["response"] = f"raises {raised}" if raised else "returns"
        row["problem"] = "" if fired == 1 else f"the failpoint fired {fired} times: the calls differ between runs"
        try:
            left = finish(remains(state, point))
        except AssertionError as complaint:
            left, row["problem"] = Remains(), f"what remains is wrong: {complaint}"
        if not isinstance(left, Remains):
            raise TypeError(f"remains must return proofs.Remains(durable, external, visible), not {left!r}")
        row["remains"], row["retry"] = {name: str(value) for name, value in vars(left).items()}, _NEVER_ENDS
        with Watch(seams, _wanted, before=lambda call: used.note(call.seam)).operation():
            row["retry"], wrong = _recover(retry or run, effects, state, needed=bool(raised))
        row["problem"] = row["problem"] or wrong

    matrix = []
    for call, point, target in _points(clean.calls):
        row, used = _describe(clean.calls, call, point, target), Connections()
        matrix.append(row)
        with fresh(setup) as state:
            try:
                with within(timeout, used.cancel):
                    play(point, target, row, used, state)
            except* Stuck:
                what = "the retry" if row["retry"] else "the operation"
                row["retry"] = row["retry"] and _NEVER_ENDS
                row["problem"] = f"{what} had not ended after {timeout:g} s: the failure may have left a lock held"
            finally:
                used.release()

    broken = [row for row in matrix if row["problem"]]
    lines = [f"{len(matrix) - len(broken)} of {len(matrix)} failure points end in exactly one effect."]
    columns = ("step", "dependency", "interaction", "timing", "where", "problem")
    lines.append(table([columns, *(tuple(row[name] or "none" for name in columns) for row in matrix)]))
    lines += dict.fromkeys(f"Design finding at {row['where']}: {row['finding']}." for row in matrix if row["finding"])
    places = sorted({(short(place.path), place.line) for call in clean.calls for place in call.stack})
    return conclude(Result("failpoints", not broken, "\n".join(lines), {"matrix": matrix, "lines": places}))


def _points(calls: list[Call]) -> Iterable[tuple[Call, Failpoint, Call]]:
    """Each call's failure points, with the call at which each strikes."""
    for call in calls:
        seam = call.seam
        ordinal = sum(earlier.seam.dependency == seam.dependency for earlier in calls[: call.index + 1])
        write = next((later for later in calls[call.index + 1 :] if later.durable), None)
        timings: dict[Timing, Call | None] = {"before": call, "ack-lost": call, "after-durable-write": write}
        for timing, target in timings.items():
            if target:
                point = Failpoint(call.index + 1, ordinal, seam.dependency, seam.interaction, timing, call.where)
                yield call, point, target


def _inject(
    seams: Boundaries,
    target: Call,
    timing: Timing,
    failure: BaseException | None,
    run: Callable[[], object],
    used: Connections,
) -> tuple[int, str]:
    """Calls are matched by place and count there, since threads and tasks may interleave them differently."""
    fired: list[int] = []
    once = threading.Lock()

    def strikes(call: Call) -> bool:
        if is_the_one := call.identity == target.identity and once.acquire(blocking=False):
            fired.append(call.index)
        return is_the_one

    def before(call: Call) -> None:
        used.note(call.seam)
        if timing == "before" and strikes(call):
            refuse(call.seam, failure)

    def after(call: Call) -> None:
        if timing != "before" and strikes(call):
            raise failure or error_of(call.seam, arrived=True)

    raised = ""
    try:
        with sparing_portals(_Crash, _Crashed), Watch(seams, _wanted, before, after).operation():
            finish(run())
    except (Exception, _Crash, BaseExceptionGroup) as error:
        raised = "Crash" if fired and isinstance(failure, _Crash) else type(error).__name__.strip("_")
    # The traceback would keep the failed attempt's connections, and their locks, alive.
    if failure:
        failure.__traceback__ = None
    gc.collect()
    return len(fired), raised


def _recover(
    retry: Callable[[Any], object], effects: Callable[[Any], Effects], state: Any, *, needed: bool
) -> tuple[str, str]:
    """What the retry did, and what is wrong afterwards."""
    outcome = "succeeds" if needed else "is not needed"
    if needed:
        try:
            finish(retry(state))
        except Exception as error:
            return f"raises {type(error).__name__}", f"the retry raised {type(error).__name__}: {error}"
    wrong = wrong_effects(finish(effects(state)))
    when = "after the retry" if needed else "though the operation returned"
    return f"{outcome}, leaving {wrong or 'one effect'}", wrong and f"{wrong} {when}"


def _describe(calls: list[Call], call: Call, point: Failpoint, target: Call) -> dict[str, Any]:
    done = calls[: target.index + (point.timing != "before")]
    outside = call.seam.writes and not call.durable and call.seam.dependency not in (DATABASE, FILE)
    unrecorded = outside and len(calls) > 1 and not any(earlier.durable for earlier in calls[: call.index])
    return {
        **asdict(point),
        "response": _NEVER_ENDS,
        "remains": asdict(Remains()),
        "retry": "",
        "already_done": [f"{earlier.seam.dependency} {earlier.seam.interaction}" for earlier in done],
        "seam": target.seam.name,
        "scope": "this operation's threads, once",
        "finding": "an outside change can finish before any durable record of intent" if unrecorded else "",
    }
