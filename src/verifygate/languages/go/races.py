"""The `concurrency` item for Go: changed functions with goroutines, channels or locks face the race detector."""

import re
from collections.abc import Callable, Mapping, Sequence

from tree_sitter import Node

from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.tool_run import ToolRun
from verifygate.model.evidence import Evidence, Finding, Gap
from verifygate.model.ids import make_id
from verifygate.model.quality import Quality, Trigger

ITEM, RULE = "concurrency", "concurrency-unproved"
_CONCURRENT = re.compile(r"\bgo\s+\w|<-|\bchan\b|\b(?:sync|atomic|errgroup)\s*\.|\.\s*R?(?:Lock|Unlock)\s*\(")
_RACE = re.compile(r"WARNING: DATA RACE.*?(?:={10}|\Z)", re.DOTALL)
_NEEDS = "The race detector needs cgo: install a C compiler, and set CGO_ENABLED=1 and CC."


def check_races(
    project: ProjectTests, ran: Mapping[str, tuple[str, ...]], detect: Callable[[Sequence[str]], ToolRun]
) -> Evidence:
    """`detect` runs the tests of some packages."""
    changed = ((one.new, node) for one in project.files for node in one.functions)
    functions = [(source, node) for source, node in changed if _CONCURRENT.search(source.code_of(node))]
    tests = {node: ran.get(f"{source.path}::{source.unit_of(node)}", ()) for source, node in functions}
    if unrun := next((source.unit_of(node) for source, node in functions if not tests[node]), None):
        return Evidence(gaps=(Gap(ITEM, f"No test runs `{unrun}`, so the race detector saw none of it.", "Add one."),))
    if not functions:
        return Evidence()
    run = detect(sorted({project.by_id[test].unit for own in tests.values() for test in own}))
    races = _RACE.findall(run.log)
    if not (run.cases and (run.green or races)):
        said = run.fault or next((text for text in run.outputs if "FAIL" in text or not run.cases), "it did not end")
        remedy = "See that `go test -race` works." if run.cases else _NEEDS
        return Evidence(gaps=(Gap(ITEM, f"`go test -race` gave no answer: {said[-200:]}", remedy),))
    findings = [found for source, node in functions if (found := _race_in(source, node, races))]
    triggers = (
        Trigger(ITEM, source.path, source.lines_of(node)[0], source.unit_of(node), "is concurrent", tests=tests[node])
        for source, node in functions
    )
    return Evidence(findings=tuple(findings), quality=Quality(triggers=tuple(triggers)))


def _race_in(source: SyntaxFile, function: Node, races: Sequence[str]) -> Finding | None:
    frames = (int(line) for race in races for line in re.findall(rf"\s{re.escape(source.path)}:(\d+)", race))
    if (line := next((line for line in frames if line in source.lines_of(function)), None)) is None:
        return None
    unit = source.unit_of(function)
    message, remedy = f"The race detector reports a data race in `{unit}`.", "See it with `go test -race`, and mend it."
    name = make_id("f", RULE, source.path, unit)
    return Finding(name, RULE, unit, source.path, line, message, remedy, source.digest_of(function))
