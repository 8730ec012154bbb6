"""What the baseline run showed of one test case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from verifygate.model.evidence import Outcome


@dataclass(frozen=True)
class Ran:
    """`path` and `function` name its definition, which for an inherited case is in the mixin."""

    id: str
    path: str
    function: str
    outcome: Outcome
    markers: Sequence[str] = ()
    fixtures: Sequence[str] = ()
    records: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    reads_source: bool = False

    @property
    def proofs(self) -> Sequence[Mapping[str, Any]]:
        return self.records.get("proof", ())
