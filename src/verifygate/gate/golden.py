"""Golden and snapshot files that the change recorded again."""

import re
from collections.abc import Iterator, Sequence

from verifygate.languages.paths import named_as_test
from verifygate.ledger.waivers import EXPLAIN
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id
from verifygate.settings import matcher

_ANYWHERE = re.compile(r"(^|/)(__snapshots__|__image_snapshots__)/|\.(snap|ambr|golden)$|\.(approved|golden)\.\w+$")
_FOLDER = re.compile(r"(^|/)(goldens?|golden[-_]\w+|snapshots?|expected)/")
_TESTS = re.compile(r"(^|/)(tests?|testdata|testing|spec|e2e|fixtures|__tests__)/")
_CODE = re.compile(r"\.(pyi?|[cm]?[jt]sx?|go|rs|zig|sh|bats)$")


def _is_golden(path: str) -> bool:
    """A product may have a package named `snapshots`, and a folder `golden` may hold the tests themselves."""
    path = path.lower()
    if _ANYWHERE.search(path):
        return True
    if not _FOLDER.search(path) or path.endswith(("readme.md", ".gitkeep", ".gitignore", ".gitattributes")):
        return False
    if _CODE.search(path):
        return bool(_TESTS.search(path)) and not named_as_test(path) and not path.endswith("/__init__.py")
    return bool(_TESTS.search(path) or _FOLDER.match(path) or "golden" in path)


def drift(files: Sequence[FileChange], patterns: Sequence[str]) -> Iterator[Finding]:
    """A new file, or new entries in an old snapshot file, contradict nothing that was recorded."""
    listed = matcher(patterns)
    for file in files:
        if file.old is None or file.old == file.new or not (_is_golden(file.old_path) or listed(file.old_path)):
            continue
        only_added = file.hunks and not any(hunk.old for hunk in file.hunks)
        if only_added and file.new and file.path.endswith((".snap", ".ambr")) and _adds_whole_entries(file):
            continue
        what = "was deleted" if file.new is None else "changed"
        yield Finding(
            make_id("f", "golden-drift", file.path),
            "golden-drift",
            file.path,
            file.path,
            file.hunks[0].new.start if file.hunks and file.new else 1,
            f"This golden file {what}, so the output that it pinned is no longer what the tests demand.",
            f"Read its diff, then say why the new output is right: {EXPLAIN}.",
            digest(file.new),
        )


def _adds_whole_entries(file: FileChange) -> bool:
    def entries(content: bytes | None) -> set[bytes]:
        return {entry.strip() for entry in re.split(rb"(?m)^(?=# name: |exports\[)", content or b"")}

    return entries(file.old) <= entries(file.new)
