"""The guarded proof of a test that a person wrote."""

from collections.abc import Sequence
from pathlib import Path

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.lab.checkout import open_lab
from verifygate.languages.dispatch import load
from verifygate.languages.python.runner.interpreter import find_interpreter
from verifygate.languages.suffixes import SUFFIXES
from verifygate.settings import Settings
from verifygate.testgen.net.prove_node import prove_node
from verifygate.testgen.search.bench import Searcher
from verifygate.testgen.search.outcome import GuardedRun, Status

_UNGUARDED = {"zig": "Zig", "shell": "shell"}


def _stack_of(file: Path) -> str:
    for stack, suffixes in SUFFIXES.items():
        if file.suffix.lower() in suffixes:
            return stack
    if file.is_dir() and not any(file.rglob("*.py")):
        return next((stack for stack in ("go", "rust") if any(file.rglob(f"*{SUFFIXES[stack][0]}"))), "python")
    return "python"


def prove(git: Git, settings: Settings, test: str, allow: Sequence[str], python: str | None) -> GuardedRun:
    """`test` is a file, with `::name` for one test of it, counted from the current folder or the repository's root."""
    name, mark, selection = test.partition("::")
    file = next((each for each in (Path(name), git.root / name) if each.exists()), Path(name)).resolve()
    stack = _stack_of(file)
    if stack in _UNGUARDED:
        raise VerifygateError(
            f"No I/O guard exists for {_UNGUARDED[stack]}, so this test cannot be proved free of I/O.",
            "Run it with its own test command, and check by reading that it touches nothing outside.",
            exit_code=Status.NOT_ARMED,
        )
    if not name or not file.exists() or not file.is_relative_to(git.root):
        raise VerifygateError(
            f"No test: {name or test} is not a file of this repository.",
            "Name a test as FILE or FILE::NAME.",
            exit_code=Status.NO_TEST,
        )
    path = file.relative_to(git.root).as_posix()
    with open_lab(git) as lab:
        if stack == "node":
            return prove_node(lab, path, selection, allow)
        if stack in ("go", "rust"):
            load(stack)  # for its error, if the grammar is not installed
            from verifygate.testgen.net.prove_compiled import prove_compiled

            return prove_compiled(lab, settings, stack, path, selection, allow)
        bench = Searcher(lab, find_interpreter(git.root, python), settings)
        return bench.pytest([f"./{path}{mark}{selection}"], allow)
