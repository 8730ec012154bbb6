"""The project's own commands that prepare and reset one worker's services."""

from collections.abc import Callable

from verifygate.errors import VerifygateError
from verifygate.lab.process import Limits, most_memory_mb
from verifygate.lab.session import Lab
from verifygate.languages.python.runner.project import PytestProject
from verifygate.languages.python.runner.workspace import Workspace

_SECONDS = 900
_SHOWN = 1500


def run_service_command(
    lab: Lab, place: Workspace, project: PytestProject, setting: str, command: str, check: Callable[[], None]
) -> None:
    """In the worker's snapshot, with its variables. What it starts ends with it."""
    limits = Limits(most_memory_mb(), wall_seconds=_SECONDS)
    done = lab.run(["sh", "-c", command], place.snapshot.root / project.folder, place.env_for(project), limits, check)
    if done.status or done.timed_out:
        how = f"did not end in {_SECONDS} s" if done.timed_out else f"ended with status {done.status}"
        said = (done.stdout + done.stderr).strip()[-_SHOWN:].replace(f"{place.snapshot.root}/", "")
        remedy = "Start the service, or mend the command in [tool.verifygate]."
        raise VerifygateError(f"`{setting}` {how}: {command}\n{said}".rstrip(), remedy)
