"""vitest, jest, mocha and `node --test`, called as the project's `test` script calls them."""

import glob
import json
import math
import posixpath
import re
import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from verifygate.lab.process import Finished
from verifygate.languages.base import Request
from verifygate.languages.node.components import check_components
from verifygate.languages.node.modules import link_modules, modules_digest
from verifygate.languages.node.resident import Resident
from verifygate.languages.node.script import read_script
from verifygate.languages.node.stryker import run_stryker
from verifygate.languages.paths import is_test_code
from verifygate.languages.projects import Project, Projects, folders_above, within
from verifygate.languages.suffixes import SUFFIXES
from verifygate.languages.syntax.bench import Bench
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool import Claims, Tool, Unavailable
from verifygate.languages.syntax.tool_run import Chosen, Diagnostic, Position, ToolCase, ToolRun, head, json_lines, tail
from verifygate.model.evidence import Evidence, Outcome

_INSIDE = Path(__file__).with_name("inside")
_QUICK_SECONDS = 1
_OUTCOMES = {"passed": Outcome.PASSED, "failed": Outcome.FAILED}
_TYPE_ERROR = re.compile(r"^\s*(\S+):(\d+):(\d+) - error TS\d+.*", re.MULTILINE)
_NOT_PARSED = re.compile(r"Transform failed|Failed to parse source|SyntaxError: [^\n]*\(\d+:\d+\)|\[PARSE_ERROR\]")
# jest runs a single file in its own process, which dies with it; vitest may die with its worker.
_DIED = re.compile(r"process\.exit called|heap out of memory|Allocation failed|Node\.js v\d+|ERR_IPC_CHANNEL_CLOSED")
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
        return [self.node, *self.script.flags, str(_INSIDE / "launch.cjs"), entry, json.dumps(self.script.arguments)]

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
        preload = f"--require {json.dumps(str(_INSIDE / 'reach.cjs'), ensure_ascii=False)}"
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


class ReportingRunner(NodeRunner):
    """vitest and jest, which write the same JSON report, and can stay loaded in a `server`."""

    server: str

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._entry, self._version = self.entry_of(self.name, self.name)
        self._residents: dict[Bench, Resident] = {}
        self._seconds: dict[str, float] = {}  # that each file's tests take

    @abstractmethod
    def _options(self, bench: Bench, chosen: Chosen) -> Iterator[str]: ...

    def _words(self, bench: Bench, chosen: Chosen, report: Path) -> list[str]:
        files = [str(bench.snapshot.root / unit) for unit in chosen.all_units]
        options = [*self._options(bench, chosen), f"--outputFile={report}", "--passWithNoTests", "--bail=0"]
        options += [f"--testNamePattern={_pattern(chosen)}"] * bool(chosen.cases)
        return [*files, *(self.script.options if files else self.script.arguments), *options]

    def _run(self, bench: Bench, chosen: Chosen, start: list[str], *last: str) -> ToolRun:
        (report := bench.home / "report.json").unlink(missing_ok=True)
        return self._read(bench, report, bench.execute([*start, *self._words(bench, chosen, report), *last]))

    def _resident(self, bench: Bench) -> Resident:
        if bench not in self._residents:
            server, home = [self.node, *self.script.flags, str(_INSIDE / self.server)], self.installed(self.name)
            assert home
            memory = self.request.settings.memory_mb
            self._residents[bench] = Resident(bench, server, home.resolve(), self.script.arguments, memory)
        return self._residents[bench]

    def _suits_a_resident(self, bench: Bench, chosen: Chosen) -> bool:
        """Only edits to modules do: it remembers its settings, and where each import leads."""
        is_module = (path.endswith(SUFFIXES["node"]) and new is not None for path, new in bench.overlay.items())
        return chosen.seed is None and all(is_module) and self.layout.paths.issuperset(bench.overlay)

    def _ask(self, bench: Bench, **asked: object) -> ToolRun | None:
        status = (resident := self._resident(bench)).run(**asked)
        return None if status is None else self._read(bench, resident.report, Finished(status, "", "", False, 0))

    def _read(self, bench: Bench, report: Path, done: Finished) -> ToolRun:
        try:
            results = json.loads(report.read_text("utf-8", errors="replace"))["testResults"]
        except (OSError, ValueError, KeyError):
            return self._without_report(bench, done)
        cases = tuple(case for file in results for case in _cases(bench, file))
        for file in results:
            seconds = sum(test.get("duration") or 0 for test in file["assertionResults"]) / 1000
            self._seconds.setdefault(bench.relative(file["name"]), seconds)
        problems = [
            Diagnostic(bench.scrubbed(head(file.get("message") or "")), (Position(bench.relative(file["name"])),))
            for file in results
            if file["status"] == "failed" and all(one["status"] != "failed" for one in file["assertionResults"])
        ]
        if done.status and not done.timed_out and not problems and all(c.outcome is not Outcome.FAILED for c in cases):
            problems.append(self.crash(bench, done))  # an error that no test caught
        broken = tuple(found for problem in problems for found in _not_compiled(bench, problem))
        return ToolRun(cases, broken, () if broken else tuple(problems), timed_out=done.timed_out)

    def _without_report(self, bench: Bench, done: Finished) -> ToolRun:
        if done.timed_out:
            return ToolRun(timed_out=True)
        if _DIED.search(done.stderr):
            return ToolRun(crashes=(self.crash(bench, done),))
        return ToolRun(fault=bench.scrubbed(tail(done.stderr or done.stdout, 1000)) or "it wrote no report")


