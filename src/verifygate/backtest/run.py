"""`verifygate backtest`, as a function."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from verifygate.backtest.advice import suggestions
from verifygate.backtest.history import Commit, check_out
from verifygate.backtest.results import Backtest, PastChange, summed_up
from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.files import read_text, state_folder, write_atomic
from verifygate.gate.check import run_check_in
from verifygate.lab.cache import own_digest
from verifygate.lab.scratch import FullDisk, run_folder
from verifygate.model.ids import digest
from verifygate.model.options import Options
from verifygate.model.report import ItemStatus, Report, Verdict
from verifygate.reports.json_report import MAX_REPORT_BYTES, parse_json, render_json
from verifygate.settings import Settings, read_settings


def backtest(git: Git, commits: Sequence[Commit], options: Options, tell: Callable[[PastChange], None]) -> Backtest:
    """Today's settings judge every change, if there are any. KeyboardInterrupt ends it with what is known."""
    settings, changes = read_settings(git.root), list[PastChange]()
    how = digest(
        own_digest(), settings, sorted(options.steps), replace(options, steps=frozenset(), workers=None, cache=True)
    )
    try:
        with run_folder() as scratch:
            for commit in commits:
                kept = state_folder(git.root) / "backtest" / f"{commit.id[:12]}-{how[:8]}.json"
                changes.append(_judge(git, commit, options, settings, scratch / (git.root.name or "root"), kept))
                tell(changes[-1])
    except KeyboardInterrupt:
        return Backtest(tuple(changes), interrupted=True)
    return Backtest(tuple(changes), tuple(suggestions(changes, settings)))


def _judge(git: Git, commit: Commit, options: Options, settings: Settings, folder: Path, kept: Path) -> PastChange:
    if options.cache and (known := _recalled(kept)):
        return summed_up(commit, known)
    started = time.monotonic()
    try:
        own = replace(options, base=commit.parent, pr_text=commit.title, cache=False)
        clone = check_out(git, commit.id, folder)
        report = run_check_in(clone, own, settings=None if settings == Settings() else settings)
    except FullDisk:
        raise
    except Exception as error:  # whatever is wrong with one commit, the others can be judged
        why = str(error) if isinstance(error, VerifygateError | OSError) else f"Internal error: {error!r}"
        seconds = round(time.monotonic() - started, 2)
        return PastChange(commit.id, commit.name, Verdict.INCONCLUSIVE, (), seconds, error=why)
    if report.interrupted:
        raise KeyboardInterrupt
    for stale in kept.parent.glob(f"{commit.id[:12]}-*.json"):
        stale.unlink()
    write_atomic(kept, render_json(report))
    return summed_up(commit, report)


def _recalled(kept: Path) -> Report | None:
    """Missing evidence is sought again: the environment may have been mended since."""
    try:
        report = parse_json(read_text(kept, MAX_REPORT_BYTES), kept.name)
    except VerifygateError:
        return None
    return None if any(item.status is ItemStatus.INCONCLUSIVE for item in report.checklist) else report
