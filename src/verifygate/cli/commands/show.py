"""`verifygate show`."""

from pathlib import Path

import click

from verifygate.cli.running import PYTEST_ARGS, PassesToPytest, test_command_option
from verifygate.errors import VerifygateError


@click.command("show", cls=PassesToPytest)
@click.argument("name", metavar="[ID]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print what blocks as JSON, one entry a gap.")
@click.option("--run", is_flag=True, help="Apply the mutant in a snapshot and run the project's tests there.")
@click.option("--python", metavar="P", help="The project's interpreter or environment, for --run.")
@test_command_option
@click.pass_context
def command(
    ctx: click.Context, /, name: str | None, as_json: bool, run: bool, python: str | None, test_command: str
) -> int:
    """Show a gap, row, mutant, finding or replayed test in full; without ID, all that is open.

    `show cache` says what the last run took from the cache, and why not the rest.
    """
    from verifygate.change.git import Git
    from verifygate.cli.last import find_subject, load_last
    from verifygate.cli.say import say
    from verifygate.cli.screen import show
    from verifygate.model.evidence import Mutant
    from verifygate.model.options import Options
    from verifygate.reports.cache_use import explain_cache
    from verifygate.reports.detail import render_detail, render_listing
    from verifygate.reports.todo import WITHOUT_A_SUBJECT, lines_of, render_todo, todo

    git = Git.find(Path.cwd())
    report = load_last(git.root)
    if as_json:
        if run:
            raise click.UsageError("--json cannot go with --run.")
        from verifygate.evidence.freshness import Today, load_surroundings
        from verifygate.recheck.settling import chosen

        entries = chosen(todo(report), [name] if name else [])
        stale = bool(Today(git).difference(report.tree, load_surroundings(git)))
        click.echo(render_todo(entries, verdict=report.verdict, done=report.done, stale=stale), nl=False)
        return 0
    if name == "cache" and not run:
        say(*explain_cache(report))
        return 0
    replay = next((one for one in report.red_green if one.test == name), None)
    bare = [one for one in todo(report) if one.id == name and one.rule in WITHOUT_A_SUBJECT] if name else []
    if bare and not (replay or run):
        say(*lines_of(bare))
        return 0
    subject = name and (replay or find_subject(report, name))
    if not run:
        show(render_detail(report, subject) if subject else render_listing(report))
        return 0
    if not isinstance(subject, Mutant) or not subject.path.endswith(".py"):
        raise VerifygateError("--run needs the id of a Python mutant.", "Make other edits by hand, from `show ID`.")
    from verifygate.languages.python.runner.reproduce import reproduce

    options = Options(python=python, pytest_args=ctx.meta[PYTEST_ARGS], test_command=test_command)
    finished = reproduce(git, subject, options)
    say(
        finished.stdout + finished.stderr, "The tests notice the mutant." if finished.status else "The mutant survives."
    )
    return 0
