"""A mutant's verdict the slow, obvious way: edit a snapshot, and run the project's own command."""

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.files import decode_source, reader
from verifygate.lab.checkout import open_lab
from verifygate.lab.process import Finished, Limits
from verifygate.languages.python.runner.project import project_judging
from verifygate.languages.python.runner.workspace import Workspace
from verifygate.model.evidence import Mutant
from verifygate.model.options import Options
from verifygate.settings import read_settings

_SECONDS = 600


def reproduce(git: Git, mutant: Mutant, options: Options) -> Finished:
    text, encoding = decode_source(reader(git.root)(mutant.path) or b"")
    lines = text.split("\n")
    if "\n".join(lines[mutant.line - 1 : mutant.end_line]) != mutant.original:
        raise VerifygateError(f"{mutant.path} has changed since the last report.", "Run `verifygate check` again.")
    lines[mutant.line - 1 : mutant.end_line] = [mutant.mutated]
    settings = read_settings(git.root)
    with open_lab(git, options) as lab:
        project = project_judging(git.root, lab.tree.paths, mutant.path, options, settings)
        place = Workspace(lab, project.interpreter, {mutant.path: "\n".join(lines).encode(encoding)}, [mutant.path])
        command = [place.python, *project.words, *(() if project.way.command else ("-xq", "--tb=short"))]
        limits = Limits(2 * settings.memory_mb, wall_seconds=_SECONDS)
        return lab.run(command, place.snapshot.root / project.cwd, place.env_for(project), limits)
