"""The order in which what is untested is listed: the riskiest first."""

import re
from dataclasses import replace

from verifygate.model.evidence import Evidence, Row, RowKind

RISKS = ("state transition", "outside boundary", "concurrency", "error handling", "pure function")
_STATE = re.compile(r"(?:\b|_)(state|status|transition|phase|lifecycle)(?:\b|_)", re.IGNORECASE)


def ranked(evidence: Evidence) -> Evidence:
    """Each row and mutant with its place in `RISKS`. Missing rows come first, by that; the others stay as they were."""
    quality = evidence.quality
    stateful, outside = set(quality.stateful), set(quality.outside)
    concurrent = {(trigger.path, trigger.unit) for trigger in quality.triggers if trigger.item == "concurrency"}
    on_error_paths = {name for row in evidence.rows if row.kind is RowKind.ERROR for name in row.mutants}

    def risk(unit: tuple[str, str], text: str, crosses: bool, fails: bool) -> int:
        is_state = unit in stateful or bool(_STATE.search(f"{unit[1]} {text}"))
        return [is_state, crosses or unit in outside, unit in concurrent, fails, True].index(True)

    def of_row(row: Row) -> int:
        crosses = row.kind in (RowKind.BOUNDARY, RowKind.CLAIM)
        return risk((row.path, row.unit), row.label, crosses, row.kind is RowKind.ERROR)

    rows = (replace(row, risk=of_row(row)) for row in evidence.rows)
    mutants = (replace(m, risk=risk((m.path, m.unit), "", False, m.id in on_error_paths)) for m in evidence.mutants)
    in_order = sorted(rows, key=lambda row: row.risk if row.status == "missing" else len(RISKS))
    return replace(evidence, rows=tuple(in_order), mutants=tuple(mutants))
