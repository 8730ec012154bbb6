"""An area's folder: its settings, its weaknesses and its playbooks."""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.files import parse_toml, read_text
from verifygate.playbook.book import Check, Playbook, load_playbook, weakness_id
from verifygate.playbook.document import Document, key, names

HOME = "playbooks"
SETTINGS, WEAKNESSES, LEDGER, RUNS = "area.toml", "WEAKNESSES.md", "LEDGER.md", "runs.jsonl"
VERSION = 1
_NOT_PLAYBOOKS = {"weaknesses.md", "ledger.md", "readme.md"}


class Setup(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`area.toml`. `start` is the commit before the change; the commands are for the shell, at the root."""

    version: int
    start: str
    paths: tuple[str, ...]
    reset: str = ""
    serve: str = ""
    verify: str = ""
    timeout: float = 1800


@dataclass(frozen=True)
class Weakness:
    """One with no sink is UNTESTABLE."""

    id: str
    harm: str
    channel: str
    sinks: tuple[str, ...]


@dataclass(frozen=True)
class Area:
    git: Git
    folder: Path
    setup: Setup
    weaknesses: tuple[Weakness, ...]
    books: tuple[Playbook, ...]

    @property
    def runs(self) -> str:
        return (self.folder / RUNS).relative_to(self.git.root).as_posix()

    def weakness(self, name: str) -> Weakness | None:
        return next((weakness for weakness in self.weaknesses if weakness.id == weakness_id(name)), None)

    def channels(self, check: Check) -> set[str]:
        ridden = {key(weakness.channel) for name in check.covers if (weakness := self.weakness(name))}
        return ridden | ({check.channel} if check.channel else set())

    def covering(self, weakness: Weakness) -> list[Playbook]:
        return [book for book in self.books if any(weakness.id in check.covers for check in book.checks)]


def _setup(path: Path) -> Setup:
    table = {name.lower(): value for name, value in parse_toml(read_text(path), str(path)).items()}
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise VerifygateError(f"{path} has version {version}; this release reads {VERSION}.", "Upgrade verifygate.")
    try:
        setup = msgspec.convert(table, Setup)
    except msgspec.ValidationError as error:
        raise VerifygateError(f"{path} is wrong: {error}.", "See docs/playbooks.md.") from error
    if not setup.paths or not 0 < setup.timeout < 1e7:
        raise VerifygateError(f"{path} needs `paths`, and a `timeout` in seconds above 0.", "See docs/playbooks.md.")
    return setup


def parse_weaknesses(text: str, where: str) -> tuple[Weakness, ...]:
    found: dict[str, Weakness] = {}
    for row in Document(text).rows():
        if "id" not in row.cells:
            continue
        cells = {column.removesuffix("s"): cell for column, cell in row.cells.items()}
        name = weakness_id(cells.pop("id"))
        channel, sink = cells.pop("channel", "").strip("`"), cells.pop("sink", None)
        harm = next(iter(cells.values()), "")
        if not re.fullmatch(r"W-\d+", name) or name in found:
            raise VerifygateError(f"{where}:{row.line} has the id `{name}`.", "Give each its own id: W-01, W-02.")
        if not harm or not channel or sink is None:
            raise VerifygateError(
                f"{name} at {where}:{row.line} is incomplete.",
                "The columns are Id, What goes wrong silently, Channel, Sink. With no sink, write UNTESTABLE.",
            )
        found[name] = Weakness(name, harm, channel, () if key(sink).startswith("untestable") else names(sink))
    return tuple(found.values())


def load_area(name: str) -> Area:
    """`name` is the area's folder, or its name under `playbooks/`."""
    folder = Path(name).resolve()
    git = Git.find(folder if (folder / SETTINGS).is_file() else Path.cwd())
    if not (folder / SETTINGS).is_file():
        folder = git.root / HOME / name
    if not (folder / SETTINGS).is_file():
        raise VerifygateError(f"{name} is not an area: it has no {SETTINGS}.", "Make one: verifygate playbook new")
    files = sorted(p for p in folder.iterdir() if p.suffix.lower() == ".md" and p.name.lower() not in _NOT_PLAYBOOKS)
    weaknesses = parse_weaknesses(read_text(folder / WEAKNESSES), str(folder / WEAKNESSES))
    return Area(git, folder, _setup(folder / SETTINGS), weaknesses, tuple(map(load_playbook, files)))
