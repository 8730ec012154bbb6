"""Mutants that take one declared rule away, and leave its neighbours: a permission, a validator, a lock."""

import ast
from collections.abc import Iterator, Sequence

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source import declarations
from verifygate.languages.python.source.bindings import reads
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.frameworks import LOCKS
from verifygate.languages.python.source.nodes import Function, defaults, parameters
from verifygate.languages.python.source.statements import assigned_names, last_name

NO_LOCK, NO_RULE, NO_DECORATOR = "lock.deletion", "rule.deletion", "decorator.deletion"
UNDECORATED = "(lambda defined: defined)"


def declared_edits(source: Source, node: ast.AST) -> Iterator[Replacement]:
    """The `argument` of each is the part that goes."""
    if declarations.takes_a_row_lock(node):
        yield from _unlocked(source, node)
    if isinstance(node, ast.Call) and (framework := declarations.declared_by(source, node)):
        lists = [one.value for one in node.keywords if one.arg in framework.guards]
        for rules in (*lists, *(node.args[:1] if last_name(node) in framework.guards else ())):
            yield from _each_alone(source, node, getattr(rules, "elts", ()))
        for one in (*node.args, *(keyword.value for keyword in node.keywords)):
            for other in (new for old, new in framework.swaps if isinstance(one, ast.Attribute) and one.attr == old):
                end = source.span(one)[1]
                yield Replacement("rule.swap", node, end - len(last_name(one)), end, other, one)
    elif rules := guarded(source, node):
        yield from _each_alone(source, node, rules)


def guarded(source: Source, node: ast.AST) -> Sequence[ast.expr]:
    """The rules that an attribute such as `permission_classes` lists."""
    framework = declarations.framework_of_attribute(source, node)
    is_a_guard = framework is not None and not framework.guards.isdisjoint(assigned_names(node))
    return getattr(getattr(node, "value", None), "elts", ()) if is_a_guard else ()


def _unlocked(source: Source, node: ast.AST) -> Iterator[Replacement]:
    start, end = source.span(node)
    if isinstance(node, ast.Constant):
        for found in declarations.SQL_LOCK.finditer(source.text, start, end):
            yield Replacement(NO_LOCK, node, *found.span(), "", node)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in LOCKS:
        dot = source.text.rindex(".", start, source.span(node.func)[1])
        yield Replacement(NO_LOCK, node, dot, end, LOCKS[node.func.attr], node)


def _each_alone(source: Source, node: ast.AST, rules: Sequence[ast.expr]) -> Iterator[Replacement]:
    """An empty `*()` takes a member's place whatever commas and brackets are around it."""
    for rule in (one for one in rules if not isinstance(one, ast.Dict | ast.Starred)):
        yield Replacement(NO_RULE, node, *source.span(rule), "*()", rule)


def definition_edits(source: Source, node: Function | ast.ClassDef) -> Iterator[Replacement]:
    """Of its decorators, its bases, and the dependencies that it does not read."""

    def guards(part: ast.expr) -> bool:
        framework = declarations.framework_of(source, part)
        return framework is not None and last_name(part) in framework.guards

    for mark in filter(guards, node.decorator_list):
        yield Replacement(NO_DECORATOR, node, *source.span(mark), UNDECORATED, mark)
    if isinstance(node, ast.ClassDef):
        yield from _each_alone(source, node, [base for base in node.bases if guards(base)])
        return
    given = defaults(node)
    for one in (one for one in parameters(node) if not reads(node, one.arg)):  # then it is there for what it checks
        parts = (part for side in (one.annotation, given.get(one.arg)) if side for part in ast.walk(side))
        for call in (
            part for part in parts if isinstance(part, ast.Call) and last_name(part) in ("Depends", "Security")
        ):
            if call.args and declarations.framework_of(source, call):
                yield Replacement(NO_RULE, node, *source.span(call.args[0]), "lambda: None", call)
