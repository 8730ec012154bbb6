"""`verifygate backtest`."""

from pathlib import Path
from typing import Any

import click

from verifygate.cli.running import PYTEST_ARGS, PassesToPytest, end_on_signals, test_command_option
from verifygate.errors import ExitCode, VerifygateError
from verifygate.model.options import Options


@click.command("backtest", cls=PassesToPytest)
@click.option("-n", "count", type=click.IntRange(1, 10_000), default=20, metavar="N", help="How many. Default: 20.")
@click.option("--json", "target", metavar="F", help="Write the results; - is standard output.")
@click.option("--touching", multiple=True, metavar="PATH", help="Only changes to this file or folder.")
@click.option("--strict", is_flag=True, help="Every checklist item blocks.")
@click.option("--python", metavar="P", help="The project's interpreter or environment.")
@test_command_option
@click.option("--workers", type=click.IntRange(1, 512), metavar="N", help="Default: up to one for each core.")
@click.option("--budget", type=click.FloatRange(0), metavar="SECONDS", help="For each change's mutants.")
@click.option("--cache/--no-cache", default=True, help="Go on from the changes that an earlier backtest judged.")
@click.pass_context
def command(ctx: click.Context, /, count: int, target: str | None, touching: tuple[str, ...], **arguments: Any) -> int:
    """Show what the gate would have said of this branch's last changes, and suggest settings.

    Each first-parent commit is judged against its parent, in a scratch clone. Exit 0, or 3 if none has a verdict.
    """
    import json

    import msgspec

    from verifygate.backtest.history import past_changes
    from verifygate.backtest.run import backtest
    from verifygate.backtest.text import change_lines, summary_lines
    from verifygate.change.git import Git
    from verifygate.cli.say import say
    from verifygate.files import write_atomic

    if target and Path(target).is_dir():
        raise VerifygateError(f"--json {target} is a folder.", "Name a file.")
    git, err = Git.find(Path.cwd()), target == "-"
    commits, options = past_changes(git, count, touching), Options(pytest_args=ctx.meta[PYTEST_ARGS], **arguments)
    end_on_signals()
    found = backtest(git, commits, options, lambda change: say(*change_lines(change), err=err))
    say(*summary_lines(found), err=err)
    text = json.dumps(msgspec.to_builtins(found), indent=1)
    if err:
        click.echo(text)
    elif target:
        write_atomic(Path(target), f"{text}\n")
    if found.interrupted:
        return ExitCode.INTERRUPTED
    return ExitCode.INCONCLUSIVE if all(change.verdict == "inconclusive" for change in found.changes) else 0
