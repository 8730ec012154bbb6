"""The order in which missing rows are listed: the riskiest first."""

import re
from collections.abc import Iterable

from verifygate.model.evidence import Evidence, Row, RowKind

RISKS = ("state transition", "outside boundary", "concurrency", "error handling", "pure function")
_STATE = re.compile(r"(?:\b|_)(state|status|transition|phase|lifecycle)(?:\b|_)", re.IGNORECASE)


def by_risk(evidence: Evidence) -> tuple[Row, ...]:
    """Missing rows first, by risk; the others after them, as they were."""
    quality = evidence.quality
    stateful, outside = set(quality.stateful), set(quality.outside)
    concurrent = {(trigger.path, trigger.unit) for trigger in quality.triggers if trigger.item == "concurrency"}

    def rank(row: Row) -> int:
        unit = row.path, row.unit
        tests: Iterable[bool] = (
            unit in stateful or bool(_STATE.search(f"{row.unit} {row.label}")),
            row.kind in (RowKind.BOUNDARY, RowKind.CLAIM) or unit in outside,
            unit in concurrent,
            row.kind is RowKind.ERROR,
            True,
        )
        return list(tests).index(True) if row.status == "missing" else len(RISKS)

    return tuple(sorted(evidence.rows, key=rank))
