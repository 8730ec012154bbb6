"""The parent's version of an edited statement, and the parts of it that the edit left alone."""

import ast
import difflib
from typing import Any

from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.statements import Statement, assigned_names, shape

_SIMILAR = 0.6
_MOST_CANDIDATES, _MOST_WORDS = 30, 600


def former(code: ChangedCode, statement: Statement) -> Statement | None:
    """The one of its kind that its hunk replaced; among several, the one most like it."""
    if statement.function is statement:
        return code.before.get(statement)
    lines = set(statement.header_lines)
    hunks = [hunk for hunk in code.file.hunks if not lines.isdisjoint(hunk.new)]

    def role(one: Statement) -> tuple[object, ...]:
        return type(one.node), one.unit, assigned_names(one.node), getattr(one.node, "name", None)

    def alike(among: list[Statement], side: str) -> list[Statement]:
        inside = (
            one for one in among if any(line in getattr(hunk, side) for hunk in hunks for line in one.header_lines)
        )
        return [one for one in inside if role(one) == role(statement)]

    def likeness(one: Statement, other: Statement) -> float:
        words = (shape(side.node).split()[:_MOST_WORDS] for side in (one, other))
        return difflib.SequenceMatcher(None, next(words), next(words), autojunk=False).ratio()

    olds = alike(code.removed, "old")
    news = alike(code.statements, "new") if olds else []
    if not (olds and news) or len(olds) + len(news) > _MOST_CANDIDATES:
        return None
    best = max(olds, key=lambda old: likeness(old, statement))
    is_mutual = max(news, key=lambda new: likeness(best, new)) is statement
    return best if len(olds) == len(news) == 1 or (is_mutual and likeness(best, statement) >= _SIMILAR) else None


def unedited_parts(code: ChangedCode, statement: Statement) -> set[ast.AST]:
    """The arguments, entries and operands of `and` or `or` that stand in the same call or list as before.

    Whatever they leave untested, the parent left untested.
    """
    if (key := ("unedited", statement)) not in code.source.memo:
        was = former(code, statement)
        had = {(place, shape(part)) for place, part in _members(was)} if was else set()
        parts = (part for place, part in _members(statement) if had and (place, shape(part)) in had)
        code.source.memo[key] = {node for part in parts for node in ast.walk(part)}
    found: set[ast.AST] = code.source.memo[key]
    return found


def _members(statement: Statement) -> list[tuple[str, Any]]:
    """Each with what gives it its meaning."""
    found: list[tuple[str, Any]] = []
    for node in (statement.node, *statement.header_nodes()):
        match node:
            case ast.Call(function, args, keywords):
                found += [(f"{shape(function)} {at}", arg) for at, arg in enumerate(args)]
                found += [(shape(function), keyword) for keyword in keywords]
            case ast.BoolOp(operator, values):
                found += [(type(operator).__name__, value) for value in values]
            case ast.List(items) | ast.Set(items) | ast.Tuple(items):
                found += [("item", item) for item in items]
            case ast.Dict(keys, values):
                found += [
                    (shape(key), part) for key, value in zip(keys, values, strict=True) for part in (key, value) if part
                ]
            case ast.arguments(args=args, defaults=defaults, kwonlyargs=named, kw_defaults=theirs):
                pairs = (*zip(reversed(args), reversed(defaults), strict=False), *zip(named, theirs, strict=True))
                found += [(arg.arg, default) for arg, default in pairs if default]
    return found
