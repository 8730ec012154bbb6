"""What all of Node's test runners share: the project's packages, its `test` script and the probes."""

import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from verifygate.lab.process import Finished
from verifygate.languages.base import Request
from verifygate.languages.node.components import check_components
from verifygate.languages.node.modules import link_modules, modules_digest
from verifygate.languages.node.script import read_script
from verifygate.languages.node.stryker import run_stryker
from verifygate.languages.paths import is_test_code
from verifygate.languages.projects import Project, Projects, folders_above, within
from verifygate.languages.syntax.bench import Bench
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool import Claims, Tool, Unavailable
from verifygate.languages.syntax.tool_run import Diagnostic, Position, ToolRun, tail
from verifygate.model.evidence import Evidence, Outcome

INSIDE = Path(__file__).with_name("inside")
OUTCOMES = {"passed": Outcome.PASSED, "failed": Outcome.FAILED}
_NOT_FOUND = re.compile(r"(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)) ['\"]?([@\w./-]+)")


class NodeRunner(Tool):
    kept = ("node_modules",)
    manifests = ("package.json", "tsconfig.json", ".babelrc")

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self.name = project.runner
        self.node = self.program("node", "Install Node.js, and put it on PATH.")
        self.asks_version = (self.node, "--version")
        tests = [
            posixpath.relpath(p, self.folder or ".") for p in layout.paths if within(p, self.folder) and is_test_code(p)
        ]
        self.script = read_script(layout.test_commands(self.folder), self.name, tests)
        self.install = f"Run `npm install` in {self.folder or 'the root of the repository'}."
        self.remedy = f"{self.install} Then see that `npm test` works."

    def installed(self, package: str) -> Path | None:
        folders = folders_above(posixpath.join(self.folder, "package.json"))
        places = (self.layout.root / folder / "node_modules" / package for folder in folders)
        return next((place for place in places if (place / "package.json").is_file()), None)

    def entry_of(self, package: str, program: str) -> tuple[str, tuple[int, ...]]:
        """The script that a package's program runs, and the package's version."""
        if not (place := self.installed(package)):
            raise Unavailable(f"{package} is not installed", self.install)
        manifest = json.loads((place / "package.json").read_text("utf-8"))
        entry = manifest["bin"] if isinstance(manifest["bin"], str) else manifest["bin"][program]
        return str((place / entry).resolve()), tuple(map(int, re.findall(r"\d+", manifest["version"])[:2]))

    def launched(self, entry: str) -> list[str]:
        """The start of a command, for a runner whose tests may run in its own process."""
        return [self.node, *self.script.flags, str(INSIDE / "launch.cjs"), entry, json.dumps(self.script.arguments)]

    def crash(self, bench: Bench, done: Finished) -> Diagnostic:
        said = bench.scrubbed(tail(done.stderr)) or "An error was thrown outside any test."
        return Diagnostic(said, (Position(posixpath.join(self.folder, "package.json")),))

    def packages(self) -> str:
        return modules_digest(self.layout)

    def prepare(self, bench: Bench) -> None:
        link_modules(self.layout, bench.snapshot.root)
        bench.env |= self.script.env
        tools = [
            str(bench.snapshot.root / f / "node_modules/.bin") for f in folders_above(f"{self.folder}/_".lstrip("/"))
        ]
        bench.env["PATH"] = ":".join([*tools, bench.env.get("PATH", "")])
        preload = f"--require {json.dumps(str(INSIDE / 'reach.cjs'), ensure_ascii=False)}"
        bench.env["NODE_OPTIONS"] = f"{bench.env.get('NODE_OPTIONS', '')} {preload}".strip()
        bench.env["VERIFYGATE_REACH_LOG"] = str(bench.reach_log)
        for inherited in ("NODE_TEST_CONTEXT", "VERIFYGATE_TEST_FILE"):
            bench.env.pop(inherited, None)

    def vet(self, baseline: ToolRun) -> None:
        declared = {*self.layout.table(self.folder, "dependencies"), *self.layout.table(self.folder, "devDependencies")}
        for crash in baseline.crashes:
            for wanted in _NOT_FOUND.findall(crash.message):
                package = "/".join(wanted.split("/")[: 2 if wanted.startswith("@") else 1])
                if package in declared and not self.installed(package):
                    raise Unavailable(f"{package} is not installed", self.install)
        if self.script.build and (baseline.crashes or not baseline.cases):
            cause = f"its tests need `{self.script.build}` first, and verifygate runs no build step"
            raise Unavailable(cause, "Have the tests import the source, which vitest, ts-jest and tsx can do.")

    def sees_everything(self, unit: str) -> bool:
        """vitest's tests of types."""
        return bool(re.search(r"\.(?:test|spec)-d\.", unit))

    def built_copy(self, path: str) -> str | None:
        stem = posixpath.basename(path).rpartition(".")[0]
        built = re.compile(rf"(?:^|/)(?:dist|build|lib|out)/(?:.*/)?{re.escape(stem)}\.[cm]?js$")
        tree = self.request.lab.tree
        copies = (other for other in (*tree.products, *tree.paths) if other != path and within(other, self.folder))
        return next(filter(built.search, copies), None) or (self.script.build and f"what `{self.script.build}` made")

    def own_mutants(self, tests: ProjectTests, changed: list[Changed]) -> Claims:
        if not (self.installed(f"@stryker-mutator/{self.name}-runner") and self.installed("@stryker-mutator/core")):
            return {}, []
        return run_stryker(
            self, self.name, [self.node, self.entry_of("@stryker-mutator/core", "stryker")[0]], tests, changed
        )

    def own_evidence(self, tests: ProjectTests, ran: Mapping[str, tuple[str, ...]]) -> Evidence:
        return Evidence(findings=tuple(check_components(tests.files)))


def escaped(name: str) -> str:
    return re.sub(r"([][\\.*+?^$(){}|/])", r"\\\1", name)
