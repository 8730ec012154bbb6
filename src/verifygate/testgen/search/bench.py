"""A snapshot in which the project's own Python runs pytest, or the search, with our `inside` package at hand."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.lab.process import Finished, Limits
from verifygate.lab.session import Lab
from verifygate.languages.python.runner.interpreter import Interpreter
from verifygate.languages.python.runner.workspace import Workspace
from verifygate.settings import Settings
from verifygate.testgen.search.outcome import GuardedRun, read_log

PACKAGE = "_verifygate_witness"
_WALL_SECONDS = 900
_IS_A_HOME = re.compile(r"XDG_\w+_HOME")


class Searcher:
    """`roots` are folders of the repository to import from, beyond those that the project's install names."""

    def __init__(self, lab: Lab, interpreter: Interpreter, settings: Settings, roots: Iterable[str] = ()) -> None:
        if not interpreter.has("pytest"):
            raise VerifygateError(
                f"{interpreter.executable} ({interpreter.why}) has no pytest.",
                "Install pytest there, or name the interpreter that has it with --python.",
            )
        self.lab = lab
        self.interpreter = interpreter
        self.settings = settings
        workspace = Workspace(lab, interpreter)
        self.snapshot = workspace.snapshot
        self.root = self.snapshot.root
        self._python = workspace.python
        self._numbers = itertools.count()
        lent = self.snapshot.home / "lent"
        shutil.copytree(
            Path(__file__).with_name("inside"), lent / PACKAGE, ignore=shutil.ignore_patterns("__pycache__")
        )
        paths = [workspace.env["PYTHONPATH"], str(lent), *(str(self.root / root) for root in sorted(set(roots)))]
        self._env = {**workspace.env, "PYTHONPATH": os.pathsep.join(paths)}
        (home := self.snapshot.home / "user").mkdir()
        self._own_home = {
            "HOME": str(home),
            **{name: str(home / name) for name in self._env if _IS_A_HOME.fullmatch(name)},
        }
        folders = (self.snapshot.home, self.snapshot.tmp, lab.folder / "bytecode")
        self.confines = [os.path.join(os.path.realpath(folder), "") for folder in folders]

    def raise_if_pytest_does_not_start(self) -> None:
        (empty := self.root / "verifygate-no-tests").mkdir()
        run = self.pytest([empty.name], None)
        self.snapshot.restore()
        if run.unbuilt:
            raise VerifygateError(f"pytest does not start here:\n{run.output[-600:]}", "Make `pytest` work first.")

    def is_installed(self, package: str) -> bool:
        """Whether the project's Python finds it from any folder, as through an editable install."""
        code = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
        command, limits = [self.interpreter.executable, "-Bc", code, package], Limits(wall_seconds=_WALL_SECONDS)
        return not self.lab.run(command, self.snapshot.tmp, self.lab.environment, limits).status

    def new_path(self) -> Path:
        """A name outside the tree that nothing else has."""
        return self.snapshot.home / f"job-{next(self._numbers)}"

    def job(self, content: Mapping[str, object]) -> Path:
        path = self.new_path()
        path.write_text(json.dumps({"root": str(self.root), "confined": self.confines, **content}))
        return path

    def python(
        self, args: Sequence[str], env: Mapping[str, str], seconds: float = _WALL_SECONDS, confined: bool = True
    ) -> Finished:
        """A `confined` one has a home folder of its own."""
        env = {**self._own_home, **env} if confined else env
        limits = Limits(memory_mb=self.settings.memory_mb, wall_seconds=seconds)
        return self.lab.run([self._python, *args], self.root, {**self._env, **env}, limits)

    def tool(self, command: Sequence[str], seconds: float) -> Finished:
        """One of the project's own, with a home folder of its own."""
        limits = Limits(memory_mb=self.settings.memory_mb, wall_seconds=seconds)
        return self.lab.run(command, self.root, {**self.lab.environment, **self._own_home}, limits)

    def pytest(
        self,
        args: Sequence[str],
        allow: Sequence[str] | None,
        first: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        seconds: float = _WALL_SECONDS,
        confined: bool = False,
    ) -> GuardedRun:
        """With `allow` None the guard is off, as the project's own suite needs. Tests in `first` files run first.

        Tests of our own making are `confined` to the snapshot, and are not blamed for what imports do there.
        """
        log = self.new_path()
        job = {
            "root": str(self.root),
            "log": str(log),
            "guarded": allow is not None,
            "allow": allow or (),
            "confined": self.confines if confined else (),
            "first": [str(self.root / path) for path in first],
        }
        # Imported here as well as with -p, since plugins named in `addopts` load before those on the command line.
        start = f"import sys, pytest, {PACKAGE}.plugin; sys.exit(pytest.main())"
        command = ["-c", start, "-p", f"{PACKAGE}.plugin", "-q", "--tb=short", "--color=no", *args]
        done = self.python(command, {"VERIFYGATE_GUARD": json.dumps(job), **(env or {})}, seconds, confined)
        run = read_log(log, done.stdout + done.stderr)
        if done.timed_out:
            return replace(run, finished=False, output=f"The tests did not end within {seconds:g} seconds.")
        if not run.finished and done.status == 4:  # a conftest file or an option kept pytest from starting
            return replace(run, unbuilt=(run.output,))
        return run
