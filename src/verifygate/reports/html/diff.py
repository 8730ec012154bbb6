"""The diff, with each line's rows, mutants and findings folded beneath it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding, Mutant, Row, RowStatus, Unmutated
from verifygate.model.ids import digest
from verifygate.model.report import Report
from verifygate.reports.html.markup import Content, Markup, badge, fold, prose, tag
from verifygate.reports.sources import source_lines
from verifygate.reports.wording import clip, edit_of, is_open, wording

CONTEXT = 3
MOST_PLAIN_LINES = 400
MOST_TESTS = 5
_WIDEST = 2000


@dataclass
class _Notes:
    """What the report says of one line."""

    rows: list[Row] = field(default_factory=list)
    mutants: list[Mutant] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unmutated: list[Unmutated] = field(default_factory=list)

    @property
    def trouble(self) -> Counter[str]:
        words = ["untested" for row in self.rows if row.status is RowStatus.MISSING]
        words += ["survived" if m.status == "survived" else "unreached" for m in self.mutants if is_open(m)]
        words += ["not judged" for mutant in self.mutants if mutant.status.unknown]
        return Counter(
            [*words, *(finding.rule for finding in self.findings if not finding.reason and not finding.advisory)]
        )


def anchor(name: str) -> str:
    return f"at-{digest(name)}"


def _entry(name: str, status: Markup, *content: Content) -> Markup:
    return tag("li", tag("div", status), tag("div", *content), tag("code", name, class_="id"), id=anchor(name))


def _aside(*content: Content) -> Markup:
    return tag("div", *content, class_="aside")


def _why(subject: Row | Mutant) -> Content:
    return [
        _aside(prose(subject.note)) if subject.note else None,
        subject.reason and _aside("Waived: ", subject.reason),
    ]


def _row(row: Row) -> Markup:
    tests: list[Content] = [[", " if at else "", tag("code", test)] for at, test in enumerate(row.tests[:MOST_TESTS])]
    more = f" and {len(row.tests) - MOST_TESTS} more" if len(row.tests) > MOST_TESTS else ""
    ran = _aside("Run by ", tests, more) if tests else None
    return _entry(row.id, badge(row.status), f"{row.kind.capitalize()}: ", tag("code", row.label), _why(row), ran)


def _mutant(mutant: Mutant) -> Markup:
    head, tail = edit_of(mutant)
    old, new = mutant.original, mutant.mutated
    before, after = old[:head].rpartition("\n")[2].lstrip(), old[len(old) - tail :].partition("\n")[0]
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    parts = [tag(name, clip(text, _WIDEST)) for name, text in (("del", gone), ("ins", come)) if text]
    edit = tag("code", before[-200:], parts, clip(after, 200), class_="edit", title=mutant.operator)
    killer = _aside("Killed by ", tag("code", mutant.killed_by)) if mutant.killed_by else None
    hint = _aside(prose(f"Add {mutant.hint}.")) if mutant.hint and mutant.status == "survived" else None
    return _entry(mutant.id, badge(mutant.status, "quiet" if mutant.reason else ""), edit, killer, hint, _why(mutant))


def _finding(finding: Finding) -> Markup:
    status = badge(finding.rule, "quiet" if finding.reason else "unsure" if finding.advisory else "bad")
    message, remedy = wording(finding)
    advice = _aside(f"Waived: {finding.reason}" if finding.reason else prose(remedy))
    return _entry(finding.id, status, prose(message), advice)


def _cells(number: int | None, sign: str, text: str) -> list[Markup]:
    return [tag("span", number or None, class_="n"), tag("span", sign, class_="sign"), tag("code", clip(text, _WIDEST))]


def _line(number: int | None, sign: str, text: str, notes: _Notes | None = None) -> Markup:
    kind = {"+": "line new", "-": "line old"}.get(sign, "line")
    if not notes:
        return tag("div", _cells(number, sign, text), class_=kind)
    trouble = notes.trouble
    marks = [badge(f"{count} {word}", "bad") for word, count in trouble.items()]
    marks += [badge(finding.rule, "unsure") for finding in notes.findings if finding.advisory and not finding.reason]
    if caught := sum(mutant.status.caught for mutant in notes.mutants):
        marks.append(badge(f"{caught} killed", "good"))
    elif not marks:
        tested = notes.rows and all(row.status is RowStatus.TESTED for row in notes.rows)
        marks.append(
            badge("tested" if tested else "waived" if notes.rows or notes.mutants or notes.findings else "no mutant")
        )
    entries = [
        *map(_finding, notes.findings),
        *map(_row, notes.rows),
        *map(_mutant, sorted(notes.mutants, key=lambda mutant: not is_open(mutant))),
        *(tag("li", tag("div", badge("no mutant")), tag("div", prose(left.reason))) for left in notes.unmutated),
    ]
    summary = tag("summary", _cells(number, sign, text), tag("span", marks, class_="marks"), class_=kind)
    return tag("details", summary, tag("ul", entries), open=bool(trouble), class_="trouble" if trouble else None)


def _lines(file: FileChange, notes: dict[int, _Notes]) -> Iterator[Markup]:
    """Lines with notes are always shown. A lock file's thousands of others are not."""
    new, old, changed = source_lines(file.new), source_lines(file.old), file.changed_lines
    removed = {hunk.new.start: hunk.old for hunk in file.hunks if hunk.old}
    plain = sorted({*changed, *removed})
    centres = {*notes, *plain[:MOST_PLAIN_LINES]}
    near = {at for centre in centres for at in range(max(1, centre - CONTEXT), min(len(new), centre + CONTEXT) + 1)}
    last = 0
    for number in sorted(near | centres):
        if number > last + 1 and last:
            yield tag("div", "⋯", class_="gap")
        gone = removed.get(number, range(0))
        yield from (_line(None, "-", text) for text in old[gone.start - 1 : gone.stop - 1][:MOST_PLAIN_LINES] if gone)
        if len(gone) > MOST_PLAIN_LINES:
            yield tag("div", f"{len(gone) - MOST_PLAIN_LINES} more removed lines are not shown.", class_="gap")
        if number <= len(new) or number in notes:
            text = new[number - 1] if 0 < number <= len(new) else ""
            yield _line(number, "+" if number in changed else "", text, notes.get(number))
        last = number
    if hidden := len(changed - near):
        yield tag("div", f"{hidden} more changed lines, with nothing to report, are not shown.", class_="gap")
    elif not centres:
        yield tag("div", "No lines of text changed.", class_="gap")


