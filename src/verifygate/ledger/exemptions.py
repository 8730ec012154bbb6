"""Code or tests that a change puts beyond the gate's reach. Each is a waiver without a reason."""

from collections.abc import Iterable

from verifygate.ledger.waivers import EXPLAIN
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id

RULE = "exemption-added"


def exemption(subject: str, path: str, line: int, message: str, undo: str, excused: str) -> Finding:
    """`undo` says how to do without it. A waiver holds for as long as the text that is `excused` stays."""
    remedy = f"{undo}, or record why not: {EXPLAIN}."
    return Finding(make_id("f", RULE, path, subject), RULE, subject, path, line, message, remedy, digest(excused))


def of_another_platform(path: str, line: int, units: Iterable[str], why: str, excused: str) -> Finding:
    named = ", ".join(dict.fromkeys(f"`{unit}`" for unit in units))
    message = f"Changed code in {named[:200]} {why}, so nothing here tests it."
    return exemption("another platform", path, line, message, "Run the gate there too", excused)
