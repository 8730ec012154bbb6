"""Hands each survivor and missing row to the language that can write its test."""

from collections.abc import Sequence
from functools import reduce

from verifygate.lab.session import Lab
from verifygate.languages.python.runner.project import project_judging
from verifygate.languages.suffixes import SUFFIXES
from verifygate.model.evidence import Mutant, Row, combine
from verifygate.model.options import Options
from verifygate.model.report import Report
from verifygate.settings import Settings
from verifygate.testgen.search.explore import Effort
from verifygate.testgen.suggest import closing
from verifygate.testgen.suggest.closed import Closing, Open, missing_rows, survivors

_NO_WRITER = "tests are suggested only for functions in Python, JavaScript and TypeScript"


def close(
    lab: Lab, options: Options, settings: Settings, report: Report, allow: Sequence[str], effort: Effort
) -> Closing:
    items: list[Mutant | Row] = [*survivors(report), *missing_rows(report)]
    paths, parts = list(dict.fromkeys(item.path for item in items)), []
    if of_python := [path for path in paths if path.endswith(".py")]:
        project = project_judging(lab.tree.root, lab.tree.paths, of_python[0], options, settings)
        parts.append(closing.close(lab, project, settings, report, allow, effort))
    if of_node := [path for path in paths if path.endswith(SUFFIXES["node"]) and path in lab.tree.paths]:
        from verifygate.testgen.suggest.closing_node import close_file

        parts += [close_file(lab, settings, report, path, effort.inputs) for path in of_node]
    others = (item for item in items if item.path not in (*of_python, *of_node))
    unwritten = Closing((), tuple(Open(item.id, item.path, item.line, _NO_WRITER) for item in others))
    return reduce(combine, [*parts, unwritten])
