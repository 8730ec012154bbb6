"""Where a Python project's tests run, with which interpreter and arguments, and by which route."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from verifygate.errors import VerifygateError
from verifygate.languages.paths import python_tests
from verifygate.languages.python.runner.interpreter import Interpreter, find_interpreter
from verifygate.model.options import Isolation, Options
from verifygate.settings import Settings

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")


@dataclass(frozen=True)
class PytestProject:
    """`folder` is relative to the repository's root. Unless it `forks`, every run is a fresh process."""

    folder: str
    interpreter: Interpreter
    args: tuple[str, ...]
    forks: bool


def project_folder(path: str, paths: Sequence[str]) -> str:
    """The root, if it is a Python project itself; otherwise the outermost project around `path` that has tests."""
    known = set(paths)
    for folder in reversed(PurePosixPath(path).parents):
        prefix = "" if folder == PurePosixPath() else f"{folder}/"
        is_project = any(prefix + name in known for name in _PROJECT_FILES)
        if is_project and any(python_tests(other for other in paths if other.startswith(prefix))):
            return prefix.rstrip("/")
    return ""


def find_project(root: Path, folder: str, options: Options, settings: Settings) -> PytestProject:
    has_own_environment = (root / folder / ".venv").exists()
    interpreter = find_interpreter(root / folder if has_own_environment else root, options.python)
    if options.isolation is Isolation.FORK and not interpreter.can_fork:
        raise VerifygateError("This platform cannot fork.", "Use --isolation spawn.")
    # macOS's system libraries may crash in a forked child.
    can_fork = interpreter.can_fork and (sys.platform != "darwin" or options.isolation is Isolation.FORK)
    args = [*settings.pytest_args, *(_relocated(arg, root, folder) for arg in options.pytest_args)]
    return PytestProject(folder, interpreter, tuple(args), can_fork and options.isolation is not Isolation.SPAWN)


def _relocated(arg: str, root: Path, folder: str) -> str:
    """A path typed in the user's current folder, as pytest must see it in a snapshot."""
    option, equals, value = arg.partition("=") if arg.startswith("--") else ("", "", arg)
    path, colons, rest = value.partition("::")
    looks_like_a_path = bool(path) and not path.startswith("-") and os.path.exists(path)
    if looks_like_a_path and (place := Path(path).resolve()).is_relative_to(root):
        return f"{option}{equals}{os.path.relpath(place, root / folder)}{colons}{rest}"
    return arg
