"""What each file of a Python project is for."""

import configparser
import contextlib
import fnmatch
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from verifygate.settings import Settings, matcher

PYTEST_SETTINGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")

_TEST_FOLDER = re.compile(r"(?:\w+[_-])?tests?(?:[_-]\w+)?|testing|unittests|specs?|e2e")
_SIGN_OF_TESTS = re.compile(rb"def test|class \w*Test|TestCase|pytest|unittest|^\s+assert ", re.M)
_DATA_FOLDERS = frozenset({"testdata", "test_data", "__snapshots__"})
_NOT_THE_PRODUCT = {
    **dict.fromkeys(("doc", "docs"), "documentation"),
    **dict.fromkeys(("example", "examples", "demo", "demos", "samples"), "example"),
    **dict.fromkeys(("bench", "benches", "benchmark", "benchmarks"), "benchmark"),
    **dict.fromkeys((".ci", ".github", ".gitlab", "ci"), "build script"),
}
_BUILD_SCRIPTS = frozenset(
    f"{name}.py"
    for name in ("setup", "noxfile", "toxfile", "hatch_build", "build", "tasks", "fabfile", "manage", "dodo")
)
_MIGRATION = re.compile(r"(?:^|/)migrations/(?:\d{4}_\w+|versions/\w+)\.py$")


class Roles:
    def __init__(self, root: Path, paths: Sequence[str], settings: Settings) -> None:
        self._root, self._paths = root, paths
        self._known = frozenset(paths)
        self._holds_tests: dict[str, bool] = {}
        self._included = matcher(settings.include)
        patterns = [p for p in self._configured_patterns() if p != "*.py"] or ["test_*.py", "*_test.py"]
        self._named_as_test = re.compile("|".join(fnmatch.translate(p.rpartition("/")[2]) for p in patterns)).match

    def _configured_patterns(self) -> Iterator[str]:
        for name in (name for name in PYTEST_SETTINGS if name in self._known):
            with contextlib.suppress(OSError, ValueError, AttributeError, configparser.Error):  # pytest will say why
                text = (self._root / name).read_text(encoding="utf-8-sig")
                if "python_files" not in text:
                    continue
                if name.endswith(".toml"):
                    table = tomllib.loads(text)
                    own = table.get("tool", table).get("pytest", {})
                    value = own.get("ini_options", own).get("python_files", "")
                else:
                    ini = configparser.ConfigParser(interpolation=None, strict=False)
                    ini.read_string(text)
                    value = " ".join(ini.get(part, "python_files", fallback="") for part in ("pytest", "tool:pytest"))
                yield from value.split() if isinstance(value, str) else value

    @cached_property
    def _test_folders(self) -> frozenset[str]:
        """A package may be called `testing` or `test`; it is a folder of tests only if it holds some."""
        modules = (PurePosixPath(path) for path in self._paths if path.endswith(".py") and self.is_test_module(path))
        return frozenset(str(up) for module in modules for up in module.parents if _TEST_FOLDER.fullmatch(up.name))

    def is_test_module(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        if not (name == "tests.py" or self._named_as_test(name)):
            return False
        if path not in self._holds_tests:  # `ab_test.py` in a package may be the product's
            file = self._root / path
            among_tests = any(_TEST_FOLDER.fullmatch(part) for part in path.split("/")[:-1]) or not file.is_file()
            self._holds_tests[path] = among_tests or bool(_SIGN_OF_TESTS.search(file.read_bytes()))
        return self._holds_tests[path]

    def is_test(self, path: str) -> bool:
        """Tests, and their fixtures, helpers and data."""
        if self._included(path):
            return False
        folders = PurePosixPath(path).parents[:-1]
        in_tests = any(up.name in ("tests", *_DATA_FOLDERS) or str(up) in self._test_folders for up in folders)
        return in_tests or path.rpartition("/")[2] == "conftest.py" or self.is_test_module(path)

    def why_not_judged(self, path: str) -> str:
        """For a Python file that is no test: empty if it is the product's."""
        if self._included(path):
            return ""
        if _MIGRATION.search(path):
            return "migration"
        parts = path.split("/")
        for depth, part in enumerate(parts):
            if "/".join((*parts[:depth], "__init__.py")) in self._known or parts[depth - 1 : depth] == ["src"]:
                break  # inside a package, any name is the product's
            if part in _NOT_THE_PRODUCT:
                return _NOT_THE_PRODUCT[part]
            is_script = (
                part in ("scripts", "tools") and "/".join((*parts[: depth + 1], "__init__.py")) not in self._known
            )
            if (is_script or (depth == 0 and part in _BUILD_SCRIPTS) or part == "setup.py") and not self._is_tested(
                path
            ):
                return "build script"
        return ""

    def _is_tested(self, path: str) -> bool:
        stem = re.escape(PurePosixPath(path).stem)
        named = re.compile(rf"\b{stem}\.py\b|^\s*(?:from|import)\s.*\b{stem}\b".encode(errors="replace"), re.M)
        tests = (self._root / test for test in self._paths if test.endswith(".py") and self.is_test(test))
        return any(test.is_file() and named.search(test.read_bytes()) for test in tests)

    def is_package_data(self, path: str) -> bool:
        return any(str(up / "__init__.py") in self._known or up.name == "src" for up in PurePosixPath(path).parents)
