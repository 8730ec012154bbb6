"""One recheck. It writes no report, so the last check's verdict stands until the next check."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.change.tree import untracked_paths
from verifygate.files import reader
from verifygate.languages.paths import Roles
from verifygate.model.options import Options, Step
from verifygate.model.report import Report
from verifygate.recheck import settling
from verifygate.recheck.asked import digests_of, load_asked
from verifygate.recheck.edits import edits_between, needless
from verifygate.reports.todo import Todo, todo
from verifygate.settings import read_settings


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
    options = replace(asked.options, base=last.base, fail_fast=False, budget=None)
    is_narrow = settling.are_gaps(wanted) and not edits.records
    if is_narrow and not edits.tests:
        return Recheck(wanted, wanted, notes=("No test has been edited since the check.",))
    if is_narrow:
        options = replace(options, steps=frozenset({Step.MUTATION}), cache=False, affected=False, scheduler=None)
        left_out = needless(edits.tests, change.paths, roles, read)
        options = replace(options, only_mutants=settling.mutants_of(last, wanted), left_out=left_out)
    elif edits.tests:  # with the same steps and no edit to a test, the cache has the whole answer
        options = replace(options, steps=options.steps & settling.steps_for(wanted) or options.steps)
    with contextlib.chdir(git.root / asked.folder):
        run = check(options)
    if run.interrupted:
        raise KeyboardInterrupt
    if not is_narrow:
        return Recheck(wanted, settling.left_of_items(run, wanted, not names))
    left = settling.left_of_gaps(last, run, wanted)
    doubts = [*(gap.message for gap in run.gaps), *(one.message for one in run.findings if one.rule == "flaky")]
    return Recheck(wanted, left, notes=tuple(dict.fromkeys(doubts)) if left else ())