class VitestRunner(ReportingRunner):
    shuffles = True
    server = "resident_vitest.mjs"

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self.command = shlex.join(["npx", "vitest", "run", *self.script.arguments])

    def _options(self, bench: Bench, chosen: Chosen) -> Iterator[str]:
        yield from ("--reporter=json", "--coverage.enabled=false")
        yield from ["--includeTaskLocation"] if self._version >= (3,) else []
        yield from ("--sequence.shuffle.tests", f"--sequence.seed={chosen.seed}") if chosen.seed is not None else ()

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        return self._run(bench, chosen, [self.node, *self.script.flags, self._entry, "run"])

    def warm_up(self, bench: Bench) -> None:
        if self._version >= (3,):
            self._resident(bench)

    def rerun(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        if self._version < (3,) or not self._suits_a_resident(bench, chosen):
            return None
        files, edited = ([str(bench.snapshot.root / one) for one in some] for some in (chosen.all_units, bench.overlay))
        return self._ask(bench, files=files, pattern=_pattern(chosen), edited=edited)


class JestRunner(ReportingRunner):
    server = "resident_jest.cjs"

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self.shuffles = self._version >= (29, 5)
        self._undecided: set[str] = set()  # edits that passed in a used process, or ended it
        self.command = shlex.join(["npx", "jest", *self.script.arguments])

    def _options(self, bench: Bench, chosen: Chosen) -> Iterator[str]:
        yield from ("--json", "--coverage=false", "--watchman=false", "--testLocationInResults")
        yield f"--cacheDirectory={bench.home / 'jest'}"
        yield from ["--runTestsByPath"] if chosen.all_units else []
        yield from ("--randomize", f"--seed={chosen.seed}") if chosen.seed is not None else ()

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        return self._run(bench, chosen, self.launched(self._entry), "--forceExit")

    def run_in_a_used_process(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        """Only where starting jest is most of a run's cost, since a pass must be repeated."""
        units = chosen.all_units or list(self._seconds)
        is_small = len(units) == 1 and self._seconds.get(units[0], math.inf) < _QUICK_SECONDS
        if not (is_small and self._suits_a_resident(bench, chosen)) or bench.edits in self._undecided:
            return None
        words = self._words(bench, chosen, self._resident(bench).report)
        ran = self._ask(bench, words=[*(word for word in words if word != "--forceExit"), "--no-forceExit"])
        if bench.overlay and not (ran and ran.having(Outcome.FAILED)):
            self._undecided.add(bench.edits)
        return ran

    def end_the_used_process(self, bench: Bench) -> None:
        self._resident(bench).stop()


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
        only = [f"--test-name-pattern=^{_escaped(name)}$" for name in names]
        reporter = f"--test-reporter={(_INSIDE / 'reporter.mjs').as_uri()}"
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
        options = [f"--reporter={_INSIDE / 'mocha.cjs'}", "--no-bail", "--no-parallel", "--exit"]
        if chosen.cases:
            options.append(f"--grep=^(?:{'|'.join(_escaped(' '.join(case.parts)) for case in chosen.cases)})$")
        files = [bench.from_project(unit) for unit in chosen.all_units] or self.script.paths
        command = [*self.launched(self._entry), *files, *self.script.options, *options]
        done = bench.execute(command, VERIFYGATE_MOCHA_REPORT=str(report))
        events = list(json_lines(report.read_text("utf-8", errors="replace")))
        cases, crashes = [], []
        for event in (event for event in events if event["status"] != "ended"):
            path, said = bench.relative(event["file"] or "package.json"), bench.scrubbed(head(event["said"]))
            if event["isTest"]:
                parts, outcome = tuple(event["parts"]), _OUTCOMES.get(event["status"], Outcome.SKIPPED)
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


def _escaped(name: str) -> str:
    return re.sub(r"([][\\.*+?^$(){}|/])", r"\\\1", name)


def _pattern(chosen: Chosen) -> str | None:
    names = (" (?:> )?".join(map(_escaped, case.parts)) for case in chosen.cases)
    return f"^ ?(?:{'|'.join(names)})$" if chosen.cases else None


def _cases(bench: Bench, file: dict[str, Any]) -> Iterator[ToolCase]:
    path = bench.relative(file["name"])
    for test in file["assertionResults"]:
        parts = (*filter(None, test["ancestorTitles"]), test["title"])
        said = bench.scrubbed(head("\n".join(test.get("failureMessages") or ())))
        alias, line = re.sub(r"\s", " ", " ".join(parts)), (test.get("location") or {}).get("line", 0)
        yield ToolCase(path, parts, _OUTCOMES.get(test["status"], Outcome.SKIPPED), said, path, alias, line)


def _not_compiled(bench: Bench, problem: Diagnostic) -> Iterator[Diagnostic]:
    for found in _TYPE_ERROR.finditer(problem.message):
        yield Diagnostic(found[0].strip(), (Position(bench.relative(found[1]), int(found[2]), int(found[3])),))
    if _NOT_PARSED.search(problem.message):
        yield problem


def make_runner(request: Request, layout: Projects, project: Project) -> Tool:
    runners: dict[str, Callable[[Request, Projects, Project], Tool]]
    runners = {"node:test": BuiltInRunner, "mocha": MochaRunner, "jest": JestRunner, "vitest": VitestRunner}
    return runners[project.runner](request, layout, project)
