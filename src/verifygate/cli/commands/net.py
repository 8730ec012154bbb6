"""`verifygate net`: a safety net for code that has no meaningful tests."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

_python = click.option("--python", metavar="P", help="The project's interpreter. Default: as for `check`.")
_allow = click.option(
    "--allow", multiple=True, metavar="GROUPS", help="At tier 2: any of filesystem, clock, randomness, environment."
)


def _ranking_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--json", "json_path", metavar="F", help="Write the report as JSON; - is standard output."),
        click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="How many units to take."),
        click.option(
            "--since",
            default="12 months",
            show_default=True,
            help="Count churn from a date, over a span before the newest commit, or over `all` history.",
        ),
    ):
        function = option(function)
    return function


def _groups(tier: int, allow: Iterable[str]) -> tuple[str, ...]:
    from verifygate.errors import VerifygateError
    from verifygate.testgen.search.groups import parse_groups

    groups = parse_groups(allow)
    if groups and tier != 2:
        raise VerifygateError(f"Tier {tier} allows nothing.", "Use --tier 2, or drop --allow.")
    return groups


@click.group()
def command() -> None:
    """Pin what untested code does, before you change it."""


@command.command()
@_ranking_options
def rank(since: str, top: int, json_path: str | None) -> None:
    """Rank units by churn and inbound references. Runs none of the code."""
    from verifygate.cli.characterizing import open_project, show, write_json
    from verifygate.testgen.net import rank, report

    ranking = rank.rank(*open_project(), since, top)
    write_json(ranking, json_path)
    show(report.ranking_lines(ranking), json_path)


@command.command()
@_ranking_options
@click.option("--yes", is_flag=True, help="Write without asking. Needed off a terminal.")
@click.option("--retry", is_flag=True, help="Try again the units that an earlier run could not pin.")
@click.option("--inputs", type=click.IntRange(1), default=1500, show_default=True, help="Inputs to try for each unit.")
@_python
def pin(since: str, top: int, json_path: str | None, yes: bool, retry: bool, inputs: int, python: str | None) -> None:
    """Write and prove characterization tests for the top units."""
    from verifygate.cli.characterizing import open_project, show, write_json
    from verifygate.cli.progress import ProgressBar
    from verifygate.errors import ExitCode, VerifygateError
    from verifygate.lab.checkout import open_lab
    from verifygate.languages.python.runner.interpreter import find_interpreter
    from verifygate.testgen.net import rank, report
    from verifygate.testgen.net.pinned import Netting
    from verifygate.testgen.net.pinning import Pinning

    git, settings = open_project()
    outcome = Netting((), (), ())
    with contextlib.closing(ProgressBar()) as meter, open_lab(git, progress=meter) as lab:
        pinning = Pinning(lab, settings)
        ranking = rank.rank(git, settings, since, top, retry, pinning.why_not)
        show(report.top_lines(ranking), json_path)
        if ranking.ranked:
            has_python = any(unit.stack == "python" for unit in ranking.ranked)
            interpreter = find_interpreter(git.root, python) if has_python else None
            if not yes and not sys.stdin.isatty():
                raise VerifygateError(
                    "Nothing was written: there is no terminal to ask on.", "Pass --yes to write the tests."
                )
            if not yes and not click.confirm("\nWrite tests for these units?", err=True):
                return
            outcome = pinning.pin(ranking.ranked, interpreter, inputs)
    write_json({**vars(ranking), **vars(outcome)}, json_path)
    show(report.pin_lines(outcome, ranking), json_path)
    if ranking.ranked and not outcome.proved:
        sys.exit(ExitCode.INCONCLUSIVE)


@command.command()
@click.argument("test")
@click.option("--tier", type=click.IntRange(1, 2), required=True, help="1 allows no I/O; 2 allows what --allow names.")
@_allow
@_python
def prove(test: str, tier: int, allow: tuple[str, ...], python: str | None) -> None:
    """Run TEST (FILE or FILE::NAME) under the I/O guard.

    Exit status: 0 green, 1 red, 2 not armed, 3 guard trip, 4 no test, 5 no build.
    """
    from verifygate.cli.characterizing import open_project, show
    from verifygate.testgen.net import prove, report

    groups = _groups(tier, allow)
    run = prove.prove(*open_project(), test, groups, python)
    show(report.proof_lines(run, groups))
    sys.exit(run.status)


@command.command()
@click.argument("unit")
@click.argument("tier", type=click.IntRange(1, 4))
@click.option("--reason", required=True, help="Why the ranking's tier is wrong.")
@_allow
def tier(unit: str, tier: int, reason: str, allow: tuple[str, ...]) -> None:
    """Override the tier of UNIT (PATH::NAME), and record why."""
    import difflib

    from verifygate.cli.characterizing import open_project, show
    from verifygate.errors import VerifygateError
    from verifygate.testgen.net import rank, records
    from verifygate.testgen.net.model import Tier

    git, settings = open_project()
    override = records.check_override(records.Override(unit, Tier(tier), reason, _groups(tier, allow)))
    known = [each.id for each in rank.discover(git, settings)[1]]
    if unit not in known:
        close = difflib.get_close_matches(unit, known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "`verifygate net rank --json -` lists them."
        raise VerifygateError(f"There is no unit {unit}.", remedy)
    records.save_override(git.root, override)
    show([f"{unit} is now tier {tier}. Commit {records.TIERS}. The guard still has the last word."])
