"""Turns the changed statements of one file into mutants."""

import ast
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from verifygate.languages.python.mutators.declared import declared_edits, definition_edits
from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.mutators.fallback import fallback_edits
from verifygate.languages.python.mutators.hints import FOR_AN_UNDO, hint
from verifygate.languages.python.mutators.own import FORCE_FALSE, condition_edits, statement_edits, text_edits
from verifygate.languages.python.mutators.pointless import WORDING, is_pointless, passed_over
from verifygate.languages.python.mutators.table import table_edits
from verifygate.languages.python.mutators.undo import UNDO, undone_hunks
from verifygate.languages.python.mutators.wide import wide_edits
from verifygate.languages.python.mutators.wording import alters_only_a_message, is_reworded
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.checked_hints import accepted, limit_nodes, mutable_nodes
from verifygate.languages.python.source.digests import code_digest, own_digest
from verifygate.languages.python.source.edited_statement import (
    former,
    is_new_field,
    is_only_retyped,
    is_retyped,
    unedited_parts,
)
from verifygate.languages.python.source.effects import effects
from verifygate.languages.python.source.file import Source, parse_quietly
from verifygate.languages.python.source.ignored_code import NO_MUTATE, is_for_the_log, quiet_reason, unmutable_lines
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, dotted, shape
from verifygate.model.evidence import Mutant
from verifygate.model.ids import IdMaker, digest
from verifygate.probe.messages import Swap


@dataclass(frozen=True, eq=False)
class Planned:
    """A mutant with its place in the code. An undone hunk has no `edit`, and a `statement` only inside a function."""

    mutant: Mutant
    source: Source
    statement: Statement | None
    edit: Replacement | None

    def content(self) -> bytes:
        mutant = self.mutant
        return self.source.with_lines(mutant.line, mutant.end_line, mutant.mutated).encode(self.source.encoding)

    def literal_default(self) -> int | None:
        """Which of an undecorated function's defaults it replaces, if that is a literal: only a call can use it."""
        statement = self.statement
        if not (
            self.edit and statement and statement.function is statement and isinstance(self.edit.node, ast.Constant)
        ):
            return None
        node = statement.node
        if any(dotted(decorator) not in ("staticmethod", "classmethod") for decorator in node.decorator_list):
            return None
        defaults = [*node.args.defaults, *node.args.kw_defaults]
        return next((at for at, default in enumerate(defaults) if default is self.edit.node), None)

    def swap(self) -> Swap | None:
        """The mutated outermost function, where only its body differs. None for code that runs as it is defined."""
        function = self.statement.function if self.statement else None
        default = self.literal_default()
        if function is None or (self.edit and function is self.statement and default is None):
            return None
        mutant = self.mutant
        text = _replaced(self.source, function, mutant.line, mutant.end_line, mutant.mutated)
        return Swap(mutant.path, function.first_line, function.node.name, function.classes, text, default)


@dataclass
class Batch:
    """`reasons` says, for lines that were passed over on purpose, why."""

    planned: list[Planned] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)


