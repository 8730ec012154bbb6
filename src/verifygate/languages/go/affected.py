"""The packages whose tests a change can reach, by the imports that `go list` reports."""

from collections.abc import Collection, Iterable, Mapping

from verifygate.lab.tree import is_record
from verifygate.languages.paths import PROSE
from verifygate.languages.projects import folders_above
from verifygate.languages.syntax.tool import Unsure

# With one of these, a test can build, load or read a package that it does not import.
_REACHES_ANY = frozenset({"os/exec", "plugin", "go/build", "go/parser"})


def reached(imports: Mapping[str, Collection[str]], packages: Collection[str], edited: Iterable[str]) -> list[str]:
    """`imports` has, for each tested one of the `packages`, all that its tests are built from. All are folders."""
    touched = set(_REACHES_ANY)
    for path in (path for path in edited if not is_record(path)):
        folders = [folder or "." for folder in folders_above(path)]
        if path.endswith(PROSE):  # a package may embed or read what is below it
            touched.update(folder for folder in folders if folder in packages)
        elif path.endswith(".go") and folders[0] in packages:
            touched.add(folders[0])
        else:
            raise Unsure(f"{path} has changed, and Go does not say which tests read it")
    return sorted(unit for unit, built_from in imports.items() if not touched.isdisjoint((unit, *built_from)))
