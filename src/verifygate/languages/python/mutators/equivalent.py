"""Mutants that the text shows to give the same results as the real code."""

import ast

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source.bindings import parameter_for, reachable
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import defaults
from verifygate.languages.python.source.statements import LEAVES, Statement, last_name, shape

_ORDERING = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_FIRST_OF = (("split", "0"), ("rsplit", "-1"), ("most_common", "0"))
_DEFAULTS = {"encode": ("utf-8", "utf8", "strict"), "decode": ("utf-8", "utf8", "strict"), "open": ("r", "rt")}


def is_equivalent(source: Source, statement: Statement, edit: Replacement) -> bool:
    node, own = edit.node, statement.node
    is_the_test = isinstance(own, ast.If) and node is own.test
    if edit.operator == "operator" and isinstance(node, ast.Compare) and len(node.ops) == 1:
        return isinstance(node.ops[0], _ORDERING) and (
            _equality_is_settled(statement, node) or (is_the_test and _clamps(own))
        )
    if edit.operator == "string.wrap":
        return _is_a_set_of_characters(source, node)
    return edit.operator == "number" and is_idle_limit(source, node)


def _equality_is_settled(statement: Statement, comparison: ast.Compare) -> bool:
    """`n > 1`, straight after an arm that took `n == 1`, is also `n >= 1`."""
    equal = shape(ast.Compare(comparison.left, [ast.Eq()], comparison.comparators))
    while (
        (parent := statement.parent) and parent.within(statement.block)[0] is statement and statement.block == "orelse"
    ):
        if shape(getattr(parent.node, "test", None)) == equal:
            return True
        statement = parent
    siblings = statement.parent.within(statement.block) if statement.parent else []
    before = siblings[siblings.index(statement) - 1].node if siblings[:1] not in ([], [statement]) else None
    return isinstance(before, ast.If) and shape(before.test) == equal and isinstance(before.body[-1], LEAVES)


def _clamps(node: ast.If) -> bool:
    """`if n > most: n = most`."""
    match node:
        case ast.If(ast.Compare(left, _, [right]), [ast.Assign([target], value)], []):
            return {shape(left), shape(right)} == {shape(target), shape(value)}
    return False


def _is_a_set_of_characters(source: Source, text: ast.AST) -> bool:
    """Wrapped, it would differ for the letter X alone."""
    match source.parents.get(text):
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
            return container is text
        case ast.Call(ast.Attribute(_, "strip" | "lstrip" | "rstrip"), [characters]):
            return characters is text
    return False


def is_idle_limit(source: Source, node: ast.AST) -> bool:
    """The 1 of `text.split(",", 1)[0]`, of `text.rsplit(",", 1)[-1]` or of `counts.most_common(1)[0]`."""
    call = source.parents.get(node)
    call = source.parents.get(call) if isinstance(call, ast.keyword) else call
    taken = source.parents.get(call) if isinstance(call, ast.Call) else None
    if not (isinstance(taken, ast.Subscript) and isinstance(call, ast.Call) and isinstance(node, ast.Constant)):
        return False
    return type(node.value) is int and (last_name(call), ast.unparse(taken.slice)) in _FIRST_OF


def repeats_the_default(source: Source, call: ast.Call, argument: ast.AST) -> bool:
    """Of an argument that can be left out without moving another."""
    value = argument.value if isinstance(argument, ast.keyword) else argument
    if not isinstance(value, ast.Constant) or not (isinstance(argument, ast.keyword) or argument is call.args[-1]):
        return False
    if targets := reachable(source, call):
        given = (defaults(target[1]).get(parameter_for(target, call, argument) or "") for target in targets)
        return all(default is not None and shape(default) == shape(value) for default in given)
    return is_idle_limit(source, value) or str(value.value).lower() in _DEFAULTS.get(last_name(call), ())
