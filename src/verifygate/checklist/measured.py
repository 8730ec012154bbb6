"""The items that runs decide."""

from verifygate.ledger.status import is_undecided
from verifygate.model.evidence import Evidence, MutantStatus, Outcome, RowKind, RowStatus, reds
from verifygate.model.items import RULES
from verifygate.model.report import ItemStatus, Rules

# An item's status, its evidence, and what to do if it does not hold.
Decision = tuple[ItemStatus, str, str]
TEST_ROWS = "Write a test for each missing row, or waive it."
_GREEN = "Make the suite green."


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def suite(evidence: Evidence, rules: Rules) -> Decision:
    ran = evidence.suite
    counts = f"{ran.passed} passed, {ran.failed} failed, {ran.skipped} skipped"
    if ran.already_failing:
        counts += f"; {len(ran.already_failing)} failing on the parent too"
    if ran.left_out:
        counts += f"; {ran.left_out} not affected, and not run"
    if ran.newly_failed:
        return ItemStatus.FAIL, counts, "Mend what this change makes fail." if ran.already_failing else _GREEN
    if ran.failed and not ran.passed:
        return ItemStatus.INCONCLUSIVE, counts, "No test passes, here or on the parent: provide what they need."
    if ran.failed:
        return ItemStatus.FAIL, counts, _GREEN
    if ran.passed:
        return ItemStatus.PASS, counts, ""
    if ran.skipped:
        return ItemStatus.INCONCLUSIVE, counts, "Every test was skipped: provide what they need."
    if ran.command:
        return ItemStatus.INCONCLUSIVE, f"`{ran.command}` ran no test", "Add a test that it finds."
    return ItemStatus.NOT_APPLICABLE, "no suite concerns this change", ""


def ledger(evidence: Evidence, rules: Rules) -> Decision:
    rows = [row for row in evidence.rows if row.kind not in (RowKind.CLAIM, RowKind.BOUNDARY)]
    if not rows:
        return ItemStatus.NOT_APPLICABLE, "no changed function, branch, error or symbol", ""
    statuses = {mutant.id: mutant.status for mutant in evidence.mutants}
    missing = [row for row in rows if row.status is RowStatus.MISSING]
    tested = sum(row.status is RowStatus.TESTED for row in rows)
    waived = len(rows) - tested - len(missing)
    counts = f"{tested} of {count(len(rows), 'row')} tested" + (f", {waived} waived" if waived else "")
    if not all(is_undecided(row, statuses) for row in missing):
        return ItemStatus.FAIL, counts, TEST_ROWS
    if missing:
        return ItemStatus.INCONCLUSIVE, counts, "Some rows wait for their mutants to be run."
    return ItemStatus.WAIVED if waived else ItemStatus.PASS, counts, ""


def mutation(evidence: Evidence, rules: Rules) -> Decision:
    mutants = evidence.mutants
    if not mutants:
        return ItemStatus.NOT_APPLICABLE, "no changed line can be mutated", ""
    escaped = [m for m in mutants if m.status.escaped and not m.reason]
    parts = {
        "survived": sum(m.status is MutantStatus.SURVIVED and not m.of_a_message for m in escaped),
        "never reached": sum(m.status is MutantStatus.NO_COVERAGE and not m.of_a_message for m in escaped),
        "left that only alter a message": sum(m.of_a_message for m in escaped),
        "waived": sum(bool(m.reason) for m in mutants),
        "not run": sum(m.status is MutantStatus.NOT_RUN for m in mutants),
        "in error": sum(m.status is MutantStatus.ERROR and not m.reason for m in mutants),
    }
    killed = f"{sum(m.status.caught for m in mutants)} of {count(len(mutants), 'mutant')} killed"
    counts = ", ".join([killed, *(f"{number} {what}" for what, number in parts.items() if number)])
    if parts["survived"] or parts["never reached"]:
        return ItemStatus.FAIL, counts, "Write a test that fails on each survivor, or waive it."
    if unknown := next((m for m in mutants if m.status.unknown and not m.reason), None):
        which = f"{unknown.id} at {unknown.path}:{unknown.line} has" if unknown.by_chance else "Some have"
        return ItemStatus.INCONCLUSIVE, counts, f"{which} no verdict: {unknown.note}."
    return ItemStatus.WAIVED if parts["waived"] else ItemStatus.PASS, counts, ""


