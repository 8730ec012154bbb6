"""The result of one production-safety proof."""

from dataclasses import dataclass, field
from typing import Any

# Each kind of proof, and the checklist item that it is evidence for.
ITEMS = {
    "complexity": "performance",
    "round-trips": "performance",
    "latency": "performance",
    "leak": "leaks",
    "race": "concurrency",
    "parallel": "concurrency",
    "failpoints": "partial-completion",
    "idempotency": "idempotency",
}


@dataclass(frozen=True)
class Proof:
    """The `ordinal`-th proof of its kind in a test. `status` is `pass`, `fail` or `inconclusive`.

    Beside its `counters`, `measurements` has those of the `parent` and of the `baseline`, where they are comparable.
    It is `concerned` if its test is new or changed, or ran changed code.
    """

    test: str
    kind: str
    status: str
    message: str = ""
    measurements: dict[str, Any] = field(default_factory=dict)
    ordinal: int = 1
    concerned: bool = True

    @property
    def parent(self) -> dict[str, float] | None:
        return self.measurements.get("parent")


@dataclass(frozen=True)
class Proposal:
    """A refactor proposal under `ledgers/`. `lacks` names its empty sections; `draft` is where a missing one waits."""

    path: str
    test: str
    lacks: tuple[str, ...]
    draft: str = ""
