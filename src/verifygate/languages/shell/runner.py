"""bats, one file at a time, read from its TAP."""

import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from verifygate.languages.base import Request
from verifygate.languages.node.modules import link_modules, modules_digest
from verifygate.languages.projects import Project, Projects, folders_above
from verifygate.languages.shell import lint
from verifygate.languages.syntax.bench import UNBOUNDED, Bench
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.tool import Tool
from verifygate.languages.syntax.tool_run import Chosen, Diagnostic, Position, ToolCase, ToolRun, head, tail
from verifygate.model.evidence import Evidence, Outcome

_VERDICT = re.compile(r"^(ok|not ok) (\d+) (.*?)( # skip.*| # timeout after.*)?$\n?((?:#.*\n?)*)", re.MULTILINE)
_HOOKS = ("setup_file failed", "teardown_file failed", "setup_suite", "teardown_suite", "bats-gather-tests")
_COPIES = ("node_modules/bats/bin/bats", "bats/bin/bats", "libs/bats/bin/bats", "bats-core/bin/bats")


class BatsRunner(Tool):
    remedy = "See that `bats` runs the files by hand."

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._files = layout.bats_files
        own = (layout.root / folder / copy for folder in folders_above(self._files[0]) for copy in _COPIES)
        self._bats = next((str(path) for path in own if path.is_file()), None) or self.program(
            "bats", "Run `npm install --save-dev bats` or `apt install bats`."
        )
        self.asks_version = (self._bats, "--version")
        self._shellcheck = shutil.which("shellcheck", path=request.lab.environment.get("PATH"))
        self.command = " ".join(["bats", *sorted({posixpath.dirname(path) or "." for path in self._files})])

    def packages(self) -> str:
        lab = self.request.lab
        linter = (
            lab.run([self._shellcheck, "--version"], lab.master, limits=UNBOUNDED).stdout if self._shellcheck else ""
        )
        return modules_digest(self.layout) + linter

    def own_evidence(self, tests: ProjectTests, ran: Mapping[str, tuple[str, ...]]) -> Evidence:
        if not any(changed.lines for changed in tests.files):
            return Evidence()
        if not self._shellcheck:
            return Evidence(notes=("The changed scripts were not linted, since `shellcheck` is not on PATH.",))
        try:
            return Evidence(findings=tuple(lint.new_warnings(tests.files, self._lint)))
        except ValueError:
            return Evidence(notes=("The changed scripts were not linted, since `shellcheck` gave no answer.",))

    def _lint(self, source: SyntaxFile) -> str:
        """Alone in a folder, with the `.shellcheckrc` that is nearest to it in the repository."""
        lab = self.request.lab
        with tempfile.TemporaryDirectory(dir=lab.master.parent) as folder:
            (script := Path(folder, posixpath.basename(source.path))).write_bytes(source.content)
            settings = (lab.master / above / ".shellcheckrc" for above in folders_above(source.path))
            if nearest := next(filter(Path.is_file, settings), None):
                shutil.copy(nearest, folder)
            return lab.run([str(self._shellcheck), *lint.OPTIONS, str(script)], Path(folder), limits=UNBOUNDED).stdout

    def prepare(self, bench: Bench) -> None:
        link_modules(self.layout, bench.snapshot.root)  # bats-assert and its kin often come from npm

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        cases: list[ToolCase] = []
        crashes = []
        names = "|".join(re.sub(r"([][\\.*+?^$(){}|])", r"\\\1", case.name) for case in chosen.cases)
        for path in chosen.all_units or self._files:
            folder = bench.snapshot.root / re.sub(r"(?:^|/)(?:tests?/.*|[^/]*)$", "", path, count=1)
            only = ["--filter", f"^({names})$"] if names else []
            done = bench.execute([self._bats, "--tap", *only, str(bench.snapshot.root / path)], folder)
            found = list(_cases(bench, path, done.stdout))
            cases += [case for case in found if case.name not in _HOOKS]
            if done.timed_out:
                return ToolRun(tuple(cases), timed_out=True)
            if done.status == 127 and not found:
                return ToolRun(fault=tail(done.stderr))
            if done.status and not any(case.outcome is Outcome.FAILED and case.unit == path for case in cases):
                crashes.append(Diagnostic(bench.scrubbed(tail(done.stdout + done.stderr)), (Position(path),)))
        return ToolRun(tuple(cases), crashes=tuple(crashes))


def _cases(bench: Bench, path: str, output: str) -> Iterator[ToolCase]:
    for verdict, number, name, directive, said in _VERDICT.findall(output):
        outcome = Outcome.FAILED if verdict != "ok" else Outcome.SKIPPED if directive else Outcome.PASSED
        yield ToolCase(path, (name,), outcome, bench.scrubbed(head(said)), path, number)


make_runner = BatsRunner
