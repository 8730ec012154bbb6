"""Copying and deleting trees."""

import contextlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path

from verifygate.lab.tree import READ_AT_ONCE, content_digest


def remove(path: Path | str) -> None:
    """Delete a file or a tree, even one that a test made read-only. Links are never followed."""
    if os.path.islink(path) or not os.path.isdir(path):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)


def remove_side_by_side(folders: Iterable[Path]) -> None:
    """As far as `rm` can. What is left is for `remove`."""
    quiet = subprocess.DEVNULL
    with contextlib.suppress(OSError), contextlib.ExitStack() as processes:
        for folder in folders:
            processes.enter_context(subprocess.Popen(["rm", "-rf", folder], stdin=quiet, stderr=quiet))


def copy_files(source: Path, target: Path, paths: Iterable[str]) -> dict[str, str]:
    """A link that leads into `source` comes to lead into `target`, so no write through it reaches `source`.

    Returns the digests of the small files, which are read only once.
    """
    folders, digests = {""}, {}
    target.mkdir(parents=True, exist_ok=True)
    for path in paths:
        old, new = f"{source}/{path}", f"{target}/{path}"
        if (folder := path.rpartition("/")[0]) not in folders:
            os.makedirs(f"{target}/{folder}", exist_ok=True)
            folders.add(folder)
        with contextlib.suppress(FileNotFoundError):  # deleted since it was listed
            found = os.lstat(old)
            if stat.S_ISLNK(found.st_mode):
                os.symlink(_link_text(source, old), new)
            elif stat.S_ISREG(found.st_mode) and found.st_size < READ_AT_ONCE:
                digests[path] = _copy_small(old, new, found)
            elif not path.endswith("/"):
                shutil.copy2(old, new)
    return digests


def _copy_small(old: str, new: str, found: os.stat_result) -> str:
    with open(old, "rb", buffering=0) as original:
        content = original.read()
    with open(new, "wb") as copy:
        copy.write(content)
    os.utime(new, ns=(found.st_atime_ns, found.st_mtime_ns))
    os.chmod(new, stat.S_IMODE(found.st_mode))
    return content_digest(content, found.st_mode)


def _link_text(root: Path, link: str) -> str:
    folder = os.path.dirname(link)
    named = os.path.normpath(os.path.join(folder, os.readlink(link)))
    for place in (named, os.path.realpath(link)):
        if Path(place).is_relative_to(root):
            return os.path.relpath(place, folder)
    return named


def copy_whole(source: Path, target: Path) -> None:
    """In a process of its own, since threads that make a system call for each file hold each other up."""
    target.parent.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(["cp", "-pRP", source, target], capture_output=True, env={**os.environ, "LC_ALL": "C"})
    if done.returncode:
        raise OSError(os.fsdecode(done.stderr).strip().partition("\n")[0])
