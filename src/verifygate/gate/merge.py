"""One verdict from the reports of a run's shards."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from verifygate.checklist.judge import judge
from verifygate.errors import VerifygateError
from verifygate.ledger.waivers import Waiver
from verifygate.model.evidence import Evidence, Gap, Mutant, MutantStatus, Replay
from verifygate.model.report import Report, Shard, Verdict


def merge_shards(reports: Mapping[str, Report], absent: tuple[str, ...] = ()) -> Report:
    """`reports` are by file name. A shard that is missing makes the verdict inconclusive, whatever the others say."""
    shards = _one_run(reports)
    first, sample = shards[min(shards)], next(iter(reports.values()))
    lacking = [f"{index}/{first.count}" for index in range(1, first.count + 1) if index not in shards]
    evidence = _joined([shards[index].evidence for index in sorted(shards)])
    if lacking:
        message = f"No report for shard {', '.join(lacking)}." + "".join(f" {name} does not exist." for name in absent)
        evidence = replace(evidence, gaps=(*evidence.gaps, Gap("mutation", message, "Run it, and merge again.")))
    report = judge(evidence, msgspec.convert(first.waivers, tuple[Waiver, ...]), first.rules)
    if lacking or any(other.interrupted for other in reports.values()):
        report = replace(report, verdict=Verdict.INCONCLUSIVE, done=False)
    seconds = max(other.seconds for other in reports.values())
    return replace(
        report, base=sample.base, head=sample.head, base_name=sample.base_name, tree=sample.tree, seconds=seconds
    )


def _one_run(reports: Mapping[str, Report]) -> dict[int, Shard]:
    shards: dict[int, Shard] = {}
    runs = {}
    for name, report in reports.items():
        if report.shard is None:
            raise VerifygateError(f"{name} is not a shard's report.", "Make it with `check --shard I/N --json FILE`.")
        runs[report.base, report.tree, report.shard.count, report.shard.rules] = name
        shards[report.shard.index] = report.shard
    if len(runs) > 1:
        names = " and ".join(list(runs.values())[:2])
        raise VerifygateError(
            f"{names} are of different runs: their tree, base, options or number of shards differ.",
            "Run every shard on the same commit with the same options, and write reports outside the checkout.",
        )
    return shards


def _joined(parts: list[Evidence]) -> Evidence:
    """Every shard runs the suite and the replays; the first also runs the shuffle; each runs its own mutants."""
    first = parts[0]
    findings = {finding.id: finding for part in reversed(parts) for finding in part.findings}
    flaky = {finding.subject for finding in findings.values() if finding.rule == "flaky"}
    mutants: dict[str, Mutant] = {}
    for mutant in (mutant for part in parts for mutant in part.mutants):
        if mutant.id not in mutants or mutants[mutant.id].status is MutantStatus.NOT_RUN:
            doubted = replace(mutant, status=MutantStatus.NOT_RUN, killed_by=None, note="its killer is flaky")
            mutants[mutant.id] = doubted if mutant.killed_by in flaky else mutant
    # A mutant that its own shard found not to compile is absent from that shard alone.
    kept = set(mutants).intersection(*({mutant.id for mutant in part.mutants} for part in parts if part.mutants))
    tests = {
        row.id: {test for part in parts for twin in part.rows if twin.id == row.id for test in twin.tests}
        for row in first.rows
    }
    return replace(
        first,
        suite=max((part.suite for part in parts), key=lambda suite: (suite.newly_failed, suite.failed)),
        rows=tuple(replace(row, tests=tuple(sorted(tests[row.id]))) for row in first.rows),
        mutants=tuple(mutant for name, mutant in mutants.items() if name in kept),
        replays=tuple(_with_every_shards_kills(replay, parts) for replay in first.replays),
        findings=(*first.findings, *(f for f in findings.values() if f not in first.findings)),
        gaps=tuple(dict.fromkeys(gap for part in parts for gap in part.gaps)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        cache=tuple(use for part in parts for use in part.cache),
    )


def _with_every_shards_kills(replay: Replay, parts: list[Evidence]) -> Replay:
    answers = {twin.kills for part in parts for twin in part.replays if twin.test == replay.test}
    return replace(replay, kills=True if True in answers else None if None in answers else False)
