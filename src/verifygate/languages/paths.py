"""The one answer to "is this file a test, the product, or neither?"."""

import configparser
import contextlib
import fnmatch
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from verifygate.files import Read
from verifygate.languages.generated import is_generated, looks_generated
from verifygate.languages.imported import imports, module_word
from verifygate.languages.suffixes import is_code
from verifygate.model.change import FileChange
from verifygate.settings import Settings, matcher

PYTEST_SETTINGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
PROSE = (".md", ".rst")
TOOLING, MIGRATION, GENERATED, THIRD_PARTY = "build or CI tooling", "a migration", "generated code", "third-party code"

_TEST_NAMES = (
    r"(?:test_.*|.*_test|tests|conftest)\.py",
    r"(?:.*[._-](?:test|spec)|test|test-.+|setupTests|\w+\.setup)\.[cm]?[jt]sx?",
    r"(?:.*_)?test(?:s|_?utils?|_?helpers?|_support)?\.rs",
    r"(?:.*_)?tests?\.zig|.*\.bats",
    r".*(?:[._]test|\.spec)\.\w+|.*_spec\.rb",
)
_USUAL_PYTHON_FILES = ["test_*.py", "*_test.py"]
_TEST_NAME = re.compile("|".join(_TEST_NAMES), re.DOTALL)
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "__mocks__"})
_DATA_FOLDERS = frozenset({"testdata", "test_data", "__fixtures__", "__snapshots__"})
# A Python package may have one of these names. It is a folder of tests only if it holds some.
_MAY_HOLD_TESTS = re.compile(r"(?:\w+[_-])?tests?(?:[_-]\w+)?|testing|unittests|specs?|e2e")
_SIGN_OF_TESTS = re.compile(rb"def test|class \w*Test|TestCase|pytest|unittest|^\s+assert ", re.M)

_SOURCE_FOLDERS = {"src", "lib", "libexec", "bin", "app", "apps", "pkg", "internal", "cmd", "packages", "crates"}
# These words mean the same at any depth.
_ANYWHERE = {
    **dict.fromkeys(("vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules"), THIRD_PARTY),
    **dict.fromkeys(_DATA_FOLDERS, "test data"),
}
# These are also good names for a part of the product (`src/docs/`), so they count only outside its source.
_OUTSIDE_SOURCE = {
    **dict.fromkeys(("docs", "doc", "documentation"), "documentation"),
    **dict.fromkeys(("examples", "example", "samples", "demo", "demos"), "an example"),
    **dict.fromkeys(("bench", "benches", "benchmark", "benchmarks"), "a benchmark"),
    **dict.fromkeys(("ci", "scripts", "tools", "hack", "packaging", "docker", "debian"), TOOLING),
    **dict.fromkeys(("perf", "performance", "profiling", "fuzz", "downstream"), TOOLING),
    "dist": "build output",
}
_NAMES = (
    (r".*\.(d|test-d|spec-d|tst)\.[cm]?tsx?", "types, which do not run"),
    (r".*\.stories\.[jt]sx?", "an example"),
    (r".*\.(config|conf)\.[cm]?[jt]s|\..*rc\.[cm]?js|(gulp|grunt)file\.\w+", "a tool's settings"),
    (r"build\.(rs|zig)|gradlew|mvnw|configure|magefile\.go", "a build script"),
)
_PYTHON_SCRIPTS = re.compile(
    r"(?:.*/)?setup\.py|(?:noxfile|toxfile|hatch_build|build|tasks|fabfile|manage|dodo|run_?tests)\.py"
)
_MIGRATION = re.compile(r"(?:^|/)(?:migrations/\d{4}_\w+|(?:migrations|alembic)/versions/(?!__init__)[\w-]+)\.py$")


def named_as_test(path: str) -> bool:
    """By its language's usual names, before any setting or content is known."""
    return bool(_TEST_NAME.fullmatch(re.sub(r"/mod\.rs$", ".rs", path).rpartition("/")[2]))


def python_tests(paths: Iterable[str]) -> Iterator[str]:
    return (path for path in paths if path.endswith(".py") and named_as_test(path))


def in_test_folder(path: str) -> bool:
    folders = path.lower().split("/")[:-1]
    return not _TEST_FOLDERS.isdisjoint(folders) or (not in_source_folder(path) and "e2e" in folders)


def in_source_folder(path: str) -> bool:
    return not _SOURCE_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def is_test_code(path: str) -> bool:
    """Going by the path alone, which is enough in every language but Python."""
    return named_as_test(path) or in_test_folder(path)


