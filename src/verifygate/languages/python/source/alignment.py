"""Two versions of one function, statement against statement."""

import ast
import difflib
from collections.abc import Iterator, Mapping, Sequence

from verifygate.languages.python.source.bindings import definition, literal_of, meaning
from verifygate.languages.python.source.checked_hints import accepted
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.spellings import in_one_statement
from verifygate.languages.python.source.statements import LEAVES, Statement, dotted, shape

_MOST_COMPARISONS = 10_000


def differing(
    old: Source, then: Sequence[Statement], new: Source, now: Sequence[Statement], names: Mapping[str, str]
) -> tuple[list[Statement], list[Statement]]:
    """The statements that are new or do something else, and the old ones that are gone. `names` are renames."""
    before, after = [shape(s.node, names, untyped=True) for s in then], [shape(s.node, untyped=True) for s in now]
    pairs, joined = dict[Statement, Statement](), set[Statement]()
    for kind, start, end, first, last in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        if kind == "equal":
            pairs.update(zip(now[first:last], then[start:end], strict=True))
        elif kind == "replace":
            news = {one: shape(one.node, untyped=True, meant=_meant(new, [one])) for one in now[first:last]}
            for was, one, absorbed in _respelt(old, then[start:end], news, names):
                pairs[one] = was
                joined.update(absorbed)
    pairs = {one: was for one, was in pairs.items() if accepted(old, was.node, names) == accepted(new, one.node)}
    kept = set(pairs.values())
    changed = [s for s in now if s not in pairs or not _stands_where_it_stood(s, pairs, kept)]
    return changed, [statement for statement in then if statement not in kept and statement not in joined]


def _respelt(
    old: Source, olds: Sequence[Statement], news: Mapping[Statement, str], names: Mapping[str, str]
) -> Iterator[tuple[Statement, Statement, list[Statement]]]:
    """In their order, old statements with the new ones that mean the same, and any children that these took in."""
    left = list(news)
    for was in olds if len(olds) * len(news) <= _MOST_COMPARISONS else ():
        meant = _meant(old, [was, *was.children])
        for node, absorbed in ((was.node, []), (in_one_statement(was.node), was.children)):
            text = shape(node, names, untyped=True, meant=meant)
            if one := next((one for one in left if news[one] == text), None):
                del left[: left.index(one) + 1]
                yield was, one, absorbed
                break


def _meant(source: Source, statements: Sequence[Statement]) -> dict[ast.AST, ast.AST]:
    """A constant is its value, and an imported name its whole path, however it was imported."""
    found: dict[ast.AST, ast.AST] = {}
    for node in (node for statement in statements for node in statement.header_nodes()):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load) and _is_dotted(node):
            is_imported = dotted(node).partition(".")[0] in source.imports
            if literal := literal_of(source, node):
                found[node] = literal
            elif is_imported and (path := meaning(source, node)) and not _is_a_variable(source, node):
                found[node] = ast.Name(path)
    return found


def _is_a_variable(source: Source, node: ast.AST) -> bool:
    """An import copies its value, where its module's attribute follows it."""
    _, given = definition(source, node) or (source, None)
    return isinstance(given, ast.Assign | ast.AnnAssign)


def _is_dotted(node: ast.AST) -> bool:
    return _is_dotted(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)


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
    return block == "orelse" and isinstance(outer.node, ast.If) and isinstance(outer.node.body[-1], LEAVES)
