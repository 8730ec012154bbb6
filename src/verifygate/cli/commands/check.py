"""`verifygate check`."""

from pathlib import Path
from typing import Any

import click

from verifygate.cli.deliver import deliver, report_options, take_targets
from verifygate.cli.running import PYTEST_ARGS, PassesToPytest, how_options, parse_steps, run_gate
from verifygate.model.options import Mode, Options, Stage


@click.command("check", cls=PassesToPytest)
@click.argument("base", required=False)
@report_options
@click.option(
    "--only",
    "steps",
    callback=parse_steps,
    metavar="A,B",
    help="ledger, mutation, red-green, order, checklist, proofs.",
)
@click.option("--mode", type=click.Choice([mode.value for mode in Mode]), help="Default: detected from the diff.")
@click.option("--stage", type=click.Choice([stage.value for stage in Stage]), help="Do only that stage's work.")
@click.option("--fix/--no-fix", default=None, help="Whether a red test is required. Default: detected.")
@click.option("--strict", is_flag=True, help="Every checklist item blocks.")
@click.option("--spec", "specs", multiple=True, type=click.Path(path_type=Path), help="A Markdown spec with claims.")
@how_options
@click.pass_context
def command(ctx: click.Context, /, mode: str | None, stage: str | None, **arguments: Any) -> int:
    """Judge the working tree against its merge base with BASE.

    BASE defaults to the remote's default branch. Exit 0: nothing blocks; 1: something does; 2: wrong usage or
    set-up; 3: inconclusive.
    """
    targets = take_targets(arguments)
    options = Options(
        pytest_args=ctx.meta[PYTEST_ARGS],
        mode=Mode(mode) if mode else None,
        stage=Stage(stage) if stage else None,
        **arguments,
    )
    return deliver(run_gate(options), targets)
