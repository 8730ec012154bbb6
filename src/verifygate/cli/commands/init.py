"""`verifygate init`"""

import sys
from pathlib import Path

import click

from verifygate.cli.say import say


@click.command()
@click.option("--gentle/--no-gentle", default=None, help="Start with surviving mutants as warnings.")
@click.option(
    "--workflow",
    "workflows",
    multiple=True,
    is_flag=False,
    flag_value="github",
    type=click.Choice(["github", "github-sharded", "gitlab", "pre-commit"], case_sensitive=False),
    help="Also write this pipeline.",
)
@click.option(
    "--install", metavar="REQUIREMENT", help="Where the pipeline gets verifygate: a wheel, a folder or a URL."
)
def command(gentle: bool | None, workflows: tuple[str, ...], install: str | None) -> None:
    """Write the settings that this project needs, and on request a workflow. Never overwrites."""
    from verifygate.change.git import Git
    from verifygate.change.tree import working_paths
    from verifygate.onboard.init import Workflow, has_settings, write_settings, write_workflow
    from verifygate.onboard.project import Survey, own_requirement

    git = Git.find(Path.cwd())
    project = Survey(git.root, working_paths(git))
    undecided = gentle is None and not has_settings(project)
    if undecided and sys.stdin.isatty():
        gentle, undecided = click.confirm("Start gently, with surviving mutants as warnings?", default=True), False
    say(write_settings(project, bool(gentle)))
    if undecided:
        say('Surviving mutants will block. For a gentle start, add to the settings: advisory = ["mutation"]')
    for workflow in workflows:
        say(*write_workflow(project, Workflow(workflow), own_requirement() if install is None else install))
    say("Next: `verifygate doctor` says what a run would use, and `verifygate check` makes one.")
