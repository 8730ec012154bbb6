"""Telling the project's code from libraries, and naming a place in it."""

import linecache
import os
import re
import sys
from functools import cache
from types import FrameType
from typing import NamedTuple

_OWN = os.path.dirname(__file__) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep
_TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|(?:test_\w*|\w*_test|tests|conftest)\.py$)")


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{short(self.path)}:{self.line}"

    @property
    def text(self) -> str:
        return linecache.getline(self.path, self.line).strip()

    def as_json(self) -> dict[str, object]:
        return {"path": short(self.path), "line": self.line, "text": self.text}


def is_ours(path: str) -> bool:
    """Code of the proofs themselves, or of the gate's probe."""
    return path.startswith(_OWN) or "verifygate_probe" in path or f"verifygate{os.sep}probe{os.sep}" in path


@cache
def is_project(path: str) -> bool:
    return not (
        path.startswith(("<", _STANDARD)) or "site-packages" in path or "dist-packages" in path or is_ours(path)
    )


def repository(start: str) -> str:
    """The nearest folder at or above `start` that holds `.git` or `baselines/proofs`, else `start`."""
    folder = start
    while not any(os.path.exists(os.path.join(folder, mark)) for mark in (".git", "baselines/proofs")):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


def short(path: str) -> str:
    """Relative to the repository where it lies within, so that a snapshot's folder never shows."""
    if not is_project(path):
        homes = [home for home in sys.path if home and path.startswith(home + os.sep)]
        return path[len(max(homes, key=len)) + 1 :] if homes else path
    for root in (os.getcwd(), repository(os.path.dirname(path))):
        if path.startswith(root + os.sep) and (root == os.getcwd() or os.path.exists(os.path.join(root, ".git"))):
            return os.path.relpath(path, repository(root)).replace(os.sep, "/")
    return path


def project_stack(frame: FrameType | None) -> tuple[Place, ...]:
    """The project's frames from `frame` outwards, as far as the proof that called them."""
    found = []
    while frame is not None and not frame.f_code.co_filename.startswith(_OWN):
        if is_project(frame.f_code.co_filename):
            found.append(Place(frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return tuple(found)


def is_a_test(path: str) -> bool:
    return bool(_TEST_FILE.search(short(path)))


def is_called_by_a_test(frame: FrameType) -> bool:
    """Directly, or through libraries alone."""
    return all(is_a_test(place.path) for place in project_stack(frame)[:1])
