"""What a project's files say of how it is installed and tested."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from verifygate.files import parse_toml, read_text

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_EXTRAS = {"cosmic-ray": "cosmic_ray", "stacks": "tree_sitter"}
_REQUIREMENTS = re.compile(
    r"requirements\.txt|(?:requirements[-_/](?:tests?|dev)|(?:tests?|dev)[-_/]requirements)\.txt"
)


@dataclass(frozen=True)
class Survey:
    """`branch` is the default one."""

    root: Path
    paths: Sequence[str]
    branch: str = "main"

    def text(self, name: str) -> str:
        return read_text(self.root / name) if (self.root / name).is_file() else ""

    def table(self, *keys: str) -> dict[str, Any]:
        found = parse_toml(self.text("pyproject.toml"), "pyproject.toml")
        for key in keys:
            found = inner if isinstance(inner := found.get(key), dict) else {}
        return found

    def _extras(self) -> list[str]:
        """Those for tests, wherever the project declares them."""
        declared = [*self.table("project", "optional-dependencies"), *self.table("tool", "poetry", "extras")]
        section = re.search(r"(?ms)^\[options\.extras_require\](.*?)(?=^\[|\Z)", self.text("setup.cfg"))
        declared += re.findall(r"(?m)^(\w+)\s*=", section[1] if section else "")
        if "extras_require" in self.text("setup.py"):
            declared += re.findall(r"""["'](\w+)["']\s*:""", self.text("setup.py"))
        return _for_tests(declared)

    def install_command(self) -> str:
        """For a CI job. Only words that this code knows go into it."""
        extras, groups = self._extras(), [f"--group {name}" for name in _for_tests(self.table("dependency-groups"))]
        if "uv.lock" in self.paths:
            chosen = [*(f"--extra {name}" for name in extras), *groups]
            return " ".join(["python -m pip install uv && uv sync --locked", *chosen])
        if "poetry.lock" in self.paths:
            install = "python -m pip install poetry && POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-groups"
            return " ".join([install, *(f"--extras {name}" for name in extras)])
        words = [f"-r {path}" for path in self.paths if _REQUIREMENTS.fullmatch(path)]
        if self.table("project") or self.table("build-system") or "setup.py" in self.paths:
            words.insert(0, f'-e ".[{",".join(extras)}]"' if extras else "-e .")
        install = " ".join(["python -m pip install", *words, *groups, "pytest"])
        return f"python -m pip install -U pip && {install}" if groups else install

    def depends_on_verifygate(self) -> bool:
        declared = [self.table(*keys) for keys in (("project",), ("dependency-groups",), ("tool", "poetry"))]
        listed = (self.text(path) for path in self.paths if _REQUIREMENTS.fullmatch(path))
        return "verifygate" in " ".join([str(declared), *listed]).lower()

    def python_version(self) -> str:
        pinned = re.match(r"\s*(3\.\d+)", self.text(".python-version"))
        least = re.search(r">=\s*3\.(\d+)", str(self.table("project").get("requires-python", "")))
        return pinned[1] if pinned else f"3.{max(12, int(least[1]) if least else 0)}"


def _for_tests(declared: Iterable[str]) -> list[str]:
    names = {name.lower() for name in declared}
    return [name for name in _TEST_GROUPS if name in names]


def own_requirement() -> str:
    """Where this verifygate came from, if a CI job could get it there too. It gets the same extras, and so mutants."""
    try:
        own = metadata.distribution("verifygate")
        origin = json.loads(own.read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return ""
    return requirement_for(origin, own.version, [extra for extra, module in _EXTRAS.items() if find_spec(module)])


def requirement_for(origin: dict[str, Any], version: str, extras: Sequence[str]) -> str:
    """`origin` is what the installer recorded; nothing, for a package from an index."""
    name, url = f"verifygate[{','.join(extras)}]" if extras else "verifygate", origin.get("url", "")
    if not origin:
        return f"{name}=={version}"
    if not url.startswith("https://") or "@" in url:
        return ""
    source = origin.get("vcs_info")
    return f"{name} @ {source['vcs']}+{url}@{source['commit_id']}" if source else f"{name} @ {url}"
