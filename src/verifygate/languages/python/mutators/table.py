"""The operators on one expression or assignment, with the names and the results that mutmut gives them.

Mutants' ids, and so waivers, are made of these texts. mutmut itself needs libcst, which takes a second to import.
"""

import ast
import cmath
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.source.file import Source

_OPERATORS = {
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "//": "/",
    "%": "/",
    "**": "*",
    "<<": ">>",
    ">>": "<<",
    "&": "|",
    "|": "&",
    "^": "&",
}
_OPERATORS |= {f"{old}=": f"{new}=" for old, new in _OPERATORS.items()}
_OPERATORS |= {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "and": "or", "or": "and"}
_KEYWORDS = {"is": "is not", "is not": "is", "in": "not in", "not in": "in", "break": "return", "continue": "break"}
_NAMES = {"True": "False", "False": "True", "deepcopy": "copy"}
_METHODS = {"lower": "upper", "lstrip": "rstrip", "ljust": "rjust", "removeprefix": "removesuffix"}
_METHODS |= {name: f"r{name}" for name in ("find", "index", "partition", "split")}
_METHODS |= {new: old for old, new in _METHODS.items()}
# Between two nodes there is no string, so a `#` starts a comment.
_TOKEN = re.compile(r"#.*|([(),]|\w+|[^\s\w\\(),#]+)")
_STRING = re.compile(r"""#[^\n]*|(\'\'\'|\"\"\"|'|")((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)


class _Change(NamedTuple):
    operator: str
    start: int
    end: int
    text: str
    argument: ast.AST | None = None
    dropped: bool = False


def table_edits(source: Source, node: ast.AST) -> Iterator[Replacement]:
    """Each gives the node's whole text."""
    for one in _changes(source, node):
        start, end = source.span(node)
        text = source.text[start : one.start] + one.text + source.text[one.end : end]
        yield Replacement(one.operator, node, start, end, text, one.argument, one.dropped)


def _changes(source: Source, node: ast.AST) -> Iterator[_Change]:
    match node:
        case ast.Constant(bool()) | ast.Name("deepcopy"):
            yield _Change("name", *source.span(node), _NAMES[source.segment(node)])
        case ast.Constant(int() | float() | complex() as number):
            if isinstance(number, int) or not cmath.isinf(number):
                yield _Change("number", *source.span(node), repr(number + (1j if isinstance(number, complex) else 1)))
        case ast.Constant(str() | bytes()):
            pieces = (piece for piece in _STRING.finditer(source.text, *source.span(node)) if piece[1] in ("'", '"'))
            yield from (_Change("string.wrap", *piece.span(2), f"XX{piece[2]}XX") for piece in pieces)
        case ast.Assign([*_, before], value) | ast.AnnAssign(_, before, ast.expr() as value):
            yield _Change("assignment", *_rest(source, node, before, value), '""' if _is_none(value) else "None")
        case ast.AugAssign(target, _, value):
            start, (gap, sign) = _rest(source, node, target, value)[0], _between(source, target, value)
            last = max([source.span(target)[1], *(one.end() for one in gap if one.end() <= sign[0].start())])
            yield _Change("assignment.augmented", last, start, " = ")
            yield from _swapped(sign)
        case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
            yield _Change("operator.unary", *source.span(node), _without_its_sign(source, node, operand))
        case ast.UnaryOp(_, operand):
            yield from _swapped(_tokens(source, source.span(node)[0], source.span(operand)[0])[:1])
        case ast.BinOp(left, _, right):
            yield from _swapped(_between(source, left, right)[1])
        case ast.BoolOp(_, values):
            for pair in reversed(list(itertools.pairwise(values))):
                yield from _swapped(_between(source, *pair)[1])
        case ast.Compare(left, _, rights):
            for pair in itertools.pairwise([left, *rights]):
                yield from _swapped(_between(source, *pair)[1])
        case ast.Break() | ast.Continue():
            yield from _swapped(_tokens(source, *source.span(node)))
        case ast.Lambda(spec, body):
            parts = (part for part in ast.walk(spec) if hasattr(part, "lineno"))
            final = max(parts, key=lambda part: source.span(part)[1], default=None)
            yield _Change("lambda", *_rest(source, node, final, body), "0" if _is_none(body) else "None")
        case ast.Call():
            yield from _of_a_call(source, node)


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _tokens(source: Source, start: int, end: int) -> list[re.Match[str]]:
    return [found for found in _TOKEN.finditer(source.text, start, end) if found[1]]


def _between(source: Source, left: ast.AST, right: ast.AST) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
    """All the tokens, and those of the operator."""
    tokens = _tokens(source, source.span(left)[1], source.span(right)[0])
    return tokens, [token for token in tokens if token[0] not in "()"]


def _opening(tokens: list[re.Match[str]], otherwise: int) -> int:
    """Where the parentheses begin with which `tokens` end."""
    own = list(itertools.takewhile(lambda token: token[0] == "(", reversed(tokens)))
    return own[-1].start() if own else otherwise


def _rest(source: Source, node: ast.AST, before: ast.AST | None, last: ast.AST) -> tuple[int, int]:
    """The span of a node's `last` part, with its parentheses."""
    (start, end), own = source.span(node), source.span(last)[0]
    return _opening(_tokens(source, source.span(before)[1] if before else start, own), own), end


def _without_its_sign(source: Source, node: ast.AST, operand: ast.expr) -> str:
    """The space that followed it goes after the operand's own operator: ids that waivers hold were made so."""
    start, end = _rest(source, node, None, operand)
    if not isinstance(operand, ast.BoolOp | ast.BinOp | ast.UnaryOp):
        return source.text[start:end]
    *others, last = (part for part in ast.iter_child_nodes(operand) if isinstance(part, ast.expr))
    own = (_between(source, others[-1], last)[1] if others else _tokens(source, *source.span(operand)))[0]
    space = source.text[_tokens(source, source.span(node)[0], start)[0].end() : start]
    return (
        source.text[start : own.end()]
        + space
        + source.text[_rest(source, node, others[-1] if others else None, last)[0] : end]
    )


def _swapped(operator: list[re.Match[str]]) -> Iterator[_Change]:
    words = " ".join(token[0] for token in operator)
    for name, table in (("operator", _OPERATORS), ("keyword", _KEYWORDS)):
        if words in table:
            yield _Change(name, operator[0].start(), operator[-1].end(), table[words])


def _of_a_call(source: Source, call: ast.Call) -> Iterator[_Change]:
    written: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    written.sort(key=source.span)
    if getattr(call.func, "id", "") == "dict":
        for one in itertools.takewhile(lambda one: isinstance(one, ast.keyword) and one.arg, written):
            yield _Change("argument.keyword", end := _tokens(source, *source.span(one))[0].end(), end, "XX")
    spans = list(_argument_spans(source, call, written))
    for one, (start, end) in zip(written, spans, strict=True):
        value = one.value if isinstance(one, ast.keyword) and one.arg else one
        if not (isinstance(value, ast.Starred | ast.keyword) or _is_none(value)):
            own = start if value is one else _rest(source, one, None, value)[0]
            yield _Change("argument.removal", own, end, "None", one)
    starts = [*(start for start, _ in spans), source.span(call)[1] - 1]
    for one, span in zip(written, itertools.pairwise(starts), strict=True) if len(written) > 1 else ():
        yield _Change("argument.removal", *span, "", one, dropped=True)
    if isinstance(call.func, ast.Attribute) and (method := call.func.attr) in _METHODS:
        has_a_limit = len(written) == 2 or any(one.arg == "maxsplit" for one in call.keywords)
        if has_a_limit or not method.endswith("split"):  # without one, both ends give the same
            end = source.span(call.func)[1]
            yield _Change("string.method.swap", end - len(method), end, _METHODS[method])


def _argument_spans(source: Source, call: ast.Call, written: list[ast.expr | ast.keyword]) -> Iterator[tuple[int, int]]:
    """With their own parentheses, and without the call's."""
    after, closing = source.span(call.func)[1], source.span(call)[1]
    for one in written:
        start, end = source.span(one)
        if isinstance(one, ast.GeneratorExp) and end == closing:  # it borrows the call's
            first, last = (
                source.span(one.elt)[0],
                source.span([one.generators[-1].iter, *one.generators[-1].ifs][-1])[1],
            )
            ends = (token.end() for token in _tokens(source, last, end - 1))
            yield _opening(_tokens(source, start + 1, first), first), max([last, *ends])
            return
        opened = [token for token in _tokens(source, after, start) if token[0] == "("][one is written[0] :]
        closers = (token for token in _TOKEN.finditer(source.text, end, closing) if token[0] == ")")
        after = max([end, *(token.end() for token in itertools.islice(closers, len(opened)))])
        yield opened[0].start() if opened else start, after
