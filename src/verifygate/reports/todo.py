"""What blocks, as a short list for a program: `show --json`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from verifygate.model.report import ItemStatus, Report
from verifygate.reports.problems import Problem, problems
from verifygate.reports.wording import clip

# Rules whose entries are no row, mutant or finding.
WITHOUT_A_SUBJECT = ("test-fails", "proof-fails", "item-fails", "evidence-missing")
_MOST_TESTS = 3
_MOST_CHARACTERS = 700
_TO_SETTLE = "Mend any cause that this names, and run `verifygate check` again."


@dataclass(frozen=True)
class Todo:
    """`id` is what `show`, `recheck` and `waive` take. `items` are those of the checklist that it holds back.

    One that is about a whole item has that item's name for an id, and no `path`.
    """

    id: str
    ids: tuple[str, ...]
    rule: str
    items: tuple[str, ...]
    path: str
    line: int
    what: str
    action: str
    tests: tuple[str, ...] = ()


def _of_problem(problem: Problem, failing: dict[str, str]) -> Todo:
    """`failing` has the action of each item that blocks."""
    what = problem.what if problem.action else problem.message
    ids, items = problem.members or (problem.id,), tuple(sorted(problem.items.intersection(failing)))
    action = problem.action or " ".join(filter(None, map(failing.get, items))) or _TO_SETTLE
    place, said = (problem.path, problem.line), (clip(what, _MOST_CHARACTERS), clip(action, _MOST_CHARACTERS))
    return Todo(problem.id, ids, problem.rule, items, *place, *said, problem.tests[:_MOST_TESTS])


def placed(report: Report) -> list[Todo]:
    """Those that have a place in the code."""
    failing = {item.id: item.action for item in report.checklist if item.blocking and item.status is ItemStatus.FAIL}
    return [_of_problem(problem, failing) for problem in problems(report) if problem.blocks]


def _of_items(report: Report, explained: set[str]) -> Iterator[Todo]:
    for item in (item for item in report.checklist if item.blocking and item.id not in explained):
        if item.status in (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE):
            rule = "item-fails" if item.status is ItemStatus.FAIL else "evidence-missing"
            yield Todo(item.id, (item.id,), rule, (item.id,), "", 0, item.evidence, item.action or _TO_SETTLE)


def todo(report: Report) -> list[Todo]:
    """Empty only if nothing blocks and no evidence is missing."""
    found = placed(report)
    return [*found, *_of_items(report, {item for one in found for item in one.items})]


def render_todo(entries: Sequence[Todo], **facts: object) -> str:
    """JSON, with one line for each entry."""
    lines = ",".join(f"\n  {json.dumps(asdict(one))}" for one in entries)
    return json.dumps({"schema": 1, **facts}).removesuffix("}") + f', "todo": [{lines}{chr(10) * bool(lines)}]}}\n'


def lines_of(entries: Sequence[Todo]) -> Iterator[str]:
    for one in entries:
        yield f"  {f'{one.path}:{one.line}' if one.path else one.id}  {one.what}" + f"  {one.id}" * bool(one.path)
        yield f"    {one.action}"