def make_mutants(
    code: ChangedCode, fix: bool = False, wide: Container[int] = (), beside_the_fix: frozenset[int] = frozenset()
) -> Batch:
    """Statements that begin on the lines in `wide` get more operators."""
    source, batch, ids = code.source, Batch(), IdMaker("m")
    hidden = unmutable_lines(source, source.statements)
    seen: dict[tuple[int, int, str], int] = {}
    context = cache(lambda statement: code_digest([statement]))
    header = cache(lambda statement: shape(statement.node))

    def add(
        operator: str, first: int, last: int, text: str, statement: Statement | None, edit: Replacement | None
    ) -> None:
        original = "\n".join(source.lines[first - 1 : last])
        if text == original:
            return
        if (at := seen.setdefault((first, last, _squeezed(text)), len(batch.planned))) < len(batch.planned):
            twin = batch.planned[at]
            if edit and statement and not twin.edit:  # an operator knows better than an undone hunk what would tell
                batch.planned[at] = replace(twin, mutant=replace(twin.mutant, hint=hint(source, statement, edit)))
            return
        unit = statement.unit if statement else "<module>"
        where: tuple[str, ...]
        where = (header(statement), _squeezed(edit.text)) if edit and statement else (_squeezed(original + text),)
        if edit and statement and _is_of_a_hint(code, statement, edit):
            where += (accepted(source, statement.node),)
        around = context(statement.function or statement) if statement else digest(original)
        name = ids(source.path, unit, operator, *where)
        own = own_digest(statement, header) if edit and statement else digest(*where)
        advice = hint(source, statement, edit) if edit and statement else FOR_AN_UNDO
        mutant = Mutant(name, source.path, first, last, operator, original, text, unit, around)
        of_a_message = bool(edit and statement and alters_only_a_message(source, statement, edit))
        mutant = replace(mutant, own_digest=own, hint=advice, of_a_message=of_a_message)
        batch.planned.append(Planned(mutant, source, statement, edit))

    for first, last, texts in undone_hunks(code) if fix else ():
        if beside_the_fix.issuperset(range(first, last + 1)):
            continue
        home = _function_around(code, first, last)
        text = next((text for text in texts if _compiles(source, None, first, last, text)), None)
        if text is not None and hidden.isdisjoint(range(first, last + 1)):
            add(
                UNDO, first, last, text, home if home and _stays_inside(source, home, first, last, text) else None, None
            )

    def add_each(statement: Statement, edits: Iterable[Replacement]) -> Iterator[int]:
        """Yields the lines that got a mutant."""
        for edit in edits:
            first, last = source.line_at(edit.start), source.line_at(edit.end)
            lines = range(first, last + 1)
            if code.lines_of(statement).isdisjoint(lines) or not hidden.isdisjoint(lines):
                continue
            end = source.offset(last) + len(source.lines[last - 1])
            text = source.text[source.offset(first) : edit.start] + edit.text + source.text[edit.end : end]
            if _is_sound(source, statement, edit, first, last, text):
                add(edit.operator, first, last, text, statement, edit)
                yield from lines

    for statement in code.statements:
        if quiet_reason(source, statement):
            continue
        changed = code.lines_of(statement)
        if is_reworded(code, statement):
            batch.reasons.update(dict.fromkeys(changed, WORDING))
            continue
        reasons = dict.fromkeys(changed & hidden, NO_MUTATE)
        edits = _edits(code, statement, changed - hidden, statement.first_line in wide, reasons)
        is_declared = is_new_field(code, statement) or is_retyped(code, statement)  # whatever else is on its line
        bare = changed - set(add_each(statement, edits)) - set(() if is_declared else reasons)
        list(add_each(statement, fallback_edits(code, statement, bare)))
        batch.reasons.update(reasons)
    batch.planned.sort(key=lambda planned: planned.mutant.line)
    return batch


def _is_of_a_hint(code: ChangedCode, statement: Statement, edit: Replacement) -> bool:
    """Its statement's shape leaves the hint out, so its id must name that too."""
    return is_only_retyped(code, statement) or edit.node in limit_nodes(code.source, statement.node)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _edits(
    code: ChangedCode, statement: Statement, lines: frozenset[int], wide: bool, reasons: dict[int, str]
) -> Iterator[Replacement]:
    source, unedited = code.source, unedited_parts(code, statement)
    skipped = passed = passed_over(source, statement)
    reasons.update(
        {
            line: why
            for node, why in skipped.items()
            if hasattr(node, "lineno")
            for line in lines.intersection(_lines(node))
        }
    )
    subject = getattr(statement.node, "test", statement.node)
    if not lines or (statement.node in skipped and not any(effects(source, subject))):
        return
    if isinstance(statement.node, ast.If) and is_for_the_log(source, statement):
        yield Replacement("statement.deletion", subject, *source.span(subject), "False")
        skipped = {**skipped, statement.node: ""}
    skipped = {**skipped, **dict.fromkeys(unedited, "")}
    yield from statement_edits(source, statement)
    if isinstance(statement.node, (*FUNCTIONS, ast.ClassDef)):
        had = former(code, statement)
        old = set(map(shape, mutable_nodes(code.old.source, had))) if had and code.old else set()
        yield from (edit for edit in definition_edits(source, statement.node) if shape(edit.argument) not in old)
    nodes = mutable_nodes(source, statement)
    formatted = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    for node in nodes:
        if node in skipped or (hasattr(node, "lineno") and lines.isdisjoint(_lines(node))):
            continue
        if node in formatted and not _has_true_span(source, node):
            continue
        forced = (
            edit
            for edit in condition_edits(source, node)
            if edit.node not in skipped or _cuts_a_new_arm(node, edit, unedited, passed)
        )
        yield from (edit for edit in forced if not is_pointless(source, statement, edit, unedited))
        yield from text_edits(source, node)
        yield from (edit for edit in declared_edits(source, node) if edit.argument not in skipped)
        for edit in (*table_edits(source, node), *(wide_edits(source, node) if wide else ())):
            if not is_pointless(source, statement, edit, unedited):
                yield edit.narrowed(source.text)


