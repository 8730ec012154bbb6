"""A tool's mutants on a cluster."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from verifygate.engine.baseline import Baseline
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.test_selection import Selection
from verifygate.lab.session import Lab
from verifygate.languages.base import Request
from verifygate.languages.cluster import judge_remotely
from verifygate.languages.syntax.command_runner import CommandRunner, WatchedRun
from verifygate.languages.syntax.tool import Start, Tool
from verifygate.languages.syntax.tool_run import ToolRun
from verifygate.model.change import Change
from verifygate.model.options import Mode, Options
from verifygate.settings import Settings


@dataclass(frozen=True)
class _MakeRunner:
    """`asked` is the request, less its lab."""

    start: Start
    asked: tuple[Change, Options, Settings, Mode, bool]
    version: str
    plain: ToolRun
    baseline: Baseline

    def __call__(self, lab: Lab, stack: contextlib.ExitStack) -> CommandRunner:
        tool = self.start(Request(*self.asked, lab))
        if tool.version() != self.version:
            raise RuntimeError(f"this worker has another version of the tools for `{tool.shown_command}`")
        runner = CommandRunner(tool, [], (), stack)
        runner.learn(self.plain, self.baseline.run.loading.wall)
        # Or for want of a package, every mutant would seem not to compile.
        if not self.baseline.is_green(runner.run(self.baseline.request(self.baseline.route, None))):
            raise RuntimeError(f"`{tool.shown_command}` does not pass on this worker")
        return runner


def judge_on_a_cluster(
    tool: Tool, start: Start, baseline: Baseline, selections: Iterable[Selection]
) -> Iterator[tuple[int, MutantVerdict]]:
    """Syntax trees stay here, and nothing is built in the checkout's cache."""
    request, run = tool.request, baseline.run
    assert isinstance(run, WatchedRun) and run.tests_run
    asked = (request.change, replace(request.options, cache=False), request.settings, request.mode, request.fix)
    baseline = replace(baseline, run=replace(run, tests_run=None, reach={}))
    make_runner = _MakeRunner(start, asked, tool.version(), run.tests_run.baseline, baseline)
    return judge_remotely(request, make_runner, baseline, selections)
