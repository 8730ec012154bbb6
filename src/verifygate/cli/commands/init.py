"""`verifygate init`"""

import sys
from pathlib import Path

import click

from verifygate.agents.set_up import AGENTS, set_up_agents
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
@click.option("--enterprise-server", is_flag=True, help="The workflow is for GitHub Enterprise Server.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    is_flag=False,
    flag_value="auto",
    type=click.Choice(["auto", *AGENTS], case_sensitive=False),
    help="Also write instructions into AGENTS.md, and this agent's stop hook.",
)
def command(
    gentle: bool | None,
    workflows: tuple[str, ...],
    install: str | None,
    enterprise_server: bool,
    agents: tuple[str, ...],
) -> None:
    """Write the settings, and on request a workflow or an agent's hook. Nothing is overwritten."""
    from verifygate.change.base import default_branch
    from verifygate.change.git import Git
    from verifygate.change.tree import working_paths
    from verifygate.onboard.init import Workflow, has_settings, write_settings, write_workflow
    from verifygate.onboard.project import Survey, own_requirement

    git = Git.find(Path.cwd())
    project = Survey(git.root, working_paths(git), default_branch(git))
    undecided = gentle is None and not has_settings(project)
    if undecided and sys.stdin.isatty():
        gentle, undecided = click.confirm("Start gently, with surviving mutants as warnings?", default=True), False
    say(write_settings(project, bool(gentle)))
    if undecided:
        say('Surviving mutants will block. For a gentle start, add to the settings: advisory = ["mutation"]')
    for workflow in workflows:
        requirement = own_requirement() if install is None else install
        say(*write_workflow(project, Workflow(workflow), requirement, enterprise_server))
    if agents:
        say(*set_up_agents(git.root, [name for name in agents if name != "auto"]))
    say("Next: `verifygate doctor` says what a run would use, and `verifygate check` makes one.")
