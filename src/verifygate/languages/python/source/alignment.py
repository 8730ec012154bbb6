"""Two versions of one function, statement against statement."""

import ast
import difflib
from collections.abc import Iterator, Mapping, Sequence

from verifygate.languages.python.source.spellings import in_one_statement
from verifygate.languages.python.source.statements import Statement, shape

_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def differing(
    then: Sequence[Statement], now: Sequence[Statement], names: Mapping[str, str]
) -> tuple[list[Statement], list[Statement]]:
    """The statements that are new or do something else, and the old ones that are gone. `names` are renames."""
    before, after = [shape(s.node, names, untyped=True) for s in then], [shape(s.node, untyped=True) for s in now]
    pairs, joined = dict[Statement, Statement](), set[Statement]()
    for kind, start, end, first, last in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        if kind == "equal":
            pairs.update(zip(now[first:last], then[start:end], strict=True))
        elif kind == "replace":
            for old, new in _joined(then[start:end], dict(zip(now[first:last], after[first:last], strict=True)), names):
                pairs[new] = old
                joined.update(old.children)
    kept = set(pairs.values())
    changed = [s for s in now if s not in pairs or not _stands_where_it_stood(s, pairs, kept)]
    return changed, [statement for statement in then if statement not in kept and statement not in joined]


def _joined(
    olds: Sequence[Statement], news: Mapping[Statement, str], names: Mapping[str, str]
) -> Iterator[tuple[Statement, Statement]]:
    """In their order, the old `if`s that have become one statement, each with that statement."""
    left = list(news)
    for old in olds:
        text = shape(whole, names, untyped=True) if (whole := in_one_statement(old.node)) else None
        if new := next((one for one in left if news[one] == text), None):
            del left[: left.index(new) + 1]
            yield old, new


def _stands_where_it_stood(statement: Statement, pairs: Mapping[Statement, Statement], kept: set[Statement]) -> bool:
    """The same text, moved into or out of a loop or a branch, does something else."""
    now = [(pairs[outer], block, outer) for outer, block in statement.way_in_function() if outer in pairs]
    then = [(outer, block, outer) for outer, block in pairs[statement].way_in_function() if outer in kept]
    if [step[:2] for step in now] == [step[:2] for step in then]:
        return True
    now, then = ([step for step in way if not _is_idle_else(step[2], step[1])] for way in (now, then))
    return [step[:2] for step in now] == [step[:2] for step in then]


def _is_idle_else(outer: Statement, block: str) -> bool:
    """After an arm that always leaves, `else` changes nothing."""
    return block == "orelse" and isinstance(outer.node, ast.If) and isinstance(outer.node.body[-1], _LEAVES)
