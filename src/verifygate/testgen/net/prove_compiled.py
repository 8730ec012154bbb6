"""Runs tests of Go or Rust under the guard."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from verifygate.errors import VerifygateError
from verifygate.lab.session import Lab
from verifygate.languages.dispatch import NO_PROJECT, load
from verifygate.languages.projects import within
from verifygate.languages.rust.targets import module_of
from verifygate.languages.suffixes import SUFFIXES
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.syntax.tool_run import Chosen, ToolCase
from verifygate.model.evidence import Outcome
from verifygate.settings import Settings
from verifygate.testgen.plain.stand import Stand, projects_in
from verifygate.testgen.search.outcome import GuardedRun

_UNSEEN = "The guard sees system calls, so not the clock, the environment or random numbers."


def prove_compiled(lab: Lab, settings: Settings, stack: str, path: str, name: str, allow: Sequence[str]) -> GuardedRun:
    """`path` is a file or a folder."""
    grammar, folder = load(stack)[1], "" if path == "." else path
    paths = sorted(
        one for one in lab.tree.paths if one.endswith(SUFFIXES[stack]) and (one == path or within(one, folder))
    )
    if not (project := paths and projects_in(lab, settings).project_of(stack, paths[0])):
        cause, remedy = NO_PROJECT[stack]
        raise VerifygateError(f"{path} cannot be built: {cause}.", f"{remedy}.")
    sources = [SyntaxFile(one, (lab.master / one).read_bytes(), grammar) for one in paths]
    cases = tuple(case for source in sources for case in _cases(source, stack, name, lab.tree.paths))
    if not cases:
        unread = [f"{source.path}:{lines[0]} cannot be parsed." for source in sources for lines in source.unreadable()]
        return GuardedRun(armed=True, finished=True, unbuilt=tuple(unread))
    with Stand.open(lab, settings, stack, project, allow) as stand:
        run = stand.guarded({}, Chosen(cases=cases))
    if stack == "go" and "/" in name:  # its whole function has run
        wanted = f"::{name.replace('/', ' > ')} > "
        run = replace(run, results=tuple(result for result in run.results if wanted in f"{result.test} > "))
    return replace(run, unseen=_UNSEEN)


def _cases(source: SyntaxFile, stack: str, name: str, paths: Collection[str]) -> Iterator[ToolCase]:
    for test in source.tests:
        if stack == "go":
            alias, unit, wanted = test.name, posixpath.dirname(source.path) or ".", name.partition("/")[0]
        else:
            alias, unit, wanted = "::".join((*module_of(source.path, paths), *test.parts)), source.path, name
        if not name or f"::{alias}".endswith(f"::{wanted}"):
            yield ToolCase(source.path, test.parts, Outcome.PASSED, unit=unit, alias=alias)
