"""The Python adapter."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from verifygate.errors import VerifygateError
from verifygate.languages.base import Request
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.runner.project import find_project, has_tests, project_folder
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, combine


class Python:
    name = "python"

    def claims(self, file: FileChange) -> bool:
        return file.path.endswith(".py")

    def examine(self, request: Request, files: Sequence[FileChange]) -> Evidence:
        """With no Python file changed the suite still runs: data, settings and documents can break it."""
        paths = request.change.paths
        projects: dict[str, list[FileChange]] = defaultdict(list)
        folders: dict[str, str] = {}
        for file in files:
            parent = file.path.rpartition("/")[0]
            folders[parent] = folders[parent] if parent in folders else project_folder(file.path, paths)
            projects[folders[parent]].append(file)
        if not projects and has_tests(paths) and request.change.files:
            projects[project_folder(next(path for path in paths if has_tests([path])), paths)] = []
        return reduce(combine, (_examine(request, *project) for project in sorted(projects.items())), Evidence())


def _examine(request: Request, folder: str, files: list[FileChange]) -> Evidence:
    try:
        project = find_project(request.change.root, folder, request.options, request.settings)
        around = CacheKey(request, project.interpreter, folder, project.args)
        if known := around.recall():
            return known
        from verifygate.languages.python.examination import Examination  # a rerun with nothing changed needs none of it

        return Examination(request, project, files, around).run()
    except VerifygateError as error:
        if request.options.python or _has_product_or_tests(request, files):
            raise
        return Evidence(notes=(f"No Python product code changed, and the Python tests were not run. {error.cause}",))


def _has_product_or_tests(request: Request, files: list[FileChange]) -> bool:
    from verifygate.languages.python.roles import Roles

    roles = Roles(request.change.root, request.change.paths, request.settings)
    return any(roles.is_test(file.path) or not roles.why_not_judged(file.path) for file in files)
