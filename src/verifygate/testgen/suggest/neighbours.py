"""Moves each new test, once proved alone, in beside the project's tests of the same code, and proves it there."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from verifygate.languages.paths import python_tests
from verifygate.model.evidence import Mutant, Row
from verifygate.testgen.search.explore import Target
from verifygate.testgen.search.writing import NewTest
from verifygate.testgen.suggest.edits import Edit, contents
from verifygate.testgen.suggest.existing import ExistingTest, Suite, SuiteFile
from verifygate.testgen.suggest.looks import Looks
from verifygate.testgen.suggest.placing import place


@dataclass(frozen=True)
class Moved:
    id: str
    code: str
    edits: tuple[Edit, ...]


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def neighbour_of(target: Target, rows: Sequence[Row], suite: Suite, paths: Sequence[str]) -> ExistingTest | None:
    """Of the tests that run the unit, or else its file, the last that is named after it.

    A file that is named after the module comes first, and then the one that has most of them.
    """
    module = target.source.module.rpartition(".")[2].strip("_")
    first, last = target.definition.span if target.definition else (0, 0)
    of_file = [row for row in rows if row.path == target.source.path]
    of_unit = [name for row in of_file if first <= row.line <= last for name in row.tests]
    namesakes = [
        path for path in python_tests(paths) if PurePosixPath(path).stem in (f"test_{module}", f"{module}_test")
    ]
    names = {name.partition("[")[0] for name in of_unit or (name for row in of_file for name in row.tests)}
    counts = Counter(name.partition("::")[0] for name in names) or Counter(namesakes if len(namesakes) == 1 else ())
    for path in sorted(counts, key=lambda path: (path not in namesakes, -counts[path], path)):
        if tests := (file.tests if (file := suite.file(path)) else []):
            word = _plain(target.name.removesuffix(".__init__").rpartition(".")[2])
            return max(tests, key=lambda test: (test.id in names, word in _plain(test.name), test.node.lineno))
    return None


def _beside(test: NewTest, neighbour: ExistingTest) -> Moved | None:
    with contextlib.suppress(SyntaxError):
        placed = place(neighbour, test.name, test.comment, test.draft.imports, test.draft.body)
        edits = tuple((neighbour.file, one) for one in placed.insertions)
        return Moved(f"{neighbour.file.path}::{placed.name}", placed.code, edits)
    return None


def _as_read(moved: Moved, files: Mapping[str, bytes]) -> Iterator[ExistingTest]:
    path, _, name = moved.id.partition("::")
    with contextlib.suppress(SyntaxError):
        yield from filter(None, [SuiteFile(path, files[path]).test(name)])


def move_in(
    looks: Looks,
    neighbours: Mapping[NewTest, ExistingTest],
    killed: Mapping[NewTest, Sequence[Mutant]],
    earlier: Sequence[Edit],
) -> dict[NewTest, Moved]:
    """There it must pass, fail with each mutant that it claims, and leave its file's tests as they were.

    The file's fixtures, marks or names may forbid that. Such a test is left out, and gets a file of its own.
    """
    kept: dict[NewTest, Moved] = {}
    for test, neighbour in neighbours.items():
        if not (moved := _beside(test, neighbour)):
            continue
        files = contents([*earlier, *moved.edits])
        mutants = [{one.path: test.target.source.with_mutant(one)} for one in killed[test]]
        for there in _as_read(moved, files):
            if looks.passing([there], files, True) and all(looks.fails(there, files | one, True) for one in mutants):
                kept[test] = moved
    for file in dict.fromkeys(neighbours[test].file for test in kept):
        own = [test for test in kept if neighbours[test].file is file]
        files = contents([*earlier, *(edit for test in own for edit in kept[test].edits)])
        new = [there for test in own for there in _as_read(kept[test], files)]
        lost = {*file.tests, *new} - {*looks.passing([*file.tests, *new], files, False)}
        if lost and not lost.isdisjoint([*new, *looks.passing(file.tests, contents(earlier), False)]):
            kept = {test: moved for test, moved in kept.items() if test not in own}
    return kept
