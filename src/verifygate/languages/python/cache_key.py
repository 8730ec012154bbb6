"""What the results of a Python project depend on, beyond those of any project."""

import os
from collections.abc import Iterable

from verifygate.lab.tree import file_digest
from verifygate.languages.base import Request
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.run_cache import RunCache
from verifygate.model.ids import digest


class CacheKey(RunCache):
    keeps_old_debt = True

    def __init__(self, request: Request, project: PytestProject, caught: frozenset[str]) -> None:
        super().__init__(request, "python", project.folder, caught)
        self._project = project

    def _tools(self) -> tuple[str, str]:
        project, python = self._project, self._project.interpreter
        packages = [(entry.name, file_digest(entry) if entry.suffix == ".pth" else "") for entry in python.installed]
        return digest(python.executable, python.build, packages), digest(project.way, project.forks, project.prepare)

    def outside(self, paths: Iterable[str]) -> dict[str, str]:
        """The standard library goes with the interpreter."""
        standard = os.path.join(self._project.interpreter.base_prefix, "lib")
        return super().outside(path for path in paths if not path.startswith(standard) or "-packages" in path)
