"""What `.gitattributes` and git's settings make of the changed files."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from verifygate.change.git import OWN_INDEX, Git
from verifygate.model.change import FileChange

_GENERATED = "linguist-generated"
_CONVERTING = ("filter", "ident", "working-tree-encoding")
_ANSWERS = {"set": True, "true": True, "unset": False, "false": False}
_Attributes = Mapping[str, Mapping[str, str]]


def with_attributes(git: Git, base: str, files: Sequence[FileChange]) -> list[FileChange]:
    """Each side marked as generated or not, and the parent's content as a checkout of the parent would have it."""
    now = _attributes(git, (file.path for file in files))
    olds = [file for file in files if file.regular and file.old is not None]
    edited = any(file.old_path.endswith(".gitattributes") for file in files)
    then: _Attributes = {}
    contents: dict[str, bytes] = {}
    if edited or any(file.path in now or file.path != file.old_path or _gained_crlf(file) for file in olds):
        with tempfile.TemporaryDirectory(prefix="verifygate-parent-") as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            git.run(*OWN_INDEX, "read-tree", base, env=env)
            then = _attributes(git, (file.old_path for file in olds), "--cached", env=env)
            converted = [f.old_path for f in olds if _gained_crlf(f) or then.get(f.old_path, {}).keys() & _CONVERTING]
            contents = _checked_out(git, converted, Path(folder, "files"), env)
    return [
        replace(
            file,
            old=contents.get(file.old_path, file.old),
            marked=_marked(now, file.path),
            was_marked=_marked(then, file.old_path),
        )
        for file in files
    ]


def _gained_crlf(file: FileChange) -> bool:
    return b"\r\n" in (file.new or b"") and b"\r\n" not in (file.old or b"")


def _marked(attributes: _Attributes, path: str) -> bool | None:
    return _ANSWERS.get(attributes.get(path, {}).get(_GENERATED, ""))


def _attributes(git: Git, paths: Iterable[str], *options: str, env: Mapping[str, str] | None = None) -> _Attributes:
    command = ("check-attr", "-z", "--stdin", *options, _GENERATED, *_CONVERTING)
    fields = [os.fsdecode(field) for field in git.run(*command, stdin=_listed(paths), env=env).split(b"\0")]
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if value != "unspecified":
            found[path][name] = value
    return dict(found)


def _checked_out(git: Git, paths: Sequence[str], folder: Path, env: Mapping[str, str]) -> dict[str, bytes]:
    if paths:
        command = ("checkout-index", f"--prefix={folder}/", "-z", "--stdin")
        git.run(*OWN_INDEX, *command, stdin=_listed(paths), env=env)
    return {path: (folder / path).read_bytes() for path in paths}


def _listed(paths: Iterable[str]) -> bytes:
    return b"\0".join(map(os.fsencode, paths))
