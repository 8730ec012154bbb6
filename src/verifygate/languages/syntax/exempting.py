"""The pragmas and skips that a change adds, and its code for other platforms."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.pragmas import ELSEWHERE, Excuse
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.ledger.exemptions import exemption, of_another_platform
from verifygate.model.evidence import Finding, Outcome
from verifygate.model.ids import digest


def of_pragmas(files: Sequence[Changed]) -> Iterator[Finding]:
    """One is the project's own already if it moved with its code, or if its function had as many before."""
    before = [(changed, one) for changed in files for one in _pragmas(changed.old)]
    unmoved = Counter(_excused(changed.old, one) for changed, one in before)
    had = Counter((changed.file.path, _subject(changed.old, one)) for changed, one in before)
    now = [(changed.new, one) for changed in files for one in _pragmas(changed.new)]
    edited = []
    for source, one in now:
        unmoved[code := _excused(source, one)] -= 1
        if unmoved[code] < 0:
            edited.append((source, one))
        else:
            had[source.path, _subject(source, one)] -= 1
    for source, one in edited:
        had[key := (source.path, subject := _subject(source, one))] -= 1
        if had[key] < 0:
            numbered, line = subject + f" ({-had[key]})" * (had[key] < -1), source.line_at(one.mark.start_byte)
            message, undo = f"A new `{one.words}` exempts code from testing.", "Remove it and test the code"
            yield exemption(numbered, source.path, line, message, undo, _excused(source, one))


def _pragmas(source: SyntaxFile) -> list[Excuse]:
    return [one for one in source.excuses if one.words != ELSEWHERE and not source.is_test_code(one.mark.start_byte)]


def _subject(source: SyntaxFile, excuse: Excuse) -> str:
    leaves = (node for node in source.product if node.start_byte >= excuse.start and not node.child_count)
    first = next(leaves, excuse.mark) if excuse.start > excuse.mark.start_byte else excuse.mark
    return f"{excuse.words} in {source.unit_of(first)}"


def _excused(source: SyntaxFile, excuse: Excuse) -> str:
    return digest(excuse.words, *source.tokens(n for n in source.product if excuse.start <= n.start_byte < excuse.end))


def of_platforms(changed: Changed) -> Iterator[Finding]:
    source = changed.new
    if unrun := [leaf for leaf in changed.leaves if source.excuse_at(leaf.start_byte) == ELSEWHERE]:
        line, units = source.line_at(unrun[0].start_byte), map(source.unit_of, unrun)
        yield of_another_platform(source.path, line, units, ELSEWHERE, digest(*source.tokens(unrun)))


def of_skips(project: ProjectTests) -> Iterator[Finding]:
    """For new tests. An old one that is newly skipped has been weakened."""
    for test, cases in project.edited.items():
        is_unrun = cases and all(case.outcome is Outcome.SKIPPED for case in cases)
        if is_unrun and test.declared.skipped and not test.before:
            message = f"The new test `{test.declared.name}` is skipped, and shows nothing here."
            yield exemption(test.id, test.source.path, test.line, message, "Make it run", test.whole)
