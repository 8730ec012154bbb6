"""The files that `init` writes. Nothing that exists is replaced."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.files import decode_text, parse_toml, write_atomic
from verifygate.onboard.project import Survey

_USUAL_INSTALL = "python -m pip install -e . pytest"
_USES = "      - uses: ./.github/actions/verifygate\n"


class Workflow(StrEnum):
    GITHUB = "github"
    GITHUB_SHARDED = "github-sharded"
    GITLAB = "gitlab"
    PRE_COMMIT = "pre-commit"


def _template(name: str) -> str:
    """A wheel holds `ci/` beside this module; a checkout has it at its root."""
    here = Path(__file__).parent
    folder = here / "ci" if (here / "ci").is_dir() else here.parents[2] / "ci"
    return (folder / name).read_text(encoding="utf-8")


def _settings(gentle: bool) -> str:
    lines = ["# Survivors only warn. Delete this line to have them block.", 'advisory = ["mutation"]'] if gentle else []
    return "\n".join(lines or ["# The defaults fit this project."]) + "\n"


def has_settings(project: Survey) -> bool:
    return (project.root / "verifygate.toml").exists() or "verifygate" in project.table("tool")


def write_settings(project: Survey, gentle: bool) -> str:
    if has_settings(project):
        hint = ' For a gentle start, add: advisory = ["mutation"]' if gentle else ""
        return f"Kept the settings that are there.{hint}"
    shared, settings = project.root / "pyproject.toml", _settings(gentle)
    if shared.is_file():
        old = shared.read_bytes()
        new = old + f"\n[tool.verifygate]\n{settings}".encode().replace(b"\n", b"\r\n" if b"\r\n" in old else b"\n")
        try:
            added = "verifygate" in parse_toml(decode_text(new, shared.name), shared.name)["tool"]
        except (VerifygateError, KeyError):  # an inline `tool` table, or another encoding
            added = False
        if added:
            write_atomic(shared, new)
            return "Added [tool.verifygate] to pyproject.toml."
    write_atomic(project.root / "verifygate.toml", settings)
    return "Wrote verifygate.toml."


def _files(project: Survey, workflow: Workflow, requirement: str) -> dict[str, str]:
    def fitted(name: str) -> str:
        text = _template(name).replace(_USUAL_INSTALL, project.install_command())
        return text.replace("3.12", project.python_version())

    if workflow is Workflow.PRE_COMMIT:
        return {".pre-commit-config.yaml": _template("pre-commit/pre-commit-config.yaml").partition("\n")[2]}
    if workflow is Workflow.GITLAB:
        quoted = json.dumps(requirement.replace("$", "$$"))
        return {".gitlab/verifygate.yml": fitted("gitlab/verifygate.yml").replace('INSTALL: ""', f"INSTALL: {quoted}")}
    text = fitted(f"github/verifygate{'-sharded' * (workflow is Workflow.GITHUB_SHARDED)}.yml")
    if requirement:
        given = f"{_USES}        with:\n"
        text = text.replace(given, _USES).replace(_USES, f"{given}          install: {json.dumps(requirement)}\n")
    return {
        ".github/workflows/verifygate.yml": text,
        ".github/actions/verifygate/action.yml": _template("github/action.yml"),
    }


def write_workflow(project: Survey, workflow: Workflow, requirement: str) -> Iterator[str]:
    for name, text in _files(project, workflow, requirement).items():
        path = project.root / name
        if not path.exists() and not path.is_symlink():
            write_atomic(path, text)
            yield f"Wrote {name}."
        elif workflow is Workflow.PRE_COMMIT and "verifygate" not in project.text(name):
            yield f"Kept {name}. Add this under its `repos:`\n{text.partition('repos:')[2]}"
        else:
            yield f"Kept {name}, which is there already."
    if workflow is Workflow.PRE_COMMIT:
        yield "Switch it on with: pre-commit install --hook-type pre-push"
        return
    if workflow is Workflow.GITLAB:
        yield "Add to .gitlab-ci.yml:  include: [{local: .gitlab/verifygate.yml}]"
    yield f"The job installs the project with: {project.install_command()}"
    if not requirement:
        yield "It expects verifygate among those dependencies. Otherwise, give the job a pip requirement (--install)."
