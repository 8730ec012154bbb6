"""Finding the project's interpreter, and what is installed in it."""

import ast
import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from verifygate import probe
from verifygate.errors import VerifygateError
from verifygate.languages.python.runner.environments import environments, python_in, python_on_path
from verifygate.model.environment import for_tests

PROBE = Path(probe.__file__).parent
PROBE_PACKAGE = "_verifygate_probe"
OLDEST = (3, 9)
_NAME_ONE = "Name the interpreter that runs your tests with --python."


@dataclass(frozen=True)
class Interpreter:
    """`why` says how it was chosen. `site_layout` is where an environment of it keeps packages."""

    executable: str
    base: str
    version: tuple[int, ...]
    build: str
    prefix: str
    base_prefix: str
    scripts: str
    site_layout: str
    sites: tuple[str, ...]
    path: tuple[str, ...]
    can_fork: bool
    why: str

    @cached_property
    def installed(self) -> tuple[Path, ...]:
        """Everything at the top of its site folders."""
        folders = (Path(site) for site in self.sites if os.path.isdir(site))
        return tuple(entry for folder in folders for entry in sorted(folder.iterdir()) if entry.name != "__pycache__")

    def has(self, module: str) -> bool:
        return any(os.path.exists(os.path.join(folder, module + end)) for folder in self.path for end in ("", ".py"))


def _choose(root: Path, folder: str, asked: str | None, env: Mapping[str, str]) -> tuple[str, str]:
    if asked:
        found = python_in(Path(asked)) if os.path.isdir(asked) else shutil.which(asked)
        if not found:
            raise VerifygateError(f"--python {asked} is no interpreter or environment.", _NAME_ONE)
        return os.path.abspath(found), "named with --python"
    for place, why in environments(root, folder, env):
        if python := python_in(place):
            return os.path.abspath(python), why
    if on_path := python_on_path(env):
        return os.path.abspath(on_path), "the first on PATH"
    raise VerifygateError("No Python interpreter was found for the project.", _NAME_ONE)


def find_interpreter(root: Path, asked: str | None = None, folder: str = "") -> Interpreter:
    """For the project in `folder` of the repository at `root`."""
    executable, why = _choose(root, folder, asked, os.environ)
    lines = run_script(executable, "survey.py", b"", root / folder)
    try:
        facts = ast.literal_eval(lines)
    except (SyntaxError, ValueError) as error:
        raise VerifygateError(f"{executable} ({why}) did not answer as Python does.", _NAME_ONE) from error
    lists = {name: tuple(facts[name]) for name in ("version", "sites", "path")}
    interpreter = Interpreter(**{**facts, **lists}, why=why)
    if interpreter.version < OLDEST:
        version = ".".join(map(str, interpreter.version))
        raise VerifygateError(f"{executable} ({why}) is Python {version}; verifygate needs 3.9 or newer.", _NAME_ONE)
    return interpreter


def run_script(executable: str, name: str, stdin: bytes, cwd: Path) -> str:
    """The last line that one of the probe's scripts prints. They run none of the project's code."""
    source = (PROBE / name).read_text(encoding="utf-8")
    env = {**for_tests(os.environ), "PYTHONDONTWRITEBYTECODE": "1"}
    env.pop("PYTHONSAFEPATH", None)
    # The current folder picks a version manager's interpreter, and must not lend it modules.
    command = [executable, "-c", f"import sys; sys.path[0] = {str(PROBE.parent / 'absent')!r}\nexec({source!r})"]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=env, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise VerifygateError(f"Cannot run {executable}: {error}.", _NAME_ONE) from error
    if done.returncode or not done.stdout.strip():
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise VerifygateError(
            f"{executable} is not a working Python 3.9 or newer. {said}", f"Rebuild the environment. {_NAME_ONE}"
        )
    return done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
