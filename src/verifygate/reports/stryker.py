"""The mutation-testing report schema that Stryker's viewer and dashboard read."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from verifygate import __version__
from verifygate.model.change import FileChange
from verifygate.model.evidence import Mutant, MutantStatus
from verifygate.model.report import Report
from verifygate.reports.sources import source_lines
from verifygate.reports.wording import edit_of

_STATUSES = {
    MutantStatus.KILLED: "Killed",
    MutantStatus.TIMEOUT: "Timeout",
    MutantStatus.SURVIVED: "Survived",
    MutantStatus.NO_COVERAGE: "NoCoverage",
    MutantStatus.EQUIVALENT: "Ignored",
    MutantStatus.ERROR: "RuntimeError",
    MutantStatus.NOT_RUN: "Pending",
}
_LANGUAGES = {"py": "python", "js": "javascript", "ts": "typescript", "rs": "rust", "sh": "bash"}


def _position(mutant: Mutant, offset: int) -> dict[str, int]:
    """Columns count from 1, in UTF-16 units: the readers are written in JavaScript."""
    *above, start = mutant.original[:offset].split("\n")
    return {"line": mutant.line + len(above), "column": len(start.encode("utf-16-le", "surrogatepass")) // 2 + 1}


def _mutant(mutant: Mutant) -> dict[str, Any]:
    head, tail = edit_of(mutant)
    if head + tail == len(mutant.original):  # a pure insertion would have nothing to underline
        head = tail = 0
    entry: dict[str, Any] = {
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.mutated[head : len(mutant.mutated) - tail],
        "location": {"start": _position(mutant, head), "end": _position(mutant, len(mutant.original) - tail)},
        "status": "Ignored" if mutant.reason else _STATUSES[mutant.status],
    }
    if mutant.killed_by:
        entry["killedBy"] = [mutant.killed_by]
    if why := mutant.reason or mutant.note:
        entry["statusReason"] = why
    return entry


def render_stryker(report: Report, files: Sequence[FileChange]) -> str:
    contents = {file.path: file.new for file in files}
    by_path = defaultdict(list)
    for mutant in report.mutants:
        by_path[mutant.path].append(_mutant(mutant))
    tests = defaultdict(list)
    for test in sorted({mutant.killed_by for mutant in report.mutants if mutant.killed_by}):
        tests[test.partition("::")[0]].append({"id": test, "name": test.partition("::")[2] or test})
    sources = {
        path: {
            "language": _LANGUAGES.get(suffix := PurePosixPath(path).suffix[1:], suffix),
            "source": "".join(f"{line}\n" for line in source_lines(contents.get(path))),
            "mutants": mutants,
        }
        for path, mutants in by_path.items()
    }
    whole = {
        "schemaVersion": "2",
        "thresholds": {"high": 100, "low": 100},  # one survivor blocks
        "framework": {"name": "verifygate", "version": __version__},
        "files": sources,
        "testFiles": {path: {"tests": own} for path, own in tests.items()},
    }
    return json.dumps(whole, indent=1) + "\n"
