"""One recheck. It writes no report, so the last check's verdict stands until the next check."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.change.tree import untracked_paths
from verifygate.files import reader
from verifygate.lab.tree import digests_of
from verifygate.languages.paths import Roles
from verifygate.model.options import Options, Step
from verifygate.model.report import Report
from verifygate.recheck import settling
from verifygate.recheck.asked import load_asked
from verifygate.recheck.edits import Edits, edits_between, needless
from verifygate.reports.todo import Todo, todo
from verifygate.settings import read_settings

_FOR_GAPS = {"steps": frozenset({Step.MUTATION}), "cache": False, "affected": False, "scheduler": None}


@dataclass(frozen=True)
class Recheck:
    """If any `source` has changed, nothing was run. `notes` may say why something is `left`."""

    wanted: Sequence[Todo]
    left: Sequence[Todo]
    source: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def settled(self) -> list[Todo]:
        left = {name for one in self.left for name in one.ids}
        unjudged = {item for one in self.left if not one.path for item in one.items}
        return [one for one in self.wanted if left.isdisjoint(one.ids) and unjudged.isdisjoint(one.items)]


def recheck(git: Git, last: Report, names: Sequence[str], check: Callable[[Options], Report]) -> Recheck:
    asked, wanted = load_asked(git.root, last), settling.chosen(todo(last), names)
    change, read = read_change(git, last.base), reader(git.root)
    roles = Roles(change.paths, read, read_settings(git.root), change.files)
    loose = {*untracked_paths(git), *(path for path in asked.files if path not in change.paths)}
    loose -= {file.old_path for file in change.files if file.old is not None}
    edits = edits_between(asked.files, digests_of(change), roles, loose)
    if edits.source or not wanted:
        return Recheck(wanted, wanted, edits.source)
    gaps, rest = ([], wanted) if edits.records else settling.split(wanted)
    if edits == Edits() and not rest:
        return Recheck(wanted, wanted, notes=("No test has been edited since the check.",))
    options, left, doubts = replace(asked.options, base=last.base, fail_fast=False, budget=None), [], []

    def run(**changes: Any) -> Report:
        with contextlib.chdir(git.root / asked.folder):
            report = check(replace(options, **changes))
        if report.interrupted:
            raise KeyboardInterrupt
        return report

    if rest:  # with the same steps and no edit to a test, the cache has the whole answer
        steps = options.steps & settling.steps_for(rest) if edits.tests else options.steps
        left += settling.left_of_items(run(steps=steps or options.steps), rest, not names)
    if gaps:
        only, left_out = settling.mutants_of(last, gaps), needless(edits.tests, change.paths, roles, read)
        report = run(**_FOR_GAPS, only_mutants=only, left_out=left_out)
        left += settling.left_of_gaps(last, report, gaps)
        doubts = [*(gap.message for gap in report.gaps), *(f.message for f in report.findings if f.rule == "flaky")]
    return Recheck(wanted, settling.with_known_ids(left, wanted), notes=tuple(dict.fromkeys(doubts)) if left else ())
