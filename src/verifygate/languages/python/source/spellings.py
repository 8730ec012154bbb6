"""One spelling for the forms that linters and upgraders turn into each other. Each rewrite keeps the behaviour."""

import ast
import builtins
import re
import string

_CASTS = ("cast", "t.cast", "typing.cast")
_OPPOSITES = {ast.In: ast.NotIn, ast.Is: ast.IsNot}
_FIELDS = {"%s": "{}", "%r": "{!r}", "%%": "%"}
_EMPTY: dict[str, ast.expr] = {"dict": ast.Dict([], []), "list": ast.List([]), "tuple": ast.Tuple([])}


def usual(node: object) -> ast.AST | None:
    """None if it is spelt so already."""
    match node:
        case ast.Call(ast.Name() | ast.Attribute() as name, [kind, value]) if ast.unparse(
            name
        ) in _CASTS and _is_a_type(kind):
            return value
        case ast.Call(ast.Name("zip") as name, arguments, [ast.keyword("strict", ast.Constant(False))]):
            return ast.Call(name, arguments, [])
        case ast.Call(ast.Name(name), [], []) if name in _EMPTY:
            return _EMPTY[name]
        case ast.Call(ast.Name("set"), [ast.List([_, *_] as items) | ast.Tuple([_, *_] as items)], []):
            return ast.Set(items)
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format")):
            return _interpolated(template, node)
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), ast.Tuple(values)):
            marks = [mark for mark in re.findall("%.?", template) if mark != "%%"]
            fields = re.sub("%.|[{}]", lambda found: _FIELDS.get(found[0], found[0] * 2), template)
            is_plain = len(marks) == len(values) and _FIELDS.keys() >= set(marks)
            return _interpolated(fields, ast.Call(node, values, [])) if is_plain else None
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [relation], right)) if type(relation) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(relation)]()], right)
    return None


def _is_a_type(node: ast.expr) -> bool:
    """SQLAlchemy's `cast` takes a column there."""
    name = getattr(node, "attr", getattr(node, "id", "T")).lstrip("_")
    return not isinstance(node, ast.Call) and (name[:1].isupper() or isinstance(getattr(builtins, name, None), type))


def _interpolated(template: str, call: ast.Call) -> ast.AST | None:
    values = {one.arg: one.value for one in call.keywords} | {str(at): one for at, one in enumerate(call.args)}
    parts, numbers = list[ast.expr](), map(str, range(len(template)))
    try:
        for text, name, spec, conversion in string.Formatter().parse(template):
            parts += [ast.Constant(text)] if text else []
            if name is not None:
                how = ast.JoinedStr([ast.Constant(spec)]) if spec else None
                parts.append(
                    ast.FormattedValue(values[name or next(numbers)], ord(conversion) if conversion else -1, how)
                )
    except (KeyError, ValueError):
        return None
    return ast.JoinedStr(parts)


def in_one_statement(node: ast.AST) -> ast.AST | None:
    """An `if` that only chooses a value, as a conditional expression; or one that only holds another, joined to it."""
    match node:
        case ast.If(test, [ast.Assign([target], one)], [ast.Assign([same], other)]) if ast.dump(target) == ast.dump(
            same
        ):
            return ast.Assign([target], ast.IfExp(test, one, other))
        case ast.If(test, [ast.Return(ast.expr() as one)], [ast.Return(ast.expr() as other)]):
            return ast.Return(ast.IfExp(test, one, other))
        case ast.If(test, [ast.If(inner, body, [])], []):
            return ast.If(ast.BoolOp(ast.And(), [*_operands(test), *_operands(inner)]), body, [])
    return None


def _operands(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
