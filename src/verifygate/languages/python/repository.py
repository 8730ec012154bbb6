"""The Python projects of a repository: where each is tested, and which of them a changed file concerns."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import PurePosixPath

from verifygate.files import Read
from verifygate.languages.paths import PROSE, TOOLING, Roles, in_test_folder, named_as_test
from verifygate.languages.projects import folders_above, within
from verifygate.languages.python.dependencies import Dependencies
from verifygate.languages.python.manifests import HINTS, MANIFESTS, REQUIREMENTS, Manifests
from verifygate.languages.python.recipes import Recipe, read_recipes
from verifygate.languages.suffixes import is_code
from verifygate.model.change import FileChange
from verifygate.settings import Settings, matcher

_FOR_ALL_BELOW = frozenset({"conftest.py", "uv.lock", "poetry.lock", "pdm.lock", *MANIFESTS})
_WORKFLOW = re.compile(r"\.gitlab-ci\.yml|\.github/workflows/[^/]+\.ya?ml")
_CODE = re.compile(rb"^(?:def|import|from|pytest_plugins)\b", re.M)


@dataclass(frozen=True)
class Share:
    """One project's part in a change. It judges its own Python `files`, and its tests also face those `upstream`.

    The changed paths `elsewhere` are other projects' business.
    """

    folder: str
    files: tuple[FileChange, ...] = ()
    upstream: tuple[FileChange, ...] = ()
    elsewhere: frozenset[str] = frozenset()


class Repository:
    """A project is known by its folder, which is empty at the root. With `as_one`, the outermost runs all tests."""

    def __init__(
        self,
        paths: Sequence[str],
        read: Read,
        roles: Roles,
        settings: Settings,
        as_one: bool = False,
        changed: Iterable[FileChange] = (),
    ) -> None:
        self._before = {file.path: file.old for file in changed}
        self._recipes = cache(self._read_recipes)
        self._paths, self._known, self.read, self.roles = paths, frozenset(paths), read, roles
        self._excluded, self._as_one = matcher(settings.exclude), as_one
        self.manifests = cache(lambda folder: Manifests(folder, read))

    @cached_property
    def tested(self) -> list[str]:
        """The projects that have tests of their own. Failing any, the root, if there are tests at all."""
        own = [folder for folder in self._folders if any(map(self._is_judged_by, self._tests(folder)))]
        return own or [""] * any(map(self._tests, self._folders))

    def home(self, path: str) -> str:
        return next(folder for folder in folders_above(path) if folder in self._folders)

    def paths_of(self, folder: str) -> list[str]:
        return self._by_home.get(folder, [])

    def tested_members(self, folder: str) -> list[str]:
        """The projects inside it that have tests of their own, excluded ones too."""
        inside = (inner for inner in self._folders if inner != folder and within(inner, folder))
        return [inner for inner in inside if any(map(self._is_a_test, self.paths_of(inner)))]

    def recipes_for(self, folder: str) -> list[Recipe]:
        """Its own and those around it, that run in it or name a path in it."""

        def is_for_it(recipe: Recipe) -> bool:
            places = [posixpath.normpath(posixpath.join(recipe.cwd, target)) for target in recipe.targets]
            homes = {self.home(posixpath.join(place, ".")) for place in places if not place.startswith(("/", ".."))}
            return folder in (homes or {self.home(posixpath.join(recipe.cwd, "."))})

        found = (recipe for above in folders_above(posixpath.join(folder, ".")) for recipe in self._recipes(above))
        return list(filter(is_for_it, found))

    def _read_recipes(self, folder: str) -> list[Recipe]:
        """The parent's, so that a change cannot pick the tests that judge it."""
        files = Manifests(folder, lambda path: self._before[path] if path in self._before else self.read(path))
        return read_recipes(folder, files, () if folder else filter(_WORKFLOW.fullmatch, self._paths))

    def judge_of(self, path: str) -> str:
        """The project whose tests are first to answer for a file."""
        home = self.home(path)
        if home in self.tested:
            return home
        around = (folder for folder in folders_above(path) if folder in self.tested)
        users = (folder for folder in self._dependencies.users(home) if folder in self.tested)
        return next(around, next(users, home if home and self.roles.is_product(path) else (self.tested or [""])[0]))

    def shares(self, files: Sequence[FileChange]) -> list[Share]:
        """With no Python file changed a suite still runs: data, settings and documents can break it."""
        python = [file for file in files if file.path.endswith(".py") and not file.too_large]
        judges = {file.path: self.judge_of(file.path) for file in python if not self._excluded(file.path)}
        reached = {file.path: self._concerned(file) for file in files}
        folders = set(judges.values()).union(*reached.values()) or set(self.tested if files else ())

        def share(folder: str) -> Share:
            own = tuple(file for file in python if judges.get(file.path) == folder)
            others = [file for file in python if judges.get(file.path, folder) != folder]
            upstream = (f for f in others if folder in reached[f.path] and self.roles.is_product(f.path))
            elsewhere = (path for path in reached if folder not in reached[path] and judges.get(path) != folder)
            return Share(folder, own, tuple(upstream), frozenset(elsewhere if len(folders) > 1 else ()))

        return sorted(map(share, folders), key=lambda one: (len(one.upstream), one.folder))

    def _concerned(self, file: FileChange) -> set[str]:
        if len(self._folders) == 1:
            return set(self.tested)
        return {
            folder for path in {file.path, file.old_path} for folder in self._reached(path) if folder in self.tested
        }

    def _reached(self, path: str) -> Iterator[str]:
        home, (folder, name), uses = self.home(path), posixpath.split(path), self._dependencies
        yield home
        if name in _FOR_ALL_BELOW or REQUIREMENTS.fullmatch(name):
            is_shared = home not in self.tested or name == "conftest.py"
            below = (inner for inner in self._folders if within(inner, folder))
            yield from (inner for inner in below if is_shared or self._is_a_member(inner, home))
        if self._excluded(path) or path.endswith(PROSE):
            return
        if path.endswith(".py") and self.roles.is_test(path):
            yield from () if self.roles.is_test_module(path) else uses.importers(path, home)
        elif self.roles.is_product(path):
            yield from uses.users(home) if home or path.endswith(".py") else ()
            if not path.endswith(".py"):
                naming = [other for other in self.tested if uses.names(other, path)]
                yield from naming or (self.tested if home not in self.tested and not home and not is_code(path) else ())

    @cached_property
    def _dependencies(self) -> Dependencies:
        paths = {folder: self.paths_of(folder) for folder in self._folders}
        return Dependencies(paths, self.tested, self.read, self.roles)

    @cached_property
    def _by_home(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        home = cache(lambda folder: self.home(posixpath.join(folder, ".")))
        for path in self._paths:
            found[home(path.rpartition("/")[0])].append(path)
        return found

    def _tests(self, folder: str) -> list[str]:
        return [path for path in self.paths_of(folder) if self._is_a_test(path) and not self._excluded(path)]

    def _is_a_test(self, path: str) -> bool:
        if not path.endswith(".py"):
            return False
        if path.endswith(("conftest.py", "__init__.py")):
            return len(self._folders) == 1 and named_as_test(path)
        is_unittests = in_test_folder(path) and posixpath.basename(path).startswith("test")
        return named_as_test(path) or is_unittests or self.roles.is_test_module(path)

    def _is_judged_by(self, test: str) -> bool:
        """An example's tests do not make a project of the folder around it."""
        return self.roles.aside_by_place(test, self.home(test)) in ("", TOOLING)

    @cached_property
    def _folders(self) -> dict[str, None]:
        marks: dict[str, set[str]] = defaultdict(set)
        for folder, _, name in (path.rpartition("/") for path in self._paths):
            if name in MANIFESTS or name in HINTS:
                marks[folder].add(name)
        found: dict[str, None] = {"": None}
        for folder in sorted(marks.keys() - {""}):
            outer = next(above for above in folders_above(folder) if above in found)
            is_project = self._is_a_member(folder, outer) or self._could_be_a_project(folder)
            if is_project and self._stands_alone(folder, outer, marks):
                found[folder] = None
        return found

    def _is_a_member(self, folder: str, outer: str) -> bool:
        patterns = self.manifests(outer).table("tool", "uv", "workspace").get("members")
        name = PurePosixPath("/", posixpath.relpath(folder or ".", outer or "."))
        return isinstance(patterns, list) and any(name.match(f"/{pattern}") for pattern in patterns)

    def _could_be_a_project(self, folder: str) -> bool:
        inside = f"{folder}/module.py"
        is_data = "{" in folder or self.roles.is_test(inside) or self.roles.why_not_judged(inside) not in ("", TOOLING)
        return not is_data and f"{folder}/__init__.py" not in self._known

    def _stands_alone(self, folder: str, outer: str, marks: dict[str, set[str]]) -> bool:
        """Or else its tests are run from the project around it, whose settings or fixtures they use."""
        own, around = self.manifests(folder), self.manifests(outer)
        is_inside = bool(around.name or around.pytest_file) or "setup.py" in marks.get(outer, ())
        if (self._as_one and marks.get(outer)) or (is_inside and marks[folder] <= HINTS):
            return False
        if self.read(f"{folder}/.venv/pyvenv.cfg") is not None:
            return True
        testpaths = around.pytest_setting("testpaths")
        if any(_overlaps(pattern, posixpath.relpath(folder, outer or ".")) for pattern in testpaths):
            return False
        above = (posixpath.join(up, "conftest.py") for up in folders_above(folder) if within(f"{up}/", outer))
        has_fixtures = any(_CODE.search(self.read(path) or b"") for path in above if path in self._known)
        bare = (one for one in self._recipes(outer) if (one.runner, one.cwd, one.targets) == ("pytest", outer, ()))
        is_collected = not testpaths and not around.pytest_setting("norecursedirs") and any(bare)
        return bool(own.pytest_file) or not (has_fixtures or is_collected)


def _overlaps(pattern: str, folder: str) -> bool:
    pairs: Iterable[tuple[str, str]] = zip(_parts(folder), _parts(pattern), strict=False)
    return pattern.startswith("**") or all(fnmatchcase(name, wanted) for name, wanted in pairs)


def _parts(path: str) -> Iterator[str]:
    return (part for part in path.split("/") if part not in ("", "."))
