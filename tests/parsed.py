"""A change to one file in a language that tree-sitter reads, made from its two texts."""

import importlib

from verifygate.change.hunks import hunks_between
from verifygate.languages import suffixes
from verifygate.languages.syntax import mutator
from verifygate.languages.syntax.changed import Changed
from verifygate.model.change import FileChange
from verifygate.model.ids import IdMaker


def changed(path, old, new):
    before, after = (None if side is None else side.encode() for side in (old, new))
    file = FileChange(path, path, before, after, hunks_between([(before or b"", after or b"")])[0])
    return Changed.parse(
        file, importlib.import_module(f"verifygate.languages.{suffixes.language_of(file)}.grammar").GRAMMAR
    )


def mutants(path, old, new):
    return [planned.mutant for planned in mutator.mutants_of(changed(path, old, new), IdMaker("m"))]
