"""An area's runs. The chain `runs.jsonl` holds them, and `LEDGER.md` shows them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from verifygate.evidence.chain import append, sound_chain
from verifygate.files import write_atomic
from verifygate.playbook.area import LEDGER, Area
from verifygate.playbook.grade import Grade

RUN, REASON = "playbook-run", "playbook-reason"


@dataclass(frozen=True)
class PlaybookRun:
    """`book` and `product` are digests of the playbook and of the area's paths; `captures` has one for each file.

    `caught` says that the run failed on a marker of the channel that its fault hit.
    """

    date: str
    playbook: str
    trigger: str
    runner: str
    commit: str
    book: str
    product: str
    fault: str = ""
    hits: str = ""
    grade: Grade = Grade.INCONCLUSIVE
    marker: str = ""
    caught: bool = False
    reasons: tuple[str, ...] = ()
    seconds: dict[str, float] = field(default_factory=dict)
    captures: dict[str, str] = field(default_factory=dict)

    @property
    def outcome(self) -> str:
        if not self.fault or self.grade is Grade.INCONCLUSIVE:
            return self.grade
        missed = "missed" if self.grade is Grade.PASS else "missed: not on the channel that was hit"
        return f"{self.grade} ({'caught' if self.caught else missed})"


@dataclass(frozen=True)
class Reason:
    """Why a playbook became the text whose digest is `book`."""

    date: str
    playbook: str
    book: str
    reason: str


def history(area: Area) -> list[PlaybookRun | Reason]:
    entries = sound_chain(area.git.root, area.runs).entries
    return [entry.read(PlaybookRun) if entry.kind == RUN else entry.read(Reason) for entry in entries]


def add(area: Area, row: PlaybookRun | Reason) -> None:
    append(area.git.root, RUN if isinstance(row, PlaybookRun) else REASON, row, area.runs)
    write_ledger(area)


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{' '.join(text.split())}{pad}{fence}"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(c.split())) for c in cells) + " |\n"

    return f"\n## {title}\n\n{line(header)}{'|---' * len(header)}|\n{''.join(map(line, rows))}"


def _run_cells(run: PlaybookRun) -> Sequence[str]:
    timings = ", ".join(f"{phase} {seconds:.1f} s" for phase, seconds in run.seconds.items())
    fault = f"{run.fault} on {run.hits}" if run.fault else "none"
    return run.date, run.playbook, run.trigger, run.runner, run.commit[:10], fault, run.outcome, run.marker, timings


def write_ledger(area: Area) -> None:
    rows = history(area)
    weaknesses = [(w.id, w.harm, w.channel, ", ".join(w.sinks) or "UNTESTABLE") for w in area.weaknesses]
    matrix = [(b.name, *("x" if b in area.covering(w) else "" for w in area.weaknesses)) for b in area.books]
    columns = ("Date", "Playbook", "Trigger", "Runner", "Commit", "Fault", "Grade", "Deciding marker", "Timings")
    text = f"# Ledger of {area.folder.name}\n\nWritten by `verifygate playbook`. Edits here are overwritten.\n"
    text += _table("Weaknesses", ("Id", "What goes wrong silently", "Channel", "Sink"), weaknesses)
    text += _table("Playbook by weakness", ("Playbook", *(w.id for w in area.weaknesses)), matrix)
    text += _table("Runs", columns, [_run_cells(row) for row in rows if isinstance(row, PlaybookRun)])
    if reasons := [(row.date, row.playbook, row.reason) for row in rows if isinstance(row, Reason)]:
        text += _table("Edits", ("Date", "Playbook", "Reason"), reasons)
    write_atomic(area.folder / LEDGER, text)
