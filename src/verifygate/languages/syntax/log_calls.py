"""A call that writes to a log is never mutated, unless working out what it says has an effect."""

import re

from tree_sitter import Node

from verifygate.languages.syntax.grammar import ancestors, text, walk

_ASSIGNS = frozenset({"assignment_expression", "augmented_assignment_expression", "update_expression"})
_VERBS = """add append apply charge clear close commit create delete dequeue drain enqueue exec execute flush increment
    insert next pop publish push put recv remove reset run save send set shift splice store take unshift update write"""
_ACTS = re.compile(rf"(?i:{'|'.join(_VERBS.split())})(?![a-z])")


def has_a_part_in_an_effect(node: Node, call: Node) -> bool:
    """For a node of a log call, or of its statement: whether it is the whole of them, or lies in what acts."""
    if node.start_byte == call.start_byte and node.end_byte >= call.end_byte:
        return any(map(_acts, walk(call)))
    inside = (one for one in (node, *ancestors(node)) if call.start_byte < one.start_byte < call.end_byte)
    return any(map(_acts, inside))


def _acts(node: Node) -> bool:
    """A call goes by its name. Inside a macro nothing is parsed, so there a name before a bracket is a call."""
    if node.type == "call_expression":
        return bool(_ACTS.match(re.split(r"\W", text(node.children[0]))[-1]))
    if node.type == "token_tree":
        return text(node).startswith("(") and bool(_ACTS.match(text(node.prev_sibling)))
    return node.type in _ASSIGNS
