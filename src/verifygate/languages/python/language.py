"""Python's entry: sort the changed files into pytest projects, and judge each unless the cache has its answer."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from verifygate.errors import VerifygateError
from verifygate.lab.scratch import FullDisk
from verifygate.languages.base import Request
from verifygate.languages.paths import python_tests
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.runner.project import find_project, project_folder
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Gap, combine
from verifygate.settings import matcher


class Python:
    name = "python"

    def claims(self, file: FileChange) -> bool:
        return file.path.endswith(".py")

    def examine(self, request: Request, files: Sequence[FileChange]) -> Evidence:
        """With no Python file changed the suite still runs: data, settings and documents can break it."""
        paths, excluded = request.change.paths, matcher(request.settings.exclude)
        projects: dict[str, list[FileChange]] = defaultdict(list)
        folders: dict[str, str] = {}
        for file in files:
            parent = file.path.rpartition("/")[0]
            folders[parent] = folders[parent] if parent in folders else project_folder(file.path, paths)
            projects[folders[parent]].append(file)
        test = next((path for path in python_tests(paths) if not excluded(path)), None)
        if not projects and test and request.change.files:
            projects[project_folder(test, paths)] = []
        return reduce(combine, (_examine(request, *project) for project in sorted(projects.items())), Evidence())


def _examine(request: Request, folder: str, files: list[FileChange]) -> Evidence:
    try:
        project = find_project(request.change.root, folder, request.options, request.settings)
        key = CacheKey(request, project)
        if known := key.recall():
            return known
        from verifygate.languages.python.adapter import judge  # a rerun with nothing changed needs none of it

        return judge(request, project, files, key)
    except VerifygateError as error:
        roles = request.roles
        concerned = any(roles.is_test(file.path) or roles.is_product(file.path) for file in files)
        if request.options.python or concerned or isinstance(error, FullDisk):
            raise
        if not any(map(roles.is_test_module, python_tests(request.change.paths))):
            return Evidence(notes=(f"No Python product code changed, and there is no Python test. {error.cause}",))
        remedy = f"{error.remedy} If these tests are not the gate's to run, list their folder under `exclude`."
        return Evidence(gaps=(Gap("suite", f"The Python tests were not run. {error.cause}", remedy),))
