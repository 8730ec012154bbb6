"""Running new and changed cases on the parent's product, round after round until all that can run there have."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from verifygate.engine.runner import CaseResult
from verifygate.languages.syntax.bench import Overlay
from verifygate.languages.syntax.edited_tests import EditedTest
from verifygate.languages.syntax.parent import ParentTree
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import ToolCase, ToolRun
from verifygate.model.evidence import Outcome

MAX_ROUNDS = 30
_UNKNOWN_NAME = re.compile(r".*(?:is not (?:a function|a constructor|defined)|command not found|No such file).*")
_NO_PACKAGE = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)) ['\"]?[@\w]"
    r"|no required module provides package|undeclared crate|unlinked crate"
)
_Found = dict[str, tuple[Outcome, str]]
_Run = Callable[[Overlay, Sequence[ToolCase]], ToolRun]


def on_the_parent(tool: Tool, tests: ProjectTests, cases: Sequence[ToolCase], run: _Run) -> Iterator[CaseResult]:
    parent = ParentTree(tool, tests.files)
    written = {case: test for test, own in tests.edited.items() for case in own}
    found: _Found = {}
    result = ToolRun()
    for _ in range(MAX_ROUNDS):
        for case in cases:
            if case.id not in found and not parent.has(case.path, written[case].declared.parts):
                found[case.id] = Outcome.MISSING_SYMBOL, _complaint(result, case) or "the change adds its file"
        if not (waiting := [case for case in cases if case.id not in found]):
            break
        result = run(parent.files, waiting)
        found = _outcomes(parent, result) | found
        if not _cleared_the_way(tool, parent, result):
            break
    waiting = [case for case in cases if case.id not in found]
    for case in cases:
        own, alone = result, len(waiting) == 1 and not tool.selects
        # Another test may have hung, or taken the whole process down with it.
        if case in waiting and tool.selects and (result.cases or result.timed_out):
            own, alone = run(parent.files, [case]), True
        if case in waiting and alone and own.timed_out and not own.fault:
            yield CaseResult(case.id, Outcome.FAILED, output="it does not end on the parent", hung=True)
        else:
            outcome, output = (
                found.get(case.id) or _outcomes(parent, own).get(case.id) or _unanswered(parent, own, case)
            )
            yield CaseResult(case.id, _explained(parent, written[case], outcome, output), output=output)


def _outcomes(parent: ParentTree, result: ToolRun) -> _Found:
    return {
        replace(case, path=parent.moved.get(case.path, case.path)).id: (
            case.outcome,
            case.output if case.outcome is Outcome.FAILED else "",
        )
        for case in result.by_id.values()
    }


def _cleared_the_way(tool: Tool, parent: ParentTree, result: ToolRun) -> bool:
    """Remove what kept the other tests from running."""
    if result.broken:
        return parent.prune(result.broken)
    removed = [parent.prune_imports(crash.places[0].path) for crash in result.crashes]
    if not tool.selects:
        removed += [parent.remove(case.path, case.parts) for case in result.cases if case.outcome is Outcome.FAILED]
    return any(removed)


def _complaint(result: ToolRun, case: ToolCase) -> str:
    problems = (*result.broken, *result.crashes)
    own = [problem for problem in problems if any(place.path == case.path for place in problem.places)]
    return "\n".join(problem.message for problem in (own or problems)[:3]) or result.fault


def _unanswered(parent: ParentTree, result: ToolRun, case: ToolCase) -> tuple[Outcome, str]:
    complaint = _complaint(result, case)
    news = {*parent.added_names, *(posixpath.basename(path).partition(".")[0] for path in parent.added_files)}
    if _NO_PACKAGE.search(complaint) and not news & set(re.findall(r"\w+", complaint.partition("\n")[0])):
        return Outcome.ERROR, complaint
    if result.broken or news & set(re.findall(r"\w+", complaint)):
        return Outcome.MISSING_SYMBOL, complaint
    return Outcome.ERROR, complaint or "the run ended without it"


def _explained(parent: ParentTree, test: EditedTest, outcome: Outcome, output: str) -> Outcome:
    """Without a compiler, the use of a name that does not exist yet shows only as a failure."""
    source = test.source
    if outcome is not Outcome.FAILED or source.grammar.compiled:
        return outcome
    if _NO_PACKAGE.search(output):  # today's packages are installed, and the parent needs another
        return Outcome.ERROR
    complaints = set(re.findall(r"[\w-]+", " ".join(_UNKNOWN_NAME.findall(output))))
    imported = parent.imported_news(source)
    names, scripts = imported, []
    if not source.grammar.has_imports:
        names, scripts = parent.added_names, [posixpath.basename(path) for path in parent.added_files]
    if complaints & {*parent.added_names, *imported} or names & source.words(test.declared.node):
        return Outcome.MISSING_SYMBOL
    return Outcome.MISSING_SYMBOL if any(script in f"{test.body} {output}" for script in scripts) else outcome
