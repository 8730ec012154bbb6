"""The text that the `net` commands print."""

from collections.abc import Iterable, Iterator, Sequence

from verifygate.testgen.net.model import Ranking, Tier, Unit
from verifygate.testgen.net.pinned import Netting
from verifygate.testgen.search.groups import NEVER
from verifygate.testgen.search.outcome import GuardedRun, Status

_SHOWN = 10


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _section(title: str, lines: Sequence[str], limit: int | None = _SHOWN, header: str = "") -> Iterator[str]:
    if lines:
        yield f"\n{title} ({len(lines)})"
        yield from (f"  {line}" for line in (*filter(None, [header]), *lines[:limit]))
        if limit and len(lines) > limit:
            yield f"  and {len(lines) - limit} more; --json lists them all"


def _table(title: str, units: Sequence[Unit], limit: int | None = _SHOWN) -> Iterator[str]:
    rows = [
        f"{unit.churn:5} {unit.branches:9} {unit.references:5} {unit.tier:5}  {unit.id}"
        + f"  ({', '.join(unit.groups)})" * bool(unit.groups)
        for unit in units
    ]
    return _section(title, rows, limit, "churn  branches  refs  tier  unit")


def _reasons(units: Iterable[Unit]) -> list[str]:
    return [
        f"{unit.id}: {unit.reason}" + f"\n    {unit.seam}" * (unit.tier is Tier.SEAM and bool(unit.seam))
        for unit in units
    ]


def _promotions(ranking: Ranking) -> Iterator[str]:
    lines = [f"{each.id}: tier {each.was} to {each.tier}, because: {each.reason}" for each in ranking.promotions]
    return _section("Promotions", lines, None)


def top_lines(ranking: Ranking) -> Iterator[str]:
    for stack in ranking.stacks:
        evidence = ", ".join(stack.evidence)
        yield f"Stack: {stack.name} ({evidence}). Discovery was {stack.discovery}. {stack.note}".strip()
    if not ranking.stacks:
        yield "No Python, Node, Go or Rust source was found."
    yield f"Churn is from {_count(ranking.commits, 'commit')} (--since {ranking.since})."
    yield from ranking.notes
    yield from _table("Pin first", ranking.ranked, None)


def ranking_lines(ranking: Ranking) -> Iterator[str]:
    yield from top_lines(ranking)
    yield from _table("Remainder", ranking.remainder)
    for title, tiers in (
        ("Could not be proved", (Tier.DIRECT, Tier.BOUNDARY)),
        ("Needs a seam: tier 3", (Tier.SEAM,)),
        ("Not reachable: tier 4", (Tier.UNREACHABLE,)),
    ):
        yield from _section(title, _reasons(unit for unit in ranking.not_netted if unit.tier in tiers))
    yield from _promotions(ranking)
    yield from _section("Has a test already", [f"{unit.id}: {unit.covered_by}" for unit in ranking.covered], 3)
    yield from _section("Not read", [f"{each.path}: {each.reason}" for each in ranking.unread])
    if ranking.ranked:
        yield "\nNext: verifygate net pin"


def pin_lines(outcome: Netting, ranking: Ranking) -> Iterator[str]:
    proved = outcome.proved
    tests = [test for each in proved for test in each.tests]
    killed, mutants, timeouts = (
        sum(getattr(each, key) for each in proved) for key in ("killed", "mutants", "timeouts")
    )
    yield f"\nPinned {_count(len(proved), 'unit')} with {_count(len(tests), 'test')}."
    if proved:
        yield "Under the guard each was red with a wrong expectation, then green with the real one."
        yield (
            f"The net kills {killed} of the pinned units' {mutants} mutants"
            + f", {timeouts} by timeout" * bool(timeouts)
            + "."
        )
        yield "The tests pin today's behaviour, right or wrong. Read them before you commit them:"
        yield from (f"  {path}" for path in dict.fromkeys(test.partition("::")[0] for test in tests))
    rows = [
        f"{each.unit.id}: {_count(len(each.tests), 'test')}, {each.killed} of {each.mutants} mutants killed, "
        f"tier {each.unit.tier}" + f" ({', '.join(each.unit.groups)})" * bool(each.unit.groups)
        for each in proved
    ]
    yield from _section("Proved", rows, None)
    if thin := [each.unit.name for each in proved if 2 * each.killed < each.mutants]:
        yield f"  Most mutants survive in {', '.join(thin)}. Add tests by hand before you change that code."
    suspects = [f"{s.call}: {s.reason}\n    {s.test}" for each in proved for s in each.suspects]
    yield from _section("Suspected bugs: pinned, not blessed", suspects, None)
    discarded = [
        f"{each.unit.id}: {_count(each.discarded.count(reason), 'test')} discarded, since {reason}"
        for each in proved
        for reason in dict.fromkeys(each.discarded)
    ]
    discarded += [f"{each.unit.id}: the inputs that lead to {each.avoided}" for each in proved if each.avoided]
    unproved = [f"{unit.id}: {unit.reason.removeprefix('could not be proved: ')}" for unit in outcome.unproved]
    yield from _section("Left out of the proved units' tests", discarded, None)
    yield from _section("Could not be proved", unproved, None)
    yield from ["  Later runs skip a unit with no test until its code changes, or you pass --retry."] * bool(unproved)
    passed_over = [unit for unit in ranking.not_netted if unit.tier <= Tier.BOUNDARY]
    yield from _section("Passed over", [line.replace(": could not be proved:", ":") for line in _reasons(passed_over)])
    seams = [*outcome.tripped, *(unit for unit in ranking.not_netted if unit.tier is Tier.SEAM)]
    yield from _section("Needs a seam: tier 3", _reasons(seams), _SHOWN + len(outcome.tripped))
    yield from _promotions(ranking)
    yield from _table("Remainder", ranking.remainder)
    if ranking.remainder:
        yield "\nRun `verifygate net pin` again to go on with the remainder."


def proof_lines(run: GuardedRun, allow: Sequence[str]) -> Iterator[str]:
    tier = f"tier 2, allowing {', '.join(allow)}" if allow else "tier 1"
    passed = sum(result.outcome == "passed" for result in run.results)
    match run.status:
        case Status.GREEN:
            yield f"Green: {_count(passed, 'test')} passed under the guard at {tier}."
            yield from filter(None, [run.unseen])
        case Status.RED:
            yield f"Red under the guard at {tier}: {len(run.failures)} failed, {passed} passed."
            yield from (f"\n{result.test}\n{result.output}" for result in run.failures[:3])
            yield from [] if run.finished else ["The run ended early.", run.output]
        case Status.TRIP:
            groups = sorted({*allow, *(trip.group for trip in run.trips)})
            is_allowable = set(groups).isdisjoint(NEVER)
            verdict = "" if is_allowable else ": the unit belongs in tier 3"
            yield f"Guard trip at {tier}. This is neither red nor green{verdict}."
            yield from (f"  {trip}" for trip in run.trips[:_SHOWN])
            if is_allowable:
                yield f"If the test controls that, try `--tier 2 --allow {','.join(groups)}`. Otherwise it is tier 3."
            else:
                yield "Give the code a seam. Only filesystem, clock, randomness and environment can be allowed."
        case Status.NOT_ARMED:
            yield f"The guard was not armed, so nothing is proved.\n{run.output}"
        case Status.NO_TEST:
            yield "No test ran: " + ("each one was skipped." if run.results else "nothing matches that name.")
        case Status.NO_BUILD:
            yield f"No build: the test could not be loaded.\n{run.unbuilt[0]}"
