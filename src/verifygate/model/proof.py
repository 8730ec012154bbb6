"""The result of one production-safety proof."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Proof:
    test: str
    kind: str
    status: str
    message: str = ""
    measurements: dict[str, Any] = field(default_factory=dict)
