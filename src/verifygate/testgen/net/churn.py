"""How many commits changed each unit, found by carrying its lines back through the history."""

import ast
import datetime
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.testgen.net.model import Unit

MAX_COMMITS = 2000
_DAYS = {"d": 1, "w": 7, "m": 30.44, "y": 365.25}
_SPAN = re.compile(r"(\d{1,4})[ .]*(d|w|m|y)(?:ays?|eeks?|onths?|ears?)?(?:[ .]+ago)?")
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_PATCH = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "-U0"),
    *("--inter-hunk-context=0", "--diff-algorithm=histogram", "-M", "--ignore-space-at-eol"),
)


@dataclass
class _FileDiff:
    """Each hunk is its old lines and its new lines."""

    old: str = ""
    new: str = ""
    hunks: list[tuple[range, range]] = field(default_factory=list)


def start_of(since: str, newest: int) -> int:
    """A span counts back from the newest commit, so that a ranking does not change from one day to the next."""
    text = since.strip().lower()
    if text == "all":
        return 0
    if span := _SPAN.fullmatch(text):
        return max(0, newest - int(int(span[1]) * _DAYS[span[2]] * 86400))
    try:
        moment = datetime.datetime.fromisoformat(since.strip())
    except ValueError:
        raise VerifygateError(
            f"--since {since!r} is neither a date nor a span.", "Write 2025-01-31, '6 months' or 'all'."
        ) from None
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()))


def _path(text: bytes, prefix: int) -> str:
    text = text.removesuffix(b"\t")
    if text.startswith(b'"'):
        text = ast.literal_eval(text.decode("latin-1")).encode("latin-1")
    return "" if text == b"/dev/null" else os.fsdecode(text[prefix:])


def _side(start: bytes, count: bytes | None) -> range:
    size = int(count or 1)
    return range(int(start) + (not size), int(start) + (not size) + size)


def _commits(patch: bytes) -> Iterator[list[_FileDiff]]:
    for commit in patch.split(b"\n\0commit\0"):
        files: list[_FileDiff] = []
        for line in commit.split(b"\n"):
            if line.startswith(b"diff --git "):
                files.append(_FileDiff())
            elif hunk := _HUNK.match(line):
                files[-1].hunks.append((_side(hunk[1], hunk[2]), _side(hunk[3], hunk[4])))
            elif (
                files and not files[-1].hunks and (named := re.match(rb"(---|\+\+\+|rename from|rename to) (.*)", line))
            ):
                path = _path(named[2], 0 if named[1].startswith(b"rename") else 2)
                setattr(files[-1], "old" if named[1] in (b"---", b"rename from") else "new", path)
        yield files


def _carry(lines: range, hunks: list[tuple[range, range]]) -> tuple[range, bool]:
    """The lines before the hunks, and whether a hunk changed them."""
    start, stop, touched = lines.start, lines.stop, False
    for old, new in hunks:
        if new.start >= lines.stop:
            break
        if new.stop <= lines.start:
            start, stop = start + len(old) - len(new), stop + len(old) - len(new)
            continue
        touched = True
        start = old.start if new.start <= lines.start else start
        stop = old.stop if new.stop >= lines.stop else stop + len(old) - len(new)
    return range(start, stop), touched


def count_churn(git: Git, units: Sequence[Unit], since: str) -> tuple[Counter[str], int]:
    """For each unit's id, and how many commits were read. A merged branch counts as one change."""
    newest = git.text("log", "-1", "--format=%ct")
    start = start_of(since, int(newest or 0))
    if not newest or not units:
        return Counter(), 0
    kinds = sorted({f"*{os.path.splitext(unit.path)[1]}" for unit in units})
    window = (f"--max-count={MAX_COMMITS}", *([f"--max-age={start}"] if start else []))
    history = ("log", "--first-parent", "--diff-merges=first-parent", "--root", "--no-follow", "-p", *window)
    patch = git.run("diff", *_PATCH, "HEAD", "--", *kinds)
    patch += b"\n" + git.run(*history, *_PATCH, "--format=%x00commit%x00", "--", *kinds)
    places: dict[str, list[tuple[str, range]]] = defaultdict(list)
    for unit in units:
        places[unit.path].append((unit.id, range(unit.line, unit.end_line + 1)))
    churn: Counter[str] = Counter()
    number = 0
    for number, files in enumerate(_commits(patch)):
        for file, held in [(file, places.pop(file.new, [])) for file in files]:
            for key, lines in held:
                before, touched = _carry(lines, file.hunks)
                churn[key] += touched and number > 0  # the first is the work not yet committed
                if before and file.old:
                    places[file.old].append((key, before))
    return churn, number
