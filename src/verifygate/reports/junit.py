"""JUnit XML: a case for each checklist item, ledger row, mutant and finding. Only what blocks is a failure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from xml.etree import ElementTree

from verifygate.model.evidence import RowStatus
from verifygate.model.report import Item, ItemStatus, Report, Verdict
from verifygate.reports.problems import Problem, problems
from verifygate.reports.wording import clip, visible

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class _Case:
    """`ending` is the element that says how it ended; a pass has none."""

    suite: str
    name: str
    ending: str
    message: str
    path: str = ""
    line: int = 0


def _of_item(item: Item) -> _Case:
    bad = {ItemStatus.FAIL: "failure", ItemStatus.INCONCLUSIVE: "error"} if item.blocking else {}
    ending = "" if item.status is ItemStatus.PASS else bad.get(item.status, "skipped")
    return _Case("checklist", item.id, ending, f"{item.status}: {item.evidence}\n{item.action}".rstrip())


def _ending(problem: Problem) -> tuple[str, str]:
    said = f"{problem.title}: {problem.message}"
    return ("failure", said) if problem.blocks else ("skipped", f"Does not block. {said}")


def _cases(report: Report, still_open: Mapping[str, Problem]) -> Iterator[_Case]:
    # A reader that counts only failures must never take missing evidence for a pass.
    ending = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error"}.get(report.verdict, "")
    yield _Case("checklist", "verdict", ending, "\n".join((report.verdict, *(gap.message for gap in report.gaps))))
    yield from map(_of_item, report.checklist)
    for row in report.ledger:
        settled = ("" if row.status is RowStatus.TESTED else "skipped", f"{row.status}: {row.reason}")
        how = _ending(still_open[row.id]) if row.id in still_open else settled
        yield _Case("ledger", f"{row.id} {row.label}", *how, row.path, row.line)
    for mutant in report.mutants:
        settled = ("" if mutant.status.caught else "skipped", f"{mutant.status}: {mutant.reason or mutant.note}")
        how = _ending(still_open[mutant.id]) if mutant.id in still_open else settled
        yield _Case("mutation", f"{mutant.id} {mutant.operator}", *how, mutant.path, mutant.line)
    for name, problem in still_open.items():
        if problem.rule not in ("missing-test", "surviving-mutant"):
            yield _Case("findings", f"{name} {problem.rule}", *_ending(problem), problem.path, problem.line)


def render_junit(report: Report) -> str:
    root = ElementTree.Element("testsuites", name="verifygate", time=f"{report.seconds:.3f}")
    suites: dict[str, ElementTree.Element] = {}
    for case in _cases(
        report, {name: problem for problem in problems(report) for name in problem.members or [problem.id]}
    ):
        if case.suite not in suites:
            suites[case.suite] = ElementTree.SubElement(root, "testsuite", name=f"verifygate.{case.suite}")
        place = {"file": visible(case.path), "line": str(case.line)} if case.path else {}
        names = {"classname": f"verifygate.{case.suite}", "name": clip(visible(case.name), 250)}
        element = ElementTree.SubElement(suites[case.suite], "testcase", {**names, **place})
        if case.ending:
            said = visible(case.message)
            ElementTree.SubElement(element, case.ending, message=clip(said.partition("\n")[0], 500)).text = said
    for group in (root, *suites.values()):
        group.set("tests", str(len(group.findall(".//testcase"))))
        for count, tag in _COUNTS.items():
            group.set(count, str(len(group.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
