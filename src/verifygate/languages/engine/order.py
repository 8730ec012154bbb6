"""Whether the suite passes in another order, and each new test by itself."""

from collections.abc import Iterator
from dataclasses import replace

from verifygate.languages.engine.parent import ParentTree
from verifygate.languages.engine.runner import Selection, ToolCase
from verifygate.languages.engine.work import Work
from verifygate.model.evidence import Evidence, Finding, Gap, Outcome, Shuffle
from verifygate.model.ids import digest, make_id

SEEDS = (1, 2, 3)
MAX_ALONE = 25
MAX_EXPLAINED = 3


def check_order(work: Work) -> Evidence:
    runner = work.runner
    if not work.passing:
        return Evidence()
    if work.request.lab.out_of_time:
        return Evidence(gaps=(Gap("isolation", "The budget ran out before the order was checked.", "Raise --budget."),))
    edited = [case for cases in work.edited.values() for case in cases]
    fresh = [
        Selection(cases=passing)
        for test, cases in work.edited.items()
        if not test.before and (passing := tuple(case for case in cases if case.outcome is Outcome.PASSED))
    ]
    alone = fresh[:MAX_ALONE] if runner.selects and len(work.passing) > 1 else []
    # One shuffle of a few tests is often their own order, so the files with edited tests get more.
    units = tuple(sorted({case.unit for case in edited} - {""}))
    shuffled = [Selection(units if seed != SEEDS[0] else (), seed=seed) for seed in SEEDS[: None if edited else 1]]
    shuffled = shuffled if runner.shuffles and len(work.passing) > 1 else []
    selections = [*shuffled, *alone]
    results = work.benches.each(
        f"other orders of `{runner.shown_command}`", lambda chosen: work.run({}, chosen), selections
    )

    victims: dict[str, Selection] = {}
    gaps = []
    for selection, result in zip(selections, results, strict=True):
        failed = [name for name in result.having(Outcome.FAILED) if name in work.baseline.by_id]
        # A test that holds cases fails with them.
        victims = {name: selection for name in failed if not any(o.startswith(f"{name} > ") for o in failed)} | victims
        if not failed and not result.complete:
            why = result.fault or next((p.message for p in (*result.crashes, *result.broken)), "it did not end")
            gaps.append(Gap("isolation", f"`{runner.shown_command}` gave no answer in another order: {why[-300:]}"))
    ordered = sorted(victims, key=lambda name: (name not in {case.id for case in edited}, name))
    findings = [_explain(work, work.baseline.by_id[name], victims[name], edited) for name in ordered[:MAX_EXPLAINED]]
    shuffles = (Shuffle(SEEDS[0], len(work.passing) if shuffled else 0, len(alone)),)
    return Evidence(
        findings=tuple(findings), shuffles=shuffles, gaps=tuple(gaps[:1]), notes=tuple(_notes(work, len(fresh)))
    )


def _notes(work: Work, fresh: int) -> Iterator[str]:
    runner = work.runner
    if not runner.shuffles:
        alone = "" if runner.selects else " or run one of them alone"
        yield f"`{runner.shown_command}` cannot shuffle its tests{alone}."
    if runner.selects and fresh > MAX_ALONE:
        yield f"The first {MAX_ALONE} of {fresh} new tests of `{runner.shown_command}` were run alone."


def _explain(work: Work, victim: ToolCase, selection: Selection, edited: list[ToolCase]) -> Finding:
    def fails(chosen: Selection) -> bool:
        return victim.id in work.run({}, chosen).having(Outcome.FAILED)

    line = next((test.line for test, cases in work.edited.items() if victim in cases), victim.line or 1)
    partner = None
    if not all(fails(selection) for _ in range(2)) or fails(Selection((victim.unit,) if victim.unit else ())):
        rule, message = "flaky", f"{victim.name} both passes and fails in one and the same order."
        remedy = "Take away its dependence on time, chance or other threads."
    else:
        needs = fails(Selection(cases=(victim,)))
        partner = _partner(work, victim, None if needs else selection.seed, fails_with=not needs)
        other = partner.id if partner else "another test"
        rule, remedy = "order-dependent", "Have each test set up, and clear away, the state that it uses."
        how = f"passes only after {other}" if needs else f"fails after {other} (shuffle seed {selection.seed})"
        message = f"{victim.name} {how}."
    found = Finding(make_id("f", rule, victim.id), rule, victim.id, victim.path, line, message, remedy, digest(message))
    if victim in edited or partner in edited:
        return found
    # Both tests are old. The change is to blame only if the parent's code lets them pass in this order.
    passed_before = victim.id in work.run(ParentTree(work).files, selection).having(Outcome.PASSED)
    return replace(found, advisory=rule == "flaky" or not passed_before)


def _partner(work: Work, victim: ToolCase, seed: int | None, *, fails_with: bool) -> ToolCase | None:
    """Halve the victim's neighbours down to the one that decides its outcome."""

    def decides(group: list[ToolCase]) -> bool:
        # A runner may shuffle after it has filtered, which makes the order differ from group to group.
        for tried in (None,) if seed is None else (seed, *(other for other in range(1, 5) if other != seed)):
            outcome = work.run({}, Selection(cases=(*group, victim), seed=tried)).by_id.get(victim.id)
            if outcome and (outcome.outcome is Outcome.FAILED) == fails_with:
                return True
            if work.runner.keeps_order:
                break
        return False

    others = [case for case in work.passing if case.unit == victim.unit and case != victim]
    others = [case for case in others if not victim.id.startswith(f"{case.id} > ")]
    while len(others) > 1:
        halves = others[: len(others) // 2], others[len(others) // 2 :]
        if not (others := next(filter(decides, halves), [])):
            return None
    return others[0] if others and decides(others) else None
