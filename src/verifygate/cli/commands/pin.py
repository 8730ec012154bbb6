"""`verifygate pin`"""

import click

from verifygate.model.options import Options


@click.command()
@click.option("--reason", default="", metavar="TEXT", help="Why baselines may rise. Tightening needs none.")
@click.option("--python", metavar="P", help="The project's interpreter.")
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED, metavar="[-- PYTEST ARGS]")
def command(reason: str, python: str | None, pytest_args: tuple[str, ...]) -> int:
    """Record the proofs' measurements under baselines/."""
    from verifygate.gate.pin import pin
    from verifygate.reports.wording import visible

    lines, status = pin(Options(pytest_args=pytest_args, python=python), reason.strip())
    click.echo(visible("\n".join(lines)))
    return status
