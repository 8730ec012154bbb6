"""`verifygate evidence`"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from verifygate.cli.say import say
from verifygate.errors import VerifygateError

if TYPE_CHECKING:
    from verifygate.change.git import Git


def _parent(git: Git, named: str | None, recorded: str | None) -> str | None:
    """The base as `check` finds it, or else that of the last recorded run."""
    from verifygate.change.base import default_base, head_commit, merge_base
    from verifygate.publish.history import job_base
    from verifygate.publish.job import read_job

    try:
        name = named or job_base(git, read_job(os.environ), fetch=False) or default_base(git)
        return merge_base(git, name, head_commit(git))
    except VerifygateError:
        if named:
            raise
        return git.commit(recorded) if recorded else None


@click.group()
def command() -> None:
    """The chain of recorded runs, ledgers/evidence.jsonl."""


@command.command()
@click.argument("base", required=False)
@click.option("--report", metavar="F", help="A report, or a pull request's text that holds one; - is standard input.")
def verify(base: str | None, report: str | None) -> int:
    """Find an edited, dropped or reordered entry, or a stale report. Exits 1 if there is one."""
    from verifygate.change.git import Git
    from verifygate.cli.reading import read_document
    from verifygate.evidence.chain import load_chain
    from verifygate.evidence.freshness import Today, inside, load_surroundings
    from verifygate.evidence.record import CHECK, Recorded
    from verifygate.evidence.verify import chain_faults, paste_faults, what_changed

    git = Git.find(Path.cwd())
    chain = load_chain(git.root)
    runs = [] if chain.faults else chain.bodies(CHECK, Recorded)
    parent = _parent(git, base, runs[-1].base if runs else None)
    if faults := chain_faults(git, chain, parent):
        say(*faults, "The evidence was altered. Restore it from git; after a merge, keep the lines of both sides.")
        return 1
    held = f"nothing is lost since the base {parent[:10]}" if parent else "no base was found to hold it against"
    say(f"The chain is whole (entries: {len(chain.entries)}), and {held}.")
    today = Today(git, (*load_surroundings(git).outputs, *inside(git, [report] if report else [])))
    if report:
        faults = paste_faults(git, read_document(report), runs, today)
        say(*faults or ["The report describes this tree."])
    elif runs:
        changed = what_changed(git, runs[-1], today)
        say(f"The last run ({runs[-1].verdict}) {f'is stale: {changed}' if changed else 'describes this tree'}.")
    return int(bool(faults))
