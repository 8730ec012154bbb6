"""Sorts a stack's changed files into projects, and says plainly which of them cannot be judged."""

import functools
import importlib
from collections import defaultdict
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from verifygate.errors import VerifygateError
from verifygate.languages.base import Request
from verifygate.languages.projects import Project, Projects
from verifygate.languages.suffixes import language_of
from verifygate.languages.unjudged import cannot_judge, has_news, listed
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, combine
from verifygate.settings import matcher

_OR_EXCLUDE = "list it under `exclude` in [tool.verifygate]"
STACKS_EXTRA = "Install verifygate with its `stacks` extra: pip install '.[stacks]' in its checkout."
NO_PROJECT = {
    "node": ("no package.json above it names vitest, jest, mocha or `node --test`", "Test it with one of these"),
    "rust": ("there is no Cargo.toml above it", "Make it a part of a crate"),
    "go": ("there is no go.mod above it", "Run `go mod init`"),
    "shell": ("the repository has no .bats file", "Test it with bats"),
}


class Sorted(NamedTuple):
    projects: dict[Project, list[FileChange]]
    aside: list[tuple[FileChange, str]]
    homeless: list[FileChange]


def sort_files(stack: str, request: Request, layout: Projects, files: Sequence[FileChange]) -> Sorted:
    found, included = Sorted(defaultdict(list), [], []), matcher(request.settings.include)
    for file in files:
        if not included(file.path) and (reason := layout.aside(stack, file.path)):
            found.aside.append((file, reason))
        elif project := layout.project_of(stack, file.path):
            found.projects[project].append(file)
        elif has_news(file):
            found.homeless.append(file)
    return found


def examine(stack: str, request: Request, files: Sequence[FileChange]) -> Evidence:
    layout, found = Projects(request.lab.master, request.change, request.roles), [Evidence()]
    projects, aside, homeless = sort_files(stack, request, layout, files)
    found += [listed([file], reason) for file, reason in aside]
    if homeless:
        cause, remedy = NO_PROJECT[stack]
        found.append(cannot_judge(request, homeless, cause, f"{remedy}, or {_OR_EXCLUDE}."))
    found += [_judge(stack, request, project, own) for project, own in projects.items()]
    return functools.reduce(combine, found)


def load(stack: str) -> tuple[ModuleType, Any, Any]:
    """The adapter, the stack's grammar, and what makes its tool."""
    try:
        adapter = importlib.import_module("verifygate.languages.syntax.adapter")
        grammar = importlib.import_module(f"verifygate.languages.{stack}.grammar").GRAMMAR
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("tree_sitter"):
            raise
        raise VerifygateError(f"its grammar is not installed ({error.name})", STACKS_EXTRA) from error
    return adapter, grammar, importlib.import_module(f"verifygate.languages.{stack}.runner").make_runner


def _judge(stack: str, request: Request, project: Project, files: list[FileChange]) -> Evidence:
    try:
        adapter, grammar, make_tool = load(stack)
    except VerifygateError as error:
        return cannot_judge(request, files, error.cause, error.remedy)
    evidence: Evidence = adapter.judge(request, files, grammar, functools.partial(_start, make_tool, project), stack)
    return evidence


def _start(make_tool: Any, project: Project, request: Request) -> Any:
    return make_tool(request, Projects(request.lab.master, request.change, request.roles), project)


def report_unread(request: Request, files: Sequence[FileChange]) -> Evidence:
    found = [Evidence()]
    languages = defaultdict(list)
    for file in filter(has_news, files):
        if reason := request.roles.why_not_judged(file.path) or ("test code" * request.roles.is_test(file.path)):
            found.append(listed([file], reason))
        else:
            languages[language_of(file)].append(file)
    remedy = f"Have it judged another way, then {_OR_EXCLUDE}."
    found += [cannot_judge(request, own, f"verifygate does not read {name}", remedy) for name, own in languages.items()]
    return functools.reduce(combine, found)
