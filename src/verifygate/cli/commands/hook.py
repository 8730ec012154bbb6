"""`verifygate hook`."""

import sys
from pathlib import Path

import click

from verifygate.agents.set_up import AGENTS
from verifygate.errors import VerifygateError
from verifygate.model.options import Options


@click.command("hook")
@click.argument("base", required=False)
@click.option("--agent", type=click.Choice(list(AGENTS), case_sensitive=False), default="claude", help="Who asks.")
@click.option("--python", metavar="P", help="The project's interpreter or environment.")
@click.option("--affected", is_flag=True, help="As for `check`.")
def command(base: str | None, agent: str, python: str | None, affected: bool) -> None:
    """Run the gate as a coding agent stops; `init --agent` installs it.

    It reads the agent's event on standard input, and sends the agent back three times in a row at most.
    """
    from verifygate.agents import stop_hook
    from verifygate.change.diff import read_change
    from verifygate.change.git import Git

    sent_back = for_the_user = ""
    try:
        event, git = stop_hook.read_event(b"" if sys.stdin.isatty() else sys.stdin.buffer.read()), Git.find(Path.cwd())
        if event.status == "completed" and (change := read_change(git, base)).files:
            objection = _objection(Options(base, python=python, affected=affected))
            if stop_hook.sends_back(change, event, bool(objection)):
                sent_back = objection
            elif objection:
                for_the_user = f"The agent was let go, and the change is still blocked.\n{objection}"
    except VerifygateError as error:  # the agent is not to blame for the set-up
        for_the_user = f"verifygate gave no verdict: {error}"
    click.echo(for_the_user, err=True)
    click.echo(stop_hook.answer(agent, sent_back, for_the_user))


def _objection(options: Options) -> str:
    """Tests that cannot start are one too: the agent may have broken them."""
    from verifygate.agents.stop_hook import reason
    from verifygate.change.git import Git
    from verifygate.cli.checking import check_once
    from verifygate.cli.last import save_last
    from verifygate.evidence.freshness import surroundings
    from verifygate.model.report import Verdict

    git = Git.find(Path.cwd())
    try:
        before, report = surroundings(git, ()), check_once(options)
    except VerifygateError as error:
        return f"verifygate could not run: {error}\nMend that if your change caused it; otherwise tell the user."
    save_last(report, before)
    if report.interrupted:
        raise VerifygateError("Its run was interrupted.", "Run `verifygate check` before you push.")
    return "" if report.verdict is Verdict.PASS else reason(report)
