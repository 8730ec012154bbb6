"""`verifygate spike`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from verifygate.cli.say import say

if TYPE_CHECKING:
    from verifygate.change.git import Git
    from verifygate.evidence.chain import Chain
    from verifygate.spike.records import TrialArm

_days = click.option("--days", type=click.IntRange(1, 366), default=14, show_default=True, help="The time box.")


def _here() -> tuple[Git, Chain]:
    from verifygate.change.git import Git
    from verifygate.evidence.chain import sound_chain
    from verifygate.spike.records import home_of

    git = home_of(Git.find(Path.cwd()))
    return git, sound_chain(git.root)


def _tell(arm: TrialArm) -> None:
    wrong = [f"run {number} {result}" for number, result in enumerate(arm.results, 1) if result != arm.wanted]
    detail = f" ({', '.join(wrong[:8])}{', ...' if len(wrong) > 8 else ''})" if wrong else ""
    say(f"{arm.name}: {arm.wanted} {arm.held} of {len(arm.results)} times{detail}")
    if arm.wanted == "red" and (last := arm.shown["1"].strip().rpartition("\n")[2]):
        say(f"  its first run ended: {last[:160]}")


@click.group()
def command() -> None:
    """Try a risky idea where it can fail."""


@command.command()
@click.argument("name")
@_days
def start(name: str, days: int) -> None:
    """Make a scratch worktree at HEAD, outside the project. Its path is printed last."""
    from verifygate.spike import records

    started = records.start(*_here(), name, days)
    say(f"The spike {name} starts from {started.base[:10]} and needs a decision by {started.until}.", started.path)


@command.command()
@click.argument("name")
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--control", required=True, type=click.Path(path_type=Path), help="A patch that switches the idea off.")
@click.option("--repeat", type=click.IntRange(1, 10_000), default=20, show_default=True, help="Runs of each arm.")
@click.option("--harness", multiple=True, metavar="PATH", help="Part of the test, which the baseline gets too.")
@click.option("--timeout", type=click.IntRange(1, 10**6), default=600, show_default=True, help="Seconds for one run.")
def prove(name: str, words: tuple[str, ...], control: Path, repeat: int, harness: tuple[str, ...], timeout: int) -> int:
    """Require COMMAND red on the baseline, green with the idea and red under the control, every time."""
    from verifygate.spike import prove as proving
    from verifygate.spike.records import find_spike

    git, chain = _here()
    spike = find_spike(git, chain, name)
    proof, kept = proving.prove(git, spike, proving.Trial(words, control, repeat, timeout, harness), _tell)
    if refused := sum(not p.accepted and (p.tree, p.control) == (proof.tree, proof.control) for p in spike.proofs):
        say(f"Earlier refusals of this same code and control: {refused}.")
    failed = [
        f"the {a.name} was not {a.wanted} {repeat - a.held} times in {repeat}" for a in proof.arms if a.held < repeat
    ]
    say(f"All output: {kept}", "Proved." if proof.accepted else f"Refused: {'; '.join(failed)}.")
    return int(not proof.accepted)


@command.command()
@click.argument("name")
@click.argument("choice", type=click.Choice(["extend", "drop", "production"], case_sensitive=False))
@click.option("--reason", required=True, help="What was learnt.")
@_days
def decide(name: str, choice: str, reason: str, days: int) -> None:
    """Record the decision. `production` needs an accepted proof of the spike as it stands."""
    import shlex

    from verifygate.spike import decide as deciding
    from verifygate.spike.records import Choice, find_spike, worktree

    if not reason.strip():
        raise click.UsageError("The reason is empty.")
    git, chain = _here()
    spike = find_spike(git, chain, name)
    decision = deciding.decide(git, spike, Choice(choice), reason.strip(), days)
    say(f"Extended to {decision.until}." if decision.choice is Choice.EXTEND else f"Recorded: {choice}.")
    if decision.choice is not Choice.EXTEND and (there := worktree(spike)):
        say(f"To delete its files: git worktree remove --force {shlex.quote(str(there.root))}")


@command.command("list")
def list_spikes() -> int:
    """Show every spike. Exits 1 if one is past its time box with no decision."""
    from verifygate.spike.records import known_spikes, today

    spikes = known_spikes(*_here()).values()
    for spike in spikes:
        state = spike.decision or f"open until {spike.until}"
        if spike.overdue(today()):
            state = f"FAILED: expired on {spike.until} with no decision"
        proof = "no proof" if not spike.proofs else "proved" if spike.proofs[-1].accepted else "proof refused"
        say(f"{spike.name}  {state}  ({proof})  {spike.here.path if spike.here else ''}".rstrip())
    if not spikes:
        say("There are no spikes.")
    return int(any(spike.overdue(today()) for spike in spikes))
