"""The order of the work, read from git's history: baseline, fault proof, net committed, change, after-runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from verifygate.engine.fair_control import is_earned
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import parse_chain, sound_chain
from verifygate.evidence.history import dropped_since
from verifygate.files import decode_text
from verifygate.model.ids import digest
from verifygate.playbook.area import HOME, SETTINGS, Area
from verifygate.playbook.book import Playbook
from verifygate.playbook.grade import Grade
from verifygate.playbook.ledger import RUN, PlaybookRun, Reason, history
from verifygate.playbook.lint import lint
from verifygate.playbook.plant import uncommitted

_RECORDS = (HOME, "ledgers")


@dataclass(frozen=True)
class Milestone:
    """It holds when nothing `lacks`."""

    name: str
    lacks: tuple[str, ...]


def in_paths(area: Area, path: str) -> bool:
    """Whether a file is of the product that the area watches. The net and the gate's records never are."""
    place = PurePosixPath(path)
    own = (*_RECORDS, str(PurePosixPath(area.runs).parent))
    return any(map(place.is_relative_to, area.setup.paths)) and not any(map(place.is_relative_to, own))


def product_at(area: Area, commit: str) -> str:
    """By content, so that a rebase which leaves these paths alone spoils no run."""
    entries = area.git.names("ls-tree", "-r", "-z", commit)
    return digest(*(entry for entry in entries if in_paths(area, entry.partition("\t")[2])))


def _last_before_change(area: Area, start: str) -> str | None:
    """The parent of the first commit that changed the product. None while there is no such commit."""
    git, before = area.git, product_at(area, start)
    paths = [f":(literal){path}" for path in area.setup.paths if path != "."]
    for commit in git.run("rev-list", "--reverse", "--topo-order", f"{start}..HEAD", "--", *paths).decode().split():
        if product_at(area, commit) != before:
            return git.commit(f"{commit}^")
    return None


def _passed(runs: Sequence[PlaybookRun], book: str) -> bool:
    return any(run.book == book and not run.fault and run.grade is Grade.PASS for run in runs)


def _proved(runs: Sequence[PlaybookRun], book: str) -> bool:
    """A FAIL under a fault proves nothing unless the same playbook, trigger and product passed without it."""
    own = [run for run in runs if run.book == book]
    return any(
        is_earned(trial.grade.outcome, control.grade.outcome)
        for at, trial in enumerate(own)
        for control in own[:at]
        if trial.caught and not control.fault and _setting(control) == _setting(trial)
    )


def _setting(run: PlaybookRun) -> tuple[str, str]:
    return run.product, run.trigger


def _unexplained_edits(area: Area, rows: Sequence[PlaybookRun | Reason]) -> Iterator[str]:
    today = {book.name: book.digest for book in area.books}
    for at, row in enumerate(rows):
        if isinstance(row, PlaybookRun) and row.grade is Grade.FAIL and today.get(row.playbook) != row.book:
            later = [r for r in rows[at:] if isinstance(r, Reason) and r.playbook == row.playbook]
            if all(reason.book == row.book for reason in later):
                done = "edited" if row.playbook in today else "removed"
                yield f"{row.playbook} was {done} after a FAIL, with no recorded reason (see `playbook explain`)"


def _after_runs(book: Playbook, runs: Sequence[PlaybookRun]) -> Iterator[str]:
    for trigger in book.triggers:
        own = [run for run in runs if (run.book, run.trigger, run.fault) == (book.digest, trigger, "")]
        # Running it again until it passes does not undo a failure of the same code.
        if failed := next((run for run in own if run.grade is Grade.FAIL), None):
            yield f'{book.name} failed by {trigger} after the change, on "{failed.marker}"'
        elif not _passed(own, book.digest):
            yield f"{book.name} has no passing run by {trigger} on the code as it is now"


def order(area: Area) -> list[Milestone]:
    git = area.git
    if not (start := git.commit(area.setup.start)):
        raise VerifygateError(
            f"`start` in {area.folder / SETTINGS} is no commit here.", "Fetch it, or name the commit before the change."
        )
    rows = history(area)
    runs = [row for row in rows if isinstance(row, PlaybookRun)]
    unchanged = product_at(area, start)
    before = [run for run in runs if run.product == unchanged]
    edge = _last_before_change(area, start)
    stored = parse_chain(decode_text(git.read(edge or "HEAD", area.runs) or b"", area.runs), area.runs)
    committed = [run for run in stored.bodies(RUN, PlaybookRun) if run.product == unchanged]
    edits = uncommitted(git)

    def versions(book: Playbook) -> set[str]:
        """Once the change is made, a playbook may have been rewritten since its baseline."""
        return {book.digest} | {run.book for run in before if edge and run.playbook == book.name}

    baseline = [
        f"{b.name} has no passing baseline" for b in area.books if not any(_passed(before, v) for v in versions(b))
    ]
    proof = [f"{b.name} has not caught a planted fault" for b in area.books if not _proved(runs, b.digest)]
    missed = {run.hits for run in runs if run.fault and run.grade is not Grade.INCONCLUSIVE}
    proof += [f"the fault on {name} was missed" for name in sorted(missed - {r.hits for r in runs if r.caught})]
    when = "before the change" if edge else "yet"
    net = [
        f"the baseline and fault proof of {book.name} were not committed {when}"
        for book in area.books
        if not any(_proved(committed, version) for version in versions(book))
    ]
    folder = PurePosixPath(area.runs).parent
    net += [
        f"{path} is not committed"
        for path in edits
        if PurePosixPath(path) in {folder / f"{b.name}.md" for b in area.books}
    ]
    change = [f"{path} has uncommitted edits" for path in edits if in_paths(area, path)][:1]
    change += [] if edge else [f"no commit has changed {', '.join(area.setup.paths)} yet"]
    current = product_at(area, "HEAD")
    after = [lack for book in area.books for lack in _after_runs(book, [r for r in runs if r.product == current])]
    flags = [*_unexplained_edits(area, rows), *_dropped(area), *(r.rstrip(".") for r in lint(area).refusals)]
    lacks = baseline, proof, net, change, after if edge else ["there is no change to run against"], flags
    names = "baseline", "fault proof", "net committed", "the change", "after-runs", "playbooks intact"
    return [Milestone(name, tuple(dict.fromkeys(own))) for name, own in zip(names, lacks, strict=True)]


def _dropped(area: Area) -> Iterator[str]:
    chain = sound_chain(area.git.root, area.runs)
    yield from (fault.rstrip(".") for fault in dropped_since(area.git, area.setup.start, chain, area.runs))
