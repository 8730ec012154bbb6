"""`verifygate audit`."""

from typing import Any

import click

from verifygate.cli.deliver import deliver, report_options, take_targets
from verifygate.cli.running import PYTEST_ARGS, PassesToPytest, how_options, run_gate
from verifygate.model.options import Mode, Options, Step


@click.command("audit", cls=PassesToPytest)
@click.argument("audit", metavar="PATH...", nargs=-1, required=True)
@report_options
@click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.CHANGE_SET.value,
    help="Others add operators.",
)
@how_options
@click.pass_context
def command(ctx: click.Context, /, mode: str, **arguments: Any) -> int:
    """Build the ledger and run the mutants of whole files."""
    targets = take_targets(arguments)
    steps = frozenset({Step.LEDGER, Step.MUTATION})
    options = Options(pytest_args=ctx.meta[PYTEST_ARGS], mode=Mode(mode), fix=False, steps=steps, **arguments)
    return deliver(run_gate(options), targets)
