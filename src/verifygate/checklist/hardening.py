"""The part of a change on which the hardening mode's extra demands fall."""

from dataclasses import replace

from verifygate.model.evidence import Evidence, Finding, Row, family
from verifygate.model.items import ITEM_OF_RULE, JUDGED
from verifygate.model.quality import Category
from verifygate.model.report import Rules


def is_hardened(rules: Rules, path: str, line: int) -> bool:
    return not rules.hardened or any(place.holds(path, line) for place in rules.hardened)


def hardened_first(rows: list[Row], rules: Rules) -> list[Row]:
    return sorted(rows, key=lambda row: not is_hardened(rules, row.path, row.line))


def with_spared(evidence: Evidence, rules: Rules) -> Evidence:
    """A finding about a test is not spared if that test runs hardened code."""
    if rules.strict or not rules.hardened:
        return evidence
    rows = (row for row in evidence.rows if is_hardened(rules, row.path, row.line))
    tests = {family(test) for row in rows for test in row.tests}

    def is_spared(finding: Finding) -> bool:
        concerned = finding.subject in tests or is_hardened(rules, finding.path, finding.line)
        return ITEM_OF_RULE.get(finding.rule) in JUDGED and not concerned

    return replace(evidence, findings=tuple(replace(one, spared=is_spared(one)) for one in evidence.findings))


def hardened_part(evidence: Evidence, rules: Rules) -> Evidence:
    quality = evidence.quality
    inputs = tuple(one for one in quality.inputs if is_hardened(rules, one.path, one.line))
    triggers = tuple(one for one in quality.triggers if is_hardened(rules, one.path, one.line))
    lapsed = set() if inputs else {Category.INVARIANT, Category.FUZZ}
    lapsed |= set() if any(trigger.item == "concurrency" for trigger in triggers) else {Category.CONCURRENCY}
    occasions = tuple(category for category in quality.occasions if category not in lapsed)
    return replace(
        evidence,
        rows=tuple(row for row in evidence.rows if is_hardened(rules, row.path, row.line)),
        mutants=tuple(mutant for mutant in evidence.mutants if is_hardened(rules, mutant.path, mutant.line)),
        findings=tuple(finding for finding in evidence.findings if not finding.spared),
        quality=replace(quality, inputs=inputs, triggers=triggers, occasions=occasions),
    )
