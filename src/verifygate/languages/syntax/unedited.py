"""The parts of an edited statement that the edit left alone. What they leave untested, the parent left untested."""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import child, parts, text
from verifygate.languages.syntax.source import SyntaxFile

_BY_POSITION = frozenset({"arguments", "argument_list", "expression_list", "ternary_expression", "tuple_expression"})
_BY_NAME = frozenset({"formal_parameters", "object", "field_initializer_list"})
_JOINS = ("&&", "||", "and", "or")


def unedited_parts(changed: Changed) -> set[Node]:
    """The arguments, entries, operands of `&&` or `||`, and arms of a ternary that stand where they stood."""
    kept: set[Node] = set()
    for hunk in changed.file.hunks:
        had = Counter(place for _, place in _members(changed.old, hunk.old))
        now = list(_members(changed.new, hunk.new))
        has = Counter(place for _, place in now)
        kept.update(node for node, place in now if has[place] <= had[place])
    return kept


def _members(source: SyntaxFile, lines: range) -> Iterator[tuple[Node, object]]:
    """Those that lie wholly on these lines, each with what it says and where."""
    for node in source.nodes_on(lines):
        own, holder = source.lines_of(node), node.parent
        if not (node.is_named and holder and own[0] in lines and own[-1] in lines):
            continue
        if holder.type in _BY_POSITION:
            role: object = parts(holder).index(node)
        elif holder.type in _BY_NAME or holder.type in source.grammar.lists:
            role = ""
        elif (role := text(child(holder, "operator"))) not in _JOINS:
            continue
        callee = text(child(holder.parent, "function") or child(holder.parent, "constructor"))
        yield node, (source.unit_of(node), holder.type, callee, role, source.shape(source.live(node)))
