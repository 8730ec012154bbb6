"""Why a project's tests cannot be run at all, and the line that mends it."""

import re
from collections.abc import Sequence

from verifygate.errors import VerifygateError
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.results import PytestRun
from verifygate.probe.messages import Cause, Collected

NAME_THE_COMMAND = 'Name the command that runs your tests, as in --test-command "python -m unittest discover -s tests".'


def raise_if_not_installed(
    project: PytestProject, collected: Collected, changed: Sequence[str], paths: Sequence[str]
) -> None:
    """A module that is not found is the environment's lack, unless it is gone from the project's own `paths`."""
    own = {part.removesuffix(".py") for path in changed for part in path.split("/")}.union(collected.packages)
    for name in re.findall(r"No module named '([\w.]+)'", "\n".join(collected.errors.values())):
        place = re.compile(rf"(?:^|/){name.replace('.', '/')}(?:/|\.py$)")
        if name.partition(".")[0] not in own or ("." in name and any(map(place.search, paths))):
            raise VerifygateError(f"The tests cannot be collected: there is no module named {name}.", _install(project))


def raise_if_no_tests(project: PytestProject, run: PytestRun, changed: Sequence[str], paths: Sequence[str]) -> None:
    if run.collected is None or run.halted is Cause.COMMAND:
        raise _cannot_start(project, run)
    raise_if_not_installed(project, run.collected, changed, paths)
    if output := run.collected.errors.get(""):
        remedy = f"Make `{project.typed(['python', *project.words])}` work, or name the folder of its tests after `--`."
        raise VerifygateError(f"pytest could not collect any test:\n{output.strip()[-600:]}", remedy)
    if run.finished and not run.cases and not run.errors:
        if project.way.command:
            raise VerifygateError(f"{_own(project)} found no tests.", NAME_THE_COMMAND)
        said = [line for line in run.explanation.splitlines() if line.startswith("ERROR")]
        raise VerifygateError(
            " ".join(["pytest found no tests.", *said]),
            "Add one (tests/test_*.py), or name their folder after `--`. `verifygate net` can write some.",
        )


def _install(project: PytestProject) -> str:
    return f"Install the project's test dependencies for {_python(project)}, or name another interpreter with --python."


def _python(project: PytestProject) -> str:
    return f"{project.interpreter.executable} ({project.interpreter.why})"


def _own(project: PytestProject) -> str:
    return f"`{project.typed(['python', *project.words])}` ({project.way.why})"


def _cannot_start(project: PytestProject, run: PytestRun) -> VerifygateError:
    if run.halted is Cause.NO_PYTEST:
        remedy = "Install pytest there, or name another with --python."
        return VerifygateError(f"pytest is not installed for {_python(project)}.", remedy)
    if run.halted is Cause.OLD_PYTEST:
        cause = f"{_python(project)} has pytest {run.explanation}; verifygate needs pytest 7 or newer."
        return VerifygateError(cause, "Upgrade pytest there, or name another interpreter with --python.")
    if run.halted is Cause.COMMAND:
        return VerifygateError(f"{_own(project)} {run.explanation}.", NAME_THE_COMMAND)
    if project.way.command:
        remedy = _install(project) if "No module named" in run.explanation else "Make it work by hand."
        return VerifygateError(f"{_own(project)} could not start:\n{run.explanation}", f"{remedy} {NAME_THE_COMMAND}")
    remedy = f"Make `python -m pytest` work. {_install(project)}"
    return VerifygateError(f"pytest could not start:\n{run.explanation}", remedy)
