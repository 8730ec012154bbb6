"""A backtest, for the terminal."""

import statistics
from collections import Counter
from collections.abc import Iterator

from verifygate.backtest.results import Backtest, PastChange
from verifygate.model.report import Verdict
from verifygate.reports.wording import clip


def change_lines(change: PastChange) -> Iterator[str]:
    yield f"{change.commit[:10]}  {change.verdict:12} {change.seconds:6.1f} s  {clip(change.subject, 70)}"
    if change.blocking:
        rules = Counter(finding.rule for finding in change.findings)
        yield f"{'':12}blocked by {', '.join(change.blocking)}: " + ", ".join(
            f"{n} {rule}" for rule, n in rules.items()
        )
    elif change.error:
        yield f"{'':12}{clip(' '.join(change.error.split()), 300)}"


def summary_lines(found: Backtest) -> Iterator[str]:
    changes = found.changes
    verdicts = Counter(change.verdict for change in changes)
    yield ""
    yield (
        f"Of {len(changes)} changes, {verdicts[Verdict.PASS]} would pass, {verdicts[Verdict.FAIL]} be blocked, "
        f"and {verdicts[Verdict.INCONCLUSIVE]} have no verdict."
    )
    if seconds := [change.seconds for change in changes]:
        yield f"A check took {statistics.median(seconds):.0f} s at the median, and {max(seconds):.0f} s at most."
    findings = Counter(finding.rule for change in changes for finding in change.findings)
    blocked = Counter(rule for change in changes for rule in {finding.rule for finding in change.findings})
    if blocked:
        yield from ("", f"  {'rule':24}{'changes':>8}{'findings':>10}")
        yield from (
            f"  {rule:24}{times:8}{findings[rule]:10}"
            for rule, times in sorted(blocked.most_common(), key=lambda pair: (-pair[1], pair[0]))
        )
    if found.interrupted:
        yield from ("", "Interrupted. The same command goes on from here.")
    elif found.suggestions:
        yield from ("", "Suggested settings")
        for suggestion in found.suggestions:
            yield from (f"  # {suggestion.why}", f"  {suggestion.setting}")
    elif len(changes) > verdicts[Verdict.INCONCLUSIVE]:
        yield from ("", "No other settings are suggested.")
    yield from ("", "Each change's whole report is in .verifygate/backtest/.")
