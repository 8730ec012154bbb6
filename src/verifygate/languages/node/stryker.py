"""Stryker on the changed ranges, for a project that has it."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.bench import Bench
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import Splice
from verifygate.languages.syntax.mutator import Spliced
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.tool import Claims, Tool
from verifygate.languages.syntax.tool_run import tail
from verifygate.model.evidence import MutantStatus
from verifygate.model.ids import IdMaker

_CONFIG = re.compile(r"\.?stryker\.(?:conf|config)\.(?:json|[cm]?js)")
_STATUSES = {
    "Killed": MutantStatus.KILLED,
    "Timeout": MutantStatus.TIMEOUT,
    "Survived": MutantStatus.SURVIVED,
    "NoCoverage": MutantStatus.NO_COVERAGE,
}


def run_stryker(tool: Tool, runner: str, program: list[str], project: ProjectTests, files: list[Changed]) -> Claims:
    request, files = tool.request, [changed for changed in files if changed.lines]
    if not (files and project.passing):
        return {}, []
    if request.options.shard or request.options.budget is not None:
        return {}, ["Stryker can neither be sharded nor stop at a budget, so verifygate's own mutants were used."]
    progress = request.lab.progress
    progress.start("Stryker")
    with contextlib.ExitStack() as cleanup:
        bench = tool.new_bench(cleanup)  # of its own: Stryker rewrites files in place
        bench.limits = replace(bench.limits, memory_mb=request.settings.memory_mb)
        done = bench.execute([*program, "run", _write_config(runner, bench, files, request.lab.workers)])
    progress.finish("Stryker")
    try:
        report = json.loads((bench.home / "stryker.json").read_text("utf-8"))
    except (OSError, ValueError):
        said = " ".join(re.findall(r"ERROR \w+ (.*)", tail(done.stdout + done.stderr, 20000))[:1])
        return {}, [f"Stryker gave no report, so verifygate's own mutants were used. {bench.scrubbed(said)}".strip()]
    known = {(case.path, case.alias): case.id for case in project.passing}
    tests = {
        test["id"]: known.get((bench.relative(path), test["name"].strip()), f"{bench.relative(path)}::{test['name']}")
        for path, file in report.get("testFiles", {}).items()
        for test in file["tests"]
    }
    found = {bench.relative(path): file["mutants"] for path, file in report["files"].items()}
    edited = {case.id for cases in project.edited.values() for case in cases}
    return dict(pair for one in files for pair in _claims(one.new, found.get(one.new.path, []), tests, edited)), []


def _write_config(runner: str, bench: Bench, files: list[Changed], workers: int) -> str:
    ours = {
        "mutate": [f"{bench.from_project(one.new.path)}:{a}-{b}" for one in files for a, b in _ranges(one)],
        "testRunner": runner,
        "reporters": ["json"],
        "jsonReporter": {"fileName": str(bench.home / "stryker.json")},
        "thresholds": {"break": None},
        "inPlace": True,  # a copy of one package would lose its imports of the others
        "incremental": False,
        "disableBail": True,  # to learn every test that kills, not only the first
        "concurrency": workers,
    }
    own = min((path for path in bench.cwd.iterdir() if _CONFIG.fullmatch(path.name)), default=None)
    theirs = "{}"
    if own:
        loaded = f"(await import({json.dumps(own.as_uri())})).default"
        theirs = own.read_text("utf-8-sig") if own.suffix == ".json" else loaded
    config = bench.home / "stryker.config.mjs"
    config.write_text(f"export default {{ ...({theirs}\n), ...{json.dumps(ours)} }};\n", "utf-8")
    return str(config)


def _ranges(changed: Changed) -> Iterator[tuple[int, int]]:
    """Whole hunks, with their braces, since Stryker mutates only what lies wholly inside a range."""
    for _, run in itertools.groupby(enumerate(sorted(changed.file.changed_lines)), lambda pair: pair[1] - pair[0]):
        lines = [line for _, line in run]
        if changed.lines.intersection(lines):
            yield lines[0], lines[-1]


def _claims(
    source: SyntaxFile, mutants: list[dict[str, Any]], tests: dict[str, str], edited: set[str]
) -> Iterator[tuple[Spliced, MutantVerdict | None]]:
    make_id = IdMaker("m")
    edits = [(_edit(source, found), found) for found in mutants if found["status"] != "Ignored"]
    for edit, found in sorted(edits, key=lambda pair: (pair[0].start, pair[0].end, pair[0].text)):
        if source.is_test_code(edit.start) or source.excuse_at(edit.start):
            continue
        spliced = mutator.plan(source, f"stryker:{found['mutatorName']}", edit, make_id)
        failed = {tests[test] for test in found.get("killedBy", ()) if test in tests}
        status = _STATUSES.get(found["status"])
        if found["status"] == "CompileError":
            yield spliced, MutantVerdict(MutantStatus.NOT_RUN, discarded=True)
        elif status is None or (found.get("static") and not status.caught):
            yield spliced, None  # it broke the runner, or acts at import where Stryker may not see it: run it plainly
        else:
            yield spliced, MutantVerdict(status, min(failed & edited or failed, default=None))


def _edit(source: SyntaxFile, mutant: dict[str, Any]) -> Splice:
    start, end = (_offset(source, mutant["location"][side]) for side in ("start", "end"))
    replacement = mutant["replacement"]
    # Stryker changes a tree. As text, `a || b` in the place of `a && b` needs brackets to mean the same.
    node = source.root.descendant_for_byte_range(start, end)
    nested = node and node.type == "binary_expression" and node.parent and node.parent.type == "binary_expression"
    return Splice(
        start, end, f"({replacement})" if nested and mutant["mutatorName"] == "LogicalOperator" else replacement
    )


def _offset(source: SyntaxFile, position: dict[str, int]) -> int:
    """Stryker's columns count UTF-16 units, from 1."""
    start = source.start_of(position["line"])
    line = source.between(start, source.end_of(position["line"])).encode("utf-16-le", "surrogatepass")
    before = line[: 2 * (position["column"] - 1)].decode("utf-16-le", "surrogatepass")
    return start + len(before.encode("utf-8", "surrogateescape"))
