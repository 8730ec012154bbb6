"""From evidence to a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from verifygate.checklist import measured
from verifygate.checklist.measured import Decision
from verifygate.ledger.excuse import apply_waivers
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Evidence, Finding
from verifygate.model.ids import digest, make_id
from verifygate.model.options import Step
from verifygate.model.report import SCHEMA, Item, ItemStatus, Report, Rules, Verdict
from verifygate.replay.red_green import false_tests, reds

_ITEMS: dict[str, tuple[Step | None, Callable[[Evidence, Rules], Decision]]] = {
    "suite": (None, measured.suite),
    "ledger": (Step.LEDGER, measured.ledger),
    "mutation": (Step.MUTATION, measured.mutation),
    "red-green": (Step.RED_GREEN, measured.red_green),
    "isolation": (Step.ORDER, measured.isolation),
}
_HOLDS = (ItemStatus.PASS, ItemStatus.WAIVED, ItemStatus.NOT_APPLICABLE)


def judge(evidence: Evidence, waivers: Sequence[Waiver], rules: Rules) -> Report:
    """The caller fills in which commits were judged."""
    evidence = apply_waivers(replace(evidence, findings=evidence.findings + _of_the_fix(evidence, rules)), waivers)
    items = tuple(_item(name, evidence, rules) for name in _ITEMS)
    blocking = {item.status for item in items if item.blocking}
    verdict = Verdict.PASS
    if ItemStatus.FAIL in blocking:
        verdict = Verdict.FAIL
    elif ItemStatus.INCONCLUSIVE in blocking:
        verdict = Verdict.INCONCLUSIVE
    return Report(
        schema=SCHEMA,
        verdict=verdict,
        done=all(item.status in _HOLDS for item in items),
        fix=rules.fix,
        mode=rules.mode,
        base="",
        head="",
        suite=evidence.suite,
        ledger=evidence.rows,
        mutants=evidence.mutants,
        red_green=evidence.replays,
        checklist=items,
        findings=evidence.findings,
        proofs=evidence.proofs,
        shuffles=evidence.shuffles,
        unmutated=evidence.unmutated,
        gaps=evidence.gaps,
        notes=evidence.notes,
    )


def _of_the_fix(evidence: Evidence, rules: Rules) -> tuple[Finding, ...]:
    """A fix with no red is a finding too, so that it can be explained."""
    if not (rules.fix and Step.RED_GREEN in rules.steps and evidence.changed_sources):
        return ()
    found = false_tests(evidence.replays)
    if reds(evidence.replays) or any(gap.item == "red-green" for gap in evidence.gaps):
        return found
    path = evidence.changed_sources[0]
    no_red = Finding(
        id=make_id("f", "no-red", *evidence.changed_sources),
        rule="no-red",
        subject=path,
        path=path,
        line=min((row.line for row in evidence.rows if row.path == path), default=1),
        message="This is a fix, and no new or changed test fails without it.",
        remedy="Add a test that reproduces the bug. If this is no fix, pass --no-fix.",
        digest=digest(*(row.digest for row in evidence.rows)),
    )
    return (no_red, *found)


def _item(name: str, evidence: Evidence, rules: Rules) -> Item:
    step, decide = _ITEMS[name]
    blocking = name not in rules.advisory
    if step and step not in rules.steps:
        return Item(name, ItemStatus.SKIPPED, "not asked for", blocking)
    status, said, action = decide(evidence, rules)
    gap = next((gap for gap in evidence.gaps if gap.item == name), None)
    if gap and status is not ItemStatus.FAIL:
        return Item(name, ItemStatus.INCONCLUSIVE, gap.message, blocking, gap.remedy)
    return Item(name, status, said, blocking, action)
