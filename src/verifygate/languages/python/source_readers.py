"""Tests that read the changed source. They fail under any edit, so they kill nothing and are never red."""

from dataclasses import replace

from verifygate.languages.python.runner.results import PytestResult, PytestRun
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.nodes import names_in, span
from verifygate.probe.messages import Item, Reached


def with_source_readers(project: Codebase, run: PytestRun) -> PytestRun:
    """A watched run, with such tests marked. What they read is not thereby hidden from coverage."""
    if run.collected is None:
        return run
    at_import, items = _peeks(project, run.collected.reached), {item.id: item for item in run.collected.items}
    holders = {(reader, name) for _, reader, line in at_import for name in _holders(project, reader, line)}

    def marked(result: PytestResult) -> PytestResult:
        peeks = _peeks(project, result.reached)
        if peeks or (holders and result.id in items and _uses(project, items[result.id], holders)):
            return replace(result, reads_source=True, reached=_without(result.reached, peeks))
        return result

    collected = replace(run.collected, reached=_without(run.collected.reached, at_import))
    return replace(run, results=tuple(map(marked, run.results)), collected=collected)


def _peeks(project: Codebase, reached: Reached) -> list[tuple[str, str, int]]:
    """The product may read itself, and a test may read a script in order to run it."""
    own = (peek for peek in reached.peeks if project.roles.is_test(peek[1]) and peek[0] not in reached.unseen)
    return [] if reached.executes else list(own)


def _without(reached: Reached, peeks: list[tuple[str, str, int]]) -> Reached:
    sources = {source for source, _, _ in peeks}
    return replace(reached, reads=reached.reads - sources, hidden=reached.hidden - sources)


def _holders(project: Codebase, path: str, line: int) -> set[str]:
    """The names that the statement at `line` of a module binds, and those that are then made of them."""
    module, names = project.module(path), set[str]()
    for name, node in module.names.items() if module else ():
        if line in span(node) or not names.isdisjoint(names_in(node)):
            names.add(name)
    return names


def _uses(project: Codebase, item: Item, holders: set[tuple[str, str]]) -> bool:
    module = project.module(item.defined_in)
    if module is None or item.function not in module.functions:
        return False
    used = {*names_in(module.functions[item.function]), *item.fixtures, item.function}
    return any(
        name in used and (path == module.path or name in (*module.imports, *item.fixtures)) for path, name in holders
    )
