"""The test list: the bug that each new test is known to catch, in one line."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from verifygate.model.evidence import Evidence, Mutant, Outcome, Replay
from verifygate.model.quality import ListedTest


def listed_tests(evidence: Evidence) -> tuple[ListedTest, ...]:
    killed: dict[str | None, list[Mutant]] = defaultdict(list)
    for mutant in evidence.mutants:
        killed[mutant.killed_by].append(mutant)
    replays = {replay.test: replay for replay in evidence.replays}
    proofs = {proof.test: proof.kind for proof in evidence.proofs}

    def catches(test: ListedTest) -> str:
        mutants = [mutant for case in test.cases for mutant in killed[case]]
        kind = next((proofs[case] for case in test.cases if case in proofs), "")
        return _catches(mutants, [replays[case] for case in test.cases if case in replays], kind)

    return tuple(replace(test, catches=catches(test)) for test in evidence.quality.tests)


def _catches(mutants: Sequence[Mutant], replays: Sequence[Replay], proof: str) -> str:
    red = next((r for r in replays if r.parent is Outcome.FAILED and r.head is Outcome.PASSED), None)
    if red:
        said = re.search(r"^E +(\S.*)", red.parent_output, re.MULTILINE)
        return "the parent's behaviour" + (f": `{_brief(said[1])}`" if said else "")
    if mutants:
        first = mutants[0]
        pairs = zip(first.original.split("\n"), [*first.mutated.split("\n"), ""], strict=False)
        before, after = next((pair for pair in pairs if pair[0] != pair[1]), (first.original, first.mutated))
        more = f", and {len(mutants) - 1} more" if len(mutants) > 1 else ""
        return f"`{_brief(before)}` becoming `{_brief(after) or 'nothing'}` at {first.path}:{first.line}{more}"
    if proof:
        return f"a breach of its {proof} proof"
    if any(replay.kills for replay in replays):
        return "mutants that another test killed first"
    return "none shown: it is not red on the parent, and was no mutant's first killer"


def _brief(text: str) -> str:
    text = " ".join(re.sub(r"0x[0-9a-f]{6,}", "0x...", text).split())
    return text if len(text) <= 70 else f"{text[:67]}..."
