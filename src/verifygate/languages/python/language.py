"""Python's entry: judge each project that the change concerns, unless the cache has its answer."""

from collections.abc import Sequence
from functools import partial

from verifygate.errors import VerifygateError
from verifygate.lab.scratch import FullDisk
from verifygate.languages.base import Request
from verifygate.languages.python.cache_key import CacheKey
from verifygate.languages.python.joining import join
from verifygate.languages.python.repository import Repository, Share
from verifygate.languages.python.runner.project import PytestProject, find_project, open_repository
from verifygate.model.change import FileChange
from verifygate.model.evidence import Evidence, Failure, Gap


class Python:
    name = "python"

    def claims(self, file: FileChange) -> bool:
        return file.path.endswith(".py")

    def examine(self, request: Request, files: Sequence[FileChange]) -> Evidence:
        """Any file of the change may concern a project, not only those that it claimed."""
        change, evidence = request.change, Evidence()
        repository = repository_of(request)
        only_maps = request.options.affected and not change.files
        shares = list(map(Share, repository.tested)) if only_maps else repository.shares(change.files)
        if any(share.upstream for share in shares):
            request.lab.progress.doubt_escapes()
        for share in shares:
            if _has_nothing_to_run(request, repository, share):
                continue
            # A project's own new tests must be free to show that they kill a mutant, whoever else does.
            caught = () if share.files else (mutant.id for mutant in evidence.mutants if mutant.status.caught)
            evidence = join(evidence, _examine(request, repository, share, frozenset(caught)), share.folder)
            if request.lab.stopped:
                break
        return evidence


def repository_of(request: Request) -> Repository:
    change, options = request.change, request.options
    return open_repository(change.root, change.paths, options, request.settings, () if options.audit else change.files)


def _has_nothing_to_run(request: Request, repository: Repository, share: Share) -> bool:
    if not (left_out := set(request.options.left_out)):
        return False
    return all(path in left_out for path in repository.paths_of(share.folder) if request.roles.is_test_module(path))


def _still_fails(
    request: Request, project: PytestProject, share: Share, key: CacheKey, debt: Sequence[Failure]
) -> bool:
    from verifygate.languages.python.adapter import still_fails

    return still_fails(request, project, share, key, debt)


def _examine(request: Request, repository: Repository, share: Share, caught: frozenset[str]) -> Evidence:
    try:
        project = find_project(
            request.change.installed_for, repository, share.folder, request.options, request.settings
        )
        key = CacheKey(request, project, caught)
        if known := key.recall(partial(_still_fails, request, project, share, key)):
            return known
        from verifygate.languages.python.adapter import judge  # a rerun with nothing changed needs none of it

        return judge(request, project, share, caught, key)
    except VerifygateError as error:
        roles, where = request.roles, f" of {share.folder or 'the root project'}" * (repository.tested != [""])
        concerned = any(roles.is_test(file.path) or roles.is_product(file.path) for file in share.files)
        if isinstance(error, FullDisk):
            raise
        if request.options.left_out:  # the tests that remain may be none; a check would say what is wrong
            return Evidence(gaps=(Gap("suite", error.cause, error.remedy),))
        if concerned or (request.options.python and len(repository.tested) < 2):
            cause = f"In {share.folder}: {error.cause}" if share.folder else error.cause
            raise VerifygateError(cause, error.remedy, exit_code=error.exit_code) from error
        if not any(path.endswith(".py") and roles.is_test_module(path) for path in repository.paths_of(share.folder)):
            return Evidence(notes=(f"No Python product code changed, and there is no Python test. {error.cause}",))
        remedy = f"{error.remedy} If these tests are not the gate's to run, list their folder under `exclude`."
        return Evidence(gaps=(Gap("suite", f"The Python tests{where} were not run. {error.cause}", remedy),))
