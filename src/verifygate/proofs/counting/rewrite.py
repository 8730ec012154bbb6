"""Put a meter on each line of a function without changing what it computes."""

import ast
from typing import Any

MARK = "\0verifygate line "
_SIZED_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Mod: "mod",
    ast.BitOr: "or",
    ast.BitAnd: "and",
    ast.BitXor: "xor",
}
_COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
# The compiler accepts only certain shapes in these fields, or keeps their text.
_VERBATIM = {"annotation", "returns", "pattern", "type_params"}


def metered(statement: ast.stmt) -> ast.stmt:
    """A meter stands in the tree as a marked string constant, which `meter` replaces after compiling."""
    rewritten = _Rewriter().visit(statement)
    return ast.fix_missing_locations(rewritten)  # type: ignore[no-any-return]


def _meter(at: Any, method: str, *arguments: ast.expr | str) -> ast.Call:
    target = ast.Attribute(ast.Constant(f"{MARK}{at.lineno}"), method, ast.Load())
    values = [ast.Constant(value) if isinstance(value, str) else value for value in arguments]
    return ast.copy_location(ast.Call(target, values, []), at)


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        # A class's own statements stay as they are: a temporary name would become an attribute.
        self._in_function = False

    def generic_visit(self, node: ast.AST) -> Any:
        for name, value in ast.iter_fields(node):
            if name in _VERBATIM:
                continue
            if isinstance(value, ast.AST):
                setattr(node, name, self.visit(value))
            elif isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, name, self._block(value))
            elif isinstance(value, list):
                setattr(node, name, [self.visit(item) if isinstance(item, ast.AST) else item for item in value])
        return node

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for statement in statements:
            docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
            if self._in_function and not docstring:
                block.append(ast.copy_location(ast.Expr(_meter(statement, "step")), statement))
            visited = self.visit(statement)
            block += visited if isinstance(visited, list) else [visited]
        return block

    def _scope(self, node: ast.AST) -> Any:
        outer, self._in_function = self._in_function, not isinstance(node, ast.ClassDef)
        self.generic_visit(node)
        self._in_function = outer
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = _scope

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        self.generic_visit(node)
        node.body = ast.BoolOp(ast.And(), [_meter(node, "step"), node.body])
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        self.generic_visit(node)
        node.ifs.insert(0, _meter(node.target, "step"))
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        # The call stays in its own frame, which `super()`, `locals()` and warnings look at.
        node.func = _meter(node, "callee", node.func)
        for keyword in node.keywords:
            if keyword.arg is None:
                keyword.value = _meter(node, "whole", keyword.value)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        name = _SIZED_OPERATORS.get(type(node.op))
        numeric = isinstance(node.right, ast.Constant) and isinstance(node.right.value, int | float)
        if name is None or (numeric and name != "mul"):
            return node
        return _meter(node, "binary", name, node.left, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        operator, right = node.ops[0], node.comparators[0]
        if len(node.ops) > 1 or isinstance(right, ast.Constant):
            return node
        if isinstance(operator, ast.In | ast.NotIn):
            found = _meter(node, "contains", node.left, right)
            return found if isinstance(operator, ast.In) else ast.UnaryOp(ast.Not(), found)
        name = _COMPARISONS.get(type(operator))
        return _meter(node, "compare", name, node.left, right) if name else node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        match node:
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(left) as text, ast.Add(), right)) if name == left:
                node.value = _meter(node, "grow", "add", text, self.visit(right))
                return node
        unpacks = any(isinstance(part, ast.Starred) for part in getattr(node.targets[0], "elts", ()))
        self.generic_visit(node)
        if unpacks:
            node.value = _meter(node, "whole", node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt | list[ast.stmt]:
        name, target = _SIZED_OPERATORS.get(type(node.op)), node.target
        if name is None or not self._in_function:
            return self.generic_visit(node)  # type: ignore[no-any-return]
        value = self.visit(node.value)
        if isinstance(target, ast.Name):
            update = _meter(node, "grow", f"i{name}", ast.Name(target.id, ast.Load()), value)
            return ast.copy_location(ast.Assign([target], update), node)
        # The target's parts must be evaluated once, as they were.
        parts = {"@owner": self.visit(target.value)}
        owner, key = ast.Name("@owner", ast.Load()), ast.Name("@key", ast.Load())
        load: ast.expr
        store: ast.expr
        if isinstance(target, ast.Attribute):
            load, store = (ast.Attribute(owner, target.attr, how) for how in (ast.Load(), ast.Store()))
        else:
            parts["@key"] = ast.Subscript(_meter(node, "keys"), self.visit(target.slice), ast.Load())
            load, store = (ast.Subscript(owner, key, how) for how in (ast.Load(), ast.Store()))
        steps: list[ast.stmt] = [ast.Assign([ast.Name(part, ast.Store())], held) for part, held in parts.items()]
        steps.append(ast.Assign([store], _meter(node, "binary", f"i{name}", load, value)))
        steps.append(ast.Delete([ast.Name(part, ast.Del()) for part in parts]))
        return [ast.copy_location(step, node) for step in steps]

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        sliced = isinstance(node.slice, ast.Slice)
        if isinstance(node.ctx, ast.Load):
            return _meter(node, "made", node) if sliced else node
        if sliced or isinstance(node.ctx, ast.Del):
            node.value = _meter(node, "edited", node.value)
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _meter(node, "each", node.value)
        return node

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        self.generic_visit(node)
        node.value = _meter(node, "whole", node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        self.generic_visit(node)
        pairs = zip(node.keys, node.values, strict=True)
        node.values = [value if key else _meter(node, "whole", value) for key, value in pairs]
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.visit(part.value)
        return _meter(node, "made", node)
