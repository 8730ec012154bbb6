"""Each run's folder, and the sweeping of those that killed runs left behind."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from verifygate.errors import VerifygateError
from verifygate.lab.copying import remove

_SECONDS_TO_CLAIM = 60
NO_SPACE = "No space left on device"
_FULL, _NEARLY_FULL = 4 << 20, 256 << 20


class FullDisk(VerifygateError):
    """Whatever failed meanwhile is no fault of the tests."""


def raise_if_full(folder: Path, outputs: Iterable[str] = ()) -> None:
    """A test that met a full disk has usually freed its own files again, so its `outputs` count too."""
    free = shutil.disk_usage(folder).free
    if free < _FULL or (free < _NEARLY_FULL and any(NO_SPACE in output for output in outputs)):
        cause = f"The temporary folder {folder.parent.parent} is full ({free >> 20} MiB free), so there is no verdict."
        raise FullDisk(cause, "Free some space there, or set TMPDIR to a folder on a larger disk.")


def _lock(file: IO[bytes]) -> bool:
    """The system drops this lock when its holder dies, however it dies."""
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def own_folder(under: str, suffix: str = "") -> Path:
    user = os.getuid()
    folder = Path(under).resolve() / f"verifygate-{user}{suffix}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or folder.stat().st_uid != user:
        raise VerifygateError(f"{folder} belongs to somebody else.", "Set TMPDIR to a folder of your own.")
    return folder


def _sweep(runs: Path) -> None:
    for folder in runs.iterdir():
        with contextlib.suppress(OSError):
            if (folder / "claimed").exists():
                with (folder / "lock").open("ab") as lock:
                    stale = _lock(lock)
            else:
                stale = time.time() - folder.stat().st_mtime > _SECONDS_TO_CLAIM
            if stale:
                remove(folder)


@contextlib.contextmanager
def run_folder(under: str | None = None) -> Iterator[Path]:
    runs = own_folder(under or tempfile.gettempdir())
    _sweep(runs)
    folder = Path(tempfile.mkdtemp(prefix="", dir=runs))
    try:
        with (folder / "lock").open("ab") as lock:
            if _lock(lock):
                (folder / "claimed").touch()
            yield folder
    except OSError as error:
        raise_if_full(folder, [str(error)])
        raise
    finally:
        with contextlib.suppress(OSError):  # the next run sweeps what is left
            remove(folder)
