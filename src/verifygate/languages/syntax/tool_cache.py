"""The reuse of a whole run, for a runner that does not say what each test ran or read."""

from verifygate.languages.run_cache import RunCache
from verifygate.languages.syntax.tool import Tool
from verifygate.model.ids import digest


class ToolCache(RunCache):
    def __init__(self, tool: Tool, language: str) -> None:
        super().__init__(tool.request, language, tool.folder)
        self._tool = tool

    def _tools(self) -> tuple[str, str]:
        return digest(self._tool.version(), self._tool.packages()), self._tool.command
