"""From everything that a search found to the few tests worth reading."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .cases import PinnedCase, is_control, needed
from .observe import PASSED, TRIPPED
from .search import HUNG, Search, trimmed, within

_SHORT = 90
_WORK_A_MUTANT = 150_000


def _short(search: Search, pin: PinnedCase, outcomes: list[int], smallest: bool) -> PinnedCase | None:
    """None if it does not pass by itself: an earlier case had left state behind when it was pinned."""
    telling = bool(pin.checks) and pin.checks[0].actual == "result" and pin.checks[0].expected != "None"
    leading = 1 if telling else 2 if pin.checks and pin.checks[0].actual == "result.exit_code" else 3
    short = trimmed(pin, outcomes, 1 if pin.raises or pin.warns else 0 if smallest else leading)
    short = replace(short, quiet=short.quiet and pin.quiet)
    short = replace(short, case=replace(short.case, steps=tuple(_used(short))))
    return next((one for one in (short, pin) if search.failures(None, [one]) == [PASSED]), None)


def _used(pin: PinnedCase) -> Iterator[str]:
    """Its steps, less those that only name a literal which nothing reads."""
    body = "\n".join(pin.body())
    for step in pin.case.steps:
        named = re.fullmatch(r"(\w+) = [^()]*", step)
        if not named or step == pin.case.steps[-1] or len(re.findall(rf"\b{named[1]}\b", body)) > 1:
            yield step


def _length(pin: PinnedCase) -> int:
    return sum(len(step) for step in pin.case.steps if not is_control(step))


def _suspicion(pin: PinnedCase) -> str:
    if pin.contradicts:
        return f"its docstring shows {pin.case.documented}"
    if pin.suspicious and not pin.case.strain:
        return f"it ends in {pin.accident}, which no raise statement of the project made"
    return ""


def _describe(search: Search, pin: PinnedCase, kills: set[str], hangs: set[str]) -> dict[str, Any]:
    body = pin.body()
    return {
        "imports": needed(pin.case.imports, "\n".join(body)),
        "body": body,
        "wrong": pin.body(wrong=True),
        "steps": pin.case.steps,
        "raises": pin.raises,
        "warns": pin.warns,
        "checks": [(check.actual, check.expected) for check in pin.checks],
        "kills": sorted(kills),
        "hangs": sorted(hangs),
        "arcs": sorted(arc[1:] for arc in search.own_arcs(pin)),
        "groups": pin.groups,
        "suspicion": _suspicion(pin),
        "accident": pin.accident,
    }


def choose(search: Search, smallest: bool) -> list[dict[str, Any]]:
    """With `smallest`, each test is shrunk for its mutant and asserts only what tells them apart."""
    shrunk: list[PinnedCase] = []
    for key in sorted(search.killers, key=lambda key: search.killers[key][0].cost):
        search.prefer_a_plainer(key)
        killer, how = search.killers[key]
        if not smallest and (_length(killer) < _SHORT or how == HUNG or killer.is_slow):
            continue
        reused = [pin for pin in shrunk if pin.cost[0] <= killer.cost[0] and (pin.cost <= killer.cost or not smallest)]
        outcomes = search.failures(key, reused)
        if outcomes and outcomes[-1] not in (PASSED, TRIPPED, HUNG):
            search.killers[key] = reused[len(outcomes) - 1], outcomes[-1]
        else:
            search.shrink(key)
            shrunk.append(search.killers[key][0])

    failed: dict[PinnedCase, list[int]] = defaultdict(list)
    for pin, outcome in search.killers.values():
        failed[pin].append(outcome)
    spans = search.target["cover"]
    arcs = {arc for arc in search.by_arc if any(a <= line <= b for a, b in spans for line in arc[1:])}
    suspects = [] if smallest else [pin for pin in search.suspects.values() if _suspicion(pin)]
    full = dict.fromkeys([*failed, *(search.by_arc[arc] for arc in sorted(arcs)), *suspects])
    short = {pin: kept for pin in full if (kept := _short(search, pin, failed[pin], smallest))}
    pins = sorted(dict.fromkeys(short.values()), key=lambda pin: pin.cost)

    kills: dict[PinnedCase, set[str]] = defaultdict(set)
    hangs: dict[PinnedCase, set[str]] = defaultdict(set)
    for key, (killer, how) in search.killers.items():
        if killer not in short:
            continue
        reaching = (pin for pin in pins if search.reaches(pin, search.mutants[key]["reach"]))
        order = within(sorted(reaching, key=lambda pin: pin != short[killer]), _WORK_A_MUTANT)
        for pin, outcome in zip(order, [HUNG] if how == HUNG else search.failures(key, order, every=True)):
            if outcome not in (PASSED, TRIPPED) and not (outcome == HUNG and how != HUNG):
                (hangs if outcome == HUNG else kills)[pin].add(key)

    worth = {pin: {*kills[pin], *hangs[pin], *(search.own_arcs(pin) & arcs)} for pin in pins}
    chosen = [short[pin] for pin in suspects if pin in short]
    covered = set().union(*(worth[pin] for pin in chosen))

    def gain(pin: PinnedCase) -> tuple[int, int]:
        """A test that was shrunk for its mutants is not given up for a longer one that runs more lines."""
        killed = len(kills[pin] - covered) * smallest
        return killed, len(worth[pin] - covered) * (not killed)

    for doubt in sorted({pin.cost[0] for pin in pins}):  # a doubtful test is kept only for what no better one does
        peers = [pin for pin in pins if pin.cost[0] == doubt]
        while any(worth[pin] - covered for pin in peers):
            chosen.append(max(peers, key=gain))
            covered |= worth[chosen[-1]]
    return [_describe(search, pin, kills[pin], hangs[pin]) for pin in sorted(set(chosen), key=lambda pin: pin.cost)]
