"""What a planted fault replaced, written down before it is planted, and the undoing of it."""

import glob
import os
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import msgspec

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.files import state_folder, write_atomic
from verifygate.model.environment import without_repository

VERSION = 1
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


@dataclass(frozen=True)
class Touched:
    """A file before and under the fault; None where it is absent. `staged` is its entry in git's index."""

    path: str
    original: bytes | None
    planted: bytes | None
    mode: int
    staged: bytes


@dataclass(frozen=True)
class Journal:
    """`tips` are the commits known before the fault, and `edited` the files that were uncommitted then."""

    version: int
    name: str
    hits: str
    tips: tuple[str, ...]
    edited: tuple[str, ...]
    files: tuple[Touched, ...] = ()
    folders: tuple[str, ...] = ()
    undo: str = ""


def private_folder(git: Git) -> Path:
    """Inside git's own folder, where `git clean` does not reach."""
    folder = git.path("verifygate-playbook")
    folder.mkdir(exist_ok=True)
    return folder


def journal_path(git: Git) -> Path:
    return git.path("verifygate-playbook") / "journal.json"


def read_journal(git: Git) -> Journal | None:
    path = journal_path(git)
    try:
        journal = msgspec.json.decode(path.read_bytes(), type=Journal)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise VerifygateError(
            f"The journal {path} cannot be read ({error}), so a fault may still be planted.",
            "Look through `git diff`, undo the fault, and delete the journal.",
        ) from error
    if journal.version > VERSION:
        raise VerifygateError(f"The journal {path} was written by a newer release.", "Upgrade verifygate.")
    return journal


def content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def index_entry(git: Git, path: str) -> bytes:
    return git.run("ls-files", "-z", "--stage", "--", path, env=_LITERAL)


def forget_bytecode(path: Path) -> None:
    """Python would take an edit of equal size within one second for no edit, and run the other version."""
    if path.suffix == ".py":
        for cached in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
            cached.unlink(missing_ok=True)


def shell(git: Git, command: str) -> int:
    return subprocess.run(command, shell=True, cwd=git.root, env=without_repository(os.environ)).returncode


def _without_fault(git: Git, file: Touched, now: bytes) -> bytes | None:
    """Somebody's edit of a planted file, less the fault. None where the two overlap."""
    with tempfile.TemporaryDirectory() as folder:
        sides = [Path(folder, name) for name in ("now", "planted", "original")]
        for side, data in zip(sides, (now, file.planted, file.original), strict=True):
            side.write_bytes(data or b"")
        merged = git.attempt("merge-file", "-p", *map(str, sides))
    return None if merged.returncode else merged.stdout


def _holds_fault(file: Touched, data: bytes | None) -> bool:
    if data == file.original or data == file.planted:
        return data != file.original
    before, planted, now = (Counter((side or b"").splitlines()) for side in (file.original, file.planted, data))
    added, removed = planted - before, before - planted
    return any(now[line] > before[line] for line in added) if added else any(now[n] < before[n] for n in removed)


def _restore_file(git: Git, file: Touched) -> str:
    path, note = git.root / file.path, ""
    now, wanted = content(path), file.original
    if now is not None and now not in (file.original, file.planted):
        if (merged := _without_fault(git, file, now)) is not None:
            wanted = merged
        else:
            aside = Path(tempfile.mkdtemp(prefix="edited-", dir=state_folder(git.root))) / path.name
            aside.write_bytes(now)
            note = f"{file.path} was edited where the fault stood. It is restored; the edited copy is {aside}"
    if wanted is None:
        path.unlink(missing_ok=True)
    else:
        if wanted != now:
            write_atomic(path, wanted)
        path.chmod(file.mode)
    forget_bytecode(path)
    if index_entry(git, file.path) != file.staged and _holds_fault(file, git.read("", file.path)):
        git.run("update-index", "--force-remove", "--", file.path)
        git.run("update-index", "-z", "--index-info", stdin=file.staged)
    return note


def capturing_commits(git: Git, journal: Journal) -> list[str]:
    """Commits made since the fault was planted, on any branch or in a stash, that hold it."""
    known = "".join(f"^{tip}\n" for tip in journal.tips).encode()
    found = []
    for file in journal.files:
        listing = ("rev-list", "--all", "--reflog", "--full-history", "--ignore-missing", "--stdin", "--", file.path)
        commits = git.run(*listing, stdin=known, env=_LITERAL).decode().split()
        found += [commit for commit in commits if _holds_fault(file, git.read(commit, file.path))]
    return list(dict.fromkeys(found))


def restore(git: Git, journal: Journal) -> list[str]:
    """Undo the fault and drop the journal. Returns what the user must know."""
    notes = [note for file in journal.files if (note := _restore_file(git, file))]
    for name in journal.folders:
        for folder in (git.root / name / "__pycache__", git.root / name):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
    if journal.undo and (status := shell(git, journal.undo)):
        raise VerifygateError(
            f"The fault may still be planted: `{journal.undo}` ended with status {status}.",
            f"The next playbook command tries again. If you undo it by hand, delete {journal_path(git)}",
        )
    journal_path(git).unlink()
    return notes
