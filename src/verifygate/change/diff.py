"""The change: the working tree against its parent."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifygate.change.attributes import with_attributes
from verifygate.change.base import default_base, head_commit, merge_base
from verifygate.change.git import OWN_INDEX, Git
from verifygate.change.hunks import hunks_between
from verifygate.change.tree import untracked_paths, working_paths
from verifygate.errors import VerifygateError
from verifygate.model.change import MAX_FILE_BYTES, Change, FileChange, Submodule

_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"


@dataclass(frozen=True)
class _Entry:
    old_mode: str
    new_mode: str
    old_blob: str
    old_path: str
    path: str


@dataclass(frozen=True)
class _Flags:
    """Files whose edits git was told not to look for. Those `skipped` are on the disk, and those `absent` are not."""

    assumed: list[str]
    skipped: list[str]
    absent: frozenset[str]


def read_change(git: Git, base_name: str | None) -> Change:
    head = head_commit(git)
    name = base_name or default_base(git)
    base = merge_base(git, name, head)
    untracked, flags = untracked_paths(git), _flags(git)
    entries = list(_entries(git, base, untracked, flags))
    absent = tuple(entry.path for entry in entries if entry.path in flags.absent)
    entries = [entry for entry in entries if entry.path not in flags.absent]
    files = _with_hunks(_files(git, base, entries))
    log = git.run("log", "-z", "--no-merges", "--encoding=UTF-8", "--format=%B", f"{base}..{head}", "--")
    messages = tuple(message.strip() for message in log.decode(errors="replace").split("\0") if message.strip())
    change = Change(git.root, name, base, head, _branch(git), messages, files, working_paths(git, untracked))
    submodules = tuple(_submodules(git, entries))
    return replace(change, submodules=submodules, sparse=bool(flags.absent), absent=absent, lender=git.lender)


def whole_files(git: Git, names: Sequence[str]) -> Change:
    """A change that adds every file at or below `names`, which are relative to the current folder."""
    head, paths = head_commit(git), working_paths(git)
    chosen: set[str] = set()
    for name in names:
        place = Path(name).resolve()
        matches = [path for path in paths if (git.root / path).is_relative_to(place)]
        if not matches:
            raise VerifygateError(f"{name} is no file or folder of this repository.", "Name one that git tracks.")
        chosen.update(path for path in matches if not (git.root / path).is_symlink())
    files = [_file(git.root, _Entry(_ABSENT, "100644", "", path, path), None) for path in sorted(chosen)]
    return Change(git.root, "HEAD", head, head, _branch(git), (), _with_hunks(with_attributes(git, head, files)), paths)


def _files(git: Git, base: str, entries: Sequence[_Entry]) -> list[FileChange]:
    blobs = git.blobs(entry.old_blob for entry in entries if entry.old_mode not in (_ABSENT, _SUBMODULE))
    return with_attributes(git, base, [_file(git.root, entry, blobs.get(entry.old_blob)) for entry in entries])


def _submodules(git: Git, entries: Sequence[_Entry]) -> Iterator[Submodule]:
    for entry in entries:
        if entry.new_mode == _SUBMODULE and (git.root / entry.path / ".git").exists():
            base = entry.old_blob if entry.old_mode == _SUBMODULE else ""
            files = _inner_files(Git(git.root / entry.path), base, entry.path) if base else ()
            yield Submodule(entry.path, base, files)


def _inner_files(git: Git, base: str, folder: str) -> tuple[FileChange, ...] | None:
    if not git.commit(base):
        return None
    entries = list(_entries(git, base, untracked_paths(git), _flags(git)))
    files = [*_files(git, base, entries), *(file for inner in _submodules(git, entries) for file in inner.files or ())]
    return tuple(replace(file, path=f"{folder}/{file.path}", old_path=f"{folder}/{file.old_path}") for file in files)


def _branch(git: Git) -> str:
    from_ci = os.environ.get("GITHUB_HEAD_REF") or os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME") or ""
    return git.text("symbolic-ref", "-q", "--short", "HEAD") or from_ci


def _flags(git: Git) -> _Flags:
    tagged = [(name[0], name[2:]) for name in git.names("ls-files", "-z", "-v")]
    skipped = [path for tag, path in tagged if tag in "Ss"]
    absent = frozenset(path for path in skipped if not os.path.lexists(git.root / path))
    assumed = [path for tag, path in tagged if tag.islower()]
    return _Flags(assumed, [path for path in skipped if path not in absent], absent)


def _entries(git: Git, base: str, untracked: Sequence[str], flags: _Flags) -> Iterator[_Entry]:
    """Diff through a copy of the index: git refreshes the one that it reads, and untracked files must join it."""
    with tempfile.TemporaryDirectory(prefix="verifygate-index-") as folder:
        env = {
            "GIT_INDEX_FILE": os.path.join(folder, "index"),
            "GIT_OBJECT_DIRECTORY": os.path.join(folder, "objects"),
            "GIT_LITERAL_PATHSPECS": "1",
        }
        Path(folder, "objects", "info").mkdir(parents=True)
        Path(folder, "objects", "info", "alternates").write_bytes(os.fsencode(git.path("objects")))
        if (index := git.path("index")).exists():
            shutil.copy2(index, env["GIT_INDEX_FILE"])

        def feed(paths: Sequence[str], *command: str) -> None:
            if paths:
                git.run(*OWN_INDEX, *command, stdin=b"\0".join(map(os.fsencode, paths)), env=env)

        feed(flags.assumed, "update-index", "--no-assume-unchanged", "-z", "--stdin")
        feed(flags.skipped, "update-index", "--no-skip-worktree", "-z", "--stdin")
        files = [path for path in untracked if not path.endswith("/")]
        feed(files, "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
        options = ("--raw", "-z", "--no-abbrev", "--no-relative", "--no-ext-diff", "-M", f"-O{os.devnull}")
        refresh = ("-c", "diff.autoRefreshIndex=true")
        fields = iter(
            git.names(*OWN_INDEX, *refresh, "diff", *options, "--ignore-submodules=untracked", base, "--", env=env)
        )
    for header in fields:
        old_mode, new_mode, old_blob, _, status = header[1:].split()
        old_path = next(fields)
        yield _Entry(old_mode, new_mode, old_blob, old_path, next(fields) if status[0] in "RC" else old_path)


def _file(root: Path, entry: _Entry, old: bytes | None) -> FileChange:
    path = root / entry.path
    regular = {entry.old_mode, entry.new_mode}.isdisjoint((_LINK, _SUBMODULE))
    new: bytes | None = None
    too_large = False
    if entry.new_mode == _SUBMODULE:
        new = b""
    elif entry.new_mode != _ABSENT and path.is_symlink():
        new = os.fsencode(os.readlink(path))
    elif entry.new_mode != _ABSENT and path.is_file():
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_FILE_BYTES
            regular = regular and not too_large
            new = file.read() if regular else hashlib.file_digest(file, "sha256").digest()
    if entry.old_mode == _SUBMODULE:
        old = entry.old_blob.encode()
    return FileChange(entry.path, entry.old_path, old, new, regular=regular, too_large=too_large)


def _with_hunks(files: list[FileChange]) -> tuple[FileChange, ...]:
    def is_text(file: FileChange) -> bool:
        return file.regular and not any(b"\0" in side[:8000] for side in (file.old, file.new) if side)

    texts = [file for file in files if is_text(file)]
    found = hunks_between([(file.old or b"", file.new or b"") for file in texts])
    hunks = {file.path: own for file, own in zip(texts, found, strict=True)}
    return tuple(replace(file, hunks=hunks.get(file.path, ())) for file in files)
