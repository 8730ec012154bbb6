"""Whether the working tree is still the one that a run judged."""

import contextlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from verifygate.change.git import Git
from verifygate.change.tree import untracked_paths, working_paths
from verifygate.errors import VerifygateError
from verifygate.files import state_folder, write_atomic
from verifygate.lab.tree import Tree, file_digest, is_record
from verifygate.ledger.waivers import load_waivers
from verifygate.model.ids import digest

_T = TypeVar("_T")
_PAPER = ("", ".md", ".txt", ".json", ".html", ".xml", ".sarif")
_MOST_PAPERS = 50


@dataclass(frozen=True)
class Surroundings:
    """What a report's tree digest leaves unsaid.

    Writing a report into the checkout changes that digest, though it makes no count stale. So `outputs` are the
    files that the gate wrote, and `papers` has the digests that they and other loose documents had before the run.
    """

    waivers: str = ""
    outputs: tuple[str, ...] = ()
    papers: dict[str, str] = field(default_factory=dict)


def inside(git: Git, files: Iterable[str | Path]) -> tuple[str, ...]:
    places = (Path(file).resolve() for file in files if str(file) != "-")
    return tuple(place.relative_to(git.root).as_posix() for place in places if place.is_relative_to(git.root))


def waivers_digest(git: Git) -> str:
    return digest(*load_waivers(git.root))


def surroundings(git: Git, outputs: Iterable[str]) -> Surroundings:
    """Take it before the run."""
    written, loose = inside(git, outputs), untracked_paths(git)
    tracked = git.names("ls-files", "-z", "--", *(f":(literal){path}" for path in written)) if written else []
    papers = [path for path in loose if Path(path).suffix in _PAPER][:_MOST_PAPERS]
    seen = {*papers, *tracked, *set(loose).intersection(written)}
    return Surroundings(waivers_digest(git), written, {path: file_digest(git.root / path) for path in sorted(seen)})


class Today:
    """The working tree, read once and held against any number of runs."""

    def __init__(self, git: Git, documents: Sequence[str] = ()) -> None:
        """`documents` are files that hold a report, such as a pull request's text."""
        self._root = git.root
        self._digests = Tree(git.root, working_paths(git)).digests
        self._documents = documents
        self._waivers = waivers_digest(git)

    def _digest_before(self, paths: Sequence[str], then: Surroundings) -> str:
        digests = {path: found for path, found in self._digests.items() if path not in paths}
        digests |= {path: then.papers[path] for path in paths if path in then.papers and not is_record(path)}
        return Tree(self._root, tuple(sorted(digests))).with_digests(digests).digest

    def difference(self, tree: str, then: Surroundings) -> str:
        """Empty, or what has changed."""
        if all(self._digest_before(own, then) != tree for own in (then.outputs, (*then.outputs, *self._documents))):
            return "the tree has changed"
        return "the waivers have changed" if then.waivers and then.waivers != self._waivers else ""


@dataclass(frozen=True)
class _Tip:
    head: str = ""
    entry: str = ""


def _save(git: Git, name: str, value: Surroundings | _Tip) -> None:
    """These only sharpen a later warning, so a checkout that cannot be written to does without."""
    with contextlib.suppress(VerifygateError):
        write_atomic(state_folder(git.root) / name, json.dumps({"version": 1, **asdict(value)}))


def _load(git: Git, name: str, shape: type[_T]) -> _T:
    try:
        return msgspec.convert(json.loads((git.root / ".verifygate" / name).read_bytes()), shape)
    except (OSError, ValueError, msgspec.ValidationError):
        return shape()


def save_surroundings(git: Git, before: Surroundings) -> None:
    _save(git, "last-surroundings.json", before)


def load_surroundings(git: Git) -> Surroundings:
    return _load(git, "last-surroundings.json", Surroundings)


def _position(git: Git) -> str:
    return git.text("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or ""


def save_tip(git: Git, entry: str) -> None:
    """Until it is committed, nothing else shows that the chain's last entry was ever there."""
    _save(git, "last-entry.json", _Tip(_position(git), entry))


def load_tip(git: Git) -> str:
    tip = _load(git, "last-entry.json", _Tip)
    return tip.entry if tip.head == _position(git) else ""
