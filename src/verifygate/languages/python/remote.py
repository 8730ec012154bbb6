"""A pytest project's mutants on a cluster."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from verifygate.engine.baseline import Baseline
from verifygate.engine.mutant_verdict import MutantVerdict
from verifygate.engine.test_selection import Selection
from verifygate.lab.session import Lab
from verifygate.languages.base import Request
from verifygate.languages.cluster import judge_remotely
from verifygate.languages.python.runner.interpreter import Interpreter, find_interpreter
from verifygate.languages.python.runner.pytest_runner import PytestRunner
from verifygate.languages.python.runner.results import PytestRun
from verifygate.languages.python.runner.worker import Setup


def judge_on_a_cluster(
    request: Request, setup: Setup, baseline: Baseline, selections: Iterable[Selection]
) -> Iterator[tuple[int, MutantVerdict]]:
    assert isinstance(baseline.run, PytestRun)
    make_runner = partial(_runner, setup, _installed(setup.project.interpreter), baseline.run)
    return judge_remotely(request, make_runner, baseline, selections)


def _installed(interpreter: Interpreter) -> object:
    return interpreter.version[:2], sorted(one.name for one in interpreter.installed if one.suffix == ".dist-info")


def _runner(setup: Setup, installed: object, watched: PytestRun, lab: Lab, stack: contextlib.ExitStack) -> PytestRunner:
    python = os.environ.get("VERIFYGATE_PYTHON") or setup.project.interpreter.executable
    interpreter = find_interpreter(lab.folder, python)
    if _installed(interpreter) != installed:
        raise RuntimeError(f"{python} has another version or other packages; set VERIFYGATE_PYTHON on the worker")
    runner = stack.enter_context(
        PytestRunner(lab, replace(setup, project=replace(setup.project, interpreter=interpreter)))
    )
    runner.learn(watched)
    return runner
