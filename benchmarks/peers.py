"""Other mutation tools, at their newest releases, each held to the same change, in a clone of its own."""

import ast
import contextlib
import json
import re
import shutil
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pairs import Pair, call, commit, make_environment

from verifygate.change.diff import read_change
from verifygate.change.git import Git
from verifygate.model.change import FileChange


@dataclass(frozen=True)
class Peer:
    """`command` takes the clone, its source folder, the workers and a time limit; `count` reads the mutants run."""

    requirement: str
    command: Callable[[Path, str, int, int], list[str]]
    count: Callable[[Path], int]


def clone_for(peer: Peer, pair: Pair, repo: Path) -> Path:
    clone = repo.with_name(f"{repo.name}-peer")
    shutil.rmtree(clone, ignore_errors=True)
    call("git", "clone", "--local", repo, clone, cwd=repo)
    call("git", "branch", "base", "origin/base", cwd=clone)
    shutil.copy(repo / ".git/info/exclude", clone / ".git/info/exclude")
    make_environment(clone, pair.python, ["--editable", ".", *pair.tests, peer.requirement])
    return clone


def version_of(package: str, repo: Path) -> str:
    asked = f"import importlib.metadata as m; print(m.version({package!r}))"
    return call(repo / ".venv/bin/python", "-c", asked, cwd=repo).strip()


def _moonbuggy(repo: Path, source: str, workers: int, seconds: int) -> list[str]:
    scope = ["--source", source, "--since", "base", "--operators", "all"]
    return ["moonbuggy", *scope, "--jobs", str(workers), "--timeout", str(seconds), "--flaky-probe", "0", "--no-cache"]


def _moonbuggy_count(repo: Path) -> int:
    results = repo / ".moonbuggy/results.jsonl"
    return len(results.read_text().splitlines()) if results.exists() else 0


def _changed(repo: Path, source: str) -> list[FileChange]:
    return [f for f in read_change(Git(repo), "base").files if f.path.startswith(source) and f.path.endswith(".py")]


def _mutmut(repo: Path, source: str, workers: int, seconds: int) -> list[str]:
    """mutmut has no notion of a diff: it gets the changed files, and the names of the changed functions."""
    files = _changed(repo, source)
    names = []
    for file in files:
        module = file.path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        tree = ast.parse(file.new or b"")
        scopes = [("x_", tree), *((f"xǁ{node.name}ǁ", node) for node in tree.body if isinstance(node, ast.ClassDef))]
        for mangling, scope in scopes:
            for node in (node for node in scope.body if isinstance(node, ast.FunctionDef)):
                if any(node.lineno <= line <= (node.end_lineno or 0) for line in file.changed_lines):
                    names.append(f"{module}.{mangling}{node.name}*")
    settings = {"source_paths": [source], "only_mutate": [file.path for file in files]}
    settings["pytest_add_cli_args_test_selection"] = ["tests"]
    with (repo / "pyproject.toml").open("a") as project:
        project.writelines(
            ["\n[tool.mutmut]\n", *(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())]
        )
    commit(repo, "Set mutmut up")
    return ["mutmut", "run", "--max-children", str(workers), *names]


def _mutmut_count(repo: Path) -> int:
    # Not as JSON: when mutmut is stopped, one of these may be half written.
    texts = (file.read_text().partition('"exit_code_by_key"')[2] for file in repo.glob("mutants/**/*.meta"))
    return sum(len(re.findall(r'": -?\d', text.partition("}")[0])) for text in texts)


def _cosmic_ray(repo: Path, source: str, workers: int, seconds: int) -> list[str]:
    """It has one worker, unless it is given a cluster."""
    settings = {"module-path": [file.path for file in _changed(repo, source)], "timeout": seconds}
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    lines += [
        'test-command = "python -m pytest -x -q"',
        'distributor.name = "local"',
        'filters.git-filter.branch = "base"',
    ]
    (repo / ".git/ray.toml").write_text("\n".join(["[cosmic-ray]", *lines]))
    steps = ("cosmic-ray init", "cr-filter-git --config", "exec cosmic-ray exec")
    return ["sh", "-c", " && ".join(f"{step} .git/ray.toml .git/ray.sqlite" for step in steps)]


def _cosmic_ray_count(repo: Path) -> int:
    with contextlib.closing(sqlite3.connect(repo / ".git/ray.sqlite")) as results:
        return int(results.execute("select count(*) from work_results where worker_outcome != 'SKIPPED'").fetchone()[0])


PEERS = {
    "moonbuggy": Peer("moonbuggy", _moonbuggy, _moonbuggy_count),
    "mutmut": Peer("mutmut", _mutmut, _mutmut_count),
    "cosmic-ray": Peer("cosmic-ray", _cosmic_ray, _cosmic_ray_count),
}
