"""Red-green: each new or changed case, run on the parent's code.

A red is a failure there that comes again, and that the same request on today's code does not have.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from verifygate.engine.baseline import Baseline
from verifygate.engine.fair_control import is_earned
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Bounds, CaseResult, Parent, RunRequest, Seconds
from verifygate.model.evidence import Gap, Outcome, Replay, reds

_LEAST_MEMORY_MB = 2048
_READS_SOURCE = "It reads the changed source, so a failure shows nothing."


@dataclass(frozen=True)
class ChangedTest:
    """A case that is `new`, or else altered. Those that one definition gives rise to share a `family`."""

    new: bool
    family: str
    line: int


def replay(
    pool: Pool, baseline: Baseline, changed: Mapping[str, ChangedTest], *, fix: bool, parent_differs: bool = True
) -> list[Replay]:
    listed = [name for name in baseline.results if name in changed]
    readers = {
        one.id: replace(one, outcome=Outcome.SKIPPED, output=_READS_SOURCE)
        for one in baseline.results.values()
        if one.reads_source
    }
    names, found = [name for name in listed if name not in readers], {**baseline.results, **readers}
    if names and parent_differs:
        trial = parent_request(baseline, names)
        found |= _outcomes(pool, trial)
        red = [name for name in names if found[name].outcome is Outcome.FAILED and name not in baseline.failing]
        found.update(_unearned(pool, trial.only(red), found, fix or len(names) > 1) if red else ())
    return [
        Replay(
            test=name,
            head=baseline.results[name].outcome,
            parent=found[name].outcome,
            path=baseline.cases[name].defined_in,
            line=changed[name].line,
            new=changed[name].new,
            head_output=baseline.results[name].output if name in baseline.failing else "",
            parent_output=found[name].output if found[name].failed or name in readers else "",
        )
        for name in listed
    ]


def parent_request(baseline: Baseline, names: Sequence[str]) -> RunRequest:
    """A hang may be the bug. The limits are wider than a mutant's, since the parent may only be slower."""
    setup = max(result.took.wall for result in baseline.run.results)
    took = ((name, baseline.results[name].took) for name in names)
    tests = tuple((name, Seconds(5 + setup + 10 * own.cpu, 10 + setup + 10 * own.wall)) for name, own in took)
    loading = 60 + 10 * baseline.run.loading.cpu
    bounds = Bounds(max(_LEAST_MEMORY_MB, 4 * baseline.run.memory_mb), Seconds(loading, loading), tests)
    request = baseline.request(baseline.fresh_route, names)
    return replace(request, edit=Parent.WITH_NEW_TESTS, bounds=bounds, explain=True)


def _outcomes(pool: Pool, request: RunRequest) -> dict[str, CaseResult]:
    """One for each test asked for. No answer is an error, and so neither red nor green."""
    run = pool.run_to_the_end(request)
    why = f"{run.foreign[0]} was loaded from outside the snapshot." if run.foreign else run.explanation
    ran = {} if run.foreign else {result.id: result for result in run.results}
    return {name: ran.get(name) or _no_answer(name, why or "The run ended without it.") for name in request.tests or ()}


def _no_answer(name: str, why: str) -> CaseResult:
    return CaseResult(name, Outcome.ERROR, output=why)


def _unearned(
    pool: Pool, trial: RunRequest, first: Mapping[str, CaseResult], repeat: bool
) -> Iterator[tuple[str, CaseResult]]:
    red = trial.tests or ()
    # Running out of CPU time is slow to repeat, and is never the machine's doing.
    unsure = [name for name in red if first[name].late or (repeat and not first[name].hung)]
    again = _outcomes(pool, trial.only(unsure[::-1])) if unsure else {}
    control = _outcomes(pool, replace(trial, edit=None))
    for name in red:
        if not is_earned(first[name].outcome, control[name].outcome):
            why = f"Run in the same way, it does not pass with the change either.\n{control[name].output}"
            yield name, _no_answer(name, why)
        elif name in again and again[name].outcome is not Outcome.FAILED:
            yield name, again[name]


def without_flaky_reds(replays: Sequence[Replay], flaky: frozenset[str]) -> list[Replay]:
    why = "The test is flaky, so its failure shows nothing."
    return [
        replace(one, parent=Outcome.ERROR, parent_output=why)
        if one.test in flaky and one.parent is Outcome.FAILED
        else one
        for one in replays
    ]


def green_families(replays: Sequence[Replay], changed: Mapping[str, ChangedTest]) -> list[list[str]]:
    """The new cases of each test of which none fails on the parent. One red row speaks for its neighbours."""
    cleared = {changed[one.test].family for one in replays if one.parent not in (Outcome.PASSED, Outcome.SKIPPED)}
    found = defaultdict(list)
    for one in replays:
        if one.new and one.head is one.parent is Outcome.PASSED and changed[one.test].family not in cleared:
            found[changed[one.test].family].append(one.test)
    return list(found.values())


def undecided(replays: Sequence[Replay]) -> Iterator[Gap]:
    """In a fix with no red, a test that gave no answer on the parent may be the red one."""
    unanswered = [one for one in replays if one.parent is Outcome.ERROR and one.head is Outcome.PASSED]
    if unanswered and not reds(replays):
        said = unanswered[0].parent_output.strip().rpartition("\n")[2][:300]
        remedy = "Have the test itself, not its file's set-up, meet the bug, with what the parent can import."
        yield Gap("red-green", f"{unanswered[0].test} gave no answer on the parent: {said}", remedy)
