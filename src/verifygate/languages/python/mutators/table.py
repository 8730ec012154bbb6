"""mutmut's operator table, applied to one node's text at a time so that no whole file meets libcst."""

import ast
import functools
import gc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source.file import Source

_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Break, ast.Continue)
_EXPRESSIONS = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.Call, ast.Lambda)
# The case variants die with `string.wrap`, and survive alone only where case does not matter.
# Conditions and cases are covered by our own operators, for statements and ternaries alike.
_UNUSED = frozenset({"string.lower", "string.upper", "if_expression", "match"})


@functools.cache
def load_table() -> list[tuple[type, str, Callable[[Any], Iterable[Any]]]]:
    """Takes most of a second, so the engine calls it while the suite is being collected."""
    gc.disable()
    try:
        from mutmut.mutation.mutators import mutation_operators
    finally:
        gc.enable()
    return [entry for entry in mutation_operators if entry[1] not in _UNUSED]


def table_edits(source: Source, node: ast.AST) -> Iterator[Replacement]:
    is_statement = isinstance(node, _STATEMENTS)
    if not (is_statement or isinstance(node, _EXPRESSIONS) or getattr(node, "id", "") == "deepcopy"):
        return
    table = load_table()
    import libcst as cst

    start, end = source.span(node)
    text = source.text[start:end]
    try:
        # In parentheses an expression may span lines; spans leave its own parentheses out.
        root: Any = cst.parse_statement(text) if is_statement else cst.parse_expression(f"({text})")
    except cst.ParserSyntaxError:
        return
    root = root.body[0] if is_statement else root
    module = cst.Module(body=())
    for part in _own_parts(root):
        for kind, name, operator in table:
            for changed in operator(part) if isinstance(part, kind) else ():
                changed = _with_the_spacing_of(part, changed)
                whole = changed if part is root else root.deep_replace(part, changed)
                code = module.code_for_node(whole)
                edit = Replacement(name, node, start, end, code if is_statement else code[1:-1])
                if name == "argument.removal" and isinstance(node, ast.Call):
                    edit = replace(
                        edit, argument=_taken(node, part, changed), dropped=len(changed.args) < len(part.args)
                    )
                yield edit


def _taken(call: ast.Call, old: Any, new: Any) -> ast.AST:
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    written = sorted(arguments, key=lambda one: (one.lineno, one.col_offset))
    kept = [one.value for one in new.args]
    return next(one for one, was in zip(written, old.args, strict=True) if was.value not in kept)


def _with_the_spacing_of(old: Any, new: Any) -> Any:
    """mutmut makes a fresh operator, which would drop the line break and comment beside the old one."""
    if hasattr(old, "operator") and hasattr(new, "operator") and old.operator is not new.operator:
        return new.with_changes(operator=_with_the_spacing_of(old.operator, new.operator))
    sides = [side for side in ("whitespace_before", "whitespace_after") if hasattr(old, side) and hasattr(new, side)]
    return new.with_changes(**{side: getattr(old, side) for side in sides})


def _own_parts(root: Any) -> Iterator[Any]:
    """The libcst nodes that stand for one `ast` node."""
    import libcst as cst

    if isinstance(root, cst.ConcatenatedString):
        yield root.left
        yield from _own_parts(root.right)
        return
    yield root
    if isinstance(root, cst.Comparison):
        for target in root.comparisons:
            yield from (target, target.operator)
    elif isinstance(root, cst.BooleanOperation):
        left = root.left
        if isinstance(left, cst.BooleanOperation) and not left.lpar and type(left.operator) is type(root.operator):
            yield from _own_parts(left)
