"""Planting a fault for the length of one command. It is the one thing that edits the checkout."""

import contextlib
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from verifygate.change.git import Git
from verifygate.change.patch import Patch, fit_patch
from verifygate.errors import VerifygateError
from verifygate.files import write_atomic
from verifygate.playbook import journal as journals
from verifygate.playbook.journal import Journal, Touched

CAPTURED = 5
_SECONDS_TO_END = 5
_ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass(frozen=True)
class Fault:
    """A patch, or a pair of shell commands. `hits` is the weakness that it stands for."""

    patch: Path | None = None
    apply: str = ""
    undo: str = ""
    hits: str = ""

    @property
    def name(self) -> str:
        return self.patch.name if self.patch else self.apply


class Busy(VerifygateError):
    pass


@contextlib.contextmanager
def only_one(git: Git, what: str) -> Iterator[None]:
    """The system drops the lock when its holder dies."""
    lock = FileLock(journals.private_folder(git) / f"{what}.lock")
    try:
        lock.acquire(timeout=0.2)  # another command may be holding it for a moment, to look for a crash
    except Timeout as error:
        raise Busy(f"Another {what} is under way in this checkout.", "Wait until it has ended.") from error
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def on_signals(handler: object) -> Iterator[None]:
    before = [signal.signal(number, handler) for number in _ENDINGS]  # type: ignore[arg-type]
    try:
        yield
    finally:
        for number, earlier in zip(_ENDINGS, before, strict=True):
            signal.signal(number, earlier)


def uncommitted(git: Git) -> tuple[str, ...]:
    entries = git.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return tuple(entry[3:] for entry in entries if "__pycache__/" not in entry)


def _touched(git: Git, patch: Patch) -> tuple[Touched, ...]:
    """The patch is tried on copies, so that the journal is whole before the checkout changes."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Git(Path(folder))
        trial.run("init", "-q", "--template=")
        for name in patch.paths:
            if (git.root / name).is_symlink():
                raise VerifygateError(f"The patch changes the link {name}.", "Plant faults in regular files.")
            if (original := journals.content(git.root / name)) is not None:
                write_atomic(trial.root / name, original)
        patch.apply(trial)
        return tuple(
            Touched(
                name,
                journals.content(git.root / name),
                journals.content(trial.root / name),
                (git.root / name).stat().st_mode if (git.root / name).exists() else 0o644,
                journals.index_entry(git, name),
            )
            for name in patch.paths
        )


def _undo(git: Git, journal: Journal) -> None:
    with on_signals(signal.SIG_IGN):
        commits = journals.capturing_commits(git, journal)
        for note in journals.restore(git, journal):
            print(f"verifygate: {note}", file=sys.stderr)
    if commits:
        raise VerifygateError(
            f"The planted fault {journal.name} was captured by the commit {', '.join(c[:10] for c in commits)}.",
            "The files are restored. Amend or drop that commit, and do not push it.",
            exit_code=CAPTURED,
        )


def _recover_locked(git: Git) -> None:
    if journal := journals.read_journal(git):
        print(f"verifygate: restoring {journal.name!r}, a fault that a crash left planted.", file=sys.stderr)
        _undo(git, journal)


def recover(git: Git) -> None:
    """Undo a fault whose planter has died."""
    if journals.journal_path(git).exists():
        with contextlib.suppress(Busy), only_one(git, "plant"):
            _recover_locked(git)


@contextlib.contextmanager
def planted(git: Git, fault: Fault) -> Iterator[None]:
    with only_one(git, "plant"), on_signals(signal.default_int_handler):
        _recover_locked(git)
        tips = git.run("rev-list", "--no-walk", "--all", "--reflog").decode().split()
        journal = Journal(journals.VERSION, fault.name, fault.hits, tuple(tips), uncommitted(git), undo=fault.undo)
        patch = fit_patch(git, fault.patch) if fault.patch else None
        if patch:
            new = {str(up) for name in patch.paths for up in Path(name).parents if not (git.root / up).exists()}
            journal = replace(journal, files=_touched(git, patch), folders=tuple(sorted(new, reverse=True)))
        try:
            write_atomic(journals.journal_path(git), msgspec.json.encode(journal))
            if patch:
                patch.apply(git)
                for name in patch.paths:
                    journals.forget_bytecode(git.root / name)
            elif status := journals.shell(git, fault.apply):
                raise VerifygateError(f"`{fault.apply}` ended with status {status}.", "Mend the fault's command.")
            yield
        finally:
            if journals.journal_path(git).exists():
                _undo(git, journal)


def run_planted(git: Git, fault: Fault, command: Sequence[str]) -> int:
    """The command keeps the terminal: it may be a shell for a person to work in."""
    with only_one(git, "run"):
        pass  # a run under way must not have a fault slipped beneath it
    with planted(git, fault):
        try:
            child = subprocess.Popen(command)
        except OSError as error:
            raise VerifygateError(f"Cannot start {command[0]}: {error.strerror}.", "Check the command.") from error
        try:
            status = child.wait()
        finally:
            with on_signals(signal.SIG_IGN):
                child.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_SECONDS_TO_END)
                child.kill()
    return status if status >= 0 else 128 - status
