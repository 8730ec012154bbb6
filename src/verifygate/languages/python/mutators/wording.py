"""Edits, the author's or ours, that alter a message and nothing else."""

import ast

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.mutators.messages import holds_text, is_only_shown, is_text, is_wording
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.edited_statement import former
from verifygate.languages.python.source.effects import effects
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement, parts_of, shape


def is_reworded(code: ChangedCode, statement: Statement) -> bool:
    """Whether the change only put other words around the values that a message showed already."""

    def is_same(old: ast.AST, new: ast.AST) -> bool:
        if is_text(old) and is_wording(code.source, new) and not any(effects(code.source, new)):
            return _is_filled(new) and _values(new) <= _values(old)
        before, after = list(parts_of(old)), list(parts_of(new))
        if not (before and type(old) is type(new) and len(before) == len(after)):
            return shape(old) == shape(new)
        return _names(old) == _names(new) and all(map(is_same, before, after))

    was = former(code, statement)
    return was is not None and shape(was.node) != shape(statement.node) and is_same(was.node, statement.node)


def _is_filled(text: ast.AST) -> bool:
    """An edit to a template can make it disagree with its values, which only running it shows."""
    return not any(isinstance(node, ast.Mod) or getattr(node, "attr", "") == "format" for node in ast.walk(text))


def _values(text: ast.AST) -> set[str]:
    used = (node for node in ast.walk(text) if isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Compare))
    return set(map(shape, used))


def _names(node: ast.AST) -> list[object]:
    return [value for _, value in ast.iter_fields(node) if isinstance(value, str | int)]


def alters_only_a_message(source: Source, statement: Statement, edit: Replacement) -> bool:
    node = edit.node
    if argument := edit.argument:
        value = argument.value if isinstance(argument, ast.keyword) else argument
        return holds_text(source, value) and is_only_shown(source, value)
    if node is getattr(statement.node, "test", None) and isinstance(statement.node, ast.If):
        return all(_sets_a_message(source, inner.node) for inner in statement.children)
    return _sets_a_message(source, node)


def _sets_a_message(source: Source, node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) else None
    return value is not None and is_wording(source, value) and not any(effects(source, value))
