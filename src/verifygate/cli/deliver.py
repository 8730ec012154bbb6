"""Handing over a report: the terminal, the files that were asked for, the evidence chain, GitHub."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from verifygate.cli.say import say
from verifygate.errors import VerifygateError

if TYPE_CHECKING:
    from verifygate.change.git import Git
    from verifygate.evidence.freshness import Surroundings
    from verifygate.model.change import FileChange
    from verifygate.model.report import Report

_F = TypeVar("_F", bound=Callable[..., Any])
# Each option's module under `reports`, which has a function `render_<option>`.
FORMATS = {"json": "json_report", **{name: name for name in ("markdown", "html", "sarif", "junit", "stryker")}}
_SHOW_SOURCE = ("html", "stryker")


@dataclass(frozen=True)
class Targets:
    """`git` and `before` are None outside a checkout, where `merge` may run."""

    files: Mapping[str, str]
    record: bool
    github: bool
    git: Git | None
    before: Surroundings | None


def format_options(command: _F, **how: Any) -> _F:
    for name in reversed(FORMATS):
        said = f"Write the {name} report; - is standard output."
        command = click.option(f"--{name}", metavar="F", help=said, **how)(command)
    return command


def report_options(command: _F) -> _F:
    command = click.option("--no-github", is_flag=True, help="No annotations, step summary or comment.")(command)
    command = click.option("--record", is_flag=True, help="Append the run to ledgers/evidence.jsonl.")(command)
    return format_options(command)


def take_files(arguments: dict[str, Any]) -> dict[str, str]:
    """Remove the formats' options from a command's arguments."""
    files = {name: target for name in FORMATS if (target := arguments.pop(name))}
    for name, target in files.items():
        if target != "-" and os.path.isdir(target):
            raise VerifygateError(f"--{name} {target} is a folder.", "Name a file.")
        if list(files.values()).count(target) > 1 and target != os.devnull:
            raise VerifygateError(f"Two reports would go to {target}.", "Give each its own file.")
    return files


def take_targets(arguments: dict[str, Any]) -> Targets:
    """Remove the report options from a command's arguments. Call it before the run."""
    from verifygate.change.git import Git
    from verifygate.evidence.freshness import surroundings

    files, record, github = take_files(arguments), arguments.pop("record"), not arguments.pop("no_github")
    try:
        git = Git.find(Path.cwd())
    except VerifygateError:
        if record:
            raise
        return Targets(files, record, github, None, None)
    if record:
        from verifygate.evidence.chain import sound_chain

        sound_chain(git.root)  # better to hear of it now than after the mutants
    return Targets(files, record, github, git, surroundings(git, files.values()))


def _sources(git: Git | None, report: Report) -> list[FileChange]:
    """The diff, and any other file that the report speaks of."""
    from verifygate.change.diff import read_change
    from verifygate.model.change import FileChange

    if not git or not report.base or not git.commit(report.base):
        return []
    change = read_change(git, report.base)
    named = {subject.path for group in (report.ledger, report.mutants, report.findings) for subject in group}
    others = sorted(named.intersection(change.paths) - {file.path for file in change.files})
    contents = {path: (git.root / path).read_bytes() for path in others if (git.root / path).is_file()}
    return [*change.files, *(FileChange(path, path, content, content) for path, content in contents.items())]


def write_reports(report: Report, files: Mapping[str, str], git: Git | None) -> None:
    """One that cannot be written does not cost the others."""
    from verifygate.files import write_atomic

    sources = _sources(git, report) if any(name in files for name in _SHOW_SOURCE) else []
    errors = []
    for name, target in files.items():
        render = getattr(importlib.import_module(f"verifygate.reports.{FORMATS[name]}"), f"render_{name}")
        text = render(report, sources) if name in _SHOW_SOURCE else render(report)
        try:
            if target == "-":
                click.echo(text.encode("utf-8", "backslashreplace"), nl=False)
            else:
                write_atomic(Path(target), text)
        except VerifygateError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def _tell_github(report: Report, err: bool) -> None:
    from verifygate.publish.annotations import annotations
    from verifygate.publish.github import token_in, write_comment, write_summary
    from verifygate.reports.markdown import render_markdown

    for line in annotations(report):
        click.echo(line, err=err)
    markdown = render_markdown(report)
    troubles = [write_summary(markdown, os.environ), token_in(os.environ) and write_comment(markdown, os.environ)]
    say(*(f"verifygate: {trouble}" for trouble in troubles if trouble), err=True)


def record(report: Report, targets: Targets, run: int = 1, of: int = 1) -> None:
    if targets.record and targets.git and targets.before:
        from verifygate.evidence.record import record_run

        entry = record_run(targets.git, report, targets.before, run, of)
        say(f"verifygate: recorded {entry.digest[:12]} in ledgers/evidence.jsonl", err=True)


def deliver(report: Report, targets: Targets, run: int = 1, of: int = 1) -> int:
    """Returns the exit status."""
    from verifygate.cli.last import save_last
    from verifygate.cli.screen import show
    from verifygate.reports.terminal import render_terminal

    taken = "-" in targets.files.values()
    show(render_terminal(report), err=taken)
    save_last(report, targets.before)
    try:
        write_reports(report, targets.files, targets.git)
    finally:
        record(report, targets, run, of)
    if targets.github and os.environ.get("GITHUB_ACTIONS") == "true" and not report.shard:
        _tell_github(report, err=taken)
    return report.exit_code
