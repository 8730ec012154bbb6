"""`go test -json`."""

import contextlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from verifygate.lab.process import Finished
from verifygate.languages.base import Doubt, Request
from verifygate.languages.go import races
from verifygate.languages.go.affected import reached
from verifygate.languages.go.executor import executor_in
from verifygate.languages.projects import Project, Projects
from verifygate.languages.syntax.bench import UNBOUNDED, Bench
from verifygate.languages.syntax.programs import Build
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool import Tool, Unavailable
from verifygate.languages.syntax.tool_run import (
    Chosen,
    Diagnostic,
    Hit,
    Position,
    ToolCase,
    ToolRun,
    head,
    json_lines,
    tail,
    together,
)
from verifygate.model.evidence import Evidence, Outcome
from verifygate.model.items import deferred

_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_DIAGNOSTIC = re.compile(r"^(\S.*?\.go):(\d+):(\d+): .*", re.MULTILINE)
_NOT_FETCHED = re.compile(
    r"missing go\.sum entry|dial tcp|GOPROXY|reading https?:|requires go >=|requires cgo|replacement dir"
)


class GoRunner(Tool):
    compiles = True
    shuffles = True
    switches = True
    decides = (races.ITEM,)
    manifests = ("go.mod", "go.sum", "go.work", "go.work.sum")
    remedy = "Run `go mod download`, and see that `go test ./...` works."

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        super().__init__(request, layout, project)
        self._go = self.program("go", "Install Go (for example `apt install golang-go`), and put it on PATH.")
        named = re.search(r'(?m)^module\s+"?([^\s"]+)', layout.read(posixpath.join(self.folder, "go.mod")))
        self._module = named[1] if named else ""
        self.command = "go test ./..."
        self.asks_version = (self._go, "env", "GOVERSION", "GOFLAGS", "GOOS", "GOARCH", "GOEXPERIMENT", "CGO_ENABLED")
        self._reached: list[str] = []
        self._converter: str | None = None
        self._ours: set[str] = set()  # arguments of a kept program that were for one run only

    @cached_property
    def _executor(self) -> list[str]:
        """What Go would start each test program with, were it not given an `-exec` of ours."""
        lab = self.request.lab
        asked = [self._go, "env", "-json", "GOFLAGS", "GOOS", "GOARCH", "GOHOSTOS", "GOHOSTARCH"]
        said = lab.run(asked, lab.master / self.folder, limits=UNBOUNDED)
        return executor_in(json.loads(said.stdout), lab.environment.get("PATH")) if said.status == 0 else []

    def narrow(self, bench: Bench) -> int:
        form = '{{.ImportPath}},{{.ForTest}},{{join .Deps ","}}'
        listed = bench.execute([self._go, "list", "-test", "-f", form, "./..."])
        if listed.status:
            raise Doubt("`go list` fails")
        rows = [[name.partition(" ")[0] for name in line.split(",")] for line in listed.stdout.splitlines()]
        imports: dict[str, list[str]] = defaultdict(list)
        for _, tested, *others in (row for row in rows if row[1]):
            imports[self._unit(tested)] += [self._unit(one) if self._is_own(one) else one for one in others]
        edited = [path for file in self.request.change.files for path in (file.path, file.old_path)]
        folders = {unit: bench.snapshot.root / unit for unit in (self._unit(name) for name, *_ in rows)}
        code = {
            unit: "".join(file.read_text(errors="replace") for file in folder.glob("*.go"))
            for unit, folder in folders.items()
        }
        units = reached(imports, code, edited)
        if len(units) in (0, len(imports)):
            raise Doubt(f"the change can reach {'each' if units else 'none'} of them")
        self._reached = units
        unrun = (name for unit in imports.keys() - units for name, _ in _declarations(bench, unit))
        return sum(name.startswith(("Test", "Fuzz", "Example")) for name in unrun)

    def _is_own(self, package: str) -> bool:
        return f"{package}/".startswith(f"{self._module}/")

    def own_evidence(self, tests: ProjectTests, ran: Mapping[str, tuple[str, ...]]) -> Evidence:
        def detect(units: Sequence[str]) -> ToolRun:
            with contextlib.ExitStack() as cleanup:
                return self._test(self.new_bench(cleanup), Chosen(tuple(units)), "-race")

        is_later = races.ITEM in deferred(self.request.options.stage)
        return Evidence() if is_later else races.check_races(tests, ran, detect)

    def run(self, bench: Bench, chosen: Chosen) -> ToolRun:
        return self._test(bench, chosen)

    def _test(self, bench: Bench, chosen: Chosen, *flags: str) -> ToolRun:
        wrapper = " ".join(f'"{word}"' for word in bench.programs.wrapper([*self._executor, *bench.around]))
        command = [
            self._go,
            "test",
            "-json",
            "-count=1",
            "-vet=off",
            f"-exec={wrapper}",
            *flags,
            *_options(chosen, "-"),
        ]
        units = chosen.all_units or [unit for unit in self._reached if any((bench.snapshot.root / unit).glob("*.go"))]
        packages = [f"./{bench.from_project(unit)}" for unit in units] or ["./..."]
        ran = self._read(bench, bench.execute([*command, *packages]))
        bench.programs.collect(bench.edits, ran.complete and not chosen.all_units)
        self._ours.update(_options(chosen, "-test."))
        return ran

    def rerun(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        build = bench.programs.builds.get(bench.edits, Build())
        programs = {bench.relative(str(program.cwd)): program for program in build.programs.values()}
        units = chosen.all_units or (sorted(programs) if build.whole else [])
        if not (units and programs.keys() >= set(units)):
            return None
        if self._converter is None:
            found = bench.lab.run([self._go, "tool", "-n", "test2json"], bench.cwd, bench.env, UNBOUNDED)
            self._converter = found.stdout.strip() if found.status == 0 else ""
        runs = []
        for unit in units if self._converter else ():
            arguments = [word for word in programs[unit].arguments if word not in self._ours]
            before = [self._converter, "-p", posixpath.join(self._module, bench.from_project(unit))]
            before += self._executor
            runs.append(self._read(bench, bench.rerun(programs[unit], arguments + _options(chosen, "-test."), before)))
            if not runs[-1].complete:
                break
        return together(runs)

    def _read(self, bench: Bench, done: Finished) -> ToolRun:
        built = done.stderr
        said: dict[tuple[str, str], list[str]] = defaultdict(list)
        states: dict[tuple[str, str], str] = {}
        for event in json_lines(done.stdout):
            action, key = event.get("Action", ""), (event.get("Package", ""), event.get("Test", ""))
            if action == "build-output":
                built += event["Output"]
            elif action == "output":
                said[key].append(event["Output"])
            elif action == "run" or action in _OUTCOMES:
                states[key] = action
        broken = tuple(
            Diagnostic(found[0], (Position(bench.relative(found[1]), int(found[2]), int(found[3])),))
            for found in _DIAGNOSTIC.finditer(built)
        )
        unbuilt = {package for (package, _), lines in said.items() if re.search(r"\[\w+ failed\]", "".join(lines[-1:]))}
        cases = tuple(self._cases(bench, states, said, done.timed_out))
        blamed = {case.unit for case in cases if case.outcome is Outcome.FAILED}
        crashes = tuple(
            Diagnostic(bench.scrubbed(head("".join(said[package, ""]))), (Position(self._unit(package)),))
            for (package, test), state in states.items()
            if not test and state == "fail" and package not in unbuilt and self._unit(package) not in blamed
        )
        hung = done.timed_out and bool(states)
        answered = done.status == 0 or broken or crashes or blamed or hung
        fault = "" if answered else bench.scrubbed(tail(built or done.stdout)) or "it ended without a word"
        log = bench.scrubbed("".join(line for lines in said.values() for line in lines))
        return ToolRun(cases, broken, crashes, fault, done.timed_out, log=log)

    def _cases(
        self, bench: Bench, states: dict[tuple[str, str], str], said: dict[tuple[str, str], list[str]], hung: bool
    ) -> Iterator[ToolCase]:
        homes: dict[str, dict[str, Position]] = {}
        for (package, test), state in states.items():
            if test and not (hung and state == "run"):
                unit, names = self._unit(package), tuple(test.split("/"))
                if unit not in homes:
                    homes[unit] = dict(_declarations(bench, unit))
                place = homes[unit].get(names[0], Position(unit))
                # A test that began and never ended took the process down.
                outcome = _OUTCOMES.get(state, Outcome.FAILED)
                output = bench.scrubbed(head("".join(said[package, test])))
                yield ToolCase(place.path, names, outcome, output, unit, names[0], place.line)

    def _unit(self, package: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, package.removeprefix(self._module).lstrip("/")))

    def hits(self, bench: Bench, result: ToolRun) -> Iterator[Hit]:
        for hit in super().hits(bench, result):
            test = re.search(r"\.((?:Test|Fuzz)\w*)", hit.alias.rpartition("/")[2])
            yield replace(hit, alias=test[1] if test else "")

    def vet(self, baseline: ToolRun) -> None:
        for problem in baseline.broken:
            if _NOT_FETCHED.search(problem.message):
                raise Unavailable(f"Go lacks a dependency\n{problem.message}", self.remedy)


def _options(chosen: Chosen, prefix: str) -> list[str]:
    """Whole functions are chosen: a subtest may build on the one before it."""
    names = "|".join(sorted({re.escape(case.parts[0]) for case in chosen.cases}))
    return [f"{prefix}shuffle={chosen.seed}"] * (chosen.seed is not None) + [f"{prefix}run=^({names})$"] * bool(names)


def _declarations(bench: Bench, unit: str) -> Iterator[tuple[str, Position]]:
    for file in sorted((bench.snapshot.root / unit).glob("*_test.go")):
        code = file.read_text(errors="replace")
        for found in re.finditer(r"(?m)^func (\w+)\(", code):
            yield found[1], Position(bench.relative(str(file)), code.count("\n", 0, found.start()) + 1)


make_runner = GoRunner
