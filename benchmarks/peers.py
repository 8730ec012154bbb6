"""Other mutation tools, each held to the same change, in a clone of its own."""

import ast
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pairs import Pair, call, commit, make_environment

from verifygate.change.diff import read_change
from verifygate.change.git import Git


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


def _moonbuggy(repo: Path, source: str, workers: int, seconds: int) -> list[str]:
    scope = ["--source", source, "--since", "base", "--operators", "all"]
    return ["moonbuggy", *scope, "--jobs", str(workers), "--timeout", str(seconds), "--flaky-probe", "0", "--no-cache"]


def _moonbuggy_count(repo: Path) -> int:
    results = repo / ".moonbuggy/results.jsonl"
    return len(results.read_text().splitlines()) if results.exists() else 0


def _mutmut(repo: Path, source: str, workers: int, seconds: int) -> list[str]:
    """mutmut has no notion of a diff: it gets the changed files, and the names of the changed functions."""
    files = [f for f in read_change(Git(repo), "base").files if f.path.startswith(source) and f.path.endswith(".py")]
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
    tables = (json.loads(file.read_text())["exit_code_by_key"] for file in repo.glob("mutants/**/*.meta"))
    return sum(code is not None for table in tables for code in table.values())


PEERS = {
    "moonbuggy": Peer("moonbuggy==0.2.0", _moonbuggy, _moonbuggy_count),
    "mutmut": Peer("mutmut==3.8.1", _mutmut, _mutmut_count),
}
