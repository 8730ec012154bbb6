"""For a runner that does not say what a test ran: the reuse of a whole run, or of one that was cut short."""

from collections.abc import Mapping
from dataclasses import replace

from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.languages.run_cache import RunCache
from verifygate.languages.syntax.tool import Tool
from verifygate.model.ids import digest


class ToolCache(RunCache):
    def __init__(self, tool: Tool, language: str) -> None:
        super().__init__(tool.request, language, tool.folder)
        self._tool = tool

    def _tools(self) -> tuple[str, str]:
        return digest(self._tool.version(), self._tool.packages()), self._tool.command

    def verdicts_so_far(self) -> dict[str, MutantVerdict]:
        """By mutant id, from a run of this very tree."""
        return (self.cache and self.cache.get(f"part-{self.name}", dict[str, MutantVerdict])) or {}

    def keep_for_resuming(self, verdicts: Mapping[str, MutantVerdict]) -> None:
        judged = {name: replace(one, unvetted=True) for name, one in verdicts.items() if not one.status.unknown}
        if self.cache and judged and not any(one.doubts for one in verdicts.values()):
            self.cache.put(f"part-{self.name}", self.verdicts_so_far() | judged)
