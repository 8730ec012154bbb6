"""The operators that mutmut lacks: deleting a statement, replacing a returned value, forcing a condition."""

import ast
import re
from collections.abc import Iterator

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, Statement

FORCE_TRUE, FORCE_FALSE = "condition.true", "condition.false"


def statement_edits(source: Source, statement: Statement) -> Iterator[Replacement]:
    node = statement.node
    if operator := _deletion(statement):
        yield Replacement(operator, node, *source.span(node), "pass")
    if isinstance(node, ast.Return) and node.value and not _is_singleton(node.value):
        yield Replacement("return.none", node, *source.span(node), "return None")
    if isinstance(node, ast.match_case) and node.guard is None and not _is_wildcard(node.pattern):
        start, end = source.span(node.pattern)
        closing = source.text.index(":", end)
        if "#" not in source.text[end:closing]:
            yield Replacement("case.never", node, start, closing, f"{source.text[start:closing]} if False")


def condition_edits(source: Source, node: ast.AST) -> Iterator[Replacement]:
    """The condition is still evaluated, so only the choice of arm differs."""
    for test in _conditions(node):
        if isinstance(test, ast.Constant):
            continue
        start, end = source.span(test)
        text = source.text[start:end]
        loose = isinstance(test, ast.IfExp | ast.Lambda | ast.NamedExpr | ast.Yield | ast.BoolOp)
        operand = f"({text})" if loose else text
        yield Replacement(FORCE_FALSE, test, start, end, f"{operand} and False")
        if not isinstance(node, ast.While):  # it could only run until its time limit
            yield Replacement(FORCE_TRUE, test, start, end, f"{operand} or True")


def text_edits(source: Source, node: ast.AST) -> Iterator[Replacement]:
    """The table's `string.wrap` passes over f-strings."""
    if isinstance(node, ast.JoinedStr) and any(isinstance(part, ast.Constant) for part in node.values):
        start, _ = source.span(node)
        if opening := re.match(r"""[A-Za-z]*(?:'(?!'')|"(?!""))""", source.segment(node)):
            yield Replacement("string.wrap", node, start + opening.end(), start + opening.end(), "XX")


def _conditions(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.While | ast.IfExp):
        return [node.test]
    if isinstance(node, ast.match_case):
        return [node.guard] if node.guard else []
    return node.ifs if isinstance(node, ast.comprehension) else []


def _deletion(statement: Statement) -> str:
    node = statement.node
    if isinstance(node, ast.Raise):
        return "raise.deletion"
    if isinstance(node, ast.Assert):
        deletable = True
    elif isinstance(node, ast.Assign):
        deletable = not any(isinstance(target, ast.Name | ast.Tuple | ast.List) for target in node.targets)
    elif isinstance(node, ast.Delete):
        deletable = not all(isinstance(target, ast.Name) for target in node.targets)
    elif isinstance(node, ast.Return):
        deletable = (node.value is None or getattr(node.value, "value", 0) is None) and not is_last(statement)
    else:
        deletable = isinstance(node, ast.AugAssign) or (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await | ast.Yield | ast.YieldFrom)
        )
    return "statement.deletion" if deletable else ""


def is_last(statement: Statement) -> bool:
    """Whether the function ends, returning None, as soon as this statement does."""
    parent = statement.parent
    if parent is None or isinstance(parent.node, ast.For | ast.AsyncFor | ast.While | ast.ClassDef):
        return False
    alternative = isinstance(statement.node, ast.ExceptHandler | ast.match_case)
    if not alternative and parent.within(statement.block)[-1] is not statement:
        return False
    if statement.block == "body" and isinstance(parent.node, ast.Try) and parent.node.orelse:
        return False
    return isinstance(parent.node, FUNCTIONS) or is_last(parent)


def _is_singleton(node: ast.AST) -> bool:
    """True and False are swapped by the table, and None is as falsy as False."""
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool))


def _is_wildcard(pattern: ast.pattern) -> bool:
    return isinstance(pattern, ast.MatchAs) and pattern.pattern is None
