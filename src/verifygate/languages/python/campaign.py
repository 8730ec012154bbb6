"""All of a change's mutants: which to run, in what order, and where."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace

from verifygate.languages.base import Request
from verifygate.languages.python.assignments import Assigner
from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.controls import Controls
from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.languages.python.pool import Pool
from verifygate.languages.python.trial import DOES_NOT_COMPILE, Trials, Verdict
from verifygate.languages.python.verdict_cache import VerdictCache
from verifygate.model.evidence import Mutant, MutantStatus

TASK = "mutants"
# Kinds of mutant whose survival most often means a real gap.
_RISKIEST = ("undo-hunk", "raise.deletion", "statement.deletion", "condition", "operator", "keyword", "return")


def riskiest_first(planned: Sequence[Planned]) -> list[Planned]:
    """Every statement's riskiest mutant before any statement's second, so that a budget leaves no row untried."""

    def risk(one: Planned) -> int:
        return next((at for at, kind in enumerate(_RISKIEST) if one.mutant.operator.startswith(kind)), len(_RISKIEST))

    turns: Counter[object] = Counter()
    keys = {}
    for one in sorted(planned, key=risk):
        turns[one.statement] += 1
        keys[one] = (turns[one.statement], risk(one))
    return sorted(keys, key=keys.__getitem__)


class Campaign:
    def __init__(
        self,
        request: Request,
        pool: Pool,
        baseline: Baseline,
        controls: Controls,
        sites: CoveragePlan,
        changed_tests: Collection[str],
        memory: VerdictCache,
    ) -> None:
        self._request, self._pool, self._baseline, self._memory = request, pool, baseline, memory
        self._trials = Trials(pool, baseline, controls, request.settings.memory_mb, request.settings.thorough)
        self._assigner = Assigner(baseline, sites, changed_tests)
        self.verdicts: dict[Planned, Verdict] = {}
        self.reused = 0

    def start(self, planned: Sequence[Planned]) -> list["Future[None]"]:
        todo = []
        for one in riskiest_first(planned):
            if not self._pool.lab.in_shard(one.mutant.id):
                self.verdicts[one] = Verdict(MutantStatus.NOT_RUN, note="another shard runs it")
            elif known := self._memory.recall(one, self._assigner.reaching(one)):
                self.verdicts[one] = known
                self.reused += 1
            else:
                todo.append(one)
        if self._request.options.budget is None:  # the slowest first, or one worker ends the run alone
            todo.sort(key=lambda one: self._assigner.reaching(one) is not None)
        self._pool.lab.progress.start(TASK, len(todo))
        if self._request.options.scheduler and todo:
            return [self._pool.submit(self._judge_on_a_cluster, todo)]
        return [self._pool.submit(self._judge, one) for one in todo]

    def _judge(self, one: Planned) -> None:
        self._record(one, self._trials.judge(self._assigner.assign(one)))

    def _record(self, one: Planned, verdict: Verdict) -> None:
        self.verdicts[one] = verdict
        self._pool.lab.progress.advance(TASK)

    def _judge_on_a_cluster(self, todo: list[Planned]) -> None:
        from verifygate.languages.python.cluster import judge_remotely

        assignments = (self._assigner.assign(one) for one in todo)
        for index, verdict in judge_remotely(self._request, self._pool.bench, self._baseline, assignments):
            self._record(todo[index], verdict)

    def finish(self) -> None:
        """Take back each kill whose test has since turned out to be flaky."""
        flaky = self._baseline.flaky
        while doubted := [one for one, verdict in self.verdicts.items() if not flaky.isdisjoint(verdict.proof)]:
            for one in doubted:
                del self.verdicts[one]
            for future in [self._pool.submit(self._judge, one) for one in doubted]:
                future.result()
        self._pool.lab.progress.finish(TASK)
        self._memory.save(self.verdicts)

    def kills_any(self, tests: Sequence[str]) -> bool | None:
        """Whether one of these tests kills a mutant itself; None if unknown. A broken import is no test's merit."""
        wanted = set(tests)
        if any(verdict.killed_by in wanted and not verdict.at_import for verdict in self.verdicts.values()):
            return True
        own = {one: verdict for one, verdict in self.verdicts.items() if self._pool.lab.in_shard(one.mutant.id)}
        sure = bool(self.verdicts) and not any(verdict.status.unknown for verdict in own.values())
        for one in (one for one, verdict in own.items() if verdict.status.caught and not verdict.at_import):
            reaching = self._assigner.reaching(one)
            chosen = list(tests) if reaching is None else [test for test in reaching if test in wanted]
            answer = self._trials.kills(self._assigner.assign(one), chosen) if chosen else False
            if answer:
                return True
            sure = sure and answer is not None
        return False if sure else None


def with_verdicts(planned: Sequence[Planned], verdicts: dict[Planned, Verdict], otherwise: str) -> list[Mutant]:
    mutants = []
    for one in planned:
        verdict = verdicts.get(one) or Verdict(MutantStatus.NOT_RUN, note=otherwise)
        if verdict.note != DOES_NOT_COMPILE:
            mutants.append(replace(one.mutant, status=verdict.status, killed_by=verdict.killed_by, note=verdict.note))
    return mutants
