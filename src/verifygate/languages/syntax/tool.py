"""What each language says about its test command."""

import contextlib
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping

from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.errors import VerifygateError
from verifygate.languages.base import Doubt, Request
from verifygate.languages.projects import Project, Projects
from verifygate.languages.syntax.bench import UNBOUNDED, Bench, Overlay
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.mutator import Spliced
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.tool_run import Chosen, Hit, ToolRun
from verifygate.model.evidence import Evidence

# The mutants of another tool, each with that tool's verdict if it gave one, and notes for the report.
Claims = tuple[dict[Spliced, MutantVerdict | None], list[str]]


class Unavailable(VerifygateError):
    """The project's tests cannot be run here. That is missing evidence, and says nothing about the change."""


class Tool(ABC):
    compiles = False  # a compiler keeps every core busy, so mutants go one by one, in one warm snapshot
    selects = True  # can run chosen cases alone
    shuffles = False
    switches = False  # can build many mutants at once, behind a switch
    switched_for_each_unit = 0  # the mutants that it takes to repay what a switch costs for each file of tests
    caches_builds = False  # `run` itself is quick on code that it has built before
    kept: tuple[str, ...] = ()  # build caches inside the tree
    manifests: tuple[str, ...] = ()  # files that say how tests are built, which a replay takes from the change
    decides: tuple[str, ...] = ()  # the items of the checklist that its `own_evidence` settles
    remedy = ""  # for a run that gives no answer
    asks_version: tuple[str, ...]  # the command that says which build of the tool this project gets

    def __init__(self, request: Request, layout: Projects, project: Project) -> None:
        self.request = request
        self.layout = layout
        self.folder = project.folder
        self.command = project.runner

    @property
    def shown_command(self) -> str:
        return f"(cd {shlex.quote(self.folder)} && {self.command})" if self.folder else self.command

    def program(self, name: str, remedy: str) -> str:
        if found := shutil.which(name, path=self.request.lab.environment.get("PATH")):
            return found
        raise Unavailable(f"`{name}` is not on PATH", remedy)

    def version(self) -> str:
        lab = self.request.lab
        return lab.run(self.asks_version, lab.master / self.folder, limits=UNBOUNDED).stdout

    def packages(self) -> str:
        """A digest of the installed packages that no file of the repository pins."""
        return ""

    def narrow(self, bench: Bench) -> int:
        """From now on, "the whole suite" is the tests that the change can reach. Returns how many are left out."""
        raise Doubt(f"`{self.shown_command}` cannot say which tests a change reaches")

    def parent_overlay(self) -> Overlay:
        files = [file for file in self.request.change.with_submodules if file.regular]
        return {**{file.path: None for file in files}, **{f.old_path: f.old for f in files if f.old is not None}}

    def new_bench(self, cleanup: contextlib.ExitStack) -> Bench:
        bench = Bench(self.request.lab, self.folder, self.kept, cleanup)
        self.prepare(bench)
        bench.snapshot.adopt()
        return bench

    def prepare(self, bench: Bench) -> None:  # noqa: B027
        """Make a new snapshot ready."""

    @abstractmethod
    def run(self, bench: Bench, chosen: Chosen) -> ToolRun: ...

    def warm_up(self, bench: Bench) -> None:  # noqa: B027
        """Start what `rerun` will need."""

    def rerun(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        """The same run from what is built or loaded already. None if there is no such way, or it gave no answer.

        It may lack tests that only the tool itself can run.
        """
        return None

    def run_in_a_used_process(self, bench: Bench, chosen: Chosen) -> ToolRun | None:
        """As `rerun`, where the tests share a process with earlier runs, any of which may have spoilt it."""
        return None

    def end_the_used_process(self, bench: Bench) -> None:  # noqa: B027
        """The next such run gets a new one."""

    def hits(self, bench: Bench, result: ToolRun) -> Iterator[Hit]:
        for line in bench.reach_log.read_text(errors="replace").split("\n") if bench.reach_log.exists() else ():
            if len(fields := line.split("\t", 2)) == 3 and fields[0].isdigit():
                yield Hit(int(fields[0]), bench.relative(fields[1]) if fields[1] else "", fields[2])

    def vet(self, baseline: ToolRun) -> None:  # noqa: B027
        """Raise `Unavailable` if the baseline failed for want of something that is not the change's."""

    def sees_everything(self, unit: str) -> bool:
        """Whether an edit can fail these tests though they run none of it."""
        return False

    def built_copy(self, path: str) -> str | None:
        """A build product that tests may be running in place of this file."""
        return None

    def own_mutants(self, tests: ProjectTests, changed: list[Changed]) -> Claims:
        """Those of a mutation tool that the project has."""
        return {}, []

    def own_evidence(self, tests: ProjectTests, ran: Mapping[str, tuple[str, ...]]) -> Evidence:
        """The findings of rules that only this stack has. `ran` gives the tests of each `path::function`."""
        return Evidence()


# Makes a project's tool. It can be pickled, for a cluster.
Start = Callable[[Request], Tool]
