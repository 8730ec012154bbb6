"""Where the project's code is imported from, and which other copies of it an interpreter can see."""

import contextlib
import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from verifygate.files import reader
from verifygate.lab.tree import Tree
from verifygate.languages.python.manifests import Manifests, plain_name
from verifygate.languages.python.runner.interpreter import Interpreter

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_EXTENSION = re.compile(r"((?:.*/)?\w+)(?:\.[\w-]+)?\.(?:so|pyd)")


@dataclass(frozen=True)
class Installs:
    """`roots` are folders of the repository to import from. `copies` pair an installed path with its source."""

    roots: tuple[str, ...]
    copies: tuple[tuple[str, str], ...]
    checkouts: tuple[str, ...]


def find_installs(
    root: Path, copy: Path, paths: Sequence[str], sources: Iterable[str], interpreter: Interpreter
) -> Installs:
    """`copy` is a snapshot of the checkout `root`, and `sources` are the files that must come from it."""
    known = set(paths)
    roots = dict.fromkeys(found for path in sources if (found := _import_root(path, known)) is not None)
    if "src/__init__.py" not in known and any(path.startswith("src/") and path.endswith(".py") for path in paths):
        roots["src"] = None
    copies = dict(_same_names(copy, roots, interpreter))
    checkouts, name = [str(root)], Manifests("", reader(copy)).name
    for record, origin, editable in _local_distributions(interpreter):
        ours = origin.is_relative_to(root) or plain_name(record.name.partition("-")[0]) == name
        if ours and not editable:
            copies.update(_installed_packages(record, paths))
        elif ours and not origin.is_relative_to(root):  # a linked worktree that uses another one's environment
            checkouts.append(str(origin))
    return Installs(tuple(roots), tuple(copies.items()), tuple(checkouts))


def _import_root(path: str, known: set[str]) -> str | None:
    for project in PurePosixPath(path).parents:
        if project == PurePosixPath() or any(str(project / name) in known for name in _PROJECT_FILES):
            parts = PurePosixPath(path).relative_to(project).parts
            if len(parts) > 1 and parts[0] in ("src", "lib") and str(project / parts[0] / "__init__.py") not in known:
                return str(project / parts[0])
            return str(project)
    return None


def _same_names(root: Path, roots: Iterable[str], interpreter: Interpreter) -> Iterator[tuple[str, str]]:
    for folder in roots:
        for entry in interpreter.installed:
            own = root / folder / entry.name
            if (entry.suffix == ".py" and own.is_file()) or (own / "__init__.py").is_file():
                yield str(entry), str(PurePosixPath(folder, entry.name))


def _local_distributions(interpreter: Interpreter) -> Iterator[tuple[Path, Path, bool]]:
    for entry in interpreter.installed:
        if entry.suffix == ".dist-info":
            with contextlib.suppress(OSError, ValueError, KeyError):
                origin = json.loads((entry / "direct_url.json").read_bytes())
                if (url := urlsplit(origin["url"])).scheme == "file":
                    path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(url.path))
                    yield entry, Path(path).resolve(), bool(origin.get("dir_info", {}).get("editable"))


def _installed_packages(record: Path, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A build may rename a folder, so each package is matched to the folder that has most of its files."""
    try:
        names = [row[0] for row in csv.reader((record / "RECORD").read_text(errors="replace").splitlines()) if row]
    except OSError:
        return
    inside: dict[str, set[str]] = {}
    for name in names:
        if name.endswith(".py") and not name.startswith(".."):
            top, _, rest = name.partition("/")
            inside.setdefault(top, set()).add(rest)
    for top, files in inside.items():
        scores: Counter[str] = Counter()
        for parts in (path.split("/") for path in paths if path.endswith(".py")):
            for cut in range(1, len(parts) + 1):
                rest = "/".join(parts[cut:])
                if rest in files and (rest or parts[-1] == top):
                    scores["/".join(parts[:cut])] += 3 if parts[cut - 1] == top else 2
        if scores:
            yield str(record.parent / top), scores.most_common(1)[0][0]


def compiled_copies(tree: Tree, changed: Iterable[str]) -> list[str]:
    """Extensions built from the project's Python files, if one would be loaded in place of a changed file.

    They call each other directly, so all or none must go.
    """
    known = set(tree.paths)
    built = {path: f"{found[1]}.py" for path in tree.products if (found := _EXTENSION.fullmatch(path))}
    copies = {path: source for path, source in built.items() if source in known}
    return [] if set(changed).isdisjoint(copies.values()) else list(copies)
