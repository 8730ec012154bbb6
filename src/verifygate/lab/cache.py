"""Results kept between runs under `.verifygate/cache/`. A damaged or foreign entry is a miss, never an error."""

import contextlib
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from verifygate.errors import VerifygateError
from verifygate.files import state_folder, write_atomic
from verifygate.model.ids import digest

MOST_ENTRIES = 24
# These differ from one shell or CI job to the next, and say nothing about how tests behave.
_VOLATILE = re.compile(
    r"_|PWD|OLDPWD|SHLVL|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|TERM_SESSION_ID|GPG_TTY"
    r"|(?:GITHUB|RUNNER|ACTIONS|CI|GITLAB|PRE_COMMIT|SSH|TMUX|ITERM|VSCODE|XDG_SESSION|VERIFYGATE_PR)_\w+|TMUX|VERIFYGATE_TRACE"
)


def environment_digest(environment: Mapping[str, str]) -> str:
    return digest(sorted((name, value) for name, value in environment.items() if not _VOLATILE.fullmatch(name)))


def own_digest() -> str:
    """Of verifygate's own source: a version number does not change between commits."""
    own = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        own.update(path.read_bytes())
    return own.hexdigest()


class Cache:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / ".verifygate" / "cache"

    def get(self, key: str) -> Any:
        try:
            checksum, _, body = (self._folder / key).read_bytes().partition(b"\n")
            return json.loads(body) if checksum == hashlib.sha256(body).hexdigest().encode() else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: Any) -> None:
        body = json.dumps(value).encode()
        with contextlib.suppress(OSError, VerifygateError):  # a full disk costs only the next run's time
            state_folder(self._root)
            write_atomic(self._folder / key, hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
            for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-MOST_ENTRIES]:
                old.unlink()