def _cuts_a_new_arm(
    node: ast.AST, forcing: Replacement, unedited: Container[ast.AST], passed: Container[ast.AST]
) -> bool:
    """An old condition is forced all the same where that takes away an arm that was edited."""
    arm = getattr(node, "body" if forcing.operator == FORCE_FALSE else "orelse", None)
    return isinstance(node, ast.IfExp) and node.test not in passed and arm not in unedited


def _lines(node: Any) -> range:
    return range(node.lineno, node.end_lineno + 1)


def _has_true_span(source: Source, node: ast.AST) -> bool:
    """Before Python 3.12, positions inside an f-string can be wrong; and its literal parts are no expressions."""
    if isinstance(node, ast.comprehension):
        return all(_has_true_span(source, test) for test in node.ifs)
    try:
        return isinstance(node, ast.expr) and shape(ast.parse(f"({source.segment(node)})", mode="eval").body) == shape(
            node
        )
    except (SyntaxError, IndexError):
        return False


def _is_sound(source: Source, statement: Statement, edit: Replacement, first: int, last: int, text: str) -> bool:
    """A mutant must compile, and must not turn a generator into a function, which would act without being reached."""
    if "yield" in source.text[edit.start : edit.end] and "yield" not in edit.text:
        owner = next((outer for outer in statement.ancestors() if isinstance(outer.node, FUNCTIONS)), None)
        if owner is None or not any(_yields(other) for other in _own_statements(owner) if other is not statement):
            return False
    is_literal = isinstance(edit.node, ast.Constant) and not statement.function and not statement.children
    if is_literal and '"' not in edit.text:  # checking each literal of a long table would cost its length squared
        return True
    top = statement.function or [statement, *statement.ancestors()][-1]
    if not statement.function and not statement.children:
        top = (
            statement
            if source.lines[statement.first_line - 1].lstrip().startswith(source.segment(statement.node)[:1])
            else top
        )
    return _compiles(source, top, first, last, text)


def _own_statements(owner: Statement) -> Iterator[Statement]:
    for child in owner.children:
        if not isinstance(child.node, (*FUNCTIONS, ast.ClassDef)):
            yield child
            yield from _own_statements(child)


def _yields(statement: Statement) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in statement.header_nodes())


def _replaced(source: Source, around: Statement, first: int, last: int, text: str) -> str:
    return "\n".join([*source.lines[around.first_line - 1 : first - 1], text, *source.lines[last : around.last_line]])


def _as_module(text: str) -> str:
    return f"if 1:\n{text}\n" if text[:1].isspace() else f"{text}\n"


def _compiles(source: Source, around: Statement | None, first: int, last: int, text: str) -> bool:
    def attempt(middle: str) -> bool:
        whole = (
            _as_module(_replaced(source, around, first, last, middle))
            if around
            else source.with_lines(first, last, middle)
        )
        try:
            compile(whole, "<unknown>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return False
        return True

    if attempt(text):
        return True
    # Where our interpreter cannot compile even the original, the project's will say.
    return not attempt("\n".join(source.lines[first - 1 : last]))


def _function_around(code: ChangedCode, first: int, last: int) -> Statement | None:
    return next((f for f in code.functions if f.header_lines.stop <= first and last <= f.last_line), None)


def _stays_inside(source: Source, function: Statement, first: int, last: int, text: str) -> bool:
    """Whether the undone hunk changes this function's body, and nothing else."""
    replaced = _replaced(source, function, first, last, text)
    try:
        body: Any = parse_quietly(_as_module(replaced)).body
    except SyntaxError:
        return False
    body = body[0].body if replaced[:1].isspace() and len(body) == 1 else body
    was_generator = any(map(_yields, function.walk()))
    return len(body) == 1 and shape(body[0]) == shape(function.node) and was_generator == ("yield" in replaced)
