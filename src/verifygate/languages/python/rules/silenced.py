"""Tests whose text is still there, and that the parent ran and the change does not."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.rules.pairing import Pairing
from verifygate.languages.python.rules.tamper import EXPLAIN, RULE
from verifygate.model.evidence import Finding, Outcome
from verifygate.model.ids import digest, make_id
from verifygate.probe.messages import Collected, Item

_OFF = {"skip", "skipif", "xfail"}
_ONE_BY_ONE = 5
Home = tuple[str, str]


def silenced(
    parent: Collected, coverage: CoverageMap, pairing: Pairing, helpers: Pairing, changed: Collection[str]
) -> Iterator[Finding]:
    """Both sides' collections show it, whether a setting, a hook, a fixture or a class's name did it."""
    today: dict[Home, list[Item]] = defaultdict(list)
    for case in coverage.collected.items:
        today[case.defined_in, case.function].append(case)
    heirs = {(a.module.path, a.name): (b.module.path, b.name) for a, b in (*pairing.kept, *pairing.pairs)}
    broken = tuple(name.partition("::")[0] for name in coverage.collected.errors)
    deselected = set(coverage.collected.deselected)
    skipping = {helper.node.name for helper in helpers.added if helper.skips}
    lost: dict[tuple[str, str], dict[Home, Item]] = defaultdict(dict)
    for was in parent.items:
        home = was.defined_in, was.function
        known = home in heirs or was.defined_in not in changed
        if not was.function or not known or was.id.startswith(broken) or "skip" in was.markers:
            continue
        home = heirs.get(home, home)
        if how := _how(was, today.get(home, []), coverage, deselected, skipping):
            lost[home[0], how].setdefault(home, was)
    for (path, how), tests in lost.items():
        names = {f"{path}::{function.replace('.', '::')}": case.line for (_, function), case in tests.items()}
        together = len(names) > _ONE_BY_ONE
        for subject, line in {path: 1}.items() if together else names.items():
            message = f"{len(names)} tests of this file that the parent ran are {how}." if together else f"It is {how}."
            basis = digest(how, *(sorted(names) if together else ()))
            yield Finding(make_id("f", RULE, subject), RULE, subject, path, line, message, EXPLAIN, basis)


def _how(was: Item, now: list[Item], coverage: CoverageMap, deselected: set[str], skipping: set[str]) -> str:
    if was.id in deselected:
        return "newly deselected"
    if not now:
        return "no longer collected" if was.file == was.defined_in else ""
    same = [case for case in now if case.id == was.id and case.id in coverage.results]
    for case in (case for case in same if coverage.results[case.id].outcome is Outcome.SKIPPED):
        if _OFF.intersection(case.markers) - set(was.markers):
            return "newly skipped or expected to fail"
        if added := skipping.intersection(case.fixtures) - set(was.fixtures):
            return f"newly skipped by the fixture `{min(added)}`"
    return ""
