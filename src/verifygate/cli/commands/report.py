"""`verifygate report`"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from verifygate.cli.deliver import format_options, take_files, write_reports
from verifygate.cli.say import say


def _redirected() -> list[str]:
    """The shell makes the file of `report > notes.md` before we look at the tree."""
    return [os.path.realpath("/dev/stdout")] if os.path.isfile("/dev/stdout") else []


def _paste_into(name: str, markdown: str) -> None:
    from verifygate.cli.reading import read_raw
    from verifygate.files import decode_text, write_atomic
    from verifygate.publish.block import with_report

    data = read_raw(name)
    text = decode_text(data, name)
    wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    # Line ends and a byte-order mark stay as they were.
    encoding = "utf-16" if wide else "utf-8"
    new = with_report(data.decode(encoding) if text else "", markdown).encode(encoding)
    if name == "-":
        click.echo(new, nl=False)
    else:
        write_atomic(Path(name), new)


@click.command()
@partial(format_options, is_flag=False, flag_value="-")
@click.option("--into", metavar="F", help="Replace the marked block in this pull request text; - is a filter.")
@click.option("--comment", is_flag=True, help="In a GitHub job, post or update the pull request's comment.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of the JSON report.")
def command(into: str | None, comment: bool, schema: bool, **arguments: Any) -> None:
    """Write the last run's report again, without running. By default, print the Markdown paste-in."""
    from dataclasses import replace

    from verifygate.change.git import Git
    from verifygate.cli.last import load_last
    from verifygate.evidence.freshness import Today, inside, load_surroundings, save_surroundings
    from verifygate.publish.github import write_comment
    from verifygate.reports.markdown import render_markdown
    from verifygate.reports.schema import render_schema

    if schema:
        click.echo(render_schema(), nl=False)
        return
    files = take_files(arguments) or ({} if comment else {"markdown": "-"})
    if into and files.get("markdown") == "-":
        del files["markdown"]
    git = Git.find(Path.cwd())
    report, before = load_last(git.root), load_surroundings(git)
    documents = inside(git, [*files.values(), *([into] if into else []), *_redirected()])
    if changed := Today(git, documents).difference(report.tree, before):
        say(f"verifygate: warning: {changed} since this report was made. Run `verifygate check` again.", err=True)
    elif documents:
        save_surroundings(git, replace(before, outputs=tuple(sorted({*before.outputs, *documents}))))
    write_reports(report, files, git)
    if into:
        _paste_into(into, render_markdown(report))
    if comment and (trouble := write_comment(render_markdown(report), os.environ)):
        say(f"verifygate: {trouble}", err=True)
