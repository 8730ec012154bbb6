"""What a backtest found. The field names are the JSON keys."""

from dataclasses import dataclass

from verifygate.backtest.history import Commit
from verifygate.model.report import ItemStatus, Report, Verdict
from verifygate.reports.problems import problems


@dataclass(frozen=True)
class Blocker:
    id: str
    rule: str
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class PastChange:
    """`blocking` are the checklist items that failed and block. `error` says why it could not be judged in full."""

    commit: str
    subject: str
    verdict: Verdict
    blocking: tuple[str, ...] = ()
    seconds: float = 0.0
    findings: tuple[Blocker, ...] = ()
    hardened_by: tuple[str, ...] = ()
    error: str = ""


@dataclass(frozen=True)
class Suggestion:
    """`setting` is a line for the settings, or an option of `check`."""

    setting: str
    why: str


@dataclass(frozen=True)
class Backtest:
    changes: tuple[PastChange, ...]
    suggestions: tuple[Suggestion, ...] = ()
    interrupted: bool = False
    schema: int = 1


def summed_up(commit: Commit, report: Report) -> PastChange:
    blocking = [item for item in report.checklist if item.blocking]
    unknown = (f"{item.evidence} {item.action}".strip() for item in blocking if item.status is ItemStatus.INCONCLUSIVE)
    return PastChange(
        commit=commit.id,
        subject=commit.name,
        verdict=report.verdict,
        blocking=tuple(item.id for item in blocking if item.status is ItemStatus.FAIL),
        seconds=report.seconds,
        findings=tuple(Blocker(p.id, p.rule, p.path, p.line, p.message) for p in problems(report) if p.blocks),
        hardened_by=tuple(dict.fromkeys(place.word for place in report.hardened)),
        error=next(unknown, ""),
    )
