"""The ledger's rows for changed Python code."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from verifygate.files import Read
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.coverage_plan import CoveragePlan, arms
from verifygate.languages.python.mutators.mutants import Planned
from verifygate.languages.python.mutators.own import FORCE_FALSE, FORCE_TRUE
from verifygate.languages.python.mutators.pointless import passed_over
from verifygate.languages.python.mutators.wording import is_reworded
from verifygate.languages.python.source.bindings import meaning
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.digests import code_digest
from verifygate.languages.python.source.edited_statement import unedited_parts
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.ignored_code import (
    EXCLUDED,
    IMPOSSIBLE,
    NO_COVER,
    is_for_the_log,
    is_hidden_arm,
    is_partial,
    keyword_line,
    quiet_reason,
)
from verifygate.languages.python.source.platforms import is_platform_flag
from verifygate.languages.python.source.statements import Statement, assigned_names, is_public, last_name, shape
from verifygate.model.evidence import Mutant, Row, RowKind
from verifygate.model.ids import IdMaker, digest

_TEST_TYPES = {RowKind.ERROR: "Failure", RowKind.SYMBOL: "Contract"}
_ENDLESS = frozenset({"itertools.count", "itertools.cycle", "itertools.repeat"})
_LABEL_WIDTH = 100


@dataclass(frozen=True)
class DraftRow:
    """A row before the run. A test runs it if it raises one of `signals`; a class is also run by naming it.

    The mutants `elsewhere` are its own, and can be killed by a test that takes the other arm.
    """

    row: Row
    signals: tuple[int, ...]
    class_name: str = ""
    elsewhere: frozenset[str] = frozenset()


def draft_rows(code: ChangedCode, sites: CoveragePlan, planned: Sequence[Planned]) -> list[DraftRow]:
    drafter = _Drafter(code, sites, planned)
    return sorted([*drafter.functions(), *drafter.statements()], key=lambda draft: draft.row.line)


def with_tests(draft: DraftRow, coverage: CoverageMap, mutants: Mapping[str, Mutant], read: Read) -> Row:
    row = draft.row
    tests = [test for signal in draft.signals for test in coverage.reaching(signal)]
    if not coverage.is_observed(row.path):
        # No test is seen to run it, so those that notice its mutants stand for it.
        own = (mutants[name] for name in row.mutants if name in mutants and name not in draft.elsewhere)
        tests += [mutant.killed_by for mutant in own if mutant.killed_by]
        row = row if tests else replace(row, note="its code cannot be observed, and no test notices its mutants")
    if not tests and not coverage.at_import.hits.isdisjoint(draft.signals):
        # Every test has run it. Name the first of each file that mentions it, or else the suite's first.
        word = re.compile(rf"\b{re.escape(draft.class_name or row.unit.rpartition('.')[2])}\b".encode())
        firsts = coverage.first_in_each_file
        tests = [name for path, name in firsts.items() if word.search(read(path) or b"")] or list(firsts.values())[:1]
    return replace(row, tests=tuple(tests))


class _Drafter:
    def __init__(self, code: ChangedCode, sites: CoveragePlan, planned: Sequence[Planned]) -> None:
        self._code, self._source, self._sites = code, code.source, sites
        self._ids, self._changed = IdMaker("r"), set(code.statements)
        self._mutants: dict[Statement | None, list[Planned]] = defaultdict(list)
        for one in planned:
            self._mutants[one.statement].append(one)

    def functions(self) -> Iterator[DraftRow]:
        for function in self._code.functions:
            is_asked = is_public(function, function.node.name) and not quiet_reason(self._source, function)
            if is_asked and not self._is_only_reworded(function):
                signals = self._sites.within.get(function, [])
                label, mutants = f"def {function.unit}", self._under([function])
                yield self._draft(
                    function, RowKind.FUNCTION, function.node.lineno, label, "", [function], signals, mutants
                )

    def _is_only_reworded(self, function: Statement) -> bool:
        code, was = self._code, self._code.before.get(function)
        own = [one for one in function.walk() if one in self._changed]
        reworded = bool(own) and all(is_reworded(code, one) for one in own)
        return reworded and len(own) == sum(one.function is was for one in code.removed)

    def statements(self) -> Iterator[DraftRow]:
        for statement in self._code.statements:
            if quiet_reason(self._source, statement) or is_reworded(self._code, statement):
                continue
            yield from self._own_rows(statement)
            lines = self._code.lines_of(statement)
            for node in statement.header_nodes():
                yield from self._expression_rows(statement, node, lines)
            parent = statement.parent
            if parent and parent not in self._changed and parent.within("orelse")[:1] == [statement]:
                is_new_arm = keyword_line(self._source, parent, "orelse") in self._code.file.changed_lines
                yield from self._arm(parent, "orelse") if is_new_arm and isinstance(parent.node, ast.If) else ()

    def _own_rows(self, statement: Statement) -> Iterator[DraftRow]:
        node = statement.node
        if isinstance(node, ast.Raise):
            label = f"raise {last_name(node.exc)}".rstrip()
            signals = [self._sites.signal(node, "before")]
            yield self._draft(
                statement, RowKind.ERROR, node.lineno, label, "", [statement], signals, self._under([statement])
            )
        elif not statement.function and not statement.classes:
            yield from self._symbols(statement)
        for _, block in arms(node):
            yield from self._arm(statement, block)

    def _symbols(self, statement: Statement) -> Iterator[DraftRow]:
        node = statement.node
        is_class = isinstance(node, ast.ClassDef)
        in_private_module = re.search(r"(?:^|/)_(?!_init__)", self._source.path)
        if is_platform_flag(self._source, node) or (in_private_module and not is_class):
            return
        for name in [node.name] if is_class else assigned_names(node):
            if name.startswith("_") or name in self._code.known_names:
                continue
            methods = [signal for inner in statement.walk() for signal in self._sites.within.get(inner, ())]
            signals: Sequence[int | None] = methods or [self._sites.signal(node, "before")]
            label = f"class {name}" if is_class else name
            draft = self._draft(
                statement, RowKind.SYMBOL, node.lineno, label, "", [statement], signals, self._under([statement])
            )
            yield DraftRow(draft.row, draft.signals, name if is_class else "")

    def _arm(self, statement: Statement, block: str) -> Iterator[DraftRow]:
        source, node, members = self._source, statement.node, statement.within(block)
        if is_hidden_arm(source, statement, block) or is_for_the_log(source, statement):
            return
        if getattr(node, "test", None) in passed_over(source, statement):
            return
        if block == "orelse" and (_never_ends(source, node) or (not members and is_partial(source, statement))):
            return
        if members and all(quiet_reason(source, member) in (NO_COVER, EXCLUDED, IMPOSSIBLE) for member in members):
            return
        kind = RowKind.ERROR if isinstance(node, ast.ExceptHandler) else RowKind.BRANCH
        mutants = [one.mutant.id for one in self._mutants[statement]] + self._under(members)
        signals = [self._sites.signal(node, block)]
        label = self._header(statement) + _arm_name(node, block)
        draft = self._draft(
            statement, kind, statement.first_line, label, shape(node) + block, members, signals, mutants
        )
        leaving = FORCE_FALSE if block == "body" else FORCE_TRUE
        others = (one.mutant.id for one in self._mutants[statement] if one.mutant.operator != leaving)
        yield replace(draft, elsewhere=frozenset(others if isinstance(node, ast.If) else ()))

    def _expression_rows(self, statement: Statement, node: Any, lines: frozenset[int]) -> Iterator[DraftRow]:
        if not isinstance(node, ast.IfExp | ast.comprehension):
            return
        unedited = unedited_parts(self._code, statement)
        for _, position in arms(node):
            if node in unedited or (isinstance(node, ast.IfExp) and {node.test, getattr(node, position)} <= unedited):
                continue
            test = node.test if isinstance(node, ast.IfExp) else node.ifs[int(position.split()[1])]
            whole: Any = node if isinstance(node, ast.IfExp) else test
            if lines.isdisjoint(range(whole.lineno, whole.end_lineno + 1)) or test in passed_over(
                self._source, statement
            ):
                continue
            own = {*ast.walk(test), *(ast.walk(getattr(node, position)) if isinstance(node, ast.IfExp) else ())}
            mutants = [one.mutant.id for one in self._mutants[statement] if one.edit and one.edit.node in own]
            arm = _arm_name(node, position) or f": an item is {position.split()[0]}"
            label, signals = f"if {self._text(test)}{arm}", [self._sites.signal(node, position)]
            yield self._draft(
                statement, RowKind.BRANCH, test.lineno, label, shape(test) + position, [statement], signals, mutants
            )

    def _draft(
        self,
        statement: Statement,
        kind: RowKind,
        line: int,
        label: str,
        identity: str,
        excused: list[Statement],
        signals: Sequence[int | None],
        mutants: list[str],
    ) -> DraftRow:
        path, unit = self._source.path, label if kind is RowKind.SYMBOL and " " not in label else statement.unit
        name = self._ids(path, unit, kind, identity or (shape(statement.node) if kind is RowKind.ERROR else label))
        test_type = _TEST_TYPES.get(kind, "Behaviour")
        row = Row(
            name,
            path,
            line,
            unit,
            kind,
            label,
            test_type,
            digest(identity, code_digest(excused)),
            mutants=tuple(mutants),
        )
        return DraftRow(row, tuple(signal for signal in signals if signal is not None))

    def _under(self, statements: list[Statement]) -> list[str]:
        return [one.mutant.id for outer in statements for inner in outer.walk() for one in self._mutants.get(inner, ())]

    def _text(self, node: ast.AST) -> str:
        text = re.sub(r"\s+", " ", re.sub(r"  #.*", "", self._source.segment(node)))
        return text if len(text) <= _LABEL_WIDTH else f"{text[: _LABEL_WIDTH - 3]}..."

    def _header(self, statement: Statement) -> str:
        node = statement.node
        if isinstance(node, ast.If | ast.While):
            return f"{type(node).__name__.lower()} {self._text(node.test)}"
        if isinstance(node, ast.ExceptHandler):
            return f"except {self._text(node.type)}" if node.type else "except"
        if isinstance(node, ast.match_case):
            return f"case {self._text(node.pattern)}"
        return f"for {self._text(node.target)} in {self._text(node.iter)}"


def _arm_name(node: ast.AST, block: str) -> str:
    if isinstance(node, ast.If | ast.IfExp):
        return ": true" if block == "body" else ": false"
    if isinstance(node, ast.For | ast.AsyncFor | ast.While):
        return ": the body runs" if block == "body" else ": the loop runs out"
    return ""


def _never_ends(source: Source, node: ast.AST) -> bool:
    if isinstance(node, ast.While):
        return isinstance(node.test, ast.Constant)
    return isinstance(node, ast.For) and isinstance(node.iter, ast.Call) and meaning(source, node.iter.func) in _ENDLESS
