"""Each project of the repository, started as `check` would start it, and stopped before its first test."""

import contextlib
from collections.abc import Iterator
from functools import partial

from verifygate.engine.runner import RunRequest
from verifygate.errors import VerifygateError
from verifygate.languages import dispatch, suffixes
from verifygate.languages.base import Request
from verifygate.languages.projects import Project, Projects
from verifygate.languages.python.language import repository_of
from verifygate.languages.python.repository import Repository, Share
from verifygate.languages.python.runner.project import PytestProject, find_project
from verifygate.languages.python.runner.pytest_runner import PytestRunner
from verifygate.languages.python.runner.worker import Setup
from verifygate.model.change import FileChange
from verifygate.onboard.answers import Answer, answered, by_folder, some
from verifygate.settings import matcher


def python_projects(request: Request) -> Iterator[Answer]:
    change, roles = request.change, request.roles
    repository = repository_of(request)
    shares = {share.folder: share for share in repository.shares(change.files)}
    has_product = any(path.endswith(".py") and roles.is_product(path) for path in change.paths)
    folders = sorted({*repository.tested, *shares}) or [""] * has_product
    if not folders:
        yield Answer("interpreter", "none is needed, as there is no Python to test")
    for folder in folders:
        if folders != [""]:
            yield Answer("project", f"{folder or 'the root'}: {_part(shares.get(folder))}")
        yield from answered("tests", partial(_start, request, repository, folder))


def _part(share: Share | None) -> str:
    if share is None:
        return "this change does not concern it"
    if share.upstream:
        return f"tested, and against the changes to {some([file.path for file in share.upstream])} too"
    return "tested"


def _start(request: Request, repository: Repository, folder: str) -> Iterator[Answer]:
    project = find_project(request.change.root, repository, folder, request.options, request.settings)
    python = project.interpreter
    yield Answer("interpreter", f"{python.executable}, Python {'.'.join(map(str, python.version))} ({python.why})")
    hazard, changed = "", tuple(file.path for file in request.change.files)
    with PytestRunner(request.lab, Setup(project, changed=changed)) as runner:
        for route in runner.routes:
            run = runner.run(RunRequest(route, (), watch=True, describe=True))
            if run.finished:
                break
            hazard = run.explanation
    if not run.finished:
        raise VerifygateError(f"The run did not end: {run.explanation}", f"Make `{runner.command}` work.")
    for error in run.errors:
        cause = f"{error.test} cannot be collected: {error.output.strip().rpartition(chr(10))[2]}"
        raise VerifygateError(cause, f"Make `{runner.command}` work, or name what does with --test-command.")
    where = by_folder([case.file.removeprefix(f"{folder}/") for case in run.cases])
    yield Answer("tests", f"{len(run.cases)}, in {where}: `{runner.command}`{_how(repository, project)}")
    if route.preloaded:
        said = "warm: the tests are collected once and each mutant is a fork, as nothing makes forking unsafe"
    elif project.forks:
        said = f"cold: each mutant imports the project anew, because {hazard}"
    else:
        said = "spawn: a fresh process for each mutant, as forking is switched off, absent or unsafe here"
    yield Answer("route", f"{said}. Workers: up to {request.lab.workers}")


def _how(repository: Repository, project: PytestProject) -> str:
    told = "" if project.way.command else repository.manifests(project.folder).pytest_file
    return f" ({project.way.why})" * bool(project.way.why) + f", with {told}" * bool(told)


def other_projects(request: Request) -> Iterator[Answer]:
    change, excluded = request.change, matcher(request.settings.exclude)
    changed = {file.path for file in change.files}
    files = [FileChange(path, path, None, b"") for path in change.paths if not excluded(path)]
    layout = Projects(request.lab.master, change, request.roles)
    for stack in suffixes.SUFFIXES:
        found = dispatch.sort_files(stack, request, layout, [f for f in files if suffixes.language_of(f) == stack])
        for project in found.projects:
            yield Answer("project", f"{project.folder or 'the root'} ({stack}): tested with {project.runner}")
            yield from answered("tests", partial(_prepare, stack, request, layout, project))
        if homeless := [file.path for file in found.homeless]:
            cause, remedy = dispatch.NO_PROJECT[stack]
            said = f"A change to {some(homeless)} is inconclusive: {cause}."
            yield Answer(stack, said, "" if changed.isdisjoint(homeless) else f"{remedy}, or list it under `exclude`.")


def _prepare(stack: str, request: Request, layout: Projects, project: Project) -> Iterator[Answer]:
    _, _, make_tool = dispatch.load(stack)
    tool = make_tool(request, layout, project)
    with contextlib.ExitStack() as cleanup:
        tool.new_bench(cleanup)
    yield Answer("tests", f"`{tool.shown_command}` is at hand; it was not run")