def red_green(evidence: Evidence, rules: Rules) -> Decision:
    replays, red = evidence.replays, reds(evidence.replays)
    counts = f"{len(red)} of {count(len(replays), 'new or changed case')} red on the parent"
    if lacking := sum(replay.parent is Outcome.MISSING_SYMBOL for replay in replays):
        counts += f", {lacking} only for a missing name"
    if not rules.fix:
        return ItemStatus.NOT_APPLICABLE, f"not a fix; {counts}" if replays else "not a fix", ""
    if not evidence.changed_sources and not red:
        return ItemStatus.NOT_APPLICABLE, "the fix changes no product code", ""
    findings = [finding for finding in evidence.findings if finding.rule in ("green-on-parent", "no-red")]
    if any(not finding.reason for finding in findings):
        action = "Mend or delete each new test that shows nothing." if red else "Add a test that fails without the fix."
        return ItemStatus.FAIL, counts, f"{action} If this is no fix, pass --no-fix."
    return ItemStatus.WAIVED if findings else ItemStatus.PASS, counts, ""


def isolation(evidence: Evidence, rules: Rules) -> Decision:
    findings = [f for f in evidence.findings if f.rule in ("order-dependent", "flaky") and not f.advisory]
    if still_open := [finding for finding in findings if not finding.reason]:
        return (
            ItemStatus.FAIL,
            f"{count(len(still_open), 'test')} depending on order or chance",
            "Make each stand alone.",
        )
    if not evidence.shuffles:
        return ItemStatus.NOT_APPLICABLE, "no code or test changed", ""
    runs = (
        (f"{count(s.tests, 'test')} shuffled with seed {s.seed}" if s.tests else "not shuffled")
        + f", {s.alone} run alone"
        for s in evidence.shuffles
    )
    return ItemStatus.WAIVED if findings else ItemStatus.PASS, "; ".join(runs), ""


def _explained(evidence: Evidence, names: tuple[str, ...], action: str) -> Decision | None:
    findings = [f for f in evidence.findings if f.rule in names and not f.advisory]
    if still_open := [finding for finding in findings if not finding.reason]:
        subjects = ", ".join(finding.subject.rpartition("::")[2] for finding in still_open[:3])
        return ItemStatus.FAIL, f"{len(still_open)} unexplained: {subjects}", action
    return (ItemStatus.WAIVED, f"{len(findings)} explained", "") if findings else None


def tamper(evidence: Evidence, rules: Rules) -> Decision:
    action = "Restore what was weakened, or do as each finding says."
    if decided := _explained(evidence, RULES["tamper"], action):
        return decided
    if evidence.quality.test_files:
        return ItemStatus.PASS, f"nothing weakened in {count(evidence.quality.test_files, 'test file')}", ""
    return ItemStatus.NOT_APPLICABLE, "no test changed, and no setting or baseline was loosened", ""


def golden_drift(evidence: Evidence, rules: Rules) -> Decision:
    decided = _explained(evidence, RULES["golden-drift"], "Read each golden file's diff, then waive it as explained.")
    return decided or (ItemStatus.NOT_APPLICABLE, "no golden or snapshot file changed", "")


def claims(evidence: Evidence, rules: Rules) -> Decision:
    statuses = [row.status for row in evidence.rows if row.kind is RowKind.CLAIM]
    if not statuses:
        return ItemStatus.NOT_APPLICABLE, "no claim is made", ""
    tested = statuses.count(RowStatus.TESTED)
    counts = f"{tested} of {count(len(statuses), 'claim')} tested"
    if RowStatus.MISSING in statuses:
        return ItemStatus.FAIL, counts, "Give each missing claim a passing test, or mark it needs-infra."
    return ItemStatus.PASS if tested == len(statuses) else ItemStatus.WAIVED, counts, ""
