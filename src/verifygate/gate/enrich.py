"""Evidence about the repository as a whole, added after the stacks have run."""

from verifygate.change.git import Git
from verifygate.model.evidence import Evidence
from verifygate.settings import Settings
from verifygate.stacks.base import Request


def enrich(git: Git, request: Request, current: Settings, evidence: Evidence) -> Evidence:
    """`current` are the working tree's settings; `request.settings`, the parent's, judge the change."""
    return evidence
