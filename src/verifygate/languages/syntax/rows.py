"""A row of the ledger, with the tests that run it and the mutants inside it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from verifygate.languages.syntax.grammar import Splice, text
from verifygate.languages.syntax.mutator import UNDO, Spliced
from verifygate.languages.syntax.outline import Need, Site
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.reach import SiteReach
from verifygate.model.evidence import Row, RowKind


def row_of(need: Need, judged: list[Spliced], tests: ProjectTests, reach: Mapping[Site, SiteReach]) -> Row:
    own = [
        one
        for one in judged
        if one.mutant.operator != UNDO and not one.mutant.of_a_message and _belongs(one.edit, need)
    ]
    ran = set(reach.get(need.site, SiteReach()).tests) if need.site else set()
    if not need.site or need.site not in reach:  # whoever notices a mutant inside it has run it
        ran.update(filter(None, (one.mutant.killed_by for one in own if one.edit.start in need.spans[-1])))
    if need.symbol and not need.site:  # a constant does not run; it is read
        ran.update(_readers(tests, need.symbol, reach))
    passing = tuple(case.id for case in tests.passing if case.id in ran)
    return replace(need.row, tests=passing, mutants=tuple(one.mutant.id for one in own))


def _belongs(edit: Splice, need: Need) -> bool:
    """Deleting the statement that holds an error is a mutant of that error."""
    swallows = need.row.kind is RowKind.ERROR and edit.start <= need.spans[0].start < edit.end
    return swallows or any(edit.start in span for span in need.spans)


def _readers(tests: ProjectTests, name: str, reach: Mapping[Site, SiteReach]) -> Iterator[str]:
    """The tests that name a constant or run code that does, directly or through other constants."""
    names = {name}
    for changed in tests.files:
        for node in changed.new.product:
            for other, declaration in changed.new.grammar.exports(node):
                names |= {other} if name in changed.new.words(declaration) else set()
    mentioned = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    for changed in tests.files:
        source = changed.new
        in_tests = [node for _, node in source.test_regions] or [source.root] * source.is_test_file
        if any(mentioned.search(text(node)) for node in in_tests):
            yield from (case.id for case in tests.passing if case.path == source.path)
    for site, found in reach.items():
        if site.start >= 0 and mentioned.search(site.source.between(site.start, site.end)):
            yield from found.tests
