"""`verifygate recheck`."""

from pathlib import Path

import click

from verifygate.errors import ExitCode


@click.command("recheck")
@click.argument("names", metavar="[ID]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print what is settled and what is left, as `show --json` does.")
def command(names: tuple[str, ...], as_json: bool) -> int:
    """After an edit to tests, run again only what blocked.

    Exit 0: that is settled; 1: it is not, or source has changed. Only `check` gives a verdict.
    """
    from verifygate.change.git import Git
    from verifygate.cli.last import load_last
    from verifygate.cli.running import run_gate
    from verifygate.cli.say import say
    from verifygate.recheck.run import recheck
    from verifygate.reports.todo import lines_of, render_todo
    from verifygate.reports.wording import a_few

    git = Git.find(Path.cwd())
    found = recheck(git, load_last(git.root), names, run_gate)
    if found.source:
        changed = a_few(found.source)
        advice = f"Source has changed since the check ({changed}), so nothing was run. Run `verifygate check`."
    elif found.left:
        advice = "Mend what is left, then run `verifygate recheck` again."
    else:
        advice = "This is no verdict: run `verifygate check` before you push."
    if as_json:
        facts = {"settled": [one.id for one in found.settled], "source_changed": found.source, "notes": found.notes}
        click.echo(render_todo(found.left, **facts, next=advice), nl=False)
    elif found.source:
        say(f"verifygate: {advice}")
    else:
        say(f"verifygate: {len(found.settled)} of {len(found.wanted)} settled", *lines_of(found.left))
        say(*(f"Note: {note}" for note in found.notes), advice)
    return ExitCode.BLOCKED if found.left or found.source else ExitCode.PASS
