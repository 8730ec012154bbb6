"""Which environment a project's tests are run in, when none is named."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from verifygate.change.git import Git
from verifygate.files import reader
from verifygate.languages.projects import folders_above
from verifygate.languages.python.manifests import Manifests, plain_name

_FOLDERS = (".venv", "venv", "env", ".env", ".pixi/envs/default")
# These keep an environment outside the checkout, and print where. None of the commands makes one.
_MANAGERS = {
    "poetry.lock": ("poetry", "env", "info", "--path"),
    "Pipfile": ("pipenv", "--venv"),
}
_SECONDS_TO_ANSWER = 60


def python_in(environment: Path) -> Path | None:
    names = ("bin/python", "Scripts/python.exe", "python.exe")
    return next((environment / name for name in names if (environment / name).is_file()), None)


def _hooks_own(env: Mapping[str, str]) -> Path | None:
    """The environment that pre-commit made and activated for the hook. It has verifygate, and not the project."""
    active = Path(env.get("VIRTUAL_ENV", ""))
    return active if env.get("PRE_COMMIT") and active.name.startswith("py_env-") else None


def python_on_path(env: Mapping[str, str]) -> str | None:
    own, folders = _hooks_own(env), env.get("PATH", os.defpath).split(os.pathsep)
    path = os.pathsep.join(folder for folder in folders if Path(folder).parent != own)
    return shutil.which("python", path=path) or shutil.which("python3", path=path)


def environments(root: Path, folder: str, env: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    """The likeliest first, each with the reason. A member's own comes before the active one, which is another's."""
    conda = env.get("CONDA_PREFIX") if env.get("CONDA_DEFAULT_ENV") != "base" else None
    active = (None if _hooks_own(env) else env.get("VIRTUAL_ENV")) or conda
    places = [root / above for above in folders_above(os.path.join(folder, "."))]
    for place in places[:-1]:
        yield from _inside(root, place)
    if active:
        yield Path(active), "the active environment"
    if named := env.get("UV_PROJECT_ENVIRONMENT"):
        yield root / named, "named by UV_PROJECT_ENVIRONMENT"
    yield from _inside(root, root)
    for place in places:
        yield from _managed(place, env)
    if not _is_installed_on_path(root, folder, env):
        yield from _of_tox_or_nox(root, root / folder)
        if (root / ".git").is_file() and (main := Git(root).path("objects").resolve().parent).name == ".git":
            yield from ((main.parent / place.relative_to(root) / ".venv", "the main worktree's") for place in places)


def _inside(root: Path, place: Path) -> Iterator[tuple[Path, str]]:
    return ((place / name, f"the project's {(place / name).relative_to(root).as_posix()}") for name in _FOLDERS)


def _managed(place: Path, env: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    inactive = {name: value for name, value in env.items() if name != "VIRTUAL_ENV"}
    for lock, command in _MANAGERS.items():
        if (place / lock).is_file() and shutil.which(command[0]):
            try:
                done = subprocess.run(
                    command, cwd=place, env=inactive, input=b"", capture_output=True, timeout=_SECONDS_TO_ANSWER
                )
            except (OSError, subprocess.TimeoutExpired):
                continue
            if not done.returncode and done.stdout.strip():
                yield Path(os.fsdecode(done.stdout.splitlines()[-1])), f"the project's, says {command[0]}"


def _of_tox_or_nox(root: Path, place: Path) -> Iterator[tuple[Path, str]]:
    """Those made for tests, the one that was used last first."""
    made = [path for tool in (".tox", ".nox") for path in (place / tool).glob("*/")]
    for path in sorted(made, key=lambda path: -path.stat().st_mtime):
        if path.name.startswith(("py", "test", "unit", "3")) and not path.name.startswith(("pyl", "pyr", "pyf")):
            yield path, f"the project's {path.relative_to(root).as_posix()}"


def _is_installed_on_path(root: Path, folder: str, env: Mapping[str, str]) -> bool:
    name, python = Manifests(folder, reader(root)).name, python_on_path(env)
    records = Path(python).parents[1].glob("lib/python*/site-packages/*.dist-info") if python and name else ()
    return any(plain_name(record.name.partition("-")[0]) == name for record in records)
