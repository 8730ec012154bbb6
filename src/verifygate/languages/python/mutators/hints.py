"""The test that would tell a mutant from the real code, in the project's own names. Each reads after "Add"."""

import ast

from verifygate.languages.python.mutators.declared import NO_DECORATOR, NO_LOCK
from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.mutators.own import FORCE_FALSE, FORCE_TRUE
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement, last_name

FOR_AN_UNDO = "a case that the parent's version of these lines gets wrong"
_WIDTH = 80
_ORDERING = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def _quoted(node: ast.AST) -> str:
    try:
        text = " ".join(ast.unparse(node).split())
    except (ValueError, AttributeError):  # syntax that only the project's newer Python has
        return "that value"
    return f"`{text}`" if len(text) <= _WIDTH else f"`{text[: _WIDTH - 1]}…`"


def hint(source: Source, statement: Statement, edit: Replacement) -> str:
    node, operator, unit = edit.node, edit.operator, statement.unit
    if operator in (FORCE_TRUE, FORCE_FALSE):
        return f"a case whose result depends on {_quoted(node)} being {str(operator == FORCE_FALSE).lower()}"
    if operator.startswith("undo"):
        return FOR_AN_UNDO
    if operator == NO_LOCK:
        return f"a test in which two clients run `{unit}` at once, such as `proofs.race`"
    if operator.startswith("rule.") and edit.argument:
        return f"a case whose result depends on {_quoted(edit.argument)}, such as one that it refuses"
    if operator == NO_DECORATOR:
        return f"a case that `{unit}` fails without `@{source.text[edit.start : edit.end].partition('(')[0]}`"
    if operator == "statement.deletion" and isinstance(node, ast.expr):
        return f"an assertion on what {_quoted(getattr(node, 'operand', node))} does"
    if isinstance(node, ast.Call) and edit.argument:
        return _of_an_argument(statement, node, edit.argument)
    return _of_a_statement(node, unit) or _of_an_expression(source, node, unit)


def _of_a_statement(node: ast.AST, unit: str) -> str:
    match node:
        case ast.Raise(error):
            return f"a case that fails unless this line raises{f' `{last_name(error)}`' if error else ''}"
        case ast.Assert(test):
            return f"a case in which {_quoted(test)} is false, and that expects the `AssertionError`"
        case ast.Return(None | ast.Constant(None)):
            return "a case in which going on past this `return` would show"
        case ast.Return():
            return f"an assertion on what `{unit}` returns here"
        case ast.Expr(value):
            return f"an assertion on what {_quoted(value)} does"
        case ast.Assign([target, *_]) | ast.AnnAssign(target) | ast.AugAssign(target) | ast.Delete([target, *_]):
            return f"an assertion that depends on what this line does to {_quoted(target)}"
        case ast.For(iter=items):
            return f"a case in which {_quoted(items)} has items, with an assertion on what the loop does"
        case ast.ExceptHandler(kind) if kind:
            return f"a case in which the `try` raises {_quoted(kind)}"
        case ast.With([item, *_]) | ast.AsyncWith([item, *_]):
            return f"an assertion on what {_quoted(item.context_expr)} does on the way in or out"
        case ast.Break() | ast.Continue():
            return "a case in which more items follow the one that takes this way"
    return ""


def _of_an_expression(source: Source, node: ast.AST, unit: str) -> str:
    outer = source.parents.get(node)
    match node:
        case ast.Compare(left, [relation, *_], [right, *_]) if isinstance(relation, _ORDERING):
            return f"a case in which {_quoted(left)} equals {_quoted(right)}"
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return f"one case in which {_quoted(node)} is true and one in which it is false, with different results"
        case ast.BoolOp(_, [first, second, *_]):
            return f"a case in which only one of {_quoted(first)} and {_quoted(second)} is true"
        case ast.BinOp(left, _, right):
            varying = left if isinstance(right, ast.Constant) else right
            return f"an exact assertion that depends on {_quoted(node)}, where {_quoted(varying)} is not 0, 1 or empty"
        case ast.Constant(int() | float() as number) if isinstance(outer, ast.Compare) and type(number) is not bool:
            other = outer.comparators[0] if outer.left is node else outer.left
            return f"cases in which {_quoted(other)} is exactly {number} and {number + 1}"
        case ast.Constant(str() | bytes()) if isinstance(outer, ast.Compare) and node is not outer.left:
            return f"a case in which {_quoted(outer.left)} is {_quoted(node)}, with a result of its own"
        case ast.Constant() if isinstance(outer, ast.arguments):
            name = getattr(source.parents[outer], "name", unit)
            called = unit if unit.endswith(name) else name
            return f"a case that calls `{called}` without this argument, and depends on its being {_quoted(node)}"
        case ast.Constant(str() | bytes()) if isinstance(outer, ast.Compare):
            return f"a case in which only {_quoted(outer)} decides the result"
        case ast.Constant() | ast.JoinedStr():
            while isinstance(outer, ast.Slice | ast.UnaryOp):
                outer = source.parents[outer]
            where = (
                f" in {_quoted(outer)}"
                if isinstance(outer, ast.expr | ast.keyword) and not isinstance(outer, ast.Dict)
                else f" of `{unit}`"
            )
            return f"an assertion that depends on the exact {_quoted(node)}{where}"
    return f"an assertion that depends on the value of {_quoted(node)}"


def _of_an_argument(statement: Statement, call: ast.Call, argument: ast.AST) -> str:
    if getattr(statement.node, "exc", None) is call and last_name(call) != "with_traceback":
        return f"an assertion on the message and fields of this `{last_name(call)}`"
    return f"a case in which it matters that {_quoted(call.func)} gets {_quoted(argument)}"
