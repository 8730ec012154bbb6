"""An area's state in plain words."""

from collections.abc import Iterator, Sequence

from verifygate.playbook.area import Area
from verifygate.playbook.grade import Grade
from verifygate.playbook.ledger import PlaybookRun, Reason
from verifygate.playbook.lint import lint
from verifygate.playbook.order import Milestone


def status_lines(steps: Sequence[Milestone]) -> Iterator[str]:
    for step in steps:
        yield f"{'OPEN' if step.lacks else 'done'}  {step.name}"
        yield from (f"        {lack}" for lack in step.lacks)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def report_lines(area: Area, rows: Sequence[PlaybookRun | Reason], steps: Sequence[Milestone]) -> Iterator[str]:
    runs = [row for row in rows if isinstance(row, PlaybookRun)]
    covered = sum(bool(area.covering(weakness)) for weakness in area.weaknesses)
    yield f"The area {area.folder.name} watches {', '.join(area.setup.paths)}."
    books, weaknesses = _count(len(area.books), "playbook"), _count(len(area.weaknesses), "weakness")
    yield f"It has {books}, covering {covered} of {weaknesses}."
    yield from lint(area).notes
    yield ""
    for row in rows:
        if isinstance(row, Reason):
            yield f"{row.playbook} was rewritten: {row.reason}"
        elif row.fault and row.grade is not Grade.INCONCLUSIVE:
            ending = f'caught it, on "{row.marker}"' if row.caught else "missed it"
            yield f"A fault was planted on {row.hits} ({row.fault}), and {row.playbook} {ending}."
        elif row.grade is Grade.FAIL:
            yield f"{row.playbook} failed by {row.trigger} at {row.commit[:10]}, with no fault: {row.reasons[0]}"
    plain = [run.grade for run in runs if not run.fault]
    passed, failed = plain.count(Grade.PASS), plain.count(Grade.FAIL)
    yield f"Of {_count(len(plain), 'run')} with no fault, {passed} passed and {failed} failed."
    if unclear := sum(run.grade is Grade.INCONCLUSIVE for run in runs):
        yield f"{_count(unclear, 'attempt')} showed nothing either way."
    yield ""
    first = next((step for step in steps if step.lacks), None)
    yield f"stopped, because {'; '.join(first.lacks)}." if first else "shipped"
