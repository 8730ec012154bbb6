"""A mutant for a changed line that no operator fits: the line undone, or else what it does taken away."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from verifygate.languages.python.mutators.declared import NO_DECORATOR, UNDECORATED
from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source import edited_statement
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import Function, defaults, parameters
from verifygate.languages.python.source.statements import Statement, is_public, last_name, shape

UNDO_LINE, NEVER_CAUGHT = "undo-line", "except.never"
# They speak to type checkers and readers, or only save time.
_SILENT_DECORATORS = frozenset(
    {"overload", "override", "final", "no_type_check", "runtime_checkable", "dataclass_transform", "abstractmethod"}
    | {"wraps", "cache", "lru_cache", "staticmethod", "jit", "njit", "typechecked", "beartype"}
)
_LOCK = re.compile(r"(?i)(?:lock|mutex|semaphore)s?\b")


def fallback_edits(code: ChangedCode, statement: Statement, bare: Collection[int]) -> Iterator[Replacement]:
    """`bare` are its changed lines that have no mutant."""
    source, node, former = code.source, statement.node, edited_statement.former(code, statement)
    is_bare = code.lines_of(statement).issubset(bare)
    if isinstance(node, Function | ast.ClassDef):
        had = _decorators(former.node) if former else {}
        for text, decorator in _decorators(node).items():
            if decorator.lineno in bare and text not in had:
                yield Replacement(NO_DECORATOR, node, *source.span(decorator), UNDECORATED)
    if not (is_bare or (former and _is_reformatted(former, statement))):
        return
    if former and code.old and (not is_bare or _is_worth_undoing(code, former, statement)):
        yield Replacement(
            UNDO_LINE, node, *_header(source, statement), _header_as_if_at(code.old.source, former, source, statement)
        )
    elif edited_statement.is_new_field(code, statement):
        yield Replacement("field.deletion", node, *source.span(node), "pass")
    elif isinstance(node, ast.For):
        yield Replacement("loop.never", node, *source.span(node.iter), "()")
    elif isinstance(node, ast.ExceptHandler) and node.type:
        yield Replacement(NEVER_CAUGHT, node, *source.span(node.type), "()")
    elif isinstance(node, ast.With | ast.AsyncWith) and all(_can_go(source, item) for item in node.items):
        yield Replacement("with.deletion", node, *_header(source, statement), "if True")


def _is_worth_undoing(code: ChangedCode, old: Statement, new: Statement) -> bool:
    before, after = shape(old.node), shape(new.node)
    is_extracted = before != after and (
        _inlined(old, code.removed) == after or _inlined(new, code.statements) == before
    )
    is_other = _behaves_otherwise(old.node, new.node) or _is_called_otherwise(old, new)
    return (is_other and not is_extracted) or edited_statement.is_retyped(code, new)


def _inlined(statement: Statement, edited: Sequence[Statement]) -> str:
    """Its shape, with each variable that the edit set just before it spelt out."""
    siblings = statement.parent.within(statement.block) if statement.parent and statement.function else []
    earlier = reversed(siblings[: siblings.index(statement)] if siblings else [])
    setting = (one.node for one in takewhile(edited.__contains__, earlier) if isinstance(one.node, ast.Assign))
    values = {node.targets[0].id: node.value for node in setting if isinstance(node.targets[0], ast.Name)}
    names = (node for node in statement.header_nodes() if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    return shape(statement.node, meant={node: values[node.id] for node in names if node.id in values})


def _is_called_otherwise(old: Statement, new: Statement) -> bool:
    """Whether a public function's parameter has become, or is no longer, keyword-only or positional-only."""
    if not (isinstance(new.node, Function) and new.function is new and is_public(new, new.node.name)):
        return False
    before, after = (
        {one.arg: (one in side.args.posonlyargs, one in side.args.kwonlyargs) for one in parameters(side)}
        for side in (old.node, new.node)
    )
    return any(after.get(name, kind) != kind for name, kind in before.items() if name not in ("self", "cls"))


def _is_reformatted(old: Statement, new: Statement) -> bool:
    """Whether the edit is to a format specification or an encoding, which no operator alters."""

    def formats(statement: Statement) -> list[str]:
        nodes = list(statement.header_nodes())
        specs = [shape(node.format_spec) for node in nodes if isinstance(node, ast.FormattedValue) and node.format_spec]
        return specs + [shape(node) for node in nodes if isinstance(node, ast.keyword) and node.arg == "encoding"]

    before, after = formats(old), formats(new)
    return len(before) == len(after) and before != after and not isinstance(new.node, ast.Raise)


def _can_go(source: Source, item: ast.withitem) -> bool:
    """A lock is for the concurrency proofs to judge."""
    return item.optional_vars is None and not _LOCK.search(source.segment(item.context_expr))


def _decorators(node: Function | ast.ClassDef) -> dict[str, ast.expr]:
    return {shape(one): one for one in node.decorator_list if last_name(one) not in _SILENT_DECORATORS}


def _behaves_otherwise(old: ast.AST, new: ast.AST) -> bool:
    """A parameter that comes or goes shows in the lines that use it, and new names for the same values in none."""
    if isinstance(old, Function) and isinstance(new, Function):
        before, after = ({name: shape(value) for name, value in defaults(side).items()} for side in (old, new))
        lost = _decorators(old).keys() - _decorators(new).keys()
        return bool(lost) or any(after.get(name, value) != value for name, value in before.items())
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        bases = [{last_name(base) for base in side.bases} - {"Generic", "Protocol", "object"} for side in (old, new)]
        return bases[0] != bases[1] or bool(_decorators(old).keys() - _decorators(new).keys())
    if isinstance(old, ast.For | ast.AsyncFor) and isinstance(new, ast.For | ast.AsyncFor):
        targets = shape(old.target), shape(new.target)
        is_swapped = targets[0] != targets[1] and sorted(targets[0].split()) == sorted(targets[1].split())
        return is_swapped or _items(old.iter) != _items(new.iter)
    is_undone = isinstance(new, ast.With | ast.AsyncWith | ast.ExceptHandler | ast.Assign | ast.AnnAssign | ast.Return)
    return is_undone and shape(old) != shape(new)


def _items(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Attribute(mapping, "keys"), []):
            return shape(mapping)
        case ast.List(items) | ast.Tuple(items):
            return shape(items)
    return shape(node)


def _header(source: Source, statement: Statement) -> tuple[int, int]:
    """Up to the colon, if it has a body."""
    if not statement.children:
        return source.span(statement.node)
    line = source.lines[statement.first_line - 1]
    start, first = source.offset(statement.first_line) + len(line) - len(line.lstrip()), statement.children[0]
    body = source.span(first.node)[0] if first.first_line == first.node.lineno else source.offset(first.first_line)
    colons = (found.start() for found in re.finditer(r"#.*|:", source.text[start:body]) if found[0] == ":")
    return start, start + max(colons, default=0)


def _header_as_if_at(old: Source, former: Statement, new: Source, statement: Statement) -> str:
    def indent(source: Source, one: Statement) -> str:
        line = source.lines[one.first_line - 1]
        return line[: len(line) - len(line.lstrip())]

    start, end = _header(old, former)
    return textwrap.indent(textwrap.dedent(indent(old, former) + old.text[start:end]), indent(new, statement)).lstrip()
