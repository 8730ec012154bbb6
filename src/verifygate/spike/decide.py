"""Ending a spike, or giving it more time."""

from datetime import date, timedelta

from verifygate.change.git import Git
from verifygate.errors import ExitCode, VerifygateError
from verifygate.evidence.chain import append
from verifygate.lab.checkout import working_tree
from verifygate.spike.records import DECISION, Choice, Decision, Spike, today, worktree
from verifygate.spike.traces import current_traces


def _unproved(spike: Spike) -> str:
    if not spike.proofs:
        return "it has no proof"
    if not spike.proofs[-1].accepted:
        return "its last proof was refused"
    there = worktree(spike)
    return "it has changed since its proof" if there and working_tree(there).digest != spike.proofs[-1].tree else ""


def decide(git: Git, spike: Spike, choice: Choice, reason: str, days: int) -> Decision:
    if choice is Choice.PRODUCTION and (why := _unproved(spike)):
        raise VerifygateError(
            f"The spike {spike.name} cannot go to production: {why}.",
            "Run `verifygate spike prove`, or decide to extend or drop it.",
            exit_code=ExitCode.BLOCKED,
        )
    until = date.fromisoformat(spike.until)
    if choice is Choice.EXTEND:
        until = max(until, today()) + timedelta(days)
    decision = Decision(spike.name, until.isoformat(), choice, reason, current_traces(spike))
    append(git.root, DECISION, decision)
    return decision
