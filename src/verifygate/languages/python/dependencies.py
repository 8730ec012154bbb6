"""Which of a repository's Python projects use which, by what they require, import and name."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from verifygate.files import Read
from verifygate.languages.paths import Roles
from verifygate.languages.projects import within
from verifygate.languages.python.manifests import REQUIREMENTS, Manifests

_IMPORT = re.compile(rb"^[ \t]*(?:from ([\w.]+) )?import (\([^)]*|.*)", re.M)


class Dependencies:
    """`paths` are each project's own, by its folder."""

    def __init__(self, paths: Mapping[str, Sequence[str]], tested: Collection[str], read: Read, roles: Roles) -> None:
        self._paths, self._tested, self._read, self._roles = paths, tested, read, roles
        self._name = cache(lambda folder: Manifests(folder, read).name)
        self._imports, self._packages = cache(self._read_imports), cache(self._find_packages)
        self._requires = cache(self._read_requirements)

    def users(self, folder: str) -> list[str]:
        """The projects that depend on it, through others too."""
        found = [folder]
        for used in found:
            found += [other for other in self._paths if other not in found and self._uses(other, used)]
        return found[1:]

    def importers(self, helper: str, home: str) -> Iterator[str]:
        """The projects that import a module of this name, and have none of their own."""
        name = posixpath.basename(helper)
        for folder in self._paths.keys() - {home}:
            is_named = any(dotted.rpartition(".")[2] == name.removesuffix(".py") for dotted in self._imports(folder))
            if is_named and name not in map(posixpath.basename, self._paths[folder]):
                yield folder

    def names(self, folder: str, path: str) -> bool:
        """Whether one of its files has the name of this one, and of its folder."""
        words = [word.encode(errors="replace") for word in path.split("/")[-2:]]
        return any(all(word in text for word in words) for text in self._texts(folder))

    def _uses(self, folder: str, other: str) -> bool:
        if (within(other, folder) and folder in self._tested) or self._name(other) in self._requires(folder):
            return True
        return bool(self._imports(folder) & self._packages(other) - self._packages(folder))

    def _texts(self, folder: str) -> Iterator[bytes]:
        return (self._read(path) or b"" for path in self._paths[folder] if path.endswith(".py"))

    def _read_imports(self, folder: str) -> set[str]:
        """Each dotted name, and each that it starts with."""
        found: set[str] = set()
        for origin, names in (match for text in self._texts(folder) for match in _IMPORT.findall(text)):
            for name in re.findall(r"[\w.]+", names.decode(errors="replace")):
                parts = [*filter(None, origin.decode().split(".")), *name.split(".")]
                found.update(".".join(parts[: length + 1]) for length in range(len(parts)))
        return found

    def _read_requirements(self, folder: str) -> set[str]:
        names = (posixpath.relpath(path, folder or ".") for path in self._paths[folder])
        return Manifests(folder, self._read).requires([name for name in names if REQUIREMENTS.fullmatch(name)])

    def _find_packages(self, folder: str) -> set[str]:
        """The names under which its own code is imported. A namespace that projects share is no one's."""
        found, known = set(), set(self._paths[folder])
        for path in (path for path in known if path.endswith(".py") and not self._roles.is_test(path)):
            if not self._roles.aside_by_place(path, folder):
                start = posixpath.join(folder, "src" if within(path, posixpath.join(folder, "src")) else "")
                parts = path.removeprefix(start).strip("/").removesuffix(".py").split("/")
                depths = range(1, len(parts))
                first = (n for n in depths if posixpath.join(start, *parts[:n], "__init__.py") in known)
                found.add(".".join(parts[: next(first, len(parts))]))
        return found
