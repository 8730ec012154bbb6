"""Edits, the author's or ours, that alter a message and nothing else."""

import ast
import re
from collections.abc import Callable, Iterator

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.mutators.messages import holds_text, is_only_shown, is_text, is_wording
from verifygate.languages.python.source.bindings import reachable
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.edited_statement import former
from verifygate.languages.python.source.effects import effects
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement, parts_of, shape

_ENDS_THE_PROGRAM = re.compile(r"\bexit\(|\bSystemExit\b")


def is_reworded(code: ChangedCode, statement: Statement) -> bool:
    """Whether the change only put other words around the values that a message showed already."""
    if (key := ("reworded", statement)) not in code.source.memo:
        code.source.memo[key] = _is_reworded(code, statement)
    return bool(code.source.memo[key])


def _is_reworded(code: ChangedCode, statement: Statement) -> bool:
    was, source = former(code, statement), code.source
    if was is None:
        return False

    def is_new_text(node: ast.AST) -> bool:
        """Not a template, which an edit can make disagree with its values."""
        outer = source.parents[node]
        is_template = isinstance(outer, ast.Attribute) or isinstance(getattr(outer, "op", None), ast.Mod)
        is_literal = isinstance(node, ast.Constant | ast.JoinedStr) and not is_template
        return is_literal and is_wording(source, node) and not any(effects(source, node))

    olds, news = list(_outermost(was.node, _is_old_text)), list(_outermost(statement.node, is_new_text))
    blanks = dict.fromkeys((*olds, *news), ast.Constant(""))
    if not news or len(olds) != len(news) or shape(was.node, meant=blanks) != shape(statement.node, meant=blanks):
        return False
    return shape(olds) != shape(news) and all(map(_shows_no_more, olds, news))


def _is_old_text(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and not isinstance(node.func, ast.Attribute)
    return is_text(node) and not (is_call or isinstance(node, ast.IfExp))


def _outermost(node: ast.AST, is_wanted: Callable[[ast.AST], bool]) -> Iterator[ast.AST]:
    for part in parts_of(node):
        yield from [part] if is_wanted(part) else _outermost(part, is_wanted)


def _shows_no_more(old: ast.AST, new: ast.AST) -> bool:
    had = set(map(shape, ast.walk(old)))
    fields = (part for part in getattr(new, "values", ()) if isinstance(part, ast.FormattedValue))
    return all(shape(field if field.format_spec else field.value) in had for field in fields)


def alters_only_a_message(source: Source, statement: Statement, edit: Replacement) -> bool:
    """Never in or on the way to a file that ends the program, where having no message means success."""
    node = edit.node
    if argument := edit.argument:
        value = argument.value if isinstance(argument, ast.keyword) else argument
        is_message = holds_text(source, value) and is_only_shown(source, value)
    elif node is getattr(statement.node, "test", None) and isinstance(statement.node, ast.If):
        is_message = all(_sets_a_message(source, inner.node) for inner in statement.children)
    else:
        is_message = _sets_a_message(source, node)
    called = reachable(source, node) if is_message and isinstance(node, ast.Call) else ()
    return is_message and not any(_ENDS_THE_PROGRAM.search(one.text) for one in (source, *(home for home, _ in called)))


def _sets_a_message(source: Source, node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) else None
    return value is not None and is_wording(source, value) and not any(effects(source, value))
