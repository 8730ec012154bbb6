"""Where a Python project's tests run, with which interpreter and command, and by which route."""

import os
import posixpath
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import MAX_TEXT_BYTES, reader
from verifygate.languages.paths import Roles
from verifygate.languages.python.repository import Repository
from verifygate.languages.python.runner.interpreter import Interpreter, find_interpreter
from verifygate.languages.python.runner.own_command import Ways
from verifygate.languages.python.runner.way import Way
from verifygate.model.change import FileChange
from verifygate.model.options import Isolation, Options
from verifygate.settings import Settings


@dataclass(frozen=True)
class PytestProject:
    """`folder` is relative to the repository's root. Unless it `forks`, every run is a fresh process.

    `prepare` and `reset` are the shell commands for a worker's services.
    """

    folder: str
    interpreter: Interpreter
    way: Way
    forks: bool
    prepare: str = ""
    reset: str = ""

    @property
    def args(self) -> tuple[str, ...]:
        """For pytest."""
        return self.way.args

    @property
    def words(self) -> tuple[str, ...]:
        """What follows `python` in its test command."""
        return self.way.command.words if self.way.command else ("-m", "pytest", *self.args)

    @property
    def cwd(self) -> str:
        return posixpath.join(self.folder, self.way.command.folder if self.way.command else "").rstrip("/")

    def typed(self, words: Sequence[str], cwd: str | None = None) -> str:
        """A command, as a person types it at the repository's root."""
        cwd = self.cwd if cwd is None else cwd
        line = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in self.way.env), shlex.join(words)])
        return f"(cd {shlex.quote(cwd)} && {line})" if cwd else line


def open_repository(
    root: Path, paths: Sequence[str], options: Options, settings: Settings, changed: Sequence[FileChange] = ()
) -> Repository:
    """Arguments that name tests by their path choose among all the repository's, so one run takes them."""
    read = reader(root, MAX_TEXT_BYTES)
    named = [*_paths_in(settings.pytest_args, root), *_paths_in(options.pytest_args, Path.cwd())]
    as_one = any(map(os.path.exists, named))
    return Repository(paths, read, Roles(paths, read, settings, changed), settings, as_one, changed)


def find_project(
    root: Path, repository: Repository, folder: str, options: Options, settings: Settings
) -> PytestProject:
    interpreter = find_interpreter(root, options.python, folder)
    isolation = settings.isolation if options.isolation is Isolation.AUTO else options.isolation
    if isolation is Isolation.FORK and not interpreter.can_fork:
        raise VerifygateError("This platform cannot fork.", "Use --isolation spawn.")
    # macOS's system libraries may crash in a forked child.
    can_fork = interpreter.can_fork and (sys.platform != "darwin" or isolation is Isolation.FORK)
    args = [*settings.pytest_args, *(_relocated(arg, root, folder) for arg in options.pytest_args)]
    way = Ways(repository, folder, interpreter).choose(options.test_command or settings.test_command, args)
    forks = can_fork and isolation is not Isolation.SPAWN
    return PytestProject(folder, interpreter, way, forks, settings.prepare_command, settings.reset_command)


def project_judging(root: Path, paths: Sequence[str], path: str, options: Options, settings: Settings) -> PytestProject:
    repository = open_repository(root, paths, options, settings)
    return find_project(root, repository, repository.judge_of(path), options, settings)


def _paths_in(args: Sequence[str], folder: Path) -> list[Path]:
    return [folder / arg.partition("::")[0] for arg in args if arg and not arg.startswith("-")]


def _relocated(arg: str, root: Path, folder: str) -> str:
    """A path typed in the user's current folder, as pytest must see it in a snapshot."""
    option, equals, value = arg.partition("=") if arg.startswith("--") else ("", "", arg)
    path, colons, rest = value.partition("::")
    looks_like_a_path = bool(path) and not path.startswith("-") and os.path.exists(path)
    if looks_like_a_path and (place := Path(path).resolve()).is_relative_to(root):
        return f"{option}{equals}{os.path.relpath(place, root / folder)}{colons}{rest}"
    return arg
