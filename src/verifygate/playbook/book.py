"""One playbook: the steps that a runner sees, and the checks that it never does."""

import re
from dataclasses import dataclass
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import read_text
from verifygate.model.ids import digest
from verifygate.playbook.document import Document, TableRow, key, literal, names

COLUMNS = ("marker", "must appear in", "must not appear in", "covers")
_TABLE = "Write a table with the columns Marker, Must appear in, Must not appear in, Covers."
_SEALED = re.compile(r"^[\W_]*sealed checks?[\W_]*$|\|\s*must (?:not )?appear in\s*\|", re.I | re.M)


@dataclass(frozen=True)
class Check:
    """`channel` is empty unless the table has that column; the covered weaknesses name it otherwise."""

    marker: str
    must: tuple[str, ...]
    must_not: tuple[str, ...]
    covers: tuple[str, ...]
    channel: str
    line: int


@dataclass(frozen=True)
class Playbook:
    name: str
    steps: str
    triggers: tuple[str, ...]
    checks: tuple[Check, ...]

    @property
    def sinks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(sink for check in self.checks for sink in (*check.must, *check.must_not)))

    @property
    def digest(self) -> str:
        """Of what decides a run. Line ends, wrapping and notes outside the two sections do not count."""
        checks = [(c.marker, c.must, c.must_not, c.covers, c.channel) for c in self.checks]
        return digest(self.steps.split(), checks)


def weakness_id(text: str) -> str:
    found = re.fullmatch(r"w[-‐‑–]?(\d{1,6})", text.strip(" `*"), re.I)
    return f"W-{int(found[1]):02}" if found else text


def _sealed_lines(document: Document) -> set[int]:
    sections = (*document.sections("sealed checks"), *document.sections("sealed check"))
    return {number + 1 for section in sections for number in section}


def read_steps(text: str, where: str) -> str:
    document = Document(text)
    sealed = _sealed_lines(document)
    sections = [lines for lines in document.sections("steps", until="sealed check") if lines.start + 1 not in sealed]
    if not sections:
        raise VerifygateError(f"{where} has no `## Steps` section.", "Add one, with the steps in plain words.")
    steps = "\n".join(document.lines[number] for section in sections for number in section)
    steps = re.sub(r"<!--.*?(?:-->\n?|\Z)", "", steps, flags=re.S).strip()
    if _SEALED.search(steps):
        raise VerifygateError(
            f"The sealed checks of {where} stand inside its steps, where a runner would see them.",
            "Put them under a heading `## Sealed checks`, and close any code fence above it.",
        )
    return steps + "\n"


def _triggers(steps: str) -> tuple[str, ...]:
    """`Triggers: web, cron`, or that word above a list."""
    found = re.search(r"^[\W_]*?triggers?[*_]*(?::[*_]*(.*)|[ \t]*)\n\s*((?:[ \t]*[-*+] .*\n)*)", steps, re.I | re.M)
    if not found:
        return ()
    listed = (found[1] or "").strip() or ",".join(re.findall(r"[-*+] ([^:\n]*).*", found[2]))
    return names(listed.rstrip("."))


def _check(row: TableRow, where: str) -> Check:
    if absent := [column for column in COLUMNS if column not in row.cells]:
        raise VerifygateError(f"The table at {where}:{row.line} has no column `{absent[0].capitalize()}`.", _TABLE)
    must, must_not = (
        tuple(re.sub(r"\.txt$", "", sink, flags=re.I) for sink in names(row.cells[column])) for column in COLUMNS[1:3]
    )
    marker = literal(row.cells["marker"])
    if not marker or not (must or must_not):
        raise VerifygateError(f"The check at {where}:{row.line} can never fail.", "Give it a marker and a sink.")
    for sink in (*must, *must_not):
        if re.search(r"[/\\\0]", sink):
            raise VerifygateError(f"The sink `{sink}` at {where}:{row.line} is a path.", "Use a plain name: `log`.")
    covers = tuple(weakness_id(word) for name in names(row.cells["covers"]) for word in name.split())
    return Check(marker, must, must_not, covers, key(row.cells.get("channel", "")), row.line)


def parse_playbook(text: str, where: str) -> Playbook:
    steps, document = read_steps(text, where), Document(text)
    sealed = _sealed_lines(document)
    checks = tuple(_check(row, where) for row in document.rows() if row.line in sealed)
    if not checks:
        raise VerifygateError(f"{where} has no checks under `## Sealed checks`.", _TABLE)
    return Playbook(Path(where).stem, steps, _triggers(steps), checks)


def load_playbook(path: Path) -> Playbook:
    return parse_playbook(read_text(path), str(path))
