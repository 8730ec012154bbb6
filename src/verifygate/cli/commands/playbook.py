"""`verifygate playbook`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from verifygate.cli.say import say

if TYPE_CHECKING:
    from verifygate.playbook.plant import Fault

_PATH = click.Path(path_type=Path)
_apply = click.option("--apply", default="", metavar="COMMAND", help="A fault in data: the command that plants it.")
_undo = click.option("--undo", default="", metavar="COMMAND", help="The command that takes it out again.")
_hits = click.option("--hits", default="", metavar="WEAKNESS", help="The weakness that the fault stands for: W-01.")


def _fault(patch: Path | None, apply: str, undo: str, hits: str) -> Fault | None:
    from verifygate.playbook.plant import Fault

    if bool(apply) != bool(undo) or (patch and apply):
        raise click.UsageError("A fault is either a patch, or both --apply and --undo.")
    return Fault(patch, apply, undo, hits) if patch or apply else None


@click.group()
def command() -> None:
    """Blind tests of the running product, written before a wide change."""
    from verifygate.change.git import Git
    from verifygate.errors import VerifygateError
    from verifygate.playbook.plant import recover
    from verifygate.playbook.run import recover_run

    try:
        git = Git.find(Path.cwd())
    except VerifygateError:
        return  # `sheet` and `grade` need no repository
    recover(git)
    recover_run(git)


@command.command()
@click.argument("name")
@click.argument("paths", nargs=-1, required=True, type=_PATH)
def new(name: str, paths: tuple[Path, ...]) -> None:
    """Scaffold playbooks/NAME for a change to PATHS, with leads."""
    from verifygate.change.git import Git
    from verifygate.playbook.area import load_area
    from verifygate.playbook.ledger import write_ledger
    from verifygate.playbook.scaffold import scaffold

    folder, leads = scaffold(Git.find(Path.cwd()), name, paths)
    write_ledger(load_area(str(folder)))
    say(
        leads.lstrip(),
        f"Made {folder}. List the weaknesses, write the playbooks, then: verifygate playbook lint {name}",
    )


@command.command("lint")
@click.argument("name", metavar="AREA")
def lint_area(name: str) -> int:
    """Refuse playbooks that could not catch anything, and list uncovered weaknesses."""
    from verifygate.playbook.area import load_area
    from verifygate.playbook.ledger import write_ledger
    from verifygate.playbook.lint import lint

    area = load_area(name)
    found = lint(area)
    write_ledger(area)
    say(*found.refusals, *found.notes, "Refused." if found.refusals else "The playbooks are fit to run.")
    return int(bool(found.refusals))


@command.command()
@click.argument("file", type=_PATH)
def sheet(file: Path) -> None:
    """Print a playbook's steps, and nothing of its checks."""
    from verifygate.files import read_text
    from verifygate.playbook.book import read_steps

    say(read_steps(read_text(file), str(file)).rstrip())


@command.command()
@click.argument("file", type=_PATH)
@click.argument("captures", type=_PATH)
def grade(file: Path, captures: Path) -> int:
    """Grade the SINK.txt files in CAPTURES: 0 PASS, 1 FAIL, 3 INCONCLUSIVE."""
    from verifygate.playbook.book import load_playbook
    from verifygate.playbook.grade import grade_folder

    grading = grade_folder(load_playbook(file), captures)
    say(grading.grade, *grading.reasons)
    return grading.grade.exit_code


@command.command()
@click.argument("file", type=_PATH)
@click.argument("runner", nargs=-1, metavar="[-- RUNNER...]")
@click.option("--trigger", help="Which of the playbook's triggers to use.")
@click.option("--runner-name", default="", help="Who or what runs it, for the ledger.")
@click.option("--fault", "patch", type=_PATH, help="Plant this patch for the run.")
@_apply
@_undo
@_hits
def run(
    file: Path, runner: tuple[str, ...], trigger: str | None, runner_name: str, patch: Path | None, **data: str
) -> int:
    """Reset, hand the steps to RUNNER or to a person, grade, and add a row. Exits as `grade` does."""
    from verifygate.playbook.area import load_area
    from verifygate.playbook.book import load_playbook
    from verifygate.playbook.run import run_playbook

    book, fault = load_playbook(file), _fault(patch, **data)
    if data["hits"] and not fault:
        raise click.UsageError("--hits needs a fault: --fault, or --apply and --undo.")
    row, kept = run_playbook(load_area(str(file.resolve().parent)), book, trigger, runner, runner_name, fault)
    say(row.outcome, *row.reasons, f"Captures and logs: {kept}")
    return row.grade.exit_code


@command.command()
@click.argument("words", nargs=-1, required=True, metavar="[PATCH] -- COMMAND...")
@_apply
@_undo
@_hits
def plant(words: tuple[str, ...], **data: str) -> int:
    """Run COMMAND with a fault planted, and always restore. Exits as COMMAND did, or 5 if a commit took the fault."""
    from verifygate.change.git import Git
    from verifygate.playbook.plant import run_planted

    patch, rest = (None, words) if data["apply"] or data["undo"] else (Path(words[0]), words[1:])
    if not (fault := _fault(patch, **data)) or not rest:
        raise click.UsageError("Name the command to run: verifygate playbook plant PATCH -- COMMAND")
    return run_planted(Git.find(Path.cwd()), fault, rest)


@command.command()
@click.argument("file", type=_PATH)
@click.option("--reason", required=True, help="Why the playbook was edited or removed.")
def explain(file: Path, reason: str) -> None:
    """Record why a playbook was rewritten. Do it after the edit."""
    from verifygate.evidence.chain import now
    from verifygate.playbook.area import load_area
    from verifygate.playbook.ledger import Reason, add, history

    area = load_area(str(file.resolve().parent))
    today = {book.name: book.digest for book in area.books}
    if file.stem not in {*today, *(row.playbook for row in history(area))}:
        raise click.UsageError(f"The area has no playbook {file.stem!r}.")
    if not reason.strip():
        raise click.UsageError("The reason is empty.")
    add(area, Reason(now(), file.stem, today.get(file.stem, ""), reason.strip()))
    say(f"Recorded for {file.stem}.")


@command.command()
@click.argument("name", metavar="AREA")
def status(name: str) -> int:
    """Show which steps of the order hold. Exits 1 while one is open."""
    from verifygate.playbook.area import load_area
    from verifygate.playbook.order import order
    from verifygate.playbook.report import status_lines

    steps = order(load_area(name))
    say(*status_lines(steps))
    return int(any(step.lacks for step in steps))


@command.command()
@click.argument("name", metavar="AREA")
def report(name: str) -> int:
    """Tell what was tried and found. Ends "shipped" (exit 0) or "stopped, because ..." (exit 1)."""
    from verifygate.playbook.area import load_area
    from verifygate.playbook.ledger import history
    from verifygate.playbook.order import order
    from verifygate.playbook.report import report_lines

    area = load_area(name)
    steps = order(area)
    say(*report_lines(area, history(area), steps))
    return int(any(step.lacks for step in steps))