def serves_tests(path: str) -> bool:
    """Whether a project in any language but Python takes the file along when its tests go to the parent."""
    is_data = not {*_DATA_FOLDERS, "fixtures", "snapshots"}.isdisjoint(path.split("/")[:-1])
    return is_test_code(path) or is_data or bool(re.search(r"\.config\.\w+$", path))


class Roles:
    """For the tree of these `paths`. The setting `include` makes a file the product's, whatever else is true.

    So does the product's importing a `changed` Python file, unless that is generated or the project has vendored it.
    """

    def __init__(
        self, paths: Iterable[str], read: Read, settings: Settings | None = None, changed: Iterable[FileChange] = ()
    ) -> None:
        self._paths, self._read = frozenset(paths), read
        self._changed = {path: file for file in changed if file.regular for path in (file.old_path, file.path)}
        self.is_included = matcher(settings.include if settings else ())
        self._holds_tests: dict[str, bool] = {}
        self._imported: dict[str, bool] = {}

    def is_product(self, path: str) -> bool:
        return not self.is_test(path) and not self.why_not_judged(path)

    def is_test(self, path: str) -> bool:
        """Tests, and their fixtures, helpers and data."""
        return self._is_placed_as_a_test(path) and not (path in self._changed and self._is_imported(path))

    def _is_placed_as_a_test(self, path: str) -> bool:
        if self.is_included(path):
            return False
        if is_code(path) and not path.endswith(".py"):
            return is_test_code(path)
        *folders, name = path.split("/")
        if "tests" in folders or not _DATA_FOLDERS.isdisjoint(folders) or path.startswith(self._python_test_folders):
            return True
        return name == "conftest.py" or self.is_test_module(path)

    def is_test_module(self, path: str) -> bool:
        """A Python file from which pytest takes tests."""
        *folders, name = path.split("/")
        if not (name == "tests.py" or self._python_files.match(name)):
            return False
        if path not in self._holds_tests:  # `ab_test.py` in a package may be the product's
            content = None if any(map(_MAY_HOLD_TESTS.fullmatch, folders)) else self._read(path)
            self._holds_tests[path] = content is None or bool(_SIGN_OF_TESTS.search(content))
        return self._holds_tests[path]

    def why_not_judged(self, path: str) -> str:
        """For a file that is no test: empty if it is the product's."""
        why = self._why_placed_aside(path)
        is_others = why == GENERATED or (why == THIRD_PARTY and self._was_vendored(path))
        return "" if why and not is_others and path in self._changed and self._is_imported(path) else why

    def _why_placed_aside(self, path: str) -> str:
        return "" if self.is_included(path) else self._aside_anywhere(path) or self.aside_by_place(path)

    def _was_vendored(self, path: str) -> bool:
        """Whether its folder of third-party code is older than the change, or comes with a licence."""
        folders = path.split("/")
        depth = next(at for at, name in enumerate(folders) if _ANYWHERE.get(name.lower()) == THIRD_PARTY)
        top = "/".join(folders[: depth + 1]) + "/"
        inside = [other for other in self._paths if other.startswith(top)]
        is_old = any(
            other not in self._changed
            or (self._changed[other].old_path.startswith(top) and self._changed[other].old is not None)
            for other in inside
        )
        return is_old or any(re.search("(?i)licen[cs]e|copying", other.rpartition("/")[2]) for other in inside)

    def _is_imported(self, path: str) -> bool:
        """By the product, at first or second hand. Tests change so often that only changed files are asked of them."""
        if path not in self._imported:
            self._imported[path] = False
            if path.endswith(".py") and not path.endswith("conftest.py"):
                is_suite = self.is_test_module(path) or (
                    path.endswith("__init__.py") and self._is_placed_as_a_test(path)
                )
                self._imported[path] = any(self._importers(path, self._changed if is_suite else self._paths, is_suite))
        return self._imported[path]

    def _importers(self, path: str, among: Iterable[str], eagerly: bool) -> Iterator[str]:
        """A package may run its own tests from a function, so those count only where it imports them `eagerly`."""
        word = module_word(path)
        for other in (other for other in sorted(among) if other.endswith(".py") and other != path):
            is_test = self._is_placed_as_a_test(other)
            if is_test and (other not in self._changed or self.is_test_module(other)):
                continue
            content = self._read(other) or b""
            is_importer = word in content and imports(other, content, path, self._paths, eagerly)
            if is_importer and (not (is_test or self._why_placed_aside(other)) or self._is_imported(other)):
                yield other

    def aside_by_place(self, path: str, project: str = "") -> str:
        """Why a file stands beside the product rather than in it, going by its folders below `project`."""
        folders, is_python = path.split("/")[:-1], path.endswith(".py")
        for depth in range(project.count("/") + bool(project), len(folders)):
            name, is_package = folders[depth].lower(), "/".join((*folders[: depth + 1], "__init__.py")) in self._paths
            reason = TOOLING if name.startswith(".") else _OUTSIDE_SOURCE.get(name, "")
            if reason and not (is_python and reason == TOOLING and (is_package or self._is_tested_tool(path, depth))):
                return reason
            if (is_package or name == "src") if is_python else name in _SOURCE_FOLDERS:
                return ""  # inside the source, any name is the product's
        is_script = _PYTHON_SCRIPTS.fullmatch(path) and not self.is_package_data(path)
        return "a build script" if is_script and not self._is_tested(path) else ""

    def is_package_data(self, path: str) -> bool:
        return any(str(up / "__init__.py") in self._paths or up.name == "src" for up in PurePosixPath(path).parents)

    def _aside_anywhere(self, path: str) -> str:
        *folders, name = path.lower().split("/")
        is_python = name.endswith(".py")
        if _MIGRATION.search(path):
            return MIGRATION
        places = (folder for folder in folders if not (is_python and folder == "vendor"))  # a fair name for an app
        if reason := next(filter(None, map(_ANYWHERE.get, places)), ""):
            return reason
        if is_generated(self._changed[path]) if path in self._changed else looks_generated(path, self._read(path)):
            return GENERATED
        return "" if is_python else next((reason for pattern, reason in _NAMES if re.fullmatch(pattern, name)), "")

    def _is_tested_tool(self, path: str, depth: int) -> bool:
        """A script that a test names, or a file of a project with tests that lies below its first `depth` folders."""
        folders = (f"{folder}/" for folder in PurePosixPath(path).parents[: -depth - 1])
        homes = tuple(f for f in folders if f"{f}pyproject.toml" in self._paths or f"{f}setup.py" in self._paths)
        has_tests = bool(homes) and any(test.startswith(homes) for test in python_tests(self._paths))
        return (has_tests and not _PYTHON_SCRIPTS.fullmatch(path)) or self._is_tested(path)

    def _is_tested(self, script: str) -> bool:
        stem = re.escape(PurePosixPath(script).stem)
        named = re.compile(rf"\b{stem}\.py\b|^\s*(?:from|import)\s.*\b{stem}\b".encode(errors="replace"), re.M)
        tests = (path for path in self._paths if path.endswith(".py") and self._is_placed_as_a_test(path))
        return any(named.search(self._read(test) or b"") for test in tests)

    @cached_property
    def _python_test_folders(self) -> tuple[str, ...]:
        modules = (PurePosixPath(path) for path in self._paths if path.endswith(".py") and self.is_test_module(path))
        return tuple({f"{up}/" for module in modules for up in module.parents if _MAY_HOLD_TESTS.fullmatch(up.name)})

    @cached_property
    def _python_files(self) -> re.Pattern[str]:
        patterns = [p for p in self._configured_patterns() if p != "*.py"]
        if not any(
            pytest_setting(name, self._read(name), "python_files") for name in self._paths & set(PYTEST_SETTINGS)
        ):
            patterns += _USUAL_PYTHON_FILES
        patterns = patterns or _USUAL_PYTHON_FILES
        return re.compile("|".join(fnmatch.translate(pattern.rpartition("/")[2]) for pattern in patterns))

    def _configured_patterns(self) -> Iterator[str]:
        for path in (path for path in self._paths if path.endswith(PYTEST_SETTINGS)):
            if path.rpartition("/")[2] in PYTEST_SETTINGS and not in_test_folder(path):
                yield from pytest_setting(path, self._read(path), "python_files")


def pytest_setting(name: str, content: bytes | None, key: str) -> list[str]:
    """The words of one of pytest's settings, in the file `name`."""
    with contextlib.suppress(ValueError, AttributeError, TypeError, configparser.Error):  # pytest will say why
        text = (content or b"").decode("utf-8-sig")
        if key not in text:
            return []
        if name.endswith(".toml"):
            table = tomllib.loads(text)
            own = table.get("tool", table).get("pytest", {})
            value = own.get("ini_options", own).get(key, "")
        else:
            ini = configparser.ConfigParser(interpolation=None, strict=False)
            ini.read_string(text)
            value = " ".join(ini.get(part, key, fallback="") for part in ("pytest", "tool:pytest"))
        return value.split() if isinstance(value, str) else list(map(str, value))
    return []
