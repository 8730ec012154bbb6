"""From evidence to a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from verifygate.checklist import categories, judged, measured
from verifygate.checklist.figures import figures
from verifygate.checklist.hardening import hardened_part, with_spared
from verifygate.checklist.listing import listed_tests
from verifygate.checklist.measured import Decision
from verifygate.checklist.needs import needs
from verifygate.checklist.red_green import false_tests
from verifygate.checklist.risk import ranked
from verifygate.ledger.apply_waivers import apply_waivers
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Evidence, Finding, Outcome, SuiteScope, reds
from verifygate.model.ids import digest, make_id
from verifygate.model.items import JUDGED, deferred
from verifygate.model.options import Mode, Step
from verifygate.model.proof import ITEMS as PROOF_ITEMS
from verifygate.model.report import SCHEMA, Item, ItemStatus, Report, Rules, Verdict

# Each measured item, and the steps of which any one has it judged.
_ITEMS: dict[str, tuple[tuple[Step, ...], Callable[[Evidence, Rules], Decision]]] = {
    "suite": (tuple(Step), measured.suite),
    "ledger": ((Step.LEDGER,), measured.ledger),
    "mutation": ((Step.MUTATION,), measured.mutation),
    "red-green": ((Step.RED_GREEN,), measured.red_green),
    "isolation": ((Step.ORDER,), measured.isolation),
    "tamper": ((Step.CHECKLIST,), measured.tamper),
    "golden-drift": ((Step.CHECKLIST,), measured.golden_drift),
    "claims": ((Step.LEDGER, Step.CHECKLIST), measured.claims),
}
_NEEDS_A_NAME = (
    "Its only red needs a name that the change adds. Also assert with what the parent has, or waive this as explained."
)
_HOLDS = (ItemStatus.PASS, ItemStatus.WAIVED, ItemStatus.NOT_APPLICABLE)


def judge(evidence: Evidence, waivers: Sequence[Waiver], rules: Rules) -> Report:
    """The caller fills in which commits were judged."""
    found = evidence.findings + _of_the_fix(evidence, rules)
    if Step.CHECKLIST in rules.steps:
        found += tuple(needs(apply_waivers(evidence, waivers), rules))
    evidence = ranked(with_spared(apply_waivers(replace(evidence, findings=found), waivers), rules))
    judgements = judged.judge(evidence, rules)
    hardened = judged.judge(hardened_part(evidence, rules), rules) if rules.hardened else judgements
    items = (
        *(_item(name, evidence, rules) for name in _ITEMS),
        *(_judged_item(name, judgements[name], hardened[name], evidence, rules) for name in JUDGED),
    )
    blocking = {item.status for item in items if item.blocking}
    verdict = Verdict.PASS
    if ItemStatus.FAIL in blocking:
        verdict = Verdict.FAIL
    elif ItemStatus.INCONCLUSIVE in blocking:
        verdict = Verdict.INCONCLUSIVE
    return Report(
        schema=SCHEMA,
        verdict=verdict,
        done=all(item.status in _HOLDS for item in items) and evidence.suite.scope is SuiteScope.ALL,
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
        stage=rules.stage,
        figures=figures(evidence, rules),
        categories=tuple(categories.present(evidence)),
        tests=listed_tests(evidence),
        inputs=evidence.quality.inputs,
        proposals=evidence.quality.proposals,
        added_waivers=evidence.quality.waivers,
        cache=evidence.cache,
        hardened=rules.hardened,
    )


def _of_the_fix(evidence: Evidence, rules: Rules) -> tuple[Finding, ...]:
    """A fix with no red is a finding too, so that it can be explained."""
    if not (rules.fix and Step.RED_GREEN in rules.steps and evidence.changed_sources):
        return ()
    found = false_tests(evidence.replays)
    if reds(evidence.replays) or any(gap.item == "red-green" for gap in evidence.gaps):
        return found
    path = evidence.changed_sources[0]
    lacks_a_name = any(replay.parent is Outcome.MISSING_SYMBOL for replay in evidence.replays)
    no_red = Finding(
        id=make_id("f", "no-red", *evidence.changed_sources),
        rule="no-red",
        subject=path,
        path=path,
        line=min((row.line for row in evidence.rows if row.path == path), default=1),
        message="This is a fix, and it has no regression test: no new or changed test fails without it.",
        remedy=_NEEDS_A_NAME
        if lacks_a_name
        else "Add a test that reproduces the bug. If this is no fix, pass --no-fix.",
        digest=digest(*(row.digest for row in evidence.rows)),
    )
    return (no_red, *found)


def _item(name: str, evidence: Evidence, rules: Rules) -> Item:
    steps, decide = _ITEMS[name]
    blocking = name not in rules.advisory
    if set(steps).isdisjoint(rules.steps):
        return Item(name, ItemStatus.SKIPPED, "not asked for", blocking)
    status, said, action = decide(evidence, rules)
    gap = next((gap for gap in evidence.gaps if gap.item == name), None)
    is_old_debt = name == "suite" and status is ItemStatus.FAIL and not (evidence.suite.newly_failed or rules.strict)
    if gap and (is_old_debt or status is not ItemStatus.FAIL):
        return Item(name, ItemStatus.INCONCLUSIVE, gap.message, blocking, gap.remedy)
    return Item(name, status, said, blocking and not is_old_debt, action)


def _judged_item(
    name: str, judgement: judged.Judgement, hardened: judged.Judgement, evidence: Evidence, rules: Rules
) -> Item:
    """`hardened` is the judgement of only those lines on which the mode falls."""
    lies_elsewhere = hardened.status in _HOLDS and judgement.status not in _HOLDS
    strict = rules.strict or (rules.mode is not Mode.CHANGE_SET and not lies_elsewhere)
    strict |= name == "exemptions" and not rules.may_exempt
    blocking = (strict or judgement.measured) and name not in rules.advisory
    # Whatever was asked for, a proof that ran is judged; so are a compared OpenAPI file and a message's mutant.
    has_proof = any(PROOF_ITEMS.get(proof.kind) == name for proof in evidence.proofs)
    has_evidence = has_proof or (name == "api-surface" and judgement.status is not ItemStatus.NOT_APPLICABLE)
    has_evidence |= name == "error-contracts" and any(m.of_a_message and m.status.escaped for m in evidence.mutants)
    of_proofs = name == "refactor-proposal" and Step.PROOFS in rules.steps
    if not (Step.CHECKLIST in rules.steps or has_evidence or of_proofs):
        return Item(name, ItemStatus.SKIPPED, "not asked for", blocking)
    if (stage := deferred(rules.stage).get(name)) and not has_evidence:
        return Item(name, ItemStatus.SKIPPED, f"left to the {stage} stage", blocking)
    gap = next((gap for gap in evidence.gaps if gap.item == "suite"), None)
    if gap and judgement.status is not ItemStatus.FAIL:
        return Item(name, ItemStatus.SKIPPED, "the suite did not run to its end", blocking)
    return Item(name, judgement.status, judgement.evidence, blocking, judgement.action)
