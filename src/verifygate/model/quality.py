"""Evidence for the checklist's judgement items."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quality:
    """Fields are tuples or counts, so that two stacks' values add up."""
