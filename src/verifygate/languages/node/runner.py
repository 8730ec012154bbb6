"""mocha and `node --test`, called as the project's `test` script calls them, and the choice of a runner."""

import glob
import re
import shlex
from collections.abc import Callable

from verifygate.lab.process import Finished
from verifygate.languages.base import Request
from verifygate.languages.node.reporting import JestRunner, VitestRunner
from verifygate.languages.node.tool import INSIDE, OUTCOMES, NodeRunner, escaped
from verifygate.languages.paths import is_test_code
from verifygate.languages.projects import Project, Projects
from verifygate.languages.syntax.bench import Bench
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool import Claims, Tool
from verifygate.languages.syntax.tool_run import Chosen, Diagnostic, Position, ToolCase, ToolRun, head, json_lines, tail
from verifygate.model.evidence import Outcome


class BuiltInRunner(NodeRunner):
    """`node --test`."""

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self.command = shlex.join(["node", *self.script.flags, "--test", *self.script.arguments])

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        files = [bench.from_project(unit) for unit in chosen.all_units] or [
            found
            for pattern in self.script.paths
            for found in sorted(glob.glob(pattern, root_dir=bench.cwd, recursive=True)) or [pattern]
        ]
        names = sorted({case.alias for case in chosen.cases})
        only = [f"--test-name-pattern=^{escaped(name)}$" for name in names]
        reporter = f"--test-reporter={(INSIDE / 'reporter.mjs').as_uri()}"
        done = bench.execute([self.node, *self.script.flags, "--test", reporter, *self.script.options, *only, *files])
        cases, crashes = [], []
        open_names: list[str] = []
        stderr = ""
        for event in json_lines(done.stdout):
            if event["type"] == "test:stderr":
                stderr += event["said"]
            elif event["type"] == "test:start":
                open_names[event["nesting"] :] = [event["name"]]
            else:
                path, failed = bench.relative(event.get("file") or event["name"]), event["type"] == "test:fail"
                if event["nesting"] == 0 and bench.relative(event["name"]) == path:  # the file itself
                    crashes += [Diagnostic(bench.scrubbed(head(stderr) or event["said"]), (Position(path),))] * failed
                    stderr = ""
                elif not event["suite"]:
                    outcome = Outcome.SKIPPED if event["skipped"] else Outcome.FAILED if failed else Outcome.PASSED
                    parts, said = (*open_names[: event["nesting"]], event["name"]), bench.scrubbed(head(event["said"]))
                    cases.append(ToolCase(path, parts, outcome, said, path, event["name"], event.get("line") or 0))
                elif failed and not any(case.outcome is Outcome.FAILED for case in cases):  # a suite's hook
                    crashes.append(Diagnostic(bench.scrubbed(head(event["said"])), (Position(path),)))
        silent = done.status and not done.timed_out and not cases and not crashes
        fault = bench.scrubbed(tail(done.stderr)) or "it reported no test" if silent else ""
        return ToolRun(tuple(cases), (), tuple(crashes), fault, done.timed_out)


class MochaRunner(NodeRunner):
    """All its files share one process, so no test has a unit of its own."""

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._entry = self.entry_of("mocha", "mocha")[0]
        self.command = shlex.join(["npx", "mocha", *self.script.arguments])

    def own_mutants(self, tests: ProjectTests, changed: list[Changed]) -> Claims:
        return {}, []

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        (report := bench.home / "report.jsonl").write_bytes(b"")
        options = [f"--reporter={INSIDE / 'mocha.cjs'}", "--no-bail", "--no-parallel", "--exit"]
        if chosen.cases:
            options.append(f"--grep=^(?:{'|'.join(escaped(' '.join(case.parts)) for case in chosen.cases)})$")
        files = [bench.from_project(unit) for unit in chosen.all_units] or self.script.paths
        command = [*self.launched(self._entry), *files, *self.script.options, *options]
        done = bench.execute(command, VERIFYGATE_MOCHA_REPORT=str(report))
        events = list(json_lines(report.read_text("utf-8", errors="replace")))
        cases, crashes = [], []
        for event in (event for event in events if event["status"] != "ended"):
            path, said = bench.relative(event["file"] or "package.json"), bench.scrubbed(head(event["said"]))
            if event["isTest"]:
                parts, outcome = tuple(event["parts"]), OUTCOMES.get(event["status"], Outcome.SKIPPED)
                cases.append(ToolCase(path, parts, outcome, said, alias=re.sub(r"\s", " ", " ".join(parts))))
            else:  # a hook, or an error that no test caught
                crashes.append(Diagnostic(said, (Position(path),)))
        is_explained = crashes or any(case.outcome is Outcome.FAILED for case in cases)
        if not done.timed_out and ({"status": "ended"} not in events or (done.status and not is_explained)):
            crashes.append(self._unloaded(bench, done))
        return ToolRun(tuple(cases), (), tuple(crashes), timed_out=done.timed_out)

    def _unloaded(self, bench: Bench, done: Finished) -> Diagnostic:
        """One file that does not load stops them all. The error names it, if only in its stack."""
        crash = self.crash(bench, done)
        said = bench.scrubbed(head(done.stderr))
        named = (
            path for path in re.findall(r"[\w@./-]+\.[cm]?[jt]sx?\b", said) if path.lstrip("/") in self.layout.paths
        )
        tests = tuple(Position(path.lstrip("/")) for path in named if is_test_code(path))
        return Diagnostic(said or crash.message, tests[:1] or crash.places)


def make_runner(request: Request, layout: Projects, project: Project) -> Tool:
    runners: dict[str, Callable[[Request, Projects, Project], Tool]]
    runners = {"node:test": BuiltInRunner, "mocha": MochaRunner, "jest": JestRunner, "vitest": VitestRunner}
    return runners[project.runner](request, layout, project)
