"""`verifygate doctor`"""

import os
from dataclasses import replace
from pathlib import Path

import click

from verifygate.cli.running import PYTEST_ARGS, PassesToPytest, test_command_option
from verifygate.cli.say import say
from verifygate.errors import ExitCode
from verifygate.model.options import Isolation, Options


@click.command("doctor", cls=PassesToPytest)
@click.argument("base", required=False)
@click.option("--python", metavar="P", help="The project's interpreter or environment.")
@click.option("--isolation", type=click.Choice([choice.value for choice in Isolation]), default="auto")
@test_command_option
@click.pass_context
def command(ctx: click.Context, /, base: str | None, python: str | None, isolation: str, test_command: str) -> int:
    """Say which settings, base, sources, interpreter, tests and route a check would use, and why."""
    from verifygate.change.git import Git
    from verifygate.onboard.doctor import Doctor
    from verifygate.publish.history import job_base
    from verifygate.publish.job import read_job

    git = Git.find(Path.cwd())
    from_job = None if base else job_base(git, read_job(os.environ), fetch=False)
    why = "as named" if base else "from the CI job" if from_job else "the default branch, as no base was named"
    options = Options(base or from_job, ctx.meta[PYTEST_ARGS], python=python, test_command=test_command)
    options = replace(options, isolation=Isolation(isolation))
    stopped = False
    for answer in Doctor(git, options, why).answers():
        said = f"PROBLEM: {answer.said}\n{answer.remedy}" if answer.remedy else answer.said
        say(f"{answer.topic:13}" + said.replace("\n", "\n" + " " * 13))
        stopped = stopped or bool(answer.remedy)
    return ExitCode.USAGE if stopped else ExitCode.PASS
