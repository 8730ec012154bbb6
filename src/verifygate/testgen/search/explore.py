"""Sends units to the search in the project's Python, and reads back the tests that it drafts."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import reader
from verifygate.languages.paths import Roles
from verifygate.languages.python.source.file import Unreadable
from verifygate.model.evidence import Mutant
from verifygate.testgen.search.bench import PACKAGE, Searcher
from verifygate.testgen.search.hints import Hints
from verifygate.testgen.search.outcome import read_lines
from verifygate.testgen.search.source import Definition, Subject, compared, mentioned
from verifygate.testgen.search.usage import Usage

TASK = "units"
_MAX_ENTRIES = 8
_MOST_FILES = 1000
_MOST_COMPARED = 12


@dataclass(frozen=True)
class Target:
    """`definition` is None for code outside any function. Each step between lines in `cover` wants a test."""

    source: Subject
    definition: Definition | None
    mutants: tuple[Mutant, ...]
    cover: tuple[tuple[int, int], ...]
    allow: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.definition.name if self.definition else self.source.module.rpartition(".")[2]

    @property
    def key(self) -> str:
        return f"{self.name}:{self.definition.span[0] if self.definition else 0}"


@dataclass(frozen=True)
class Draft:
    """An unproved test. `wrong` is `body` with a false expectation; `hangs` are mutants it never ends on."""

    imports: tuple[str, ...]
    body: tuple[str, ...]
    wrong: tuple[str, ...]
    steps: tuple[str, ...]
    raises: str
    warns: str
    checks: tuple[tuple[str, str], ...]
    kills: tuple[str, ...]
    hangs: tuple[str, ...]
    arcs: tuple[tuple[int, int], ...]
    groups: tuple[str, ...]
    suspicion: str
    accident: str = ""


@dataclass(frozen=True)
class Found:
    """`tried` counts the inputs on which each mutant ran with no difference. `declined` is why inputs gave no test.

    The mutants that are `misused` differ only in how they crash on an argument of the wrong type.
    """

    tests: tuple[Draft, ...] = ()
    inputs: int = 0
    tried: dict[str, int] = field(default_factory=dict)
    trips: dict[str, str] = field(default_factory=dict)
    declined: str = ""
    problem: str = ""
    late: bool = False
    stray: str = ""
    misused: tuple[str, ...] = ()


@dataclass(frozen=True)
class Effort:
    """For each unit. `smallest` asks for one shrunk test a mutant in place of a net."""

    inputs: int
    smallest: bool
    seconds: float = 120


def _reach(target: Target, mutant: Mutant) -> list[int]:
    """The lines of which one must run for the mutant to matter. None at all for code that runs at import."""
    if target.definition is None:
        return []
    node = target.definition.node
    holders = [s for s in ast.walk(node) if isinstance(s, ast.stmt) and s.lineno <= mutant.line <= (s.end_lineno or 0)]
    inner = holders[-1] if holders else node
    end = inner.end_lineno or inner.lineno
    body = getattr(inner, "body", None)
    if body and not isinstance(inner, ast.FunctionDef | ast.AsyncFunctionDef) and mutant.end_line < body[0].lineno:
        end = body[0].lineno - 1
    return [inner.lineno, max(end, mutant.end_line)] if inner is not node else list(target.definition.span)


def _describe(target: Target, hints: Hints, usage: Usage) -> dict[str, Any]:
    source, definition = target.source, target.definition
    if definition:
        inside = [definition]
        trees: list[ast.AST] = [definition.node, *(each.node for each in source.helpers(definition)[:3])]
    else:
        lines = {mutant.line for mutant in target.mutants}
        values = {
            n: v for n, v in source.assigned.items() if any(v.lineno <= at <= (v.end_lineno or 0) for at in lines)
        }
        inside = [each for each in source.definitions if each.mentions & values.keys()]
        trees = [*values.values(), *(each.node for each in inside[:3])]
    entries = list(dict.fromkeys(way for each in inside for way in source.ways_in(each) or [each]))[:_MAX_ENTRIES]
    owners = {f"{entry.name.rpartition('.')[0]}.__init__" for entry in entries}
    builders = [each for each in source.definitions if each.name in owners]
    aliases = {name: value for name, value in source.assigned.items() if "TypeVar" not in mentioned(value)}
    drawn = {
        argument.arg: hints.values(argument.annotation, aliases)
        for each in (*builders, *entries)
        for argument in ast.walk(each.node.args)
        if isinstance(argument, ast.arg) and argument.annotation
    }
    arguments = usage.for_calls_of(source, (*entries, *builders))
    used = arguments.values
    quoted = (text for mutant in target.mutants for _, text in re.findall(r"""(["'])(.*?)\1""", mutant.original))
    near = sorted({repr(word) for text in quoted for word in re.findall(r"(?<![\\\w])[\w-]{2,30}", text)})[:20]
    starts = {_reach(target, mutant)[0] for mutant in target.mutants if definition}
    statements = [node for node in ast.walk(source.tree) if isinstance(node, ast.stmt) and node.lineno in starts]
    partners = source.partners(definition)[:4] if definition else []
    nodes = (node for tree in (*trees[:1], *(each.node for each in partners)) for node in ast.walk(tree))
    around = [*statements, *trees, *(each.node for each in (*partners, *entries[:3]))]
    callees = usage.callees(definition.node) if definition else ()
    sought = [*dict.fromkeys(text for tree in (*statements, *trees, *callees) for text in compared(tree))]
    return {
        "name": target.key,
        "span": definition.span if definition else [],
        "cover": target.cover,
        "entries": [(source.module, entry.name) for entry in entries],
        # Words on the mutated lines come first, and twice, as they are the likeliest to matter.
        "constants": [*near, *near, *dict.fromkeys([*source.constants(around), *sought[:_MOST_COMPARED]])],
        "compared": sought[:_MOST_COMPARED],
        "hints": {name: [*drawn.get(name, ()), *used.get(name, ())] for name in {**drawn, **used}},
        "imports": arguments.imports,
        "known": {**arguments.known, "attributes": sorted({n.attr for n in nodes if isinstance(n, ast.Attribute)})},
        "mutants": [
            {"id": m.id, "line": m.line, "end_line": m.end_line, "mutated": m.mutated, "reach": _reach(target, m)}
            | {"above_body": bool(definition and m.line < definition.node.body[0].lineno)}
            for m in target.mutants
        ],
    }