def render_diff(report: Report, files: Sequence[FileChange]) -> list[Markup]:
    notes: dict[str, dict[int, _Notes]] = defaultdict(lambda: defaultdict(_Notes))
    for row in report.ledger:
        notes[row.path][row.line].rows.append(row)
    for mutant in report.mutants:
        notes[mutant.path][mutant.line].mutants.append(mutant)
    for finding in report.findings:
        notes[finding.path][finding.line].findings.append(finding)
    for left in report.unmutated:
        notes[left.path][left.line].unmutated.append(left)
    known = {path: FileChange(path, path, None, None) for path in notes} | {file.path: file for file in files}
    shown = []
    for path, file in known.items():
        own = dict(notes.get(path, {}))
        trouble = sum(line.trouble.total() for line in own.values())
        judged = any(line.rows or line.mutants or line.findings for line in own.values())
        added, removed = len(file.changed_lines), sum(len(hunk.old) for hunk in file.hunks)
        name = path if file.old_path == path else f"{file.old_path} → {path}"
        title = [tag("code", name or "(no file)"), tag("span", f"+{added} −{removed}", class_="aside")]
        title += [badge(f"{trouble} open", "bad")] if trouble else []
        body = tag("div", _lines(file, own), class_="lines")
        block = fold(title, body, class_="file trouble" if trouble else "file", open=bool(trouble or judged))
        shown.append(((not trouble, not judged, path), block))
    return [block for _, block in sorted(shown)]
