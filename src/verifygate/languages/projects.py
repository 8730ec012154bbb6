"""Which project of the repository a changed file belongs to, or why it belongs to none."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from verifygate.languages import paths
from verifygate.languages.suffixes import SUFFIXES
from verifygate.model.change import Change

NODE_RUNNERS = {
    "vitest": re.compile(r"\bvitest\b"),
    "jest": re.compile(r"\bjest\b"),
    "mocha": re.compile(r"(?<![\w-])_?mocha(?![\w-])"),
    "node:test": re.compile(r"\b(?:node|tsx)\b[^&|;]*\s--test(?![\w-])"),
}
_LENT_BATS = re.compile(r"(?:^|/)(?:bats(?:-[\w-]+)?/(?:test|docs|contrib)|node_modules|vendor|fixtures)/")
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "build.zig", "requirements.txt")


@dataclass(frozen=True)
class Project:
    """`folder` is empty at the repository's root."""

    folder: str
    runner: str


def folders_above(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))


def within(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


class Projects:
    """The working tree's projects."""

    def __init__(self, copy: Path, change: Change, roles: paths.Roles) -> None:
        """`root` is the checkout, where ignored packages are installed. Files are read from its `copy`."""
        self.root, self._copy, self._roles = change.installed_for, copy, roles
        self.paths = frozenset(change.paths)
        self._node_runners: dict[str, str | None] = {}

    def read(self, path: str) -> str:
        try:
            return (self._copy / path).read_text("utf-8-sig", errors="replace")
        except OSError:
            return ""

    def package(self, folder: str) -> dict[str, Any]:
        try:
            found = json.loads(self.read(posixpath.join(folder, "package.json")))
        except (ValueError, RecursionError):
            return {}
        return found if isinstance(found, dict) else {}

    def table(self, folder: str, key: str) -> dict[str, str]:
        found = self.package(folder).get(key)
        return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}

    def test_commands(self, folder: str) -> list[str]:
        """What `npm test` would run, with the scripts that it calls written out."""
        scripts = self.table(folder, "scripts")
        commands, pending, seen = [], ["npm run pretest", "npm run test"], set()
        while pending:
            command = pending.pop(0).strip()
            if not (called := re.fullmatch(r"(?:npm|pnpm|yarn)\s+(?:run\s+)?([\w:.-]+)(?:\s+--)?(.*)", command)):
                commands.append(command)
            elif called[1] in scripts and called[1] not in seen:
                seen.add(called[1])
                pending[:0] = f"{scripts[called[1]]}{called[2]}".split("&&")
            elif called[1] not in ("pretest", "test"):
                commands.append(command)
        return commands

    def holders(self, path: str, manifest: str) -> list[str]:
        return [folder for folder in folders_above(path) if posixpath.join(folder, manifest) in self.paths]

    @cached_property
    def bats_files(self) -> list[str]:
        return sorted(path for path in self.paths if path.endswith(".bats") and not _LENT_BATS.search(path))

    def project_of(self, stack: str, path: str) -> Project | None:
        if stack == "node":
            found = ((folder, self._node_runner(folder)) for folder in self.holders(path, "package.json") or [""])
            return next((Project(folder, runner) for folder, runner in found if runner), None)
        if stack == "shell":
            return Project("", "bats") if self.bats_files else None
        if stack == "zig":
            builds = self.holders(path, "build.zig")
            built = [folder for folder in builds if '"test"' in self.read(posixpath.join(folder, "build.zig"))]
            return Project(built[0], "zig build test") if built else Project("", "zig test")
        if stack == "go":
            return next((Project(folder, "go test") for folder in self.holders(path, "go.mod")), None)
        crates = self.holders(path, "Cargo.toml")
        workspaces = [folder for folder in crates if self._has_member(folder, crates[0])]
        return Project((workspaces or crates)[0], "cargo test") if crates else None

    def _has_member(self, folder: str, crate: str) -> bool:
        try:
            workspace = tomllib.loads(self.read(posixpath.join(folder, "Cargo.toml")))["workspace"]
            name = posixpath.relpath(crate or ".", folder or ".")
            return not any(fnmatch(name, f"{pattern}*") for pattern in workspace.get("exclude", ()))
        except (ValueError, KeyError, AttributeError, TypeError):
            return False

    def _node_runner(self, folder: str) -> str | None:
        if folder not in self._node_runners:
            self._node_runners[folder] = self._find_node_runner(folder)
        return self._node_runners[folder]

    def _find_node_runner(self, folder: str) -> str | None:
        inside = sorted(path for path in self.paths if within(path, folder))
        configs = [posixpath.basename(p) for p in inside if posixpath.dirname(p) == folder and ".config." in p]
        declared = [*self.table(folder, "devDependencies"), *self.table(folder, "dependencies")]
        for evidence in (" && ".join(self.test_commands(folder)), " ".join(configs)):
            if runner := next((name for name, pattern in NODE_RUNNERS.items() if pattern.search(evidence)), None):
                return runner
        if runner := next((name for name in ("vitest", "jest", "mocha") if name in declared), None):
            return runner
        tests = [path for path in inside if path.endswith(SUFFIXES["node"]) and paths.is_test_code(path)][:20]
        return "node:test" if any(re.search("""["']node:test["']""", self.read(path)) for path in tests) else None

    def aside(self, stack: str, path: str) -> str:
        """Why the file is no product code. A folder's name counts only until the project's tests say otherwise."""
        reason, project = self._roles.why_not_judged(path), self.project_of(stack, path)
        if reason != self._roles.aside_by_place(path):
            return reason
        if paths.in_test_folder(path) and not self._could_be_run(stack, path, project):
            return "test code that no runner of the gate's runs"
        if stack == "shell":
            return self._script_aside(path, reason)
        if reason == paths.TOOLING and project:
            beside = (other for other in self.paths if posixpath.dirname(other) == posixpath.dirname(path))
            return "" if any(map(paths.named_as_test, beside)) else self._roles.aside_by_place(path, project.folder)
        return reason

    def _could_be_run(self, stack: str, path: str, project: Project | None) -> bool:
        return project is not None and "/fixtures/" not in path and not (stack == "shell" and _LENT_BATS.search(path))

    def _script_aside(self, path: str, reason: str) -> str:
        name = posixpath.basename(path)
        if path.endswith(".bats") or any(name in self.read(test) for test in self.bats_files):
            return ""
        # Beside a project in another language, a loose script installs, starts or releases it.
        loose = not paths.in_source_folder(path) and not paths.in_test_folder(path)
        return reason or (paths.TOOLING if loose and any(self.holders(path, name) for name in _MANIFESTS) else "")
