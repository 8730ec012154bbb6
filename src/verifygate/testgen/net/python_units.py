"""The units of a Python project, each with its tier and the test that covers it, if one does."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from verifygate.languages.python.source.file import Unreadable
from verifygate.model.ids import digest
from verifygate.testgen.net.model import Tier, Unit, Unread, explain, tier_for
from verifygate.testgen.net.python_graph import Graph
from verifygate.testgen.net.seams import seam_for
from verifygate.testgen.search.source import Definition, Subject

MARKER = "verifygate net pins"
_PINNED = re.compile(rf"^# {MARKER} (.+?)\s*\n(?:#.*\n)*def (\w+)", re.MULTILINE)
_FORKS = (ast.If, ast.IfExp, ast.For, ast.While, ast.ExceptHandler, ast.BoolOp, ast.comprehension, ast.match_case)


def _asserts(definition: Definition) -> bool:
    real = (n for n in ast.walk(definition.node) if isinstance(n, ast.Assert) and not isinstance(n.test, ast.Constant))
    return any(real) or any(re.match(r"assert|raises$|warns$", name) for name in definition.mentions)


def _is_stub(definition: Definition) -> bool:
    def idle(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Raise):
            return "NotImplementedError" in ast.unparse(statement)
        return isinstance(statement, ast.Pass) or isinstance(getattr(statement, "value", None), ast.Constant)

    return all(idle(statement) and not isinstance(statement, ast.Return) for statement in definition.node.body)


def _coverage(graph: Graph, tests: list[Subject]) -> Iterator[tuple[str, str]]:
    """Pairs of a unit, by its id or dotted name, and a test that uses it and asserts something."""
    for source in tests:
        pinned = {name: key for key, name in _PINNED.findall(source.text)}
        helpers = [each for each in source.definitions if not each.node.name.startswith("test")]
        classes = {name for each in helpers for name in graph.named_in(source, each.node)}
        for test in source.definitions:
            where = f"{source.path}::{test.name.replace('.', '::')}"
            if test.name in pinned:
                yield pinned[test.name], where
            elif test not in helpers and _asserts(test):
                named = graph.named_in(source, test.node)
                yield from ((name, where) for name in sorted(named))
                members = ("__init__", *sorted(test.mentions))
                yield from ((f"{owner}.{member}", where) for owner in sorted(named | classes) for member in members)


def _out_of_reach(source: Subject, definition: Definition) -> str:
    if not all(part.isidentifier() for part in source.module.split(".")) or source.module.endswith("__main__"):
        return "its file cannot be imported"
    if definition.public:
        return ""
    callers = [each.name for each in source.ways_in(definition)[:3]]
    return "it is private" + (f"; tests of {', '.join(callers)} reach it" if callers else "")


def python_units(
    files: Mapping[str, bytes], test_files: Mapping[str, bytes], known: Collection[str]
) -> tuple[list[Unit], list[Unread]]:
    unread: list[Unread] = []

    def read(contents: Mapping[str, bytes]) -> Iterator[Subject]:
        for path, content in contents.items():
            try:
                yield Subject(path, content, known)
            except Unreadable as error:
                unread.append(Unread(path, str(error)))

    sources, tests = list(read(files)), list(read(test_files))
    graph = Graph(sources, tests)
    covered = dict(reversed(list(_coverage(graph, tests))))
    units: dict[str, Unit] = {}
    for source in sources:
        lines = source.text.split("\n")
        for definition in (each for each in source.definitions if not _is_stub(each)):
            key, (first, last) = f"{source.path}::{definition.name}", definition.span
            touched, barrier = graph.touched(source, definition.name), _out_of_reach(source, definition)
            unit = Unit(
                *(key, source.path, first, last, definition.name, "python", digest(*lines[first - 1 : last])),
                tier=Tier.UNREACHABLE if barrier else tier_for(touched),
                groups=tuple(sorted(touched)),
                reason=barrier or explain(touched),
                branches=sum(isinstance(node, _FORKS) for node in ast.walk(definition.node)),
                seam=seam_for(definition.name, touched),
                references=graph.references(source, definition.name),
                covered_by=covered.get(key) or covered.get(f"{source.module}.{definition.name}", ""),
            )
            units.setdefault(key, unit)  # of a property and its setter, the property
    return list(units.values()), unread
