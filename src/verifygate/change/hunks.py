"""Hunks between two versions of each of some files."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from unidiff.patch import PatchSet

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.model.change import Hunk

_DIFF = (
    *("diff", "--no-index", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "-U0"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--inter-hunk-context=0", "--diff-algorithm=histogram"),
    "--indent-heuristic",
)


def _plain(content: bytes) -> bytes:
    """Lines as Python counts them, so that a change of line ends alone is no change."""
    text = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") or not text else text + b"\n"


def _span(start: int, length: int) -> range:
    return range(start, start + length) if length else range(start + 1, start + 1)


def hunks_between(pairs: Sequence[tuple[bytes, bytes]]) -> list[tuple[Hunk, ...]]:
    """git compares numbered copies, so no path needs quoting and no attribute hides a file."""
    found: list[tuple[Hunk, ...]] = [()] * len(pairs)
    if not pairs:
        return found
    with tempfile.TemporaryDirectory(prefix="verifygate-diff-") as folder:
        for side, name in enumerate(("old", "new")):
            Path(folder, name).mkdir()
            for number, pair in enumerate(pairs):
                Path(folder, name, str(number)).write_bytes(_plain(pair[side]))
        done = Git(Path(folder)).attempt(*_DIFF, "old", "new")
    if done.returncode not in (0, 1):
        raise VerifygateError(f"git diff failed: {done.stderr.decode(errors='replace')}", "Check your git settings.")
    for file in PatchSet(done.stdout.decode("latin-1"), metadata_only=True):
        found[int(file.target_file.rpartition("/")[2])] = tuple(
            Hunk(_span(hunk.source_start, hunk.source_length), _span(hunk.target_start, hunk.target_length))
            for hunk in file
        )
    return found
