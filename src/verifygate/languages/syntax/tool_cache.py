"""The reuse of a whole run, for a runner that does not say what each test ran or read."""

from verifygate.engine.baseline import Baseline
from verifygate.engine.mutation_run import in_shard
from verifygate.languages.run_cache import RunCache
from verifygate.languages.syntax.tool import Tool
from verifygate.model.evidence import Evidence
from verifygate.model.ids import digest


class ToolCache(RunCache):
    def __init__(self, tool: Tool, language: str) -> None:
        super().__init__(tool.request, language, tool.folder)
        self._tool = tool

    def _tools(self) -> tuple[str, str]:
        return digest(self._tool.version(), self._tool.packages()), self._tool.command

    def keep(self, evidence: Evidence, baseline: Baseline) -> Evidence:
        """A test that failed may have lacked a service that is there next time."""
        ours = (mutant for mutant in evidence.mutants if in_shard(mutant, self._request.options.shard))
        reasons = {
            "a test was flaky": baseline.doubts,
            "the suite failed": evidence.suite.failed,
            "some evidence is missing": evidence.gaps or any(mutant.status.unknown for mutant in ours),
        }
        return self.remember(evidence, (), next((reason for reason, holds in reasons.items() if holds), ""), 0)