def _product(bench: Searcher) -> Iterator[Subject]:
    lab, known = bench.lab, frozenset(bench.lab.tree.paths)
    roles = Roles(lab.tree.paths, reader(lab.master), bench.settings)
    for path in [path for path in lab.tree.paths if path.endswith(".py") and roles.is_product(path)][:_MOST_FILES]:
        with contextlib.suppress(Unreadable, OSError):
            yield Subject(path, (lab.master / path).read_bytes(), known)


def explore(
    bench: Searcher,
    targets: Sequence[Target],
    effort: Effort,
    seeds: Mapping[str, Sequence[object]],
    modes: Sequence[object] = (),
) -> list[Found]:
    """One answer for each target. `seeds` are cases to start from, by the path of the file that they may reach.

    `modes` are steps that may go before any case.
    """
    if not bench.interpreter.can_fork:
        raise VerifygateError("The search for inputs needs fork(), which this system lacks.", "Run it under WSL.")
    hints, usage = Hints(bench.new_path()), Usage(list(_product(bench)))
    batches: dict[object, list[Target]] = defaultdict(list)
    for number, target in enumerate(targets):
        # Seeds are run once a process, so units that have some share one.
        batches[target.source.path, target.allow, -1 if seeds else number].append(target)

    described = {target: _describe(target, hints, usage) for target in targets}

    def run(batch: list[Target]) -> list[tuple[Target, Found]]:
        source, out = batch[0].source, bench.new_path()
        job = {
            "module": source.module,
            "file": str(bench.root / source.path),
            "allow": batch[0].allow,
            "scratch": str(bench.new_path()),
            "out": str(out),
            "seeds": seeds.get(source.path, ()),
            "modes": modes,
            "targets": [described[target] for target in batch],
            **msgspec.to_builtins(effort),
        }
        limit = 120 + (120 + 4 * effort.seconds) * len(batch)
        done = bench.python(["-m", f"{PACKAGE}.explorer", str(bench.job(job))], {"PYTHONHASHSEED": "0"}, limit)
        answers = {facts["name"]: msgspec.convert(facts, Found) for facts in read_lines(out)}
        said = "it ran out of time" if done.timed_out else done.stderr.strip().rpartition("\n")[2]
        lost = Found(problem=f"the search stopped early: {said or f'status {done.status}'}")
        for _ in batch:
            bench.lab.progress.advance(TASK)
        return [(target, answers.get(target.key, lost)) for target in batch]

    bench.lab.progress.start(TASK, len(targets))
    pool = ThreadPoolExecutor(bench.lab.workers)
    try:
        found = dict(pair for pairs in pool.map(run, batches.values()) for pair in pairs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after an interrupt, closing the lab ends the children
    bench.lab.progress.finish(TASK)
    bench.snapshot.restore()
    return [found[target] for target in targets]
