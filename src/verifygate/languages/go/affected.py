"""The packages whose tests a change can reach, by the imports that `go list` reports."""

import posixpath
from collections.abc import Collection, Iterable, Mapping

from verifygate.lab.tree import is_record
from verifygate.languages.base import Doubt
from verifygate.languages.paths import PROSE
from verifygate.languages.projects import folders_above

# With one of these, a test can build, load or read a package that it does not import.
_REACHES_ANY = frozenset({"os/exec", "plugin", "go/build", "go/parser"})


def reached(imports: Mapping[str, Collection[str]], packages: Mapping[str, str], edited: Iterable[str]) -> list[str]:
    """`packages` gives each folder's Go code, and `imports`, for each tested one, all that its tests are built from."""
    touched = set(_REACHES_ANY)
    for path in (path for path in edited if not is_record(path)):
        folders = [folder or "." for folder in folders_above(path)]
        if path.endswith(PROSE) and "testdata" not in path.split("/"):
            words = (posixpath.splitext(path)[1], *path.split("/")[:-1])
            touched.update(one for one, code in packages.items() if one in folders or any(w in code for w in words))
        elif path.endswith(".go") and folders[0] in packages:
            touched.add(folders[0])
        else:
            raise Doubt(f"{path} has changed, and Go does not say which tests read it")
    return sorted(unit for unit, built_from in imports.items() if not touched.isdisjoint((unit, *built_from)))
