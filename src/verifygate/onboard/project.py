"""What a project's files say of how it is installed and tested."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from verifygate.files import parse_toml, read_text

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(
    r"requirements\.txt|(?:requirements[-_/](?:tests?|dev)|(?:tests?|dev)[-_/]requirements)\.txt"
)


@dataclass(frozen=True)
class Survey:
    root: Path
    paths: Sequence[str]

    def text(self, name: str) -> str:
        return read_text(self.root / name) if (self.root / name).is_file() else ""

    def table(self, *keys: str) -> dict[str, Any]:
        found = parse_toml(self.text("pyproject.toml"), "pyproject.toml")
        for key in keys:
            found = inner if isinstance(inner := found.get(key), dict) else {}
        return found

    def install_command(self) -> str:
        """For a CI job. Only words that this code knows go into it."""
        extras, groups = self.table("project", "optional-dependencies"), self.table("dependency-groups")
        extra, group = (next((name for name in _TEST_GROUPS if name in own), "") for own in (extras, groups))
        if "uv.lock" in self.paths:
            chosen = f" --extra {extra}" * bool(extra) + f" --group {group}" * bool(group)
            return f"python -m pip install uv && uv sync --locked{chosen}"
        if "poetry.lock" in self.paths:
            return "python -m pip install poetry && POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-groups"
        words = [f"-r {path}" for path in self.paths if _REQUIREMENTS.fullmatch(path)]
        if self.table("project") or self.table("build-system") or "setup.py" in self.paths:
            words.insert(0, f'-e ".[{extra}]"' if extra else "-e .")
        if group:
            return (
                f"python -m pip install -U pip && python -m pip install {' '.join([*words, '--group', group])} pytest"
            )
        return f"python -m pip install {' '.join([*words, 'pytest'])}"

    def python_version(self) -> str:
        pinned = re.match(r"\s*(3\.\d+)", self.text(".python-version"))
        least = re.search(r">=\s*3\.(\d+)", str(self.table("project").get("requires-python", "")))
        return pinned[1] if pinned else f"3.{max(12, int(least[1]) if least else 0)}"


def own_requirement() -> str:
    """Where this verifygate came from, if a CI job could get it there too."""
    try:
        origin = json.loads(metadata.distribution("verifygate").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return ""
    source, url = origin.get("vcs_info"), origin.get("url", "")
    public = url.startswith("https://") and "@" not in url
    return f"{source['vcs']}+{url}@{source['commit_id']}" if source and public else ""
