"""A new area's files, with leads from the repository."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from verifygate.change.base import head_commit
from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.files import write_atomic
from verifygate.playbook.area import HOME, SETTINGS, VERSION, WEAKNESSES
from verifygate.playbook.ledger import code
from verifygate.playbook.lint import FEWEST

MOST_LEADS = 15
_ENTRY = (
    r"__name__ == .__main__.|^func main\(|^(async )?fn main\(|def do_(GET|POST|PUT|PATCH|DELETE)"
    r"|@[A-Za-z_.]*(route|get|post|put|patch|delete|command|task|receiver|websocket)\b"
    r"|(app|router)\.(get|post|put|patch|delete)\(|HandleFunc\(|urlpatterns"
)
_SETTINGS = """\
version = {version}
start = "{start}"  # the commit before the change
paths = {paths}  # what the change will touch

# Shell commands, run from the repository's root before each run.
reset = ""   # put the product's data in its start state
serve = ""   # optional: the product itself, kept running until the run ends
verify = ""  # exit 0 only if the start state is clean
"""
_WEAKNESSES = """\
# Weaknesses of {name}

Never reuse an id. Where a weakness would show in no sink, write UNTESTABLE as its sink.

| Id | What goes wrong silently | Channel | Sink |
|---|---|---|---|
| W-01 | (what a user would lose, with no error) | (the field or message that it rides) | output |

## Leads
{leads}"""
_PLAYBOOK = """\
# (What this playbook does)

## Steps

Precondition: (the start state)

Triggers: (each way to set this off, such as web or cron)

1. (One action in plain words, with the data to type.)

Capture: (what to save, raw) as `output.txt`.

## Sealed checks

| Marker | Must appear in | Must not appear in | Covers |
|---|---|---|---|
| `<realistic data>` | output | | W-01 |
"""


def _grep(git: Git, pattern: str, paths: Sequence[str]) -> list[tuple[str, str, str]]:
    found = git.attempt("grep", "-I", "-n", "--no-column", "-z", "-E", "-e", pattern, "--", *paths).stdout
    hits = (line.split("\0", 2) for line in found.decode(errors="replace").split("\n"))
    return [(hit[0], hit[1], hit[2].strip()[:100]) for hit in hits if len(hit) == 3]


def leads(git: Git, paths: Sequence[str]) -> dict[str, list[str]]:
    own = [f":(literal){path}" for path in paths]
    files = [PurePosixPath(name) for name in git.names("ls-files", "-z", "--", *own)]
    stems = {file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem for file in files}
    words = "|".join(sorted(stem for stem in stems if re.fullmatch(r"[\w-]+", stem))[:500])
    others = [".", f":(exclude){HOME}", *(f":(exclude,literal){path}" for path in paths)]
    consumers = _grep(git, rf"\b(import|from|require|use|source|include)\b.*\b({words})\b", others) if words else []
    consumers = [hit for hit in consumers if not hit[0].endswith((".md", ".rst", ".txt"))]
    entries = _grep(git, _ENTRY, [*own, *sorted({f":(literal){path}" for path, _, _ in consumers})[:500]])
    entries += _grep(git, rf"=.*\b({words}):[a-z_]+", ["pyproject.toml", "setup.cfg"]) if words else []
    fixes = git.text("log", "-i", "-E", r"--grep=\b(fix|bug|regress|revert|hotfix)", "--format=%h %as %s", "--", *own)
    return {
        "Consumers": [f"{path}:{line}: {text}" for path, line, text in consumers],
        "Entry points": [f"{path}:{line}: {text}" for path, line, text in entries],
        "Past fixes": fixes.split("\n") if fixes else [],
    }


def _listed(title: str, found: Sequence[str]) -> str:
    lines = [f"- {code(lead)}" for lead in found[:MOST_LEADS]] or ["None found."]
    if len(found) > MOST_LEADS:
        lines.append(f"- and {len(found) - MOST_LEADS} more")
    return f"\n### {title}\n\n" + "\n".join(lines) + "\n"


def scaffold(git: Git, name: str, places: Sequence[Path]) -> tuple[Path, str]:
    """The new folder, and the leads as Markdown."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise VerifygateError(f"`{name}` cannot name an area.", "Use letters, digits and hyphens.")
    folder = git.root / HOME / name
    if folder.exists():
        raise VerifygateError(f"{folder} exists already.", "Choose another name.")
    for place in places:
        if not place.exists() or not place.resolve().is_relative_to(git.root):
            raise VerifygateError(f"{place} is no file or folder of this repository.", "Name what will be changed.")
    paths = [place.resolve().relative_to(git.root).as_posix() for place in places]
    start = head_commit(git)
    offered = "".join(_listed(title, found) for title, found in leads(git, paths).items())
    listed = json.dumps(paths, ensure_ascii=False)
    write_atomic(folder / SETTINGS, _SETTINGS.format(version=VERSION, start=start, paths=listed))
    write_atomic(folder / WEAKNESSES, _WEAKNESSES.format(name=name, leads=offered))
    for number in range(1, FEWEST + 1):
        write_atomic(folder / f"P-{number:02}.md", _PLAYBOOK)
    return folder, offered
