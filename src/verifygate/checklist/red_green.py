"""What the replays on the parent amount to."""

from collections.abc import Sequence

from verifygate.model.evidence import Finding, Outcome, Replay, family
from verifygate.model.ids import make_id


def under_suspicion(replays: Sequence[Replay]) -> dict[str, list[Replay]]:
    """New tests, by function, of which no case fails on the parent. One red row speaks for its neighbours."""
    cleared = {family(replay.test) for replay in replays if replay.parent not in (Outcome.PASSED, Outcome.SKIPPED)}
    found: dict[str, list[Replay]] = {}
    for replay in replays:
        if replay.new and replay.head is replay.parent is Outcome.PASSED and family(replay.test) not in cleared:
            found.setdefault(family(replay.test), []).append(replay)
    return found


def false_tests(replays: Sequence[Replay]) -> tuple[Finding, ...]:
    """In a fix: new tests that pass on the parent and kill no mutant of the change."""
    return tuple(
        Finding(
            id=make_id("f", "green-on-parent", name),
            rule="green-on-parent",
            subject=cases[0].test if len(cases) == 1 else name,
            path=cases[0].path,
            line=cases[0].line,
            message=f"{name} passes without the fix and kills no mutant of it, so it shows nothing about this change.",
            remedy="Give it the input that the bug got wrong, and assert the right result.",
        )
        for name, cases in under_suspicion(replays).items()
        if all(case.kills is False for case in cases)
    )
