"""Narrowing a failure that depends on order down to the two tests involved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verifygate.model.evidence import Finding
from verifygate.model.ids import make_id

# Whether the last of these tests fails when they run in this order.
Fails = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Dependence:
    """`test` either `needs` `other` to run before it, or is broken by it. `other` is None if it was not found."""

    test: str
    other: str | None
    needs: bool

    @property
    def failing_order(self) -> list[str]:
        return [self.test] if self.needs or self.other is None else [self.other, self.test]


def narrow(test: str, failed_after: Sequence[str], passed_after: Sequence[str], fails: Fails) -> Dependence | None:
    """None if the failure does not happen again."""
    if fails([test]):
        return Dependence(test, _culprit(passed_after, lambda some: not fails([*some, test])), needs=True)
    other = _culprit(failed_after, lambda some: fails([*some, test]))
    return Dependence(test, other, needs=False) if other else None


def _culprit(tests: Sequence[str], has_effect: Callable[[Sequence[str]], bool]) -> str | None:
    """Bisect. Where it takes two tests together, this names the later one."""
    if not tests or not has_effect(tests):
        return None
    kept: list[str] = []
    while len(tests) > 1:
        early, late = tests[: len(tests) // 2], tests[len(tests) // 2 :]
        if has_effect([*kept, *early]):
            tests = early
        else:
            kept += [] if has_effect([*kept, *late]) else early
            tests = late
    return tests[0]


def finding_for(dependence: Dependence, path: str, line: int, seed: int, inherited: bool, command: str) -> Finding:
    other = dependence.other or "some earlier test"
    how = f"fails alone: it needs what {other} leaves behind" if dependence.needs else f"fails after {other}"
    blame = " The parent has this dependence too." if inherited else ""
    return Finding(
        id=make_id("f", "order-dependent", dependence.test),
        rule="order-dependent",
        subject=dependence.test,
        path=path,
        line=line,
        message=f"{dependence.test} {how} (shuffle seed {seed}).{blame}",
        remedy=f"Have each test set up and undo its own state, with a fixture. To see it fail: {command}",
        digest=make_id("f", dependence.test, dependence.other),
        advisory=inherited,
    )


def flaky_finding(test: str, path: str, line: int, sure: bool, brought: bool) -> Finding:
    seen = "failed once beside other workers, and passed alone: it is flaky, or shares something outside the snapshot"
    if sure:
        seen = "both passed and failed on the same code. It was given no credit for any kill or red"
    return Finding(
        id=make_id("f", "flaky", test),
        rule="flaky",
        subject=test,
        path=path,
        line=line,
        message=f"{test} {seen}.",
        remedy="Remove its dependence on time, chance or anything outside the test.",
        advisory=not (sure and brought),
    )
