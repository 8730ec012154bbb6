"""`verifygate check`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from verifygate.cli.deliver import Targets, deliver, record, report_options, take_targets
from verifygate.cli.running import PYTEST_ARGS, PassesToPytest, how_options, parse_steps
from verifygate.model.options import Mode, Options, Stage


def _fitted_to_job(options: Options, targets: Targets, fetch: bool) -> Options:
    """In CI, the job knows the base and the pull request's text."""
    if not targets.git or not (fetch or "GITHUB_ACTIONS" in os.environ or "GITLAB_CI" in os.environ):
        return options
    from verifygate.change.base import default_base
    from verifygate.publish.history import fetch_history, job_base, require_the_request
    from verifygate.publish.job import read_job

    job = read_job(os.environ)
    base = options.base or job_base(targets.git, job, fetch)
    if fetch:
        base = fetch_history(targets.git, base or default_base(targets.git))
    if job.for_a_request:
        require_the_request(targets.git, job, base or default_base(targets.git))
    text = options.pr_text or job.text
    return replace(options, base=base, pr_text=text, pr_text_is_cut=job.text_is_cut and not options.pr_text)


def _run(options: Options, targets: Targets, repeat: int) -> int:
    from verifygate.cli.checking import check_once
    from verifygate.errors import ExitCode

    if repeat == 1:
        return deliver(check_once(options), targets)
    run = 1
    while (report := check_once(replace(options, cache=False))).exit_code is ExitCode.PASS and run < repeat:
        record(report, targets, run, repeat)
        run += 1
    clean = run - (report.exit_code is not ExitCode.PASS)
    note = f"Clean runs in a row: {clean} of the {repeat} required."
    return deliver(replace(report, notes=(*report.notes, note)), targets, run, repeat)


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
@click.option("--pr-text", metavar="F", help="The pull request's title and text. In CI, the job's.")
@click.option("--fetch", is_flag=True, help="Fetch the base, and the history that a shallow clone lacks.")
@click.option("--repeat", type=click.IntRange(1, 1000), default=1, metavar="N", help="Require N clean runs in a row.")
@click.option("--affected", is_flag=True, help="Run only the tests that the change can reach, by an earlier run's map.")
@click.option("--fail-fast", is_flag=True, help="Run no more mutants once a test or a survivor blocks.")
@click.option("--no-network", is_flag=True, help="Deny the network to tests and mutants.")
@how_options
@click.pass_context
def command(
    ctx: click.Context, /, mode: str | None, stage: str | None, fetch: bool, repeat: int, **arguments: Any
) -> int:
    """Judge the working tree against its merge base with BASE.

    BASE defaults to the remote's default branch. Exit 0: nothing blocks; 1: something does; 2: wrong usage or
    set-up; 3: inconclusive.
    """
    from verifygate.cli.reading import read_document

    if arguments["shard"] and (repeat > 1 or arguments["record"]):
        raise click.UsageError("A shard has no verdict to repeat or record. Give --record to `merge`.")
    targets, text = take_targets(arguments), arguments.pop("pr_text")
    options = Options(
        pytest_args=ctx.meta[PYTEST_ARGS],
        mode=Mode(mode) if mode else None,
        stage=Stage(stage) if stage else None,
        pr_text=read_document(text) if text else "",
        **arguments,
    )
    return _run(_fitted_to_job(options, targets, fetch), targets, repeat)
