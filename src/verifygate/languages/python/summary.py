"""The baseline run in the report's terms: the suite's counts, and the tests of each row."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from verifygate.languages.python.baseline import Baseline
from verifygate.languages.python.changed_tests import TestChanges
from verifygate.languages.python.reading import Reader
from verifygate.languages.python.rules.rows import DraftRow
from verifygate.languages.python.runner.results import Collected
from verifygate.languages.python.runner.worker import Bench
from verifygate.languages.python.source.statements import last_name
from verifygate.model.evidence import Failure, Mutant, Outcome, Row, Suite


def suite_of(baseline: Baseline | None, bench: Bench, unreadable: Sequence[Failure]) -> Suite:
    command = shlex.join(["python", "-m", "pytest", *bench.args])
    command = f"(cd {shlex.quote(bench.folder)} && {command})" if bench.folder else command
    if baseline is None:
        return Suite(command, failed=len(unreadable), failures=tuple(unreadable))
    failures = list(unreadable)
    for error in baseline.collected.errors:
        path = "/".join(filter(None, (bench.folder, error["id"].partition("::")[0])))
        failures.append(Failure(error["id"], path, 1, error["output"]))
    for name in filter(baseline.failing.__contains__, baseline.results):
        case = baseline.cases[name]
        failures.append(Failure(name, case.defined_in, case.line, baseline.results[name].output))
    outcomes = [result.outcome for result in baseline.results.values()]
    skipped = outcomes.count(Outcome.SKIPPED) + len(baseline.collected.skipped)
    return Suite(command, outcomes.count(Outcome.PASSED), len(failures), skipped, tuple(failures))


def with_tests(draft: DraftRow, baseline: Baseline | None, mutants: Mapping[str, Mutant], reader: Reader) -> Row:
    row = replace(draft.row, mutants=tuple(name for name in draft.row.mutants if name in mutants))
    if baseline is None:
        return row
    tests = [test for signal in draft.signals for test in baseline.reaching(signal)]
    killers = [killer for name in row.mutants if (killer := mutants[name].killed_by)]
    at_import = not baseline.collected.signals.isdisjoint(draft.signals)
    if row.path in baseline.collected.unseen or baseline.reaching(row.path):
        tests += killers  # no test is seen to run it, so those that notice its mutants stand for it
    if at_import and not tests:
        tests = _tests_of_import_time_code(draft, baseline, reader)
    passing = {test for test in tests if test in baseline.results and baseline.results[test].outcome is Outcome.PASSED}
    return replace(row, tests=tuple(sorted(passing - baseline.flaky)))


def _tests_of_import_time_code(draft: DraftRow, baseline: Baseline, reader: Reader) -> list[str]:
    """Every test has run it. Name the first of each file that mentions it, or else the suite's first."""
    word = re.compile(rf"\b{re.escape(draft.class_name or draft.row.unit.rpartition('.')[2])}\b".encode())
    firsts: dict[str, str] = {}
    for name, result in baseline.results.items():
        if result.outcome is Outcome.PASSED:
            firsts.setdefault(baseline.cases[name].defined_in, name)
    naming = [name for path, name in firsts.items() if word.search(reader.content(path) or b"")]
    return naming or list(firsts.values())[:1]


def uncollected(changes: TestChanges, collected: Collected, folder: str) -> Iterator[str]:
    """New tests that pytest never saw: outside `testpaths`, in a class with `__init__`, or hidden by a namesake."""
    lines = {(case.defined_in, case.line) for case in collected.cases}
    opaque = {case.family.rpartition("::")[2] for case in collected.cases if not case.function}
    opaque |= {name.partition("[")[0].rpartition("::")[2] for name in collected.deselected}
    set_aside = tuple(
        f"{folder}/{name}".lstrip("/") for name in (*collected.skipped, *(e["id"] for e in collected.errors))
    )
    defined = {(case.defined_in, case.function) for case in collected.cases}
    for path, function in changes.added_functions():
        decorators = function.node.decorator_list
        seen = (path, function.first_line) in lines or (decorators and (path, function.unit) in defined)
        is_fixture = any(last_name(decorator) == "fixture" for decorator in decorators)
        if not (seen or is_fixture or function.node.name in opaque or path.startswith(set_aside)):
            place = f"{path}:{function.node.lineno}"
            yield f"pytest does not collect the new test {function.unit} ({place}), so it did not run."
