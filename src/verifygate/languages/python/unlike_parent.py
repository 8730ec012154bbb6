"""What of a change cannot be taken back for a run on the parent: what was built from it, or installed for it."""

import re
from collections.abc import Collection, Iterator

from verifygate.languages.base import Request
from verifygate.languages.python.manifests import REQUIREMENTS, plain_name
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.model.change import FileChange

_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_DECLARES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", ".lock", "environment.yml")


def why_unlike_the_parent(request: Request, interpreter: Interpreter, loaded: Collection[str]) -> str:
    """Empty if nothing is. `loaded` are the files outside the repository that the tests used."""
    files = request.change.files
    source = next((file.path for file in files if file.path.endswith(_COMPILED)), "")
    if source and any(path.endswith((".so", ".pyd")) for path in request.lab.tree.products):
        return f"it ran there with today's build of {source}"
    for file in (f for f in files if f.path.endswith(_DECLARES) or REQUIREMENTS.fullmatch(f.path)):
        for name, version in _in_use(interpreter, loaded):
            if moves_to(file, name, version):
                return f"it ran there with {name} {version}, which {file.path} newly allows"
    return ""


def moves_to(file: FileChange, name: str, version: str) -> bool:
    """Whether the file comes to name this version of a package, or lifts a limit on it."""
    old, new = (set(plain_name((side or b"").decode(errors="replace")).split("\n")) for side in (file.old, file.new))
    package = rf"(?<![a-z0-9_]){re.escape(name)}(?![a-z]|_[a-z])"
    names_it = re.compile(rf"{package}.*(?<![0-9]){re.escape(plain_name(version))}(?![0-9])")
    limits_it = re.compile(rf"{package}[^;]*(?:<|~=|\^|[0-9]_\*)")
    return any(map(names_it.search, new - old)) or any(map(limits_it.search, old - new))


def _in_use(interpreter: Interpreter, loaded: Collection[str]) -> Iterator[tuple[str, str]]:
    for record in (entry for entry in interpreter.installed if (entry / "RECORD").is_file()):
        paths = (line.partition(",")[0] for line in (record / "RECORD").read_text(errors="replace").splitlines())
        if not set(loaded).isdisjoint(str(record.parent / path) for path in paths if path.endswith(".py")):
            name, _, version = record.stem.partition("-")
            yield plain_name(name), version
