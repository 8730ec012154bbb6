"""`verifygate suggest`: tests that kill the survivors."""

import contextlib
import sys

import click

from verifygate.model.options import Options, Step


@click.command()
@click.argument("base", required=False)
@click.option("--write", is_flag=True, help="Add the tests to the suite.")
@click.option("--json", "json_path", metavar="F", help="Write the result as JSON; - is standard output.")
@click.option(
    "--allow",
    multiple=True,
    default=["filesystem,clock,randomness,environment"],
    show_default=True,
    metavar="GROUPS",
    help="What the code may touch: any of filesystem, clock, randomness, environment, or `none`.",
)
@click.option("--inputs", type=click.IntRange(1), default=3000, show_default=True, help="Inputs to try for each unit.")
@click.option(
    "--budget", type=click.FloatRange(1, 86400), default=120, show_default=True, help="CPU seconds for each unit."
)
@click.option("--python", metavar="P", help="The project's interpreter. Default: as for `check`.")
@click.option("--workers", type=click.IntRange(1), help="Default: one for each core.")
def command(
    base: str | None,
    write: bool,
    json_path: str | None,
    allow: tuple[str, ...],
    inputs: int,
    budget: float,
    python: str | None,
    workers: int | None,
) -> None:
    """Find and prove tests for the survivors and missing rows of the change against BASE."""
    from verifygate.cli.characterizing import open_project, show, write_json
    from verifygate.cli.progress import ProgressBar
    from verifygate.cli.running import run_gate
    from verifygate.errors import ExitCode, VerifygateError
    from verifygate.lab.checkout import open_lab
    from verifygate.testgen.search.explore import Effort
    from verifygate.testgen.search.groups import parse_groups
    from verifygate.testgen.suggest import closed, report
    from verifygate.testgen.suggest.languages import close

    groups = parse_groups(allow)
    git, settings = open_project()
    options = Options(base=base, steps=frozenset({Step.LEDGER, Step.MUTATION}), python=python, workers=workers)
    checked = run_gate(options)
    if checked.interrupted:
        raise click.Abort
    if checked.suite.newly_failed:
        raise VerifygateError(
            "The suite is red, so no test can be proved.",
            "Mend it first; `verifygate check` names the failures.",
            exit_code=ExitCode.INCONCLUSIVE,
        )
    result = closed.Closing((), ())
    text = ["The change has no survivor and no missing row."] * (not checked.gaps)
    if closed.survivors(checked) or closed.missing_rows(checked):
        with contextlib.closing(ProgressBar()) as meter, open_lab(git, options, meter) as lab:
            result = close(lab, options, settings, checked, groups, Effort(inputs, smallest=True, seconds=budget))
        for save in result.writers if write else ():
            save()
        text = list(report.lines(result, checked, write))
    write_json(report.as_json(result, checked, write), json_path)
    show([*text, *(f"Evidence is missing: {gap.message} {gap.remedy}" for gap in checked.gaps)], json_path)
    if checked.gaps or result.incomplete:
        sys.exit(ExitCode.INCONCLUSIVE)
