"""What the files at the top of a Python project say of it."""

import contextlib
import posixpath
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from verifygate.files import Read
from verifygate.languages.paths import PYTEST_SETTINGS, pytest_setting

MANIFESTS = frozenset({"setup.py", *PYTEST_SETTINGS})
# Beside tests, these make a project too, unless they lie inside one.
HINTS = frozenset({"manage.py", "requirements.txt", "Pipfile"})
REQUIREMENTS = re.compile(r"(?:.*[-_])?requirements(?:[-_/].*)?\.(?:txt|in)")
_NAME = re.compile(r"""^\s*name\s*=\s*["']?([\w.-]+)""", re.M)
_REQUIRED = re.compile(r"""(?:^\s*|["'])([A-Za-z][\w.-]*)\s*(?=[\[<>=!~@;"']|$)""", re.M)
_PYTEST_SECTION = re.compile(r"^\s*(?:\[(?:tool[.:])?pytest\b|(?:tool\.)?pytest\.ini_options)", re.M)


def plain_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


class Manifests:
    """Of one folder. A file that does not parse says nothing; the tool that owns it will say why."""

    def __init__(self, folder: str, read: Read) -> None:
        self._folder, self._read = folder, read

    def read(self, name: str) -> bytes | None:
        return self._read(posixpath.join(self._folder, name))

    def text(self, name: str) -> str:
        return (self.read(name) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def table(self, *keys: str) -> dict[str, Any]:
        """Of `pyproject.toml`."""
        found = self._pyproject
        for key in keys:
            found = inner if isinstance(inner := found.get(key), dict) else {}
        return found

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            return tomllib.loads(self.text("pyproject.toml"))
        return {}

    @cached_property
    def name(self) -> str:
        """Empty where nothing is built, as at the root of a workspace."""
        names = (self.table("project").get("name"), self.table("tool", "poetry").get("name"))
        written = _NAME.search(self.text("setup.cfg")) or _NAME.search(self.text("setup.py").replace("(", "\n"))
        return plain_name(str(next(filter(None, names), written[1] if written else "")))

    @cached_property
    def pytest_file(self) -> str:
        """The file that holds pytest's settings, if one does."""
        own = (name for name in PYTEST_SETTINGS if "pytest" in name and self.read(name) is not None)
        return next(own, "") or next((n for n in PYTEST_SETTINGS if _PYTEST_SECTION.search(self.text(n))), "")

    def pytest_setting(self, key: str) -> list[str]:
        return pytest_setting(self.pytest_file, self.read(self.pytest_file), key) if self.pytest_file else []

    def requires(self, listings: list[str]) -> set[str]:
        """The names that it depends on, for any purpose. `listings` are its requirements files."""
        texts = (*map(self.text, ("setup.py", "setup.cfg", *listings)), *map(str, self._declared()))
        return {plain_name(name) for text in texts for name in _REQUIRED.findall(text)}

    def _declared(self) -> Iterator[object]:
        yield self.table("project").get("dependencies", [])
        yield self.table("tool", "uv").get("dev-dependencies", [])
        yield from self.table("project", "optional-dependencies").values()
        yield from self.table("dependency-groups").values()
        groups = [("group", group) for group in self.table("tool", "poetry", "group")]
        for place in ((), *groups):
            yield from self.table("tool", "poetry", *place, "dependencies")
        yield from self.table("tool", "poetry", "dev-dependencies")
