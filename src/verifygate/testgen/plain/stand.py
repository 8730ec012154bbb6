"""A snapshot of one project in which its own tool runs tests, under the guard or without it."""

import contextlib
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from verifygate.lab.process import Limits
from verifygate.lab.session import Lab
from verifygate.languages.base import Request
from verifygate.languages.dispatch import load
from verifygate.languages.projects import Project, Projects
from verifygate.languages.syntax.bench import UNBOUNDED, Bench, Overlay
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Chosen, ToolRun
from verifygate.model.change import Change
from verifygate.model.options import Mode, Options
from verifygate.settings import Settings
from verifygate.testgen.search.outcome import GuardedRun, Verified, read_log

_INSIDE = Path(__file__).with_name("inside")
_NODE_GUARD = _INSIDE.parents[1] / "net/inside/guard.cjs"
MOST_SECONDS = 900


def _request(lab: Lab, settings: Settings, more: Sequence[str] = ()) -> Request:
    change = Change(lab.tree.root, "", "", "", "", (), (), (*lab.tree.paths, *more))
    return Request(change, Options(), settings, Mode.CHANGE_SET, False, lab)


def projects_in(lab: Lab, settings: Settings, more: Sequence[str] = ()) -> Projects:
    request = _request(lab, settings, more)
    return Projects(lab.master, request.change, request.roles)


class Stand:
    """Guarded tests may use the files in `folder`, among them the guard's `log`."""

    def __init__(self, tool: Tool, bench: Bench, stack: str, allow: Sequence[str]) -> None:
        self.tool, self.bench, self.folder = tool, bench, bench.home / "guard"
        self.folder.mkdir()
        self.log, self._unguarded = self.folder / "log", bench.env
        job = {"root": str(bench.snapshot.root), "log": str(self.log), "allow": list(allow), "lines": False}
        (self.folder / "job").write_text(json.dumps(job))
        # A program reads files to learn its time zone and its terminal. Side by side, a trip would be nobody's.
        bench.env = {**bench.env, "TZ": "UTC", "RUST_TEST_THREADS": "1"}
        bench.env.pop("TERM", None)
        if stack == "node":
            preloads = (json.dumps(str(file), ensure_ascii=False) for file in (_INSIDE / "calls.cjs", _NODE_GUARD))
            bench.env["NODE_OPTIONS"] += "".join(f" --require {file}" for file in preloads)
            bench.env["VERIFYGATE_GUARD"] = json.dumps(job)
        else:
            bench.around = [sys.executable, "-E", "-S", "-B", str(_INSIDE / "guard.py"), str(self.folder)]
        bench.limits = Limits(tool.request.settings.memory_mb << tool.compiles, wall_seconds=MOST_SECONDS)

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, lab: Lab, settings: Settings, stack: str, project: Project, allow: Sequence[str] = (), new: str = ""
    ) -> Iterator["Stand"]:
        """`new` is a test file that will be written. It exists from the start, for a runner that looks only once."""
        more = [new] * (bool(new) and new not in lab.tree.paths)
        tool = load(stack)[2](_request(lab, settings, more), projects_in(lab, settings, more), project)
        with contextlib.ExitStack() as cleanup:
            bench = tool.new_bench(cleanup)
            bench.snapshot.lay(dict.fromkeys(more if stack == "node" else (), b""))
            yield cls(tool, bench, stack, allow)

    def run(self, overlay: Overlay, chosen: Chosen, again: bool = False) -> ToolRun:
        """Under the guard. With `again`, from what is built or loaded if that can be done."""
        self.bench.lay(overlay)
        self.log.write_bytes(b"")
        if again and (ran := self.tool.rerun(self.bench, chosen)):
            return ran
        self.log.write_bytes(b"")
        return self.tool.run(self.bench, chosen)

    def guarded(self, overlay: Overlay, chosen: Chosen) -> GuardedRun:
        ran = self.run(overlay, chosen)
        said = "\n".join(filter(None, (ran.fault, *(crash.message for crash in ran.crashes))))
        run = read_log(self.log, said or f"The tests did not end within {MOST_SECONDS} seconds." * ran.timed_out)
        unbuilt = tuple(error.message for error in ran.broken) or (ran.fault,) * bool(ran.fault and not run.armed)
        results = tuple(Verified(case.id, case.outcome.value, case.output) for case in ran.by_id.values())
        # Where nothing was built, there was nothing to guard.
        return replace(run, armed=run.armed or bool(unbuilt), finished=ran.complete, results=results, unbuilt=unbuilt)

    @contextlib.contextmanager
    def unguarded(self) -> Iterator[Bench]:
        bench = self.bench
        guarded = bench.env, bench.around, bench.limits
        bench.env, bench.around, bench.limits = self._unguarded, (), UNBOUNDED
        try:
            yield bench
        finally:
            bench.env, bench.around, bench.limits = guarded
