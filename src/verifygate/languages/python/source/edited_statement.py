"""The parent's version of an edited statement, and the parts of it that the edit left alone."""

import ast
import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.checked_hints import accepted_by_name, checked_hints, limits_in
from verifygate.languages.python.source.nodes import Function, defaults, parameters
from verifygate.languages.python.source.statements import Statement, assigned_names, parts_of, shape

_SIMILAR = 0.6
_MOST_CANDIDATES, _MOST_WORDS = 30, 600


def former(code: ChangedCode, statement: Statement) -> Statement | None:
    """The one of its kind that its hunk replaced; among several, the one most like it."""
    if statement.function is statement:
        return code.before.get(statement)
    if "formers" not in code.source.memo:
        code.source.memo["formers"] = dict(_pairs(code))
    found: Statement | None = code.source.memo["formers"].get(statement)
    return found


def _pairs(code: ChangedCode) -> Iterator[tuple[Statement, Statement]]:
    def by_role(statements: list[Statement], side: str) -> dict[object, list[Statement]]:
        hunks = {
            line: at
            for at, hunk in enumerate(code.file.hunks)
            for line in getattr(hunk, side) or [getattr(hunk, side).start]
        }
        found: dict[object, list[Statement]] = defaultdict(list)
        for one in statements:
            hunk = next((hunks[line] for line in one.header_lines if line in hunks), None)
            found[hunk, type(one.node), one.unit, *assigned_names(one.node), getattr(one.node, "name", "")].append(one)
        return found

    replaced = by_role(code.removed, "old")
    for role, news in by_role(code.statements, "new").items():
        olds = replaced.get(role, [])
        if len(olds) == len(news) == 1:
            yield news[0], olds[0]
        elif olds and len(olds) + len(news) <= _MOST_CANDIDATES:
            likeness = {(old, new): _likeness(old, new) for old in olds for new in news}
            while likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= _SIMILAR:
                yield best[1], best[0]
                likeness = {pair: value for pair, value in likeness.items() if set(pair).isdisjoint(best)}


def _likeness(one: Statement, other: Statement) -> float:
    first, second = (shape(side.node).split()[:_MOST_WORDS] for side in (one, other))
    return difflib.SequenceMatcher(None, first, second, autojunk=False).ratio()


def unedited_parts(code: ChangedCode, statement: Statement) -> set[ast.AST]:
    """The arguments, entries, operands of `and` or `or`, and arms of a ternary that stand where they stood.

    Whatever they leave untested, the parent left untested.
    """
    if (key := ("unedited", statement)) not in code.source.memo:
        was = former(code, statement)
        is_edited = was is not None and shape(was.node) != shape(statement.node)
        parts = (*_kept(was.node, statement.node), *_of_kept_calls(was, statement)) if was and is_edited else ()
        kept = {node for part in (*parts, *_kept_limits(code, statement)) for node in ast.walk(part)}
        if is_only_retyped(code, statement):
            kept.update((statement.node, *statement.header_nodes()))
        code.source.memo[key] = kept
    found: set[ast.AST] = code.source.memo[key]
    return found


def is_new_field(code: ChangedCode, statement: Statement) -> bool:
    is_a_field = isinstance(statement.node, ast.AnnAssign) and bool(checked_hints(code.source, statement.node))
    return is_a_field and former(code, statement) is None


def is_retyped(code: ChangedCode, statement: Statement) -> bool:
    """Whether a field, or a parameter that it had before, now accepts other values."""
    if (key := ("retyped", statement)) not in code.source.memo:
        code.source.memo[key] = _accepts_other_values(code, statement)
    return bool(code.source.memo[key])


def is_only_retyped(code: ChangedCode, statement: Statement) -> bool:
    was = former(code, statement)
    return was is not None and is_retyped(code, statement) and shape(was.node) == shape(statement.node)


def _accepts_other_values(code: ChangedCode, statement: Statement) -> bool:
    if not ((was := former(code, statement)) and code.old):
        return False
    before, after = accepted_by_name(code.old.source, was.node), accepted_by_name(code.source, statement.node)
    sides = (was.node, statement.node)
    old, new = ({one.arg for one in parameters(side)} if isinstance(side, Function) else set() for side in sides)
    return any(before.get(name) != after.get(name) for name in {*before, *after} - (old ^ new))


def _kept_limits(code: ChangedCode, statement: Statement) -> Iterator[ast.AST]:
    was = former(code, statement)
    before = checked_hints(code.old.source, was.node) if was and code.old else {}
    for name, hint in checked_hints(code.source, statement.node).items():
        olds = list(limits_in(before[name])) if name in before else []
        for limit in limits_in(hint):
            same = shape(limit) in map(shape, olds)
            yield from [limit] if same else (part for old in olds for part in _kept(old, limit))


def _of_kept_calls(old: Statement, new: Statement) -> Iterator[ast.AST]:
    """The arguments of each call that the edit only wrapped in something else."""
    calls = ([node for node in side.header_nodes() if isinstance(node, ast.Call)] for side in (old, new))
    for _, call in _aligned(*calls):
        yield from (part for part in parts_of(call) if part is not getattr(call, "func", None))


def _kept(old: ast.AST, new: ast.AST) -> Iterator[ast.AST]:
    if type(old) is not type(new):
        return
    members = _members(old, new)
    for before, after in members or ():
        yield from [after] if shape(before) == shape(after) else _kept(before, after)
    inside = [list(parts_of(side)) for side in (old, new)]
    if members is None and len(inside[0]) == len(inside[1]):
        yield from (part for before, after in zip(*inside, strict=True) for part in _kept(before, after))


def _members(old: Any, new: Any) -> list[tuple[ast.AST, ast.AST]] | None:
    """Those that have the same place in both. None for a kind of node that has no members."""

    def named(before: dict[Any, Any], after: dict[Any, Any]) -> list[tuple[ast.AST, ast.AST]]:
        return [(before[name], part) for name, part in after.items() if name in before]

    if isinstance(new, ast.Call):
        places = ({**dict(enumerate(call.args)), **{one.arg: one for one in call.keywords}} for call in (old, new))
        return named(*places) if shape(old.func) == shape(new.func) else []
    if isinstance(new, ast.Dict):
        keys = named(*({shape(key): key for key in side.keys if key} for side in (old, new)))
        return keys + named(*(dict(zip(map(shape, side.keys), side.values, strict=True)) for side in (old, new)))
    if isinstance(new, Function):
        return named(defaults(old), defaults(new))
    if isinstance(new, ast.IfExp):
        return [(old.test, new.test), (old.body, new.body), (old.orelse, new.orelse)]
    if isinstance(new, ast.BoolOp):
        return _aligned(old.values, new.values) if type(old.op) is type(new.op) else []
    if isinstance(new, ast.List | ast.Set | ast.Tuple):
        return (
            list(zip(old.elts, new.elts, strict=True))
            if len(old.elts) == len(new.elts)
            else _aligned(old.elts, new.elts)
        )
    return None


def _aligned(old: Sequence[ast.expr], new: Sequence[ast.expr]) -> list[tuple[ast.AST, ast.AST]]:
    blocks = difflib.SequenceMatcher(None, list(map(shape, old)), list(map(shape, new))).get_matching_blocks()
    return [(old[a + n], new[b + n]) for a, b, size in blocks for n in range(size)]
