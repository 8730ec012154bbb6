"""Red-green: each new or changed case, run on the parent's product."""

import posixpath
import re
from dataclasses import replace

from verifygate.languages.engine.parent import ParentTree
from verifygate.languages.engine.runner import Selection, ToolCase, ToolRun
from verifygate.languages.engine.work import Work
from verifygate.languages.syntax.edited_tests import EditedTest
from verifygate.model.evidence import Outcome, Replay

MAX_ROUNDS = 30
_UNKNOWN_NAME = re.compile(r".*(?:is not (?:a function|a constructor|defined)|command not found|No such file).*")
_Found = dict[str, tuple[Outcome, str]]


def replay(work: Work) -> dict[EditedTest, list[Replay]]:
    edited = {test: cases for test, cases in work.edited.items() if cases}
    if not edited:
        return {}
    parent = ParentTree(work)
    found = _on_parent(work, parent, {case: test for test, cases in edited.items() for case in cases})
    return {
        test: [
            Replay(
                test=case.id,
                head=case.outcome,
                parent=_explained(parent, test, *found[case.id]),
                path=case.path,
                line=test.line,
                new=test.before is None,
                head_output=case.output if case.outcome is Outcome.FAILED else "",
                parent_output=found[case.id][1],
            )
            for case in cases
        ]
        for test, cases in edited.items()
    }


def _on_parent(work: Work, parent: ParentTree, pending: dict[ToolCase, EditedTest]) -> _Found:
    found: _Found = {}
    result = ToolRun()
    for _ in range(MAX_ROUNDS):
        for case, test in pending.items():
            if case.id not in found and not parent.has(case.path, test.declared.parts):
                found[case.id] = Outcome.MISSING_SYMBOL, _complaint(result, case) or "the change adds its file"
        if not (waiting := [case for case in pending if case.id not in found]):
            return found
        result = work.run(parent.files, Selection(tuple(sorted({case.unit for case in waiting} - {""}))))
        found = _outcomes(parent, result) | found
        if not _cleared_the_way(work, parent, result):
            break
    waiting = [case for case in pending if case.id not in found]
    for case in waiting:
        own, alone = result, len(waiting) == 1 and not work.runner.selects
        # Another test may have hung, or taken the whole process down with it.
        if work.runner.selects and (result.cases or result.timed_out) and not work.request.lab.out_of_time:
            own, alone = work.run(parent.files, Selection(cases=(case,))), True
        if alone and own.timed_out and not own.fault:
            found[case.id] = Outcome.FAILED, "it does not end on the parent"
        else:
            found[case.id] = _outcomes(parent, own).get(case.id) or _unanswered(parent, own, case)
    return found


def _outcomes(parent: ParentTree, result: ToolRun) -> _Found:
    return {
        replace(case, path=parent.moved.get(case.path, case.path)).id: (
            case.outcome,
            case.output if case.outcome is Outcome.FAILED else "",
        )
        for case in result.by_id.values()
    }


def _cleared_the_way(work: Work, parent: ParentTree, result: ToolRun) -> bool:
    """Remove what kept the other tests from running."""
    if result.broken:
        return parent.prune(result.broken)
    removed = [parent.prune_imports(crash.places[0].path) for crash in result.crashes]
    if not work.runner.selects:
        removed += [parent.remove(case.path, case.parts) for case in result.cases if case.outcome is Outcome.FAILED]
    return any(removed)


def _complaint(result: ToolRun, case: ToolCase) -> str:
    problems = (*result.broken, *result.crashes)
    own = [problem for problem in problems if any(place.path == case.path for place in problem.places)]
    return "\n".join(problem.message for problem in (own or problems)[:3]) or result.fault


def _unanswered(parent: ParentTree, result: ToolRun, case: ToolCase) -> tuple[Outcome, str]:
    complaint = _complaint(result, case)
    news = {*parent.added_names, *(posixpath.basename(path).partition(".")[0] for path in parent.added_files)}
    if result.broken or news & set(re.findall(r"\w+", complaint)):
        return Outcome.MISSING_SYMBOL, complaint
    return Outcome.ERROR, complaint or "the run ended without it"


def _explained(parent: ParentTree, test: EditedTest, outcome: Outcome, output: str) -> Outcome:
    """Without a compiler, the use of a name that does not exist yet shows only as a failure."""
    source = test.source
    if outcome is not Outcome.FAILED or source.grammar.compiled:
        return outcome
    complaints = set(re.findall(r"[\w-]+", " ".join(_UNKNOWN_NAME.findall(output))))
    imported = parent.imported_news(source)
    names, scripts = imported, []
    if not source.grammar.has_imports:
        names, scripts = parent.added_names, [posixpath.basename(path) for path in parent.added_files]
    if complaints & {*parent.added_names, *imported} or names & source.words(test.declared.node):
        return Outcome.MISSING_SYMBOL
    return Outcome.MISSING_SYMBOL if any(script in f"{test.body} {output}" for script in scripts) else outcome
