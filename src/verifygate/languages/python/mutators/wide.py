"""cosmic-ray's operators, which widen the set in the hardening and deep-audit modes."""

import ast
import functools
import importlib.util
import re
from collections.abc import Iterator
from typing import Any

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source.file import Source

# Left out: identity comparisons, which small integers and interned strings pass by accident; bitwise and power
# operators in place of arithmetic, which any test kills; and operators that need a whole statement or arguments.
_USEFUL = re.compile(
    r"ReplaceBinaryOperator_\w+_(?:Add|Sub|Mul|Div|FloorDiv|Mod)$"
    r"|ReplaceComparisonOperator_(?:Lt|LtE|Gt|GtE)_(?:Eq|NotEq|Lt|LtE|Gt|GtE)$"
    r"|ReplaceUnaryOperator_Delete_\w+|NumberReplacer"
)


def is_installed() -> bool:
    return importlib.util.find_spec("cosmic_ray") is not None


@functools.cache
def _operators() -> list[tuple[str, Any]]:
    from cosmic_ray.operators.provider import OperatorProvider

    provider = OperatorProvider()
    return [(name, provider[name]()) for name in sorted(provider) if _USEFUL.search(name)]


def wide_edits(source: Source, node: ast.AST) -> Iterator[Replacement]:
    is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
    if not (is_number or isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp)):
        return
    import parso

    start, end = source.span(node)
    text = f"({source.text[start:end]})"

    def parts() -> list[Any]:
        """Parsed anew for each mutant, since an operator may edit the tree in place."""
        inner = parso.parse(text).children[0].children[1]
        return [inner, *(child for child in getattr(inner, "children", ()) if child.type == "operator")]

    for at, part in enumerate(parts()):
        for name, operator in _operators():
            for index, _ in enumerate(operator.mutation_positions(part)):
                fresh = parts()
                target, siblings = fresh[at], fresh[at].parent.children
                root = target.get_root_node()
                siblings[next(n for n, sibling in enumerate(siblings) if sibling is target)] = operator.mutate(
                    target, index
                )
                yield Replacement(f"cosmic-ray.{name}", node, start, end, root.get_code()[1:-1].strip())
