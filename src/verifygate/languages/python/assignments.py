"""For each mutant, the tests that could see it, from what the baseline run showed."""

from collections.abc import Collection
from dataclasses import dataclass

from verifygate.engine.ordering import SLOW_SECONDS, Candidate, likeliest_first
from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.model.evidence import Mutant

_BY_LIKELIHOOD = 10
_WITNESSES = 2


@dataclass(frozen=True)
class Assignment:
    """`tests` are tried first. With `everywhere` the mutant acts at import, and any test could see it.

    `reached` counts the tests that run its line. With `never_different`, none gives it a value that it would change.
    `out_of_sight` says that it runs in another process, or without instrumentation, in some test.
    """

    mutant: Mutant
    content: bytes
    excerpt: dict[str, object] | None
    tests: tuple[str, ...]
    reached: int
    everywhere: bool
    never_different: bool
    out_of_sight: bool


class Assigner:
    def __init__(self, baseline: Baseline, sites: CoveragePlan, changed_tests: Collection[str]) -> None:
        self._baseline, self._sites = baseline, sites
        self._candidates = {
            name: Candidate(name, position, name in changed_tests, result.wall, len(result.signals))
            for position, (name, result) in enumerate(baseline.results.items())
        }

    def reaching(self, planned: Planned) -> list[str] | None:
        """None where any test could see the mutant."""
        baseline, reach, path = self._baseline, self._sites.reach(planned), planned.mutant.path
        site, differs = reach.site, reach.site if reach.tell is None else reach.tell
        if site is None or differs in baseline.collected.signals or site in baseline.lasting:
            return None
        if path in baseline.collected.unseen:
            return None
        if reach.definition is not None and planned.statement:  # a signature shows a default without any call
            function = f"{path}:{planned.statement.node.name}"
            if function in baseline.inspected or reach.definition in baseline.elsewhere:
                return None
        tests = list(dict.fromkeys([*baseline.reaching(site), *baseline.reaching(path)]))
        runs_as_it_is_defined = planned.excerpt() is None if tests else site in baseline.collected.signals
        return None if runs_as_it_is_defined else tests

    def assign(self, planned: Planned) -> Assignment:
        baseline, reach, mutant = self._baseline, self._sites.reach(planned), planned.mutant
        reaching, unseen = self.reaching(planned), baseline.reaching(mutant.path)
        differing = reaching
        if reaching is None:
            differing = baseline.reaching(reach.site) or baseline.reaching(reach.hint) or list(baseline.results)
        elif reach.tell is not None:
            differing = list(dict.fromkeys([*baseline.reaching(reach.tell), *unseen]))
        tests = self._ordered(mutant, differing or [])
        never_different = bool(reaching) and not tests
        if never_different:  # a few still run, to show that the mutant was in force
            tests = self._ordered(mutant, reaching or [])[:_WITNESSES]
        return Assignment(
            mutant=mutant,
            content=planned.content(),
            excerpt=planned.excerpt(),
            tests=tuple(tests),
            reached=len(baseline.results if reaching is None else reaching),
            everywhere=reaching is None,
            never_different=never_different,
            out_of_sight=bool(unseen) or reach.site in baseline.elsewhere,
        )

    def _ordered(self, mutant: Mutant, tests: list[str]) -> list[str]:
        """After the likeliest few, the suite's own order: it sets each shared fixture up once."""
        ranked = likeliest_first(mutant, filter(self._baseline.is_sound, tests), self._candidates)
        rest = sorted((self._candidates[name] for name in ranked[_BY_LIKELIHOOD:]), key=_in_order_slow_last)
        return [*ranked[:_BY_LIKELIHOOD], *(test.id for test in rest)]


def _in_order_slow_last(test: Candidate) -> tuple[bool, int]:
    return test.seconds > SLOW_SECONDS, test.position
