"""Which tests run each site. Probes say who did; traps confirm that nobody did."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verifygate.languages.syntax.bench import Bench, Overlay
from verifygate.languages.syntax.grammar import NUMBER, Splice
from verifygate.languages.syntax.outline import Site
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile, apply
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Hit, ToolCase, ToolRun
from verifygate.model.evidence import Outcome

MAX_TRAP_RUNS = 40
_IN_A_CONSTANT = re.compile(r"panicked.*reached")
Probed = tuple[ToolRun, dict[Site, set[Hit]]]


@dataclass(frozen=True)
class SiteReach:
    """`units` hold every test that ran the site, or are empty if that is not known.

    A site is `unreached` only when its probe was silent and its trap failed no test.
    """

    tests: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    unreached: bool = False


class ReachFinder:
    """`run` runs the suite on `bench`. Afterwards `pace` is the seconds that an undisturbed run with probes took."""

    def __init__(self, tool: Tool, bench: Bench, tests: ProjectTests, run: Callable[[Overlay], ToolRun]) -> None:
        self._tool, self._bench, self._tests, self._run_suite = tool, bench, tests, run
        self.pace = math.inf

    def probe(self, sites: Sequence[Site]) -> Probed:
        """It needs no knowledge of the tests."""
        return self._run([site for site in sites if site.probed], trap=False)

    def find(self, sites: Sequence[Site], first: Probed | None = None) -> dict[Site, SiteReach]:
        """A site about which nothing could be learnt is left out. `first` is what `probe` gave for these."""
        if not sites:
            return {}
        passing, probed = self._tests.passing, [site for site in sites if site.probed]
        while True:
            (result, hits), first = first or self.probe(probed), None
            refusing = {place.path for problem in result.broken for place in problem.places[:1]}
            if not any(site.source.path in refusing for site in probed):
                break
            probed = [site for site in probed if site.source.path not in refusing]
        # If the probes disturbed the suite, what they saw is true but may not be all.
        running = {case.id for case in passing if not self._tool.sees_everything(case.unit)}
        whole = result.complete and set(result.having(Outcome.PASSED)) >= running
        self.pace = result.seconds if whole and len(running) == len(passing) else self.pace
        found = {site: _credited(passing, own, whole and not site.shared) for site, own in hits.items()}
        if self._tests.baseline.green:
            found |= self._trapped([site for site in sites if site not in found], set(probed if whole else ()))
        return found

    def _run(self, sites: Sequence[Site], *, trap: bool) -> Probed:
        hits: dict[Site, set[Hit]] = defaultdict(set)
        self._bench.reach_log.unlink(missing_ok=True)
        result = self._run_suite(_overlay(self._bench, sites, trap=trap))
        for hit in self._tool.hits(self._bench, result):
            if hit.site < len(sites):
                hits[sites[hit.site]].add(hit)
        return result, hits

    def _trapped(self, sites: list[Site], silent: set[Site]) -> dict[Site, SiteReach]:
        """All at once, which is one run where the probes were right, and by halves where they were not."""
        found: dict[Site, SiteReach] = {}
        everybody = SiteReach(tuple(case.id for case in self._tests.passing))
        pending = [sites] if sites else []
        for _ in range(MAX_TRAP_RUNS):
            if not pending or self._bench.lab.budget.is_spent:
                break
            group = pending.pop()
            result, by_the_compiler = self._run(group, trap=True)
            if by_the_compiler:
                found |= dict.fromkeys(by_the_compiler, everybody)
                pending += filter(None, [[site for site in group if site not in found]])
            elif result.green:
                found |= {site: SiteReach(unreached=site in silent) for site in group}
            elif len(group) > 1:
                pending += [group[: len(group) // 2], group[len(group) // 2 :]]
            elif failed := result.having(Outcome.FAILED):
                found[group[0]] = SiteReach(tuple(failed))
            elif result.crashes or any(_IN_A_CONSTANT.search(problem.message) for problem in result.broken):
                found[group[0]] = everybody
        return found


def _overlay(bench: Bench, sites: Sequence[Site], *, trap: bool) -> Overlay:
    edits: dict[SyntaxFile, list[Splice]] = defaultdict(list)
    for number, site in enumerate(sites):
        grammar = site.source.grammar
        probe = grammar.trap if trap else grammar.probe(site.source, number, bench.reach_log)
        edits[site.source] += site.filled(probe.replace(NUMBER, str(number)))
    files: dict[str, bytes] = {}
    for source, own in edits.items():
        files |= source.grammar.with_probes(source, apply(source.content, own), bench.reach_log)
    return files


def _credited(passing: list[ToolCase], hits: set[Hit], exact: bool) -> SiteReach:
    """What ran outside any test, in a hook or on a thread of its own, is credited to all tests of its unit."""
    tests: set[str] = set()
    for hit in hits:
        unit = [case for case in passing if not hit.unit or case.unit == hit.unit] or passing
        tests.update(case.id for case in [case for case in unit if hit.alias and case.alias == hit.alias] or unit)
    units = {hit.unit for hit in hits}
    known = exact and units <= {case.unit for case in passing} - {""}
    return SiteReach(tuple(sorted(tests)), tuple(sorted(units)) if known else ())
