"""Results kept between runs under `.verifygate/cache/`. A damaged or foreign entry is a miss, never an error."""

import contextlib
import functools
import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import state_folder, write_atomic
from verifygate.lab.tree import file_digest
from verifygate.model.ids import digest

_T = TypeVar("_T")
MOST_ENTRIES = 24
# These differ from one shell or CI job to the next, and say nothing about how tests behave.
_VOLATILE = re.compile(
    r"_|PWD|OLDPWD|SHLVL|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|TERM_SESSION_ID|GPG_TTY"
    r"|(?:GITHUB|RUNNER|ACTIONS|CI|GITLAB|PRE_COMMIT|SSH|TMUX|ITERM|VSCODE|XDG_SESSION|VERIFYGATE_PR)_\w+|TMUX|VERIFYGATE_TRACE"
)


def stable_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not _VOLATILE.fullmatch(name)}


def short_digests(variables: Mapping[str, str]) -> dict[str, str]:
    """A variable may be a secret, so it gets too short a digest to guess it by."""
    return {name: digest(value)[:2] for name, value in variables.items()}


def system_digest(environment: Mapping[str, str]) -> str:
    """Of which shared libraries and programs there are. A test may skip, or take another way, for want of one."""
    lists = (environment.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"))
    folders = [folder for entry in lists for folder in entry.split(os.pathsep) if os.path.isabs(folder)]
    listings = [sorted(os.listdir(folder)) for folder in folders if os.access(folder + os.sep, os.R_OK)]
    return digest(file_digest("/etc/ld.so.cache"), listings)


@functools.cache
def own_digest() -> str:
    """Of verifygate's own source: a version number does not change between commits."""
    own = hashlib.sha256()
    for folder, inner, names in os.walk(Path(__file__).parent.parent):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                own.update(file.read())
    return own.hexdigest()


class Cache:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / ".verifygate" / "cache"

    def get(self, key: str, shape: type[_T]) -> _T | None:
        try:
            checksum, _, body = (self._folder / key).read_bytes().partition(b"\n")
            is_whole = checksum == hashlib.sha256(body).hexdigest().encode()
            return msgspec.convert(json.loads(body), shape) if is_whole else None
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def put(self, key: str, value: object) -> None:
        body = json.dumps(msgspec.to_builtins(value)).encode()
        with contextlib.suppress(OSError, VerifygateError):  # a full disk costs only the next run's time
            state_folder(self._root)
            write_atomic(self._folder / key, hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
            for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-MOST_ENTRIES]:
                old.unlink()
