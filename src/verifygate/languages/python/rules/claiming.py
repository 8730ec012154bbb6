"""Finding the tests of a spec's claims."""

from collections.abc import Sequence
from functools import cache

from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.rules.test_smells import internal_mocks
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.nodes import first_line
from verifygate.ledger.claims import Claim, claim_rows, mentions_dim
from verifygate.model.change import Change
from verifygate.model.evidence import Evidence, Outcome, Row
from verifygate.model.quality import Quality, Trigger
from verifygate.settings import Settings


def judge_claims(claims: Sequence[Claim], change: Change, settings: Settings, evidence: Evidence) -> Evidence:
    project = Codebase.both_sides(change, change.root)[1]
    homes = {test: (path, function) for test, path, function in evidence.quality.passing}
    # Other stacks show that a test passes by a row that it runs, or by its replay.
    others = {test for row in evidence.rows for test in row.tests}
    others |= {replay.test for replay in evidence.replays if replay.head is Outcome.PASSED}
    passing = [*homes, *sorted(test for test in others if ".py::" not in test)]
    may_mention = cache(lambda path: b"dim" in (project.read(path) or b"").lower())

    @cache
    def specimen(test: str) -> WrittenTest | None:
        path, function = homes.get(test, ("", ""))
        module = project.module(path)
        return (
            WrittenTest(project, module, function, module.functions[function])
            if module and function in module.functions
            else None
        )

    texts = {test: _text(found) for test, (path, _) in homes.items() if may_mention(path) and (found := specimen(test))}
    texts = {test: text for test, text in texts.items() if "dim" in text.lower()}
    rows = claim_rows(claims, passing, lambda dim: [test for test, text in texts.items() if mentions_dim(text, dim)])
    exercising = {test.partition("[")[0] for row in evidence.rows for test in row.tests}

    def is_real(test: str) -> bool:
        found = specimen(test)
        mocked = found and any(internal_mocks(found, settings.boundaries))
        return not mocked and (not exercising or test.partition("[")[0] in exercising)

    def trigger(row: Row) -> Trigger:
        real = tuple(filter(is_real, row.tests))
        return Trigger("integration", row.path, row.line, row.unit, "is a claim about transport", row.digest, real)

    triggers = tuple(trigger(row) for row in rows if row.test_type == "Integration" and row.tests)
    return Evidence(rows=tuple(rows), quality=Quality(triggers=triggers))


def _text(test: WrittenTest) -> str:
    """With the comments just above it."""
    start, lines = first_line(test.node) - 1, test.module.lines
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return "\n".join(lines[start : test.node.end_lineno])
