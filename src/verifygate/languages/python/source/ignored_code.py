"""Code that nobody should be asked to test, each kind with its reason."""

import ast
import re

from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, assigned_names, dotted, last_name

DOCSTRING, LOGGING, TYPING, IMPORT = "docstring", "logging", "type annotation", "import"
NO_COVER, NO_MUTATE = "# pragma: no cover", "# pragma: no mutate"

_PRAGMA = re.compile(r"#.*?\bpragma[:\s]\s*(?:[\w -]+,\s*)*no\s*(cover|mutate)\b[:\s]*(block|start|end)?", re.I)
_LOG_CALL = re.compile(
    r"(?:^|[._])(?:log|logger|logging|getLogger|get_logger)\."
    r"(?:debug|info|warning|warn|error|exception|critical|log|trace|isEnabledFor)$",
    re.I,
)
_METADATA = frozenset(
    f"__{name}__"
    for name in ("version", "version_info", "all", "author", "email", "license", "copyright", "credits", "slots", "doc")
)
_TYPE_MAKERS = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType"})
_TYPE_FORMS = frozenset(
    {"Annotated", "Callable", "Dict", "Iterable", "List", "Literal", "Mapping", "Optional", "Sequence", "Set", "Tuple"}
    | {"Type", "Union", "dict", "frozenset", "list", "set", "tuple", "type"}
)
_PLATFORM = re.compile(
    r"^(?:sys\.(?:version_info|platform|implementation)|os\.name|platform\.\w+)|^_?(?:IS_)?WIN(?:DOWS)?$"
)


def pragma(source: Source, line: int) -> tuple[str, str]:
    """`cover` or `mutate`, and mutmut's `block`, `start` or `end`; both empty without one."""
    found = _PRAGMA.search(source.lines[line - 1]) if "#" in source.lines[line - 1] else None
    return (found[1].lower(), (found[2] or "").lower()) if found else ("", "")


def unmutable_lines(source: Source, statements: list[Statement]) -> set[int]:
    """Lines under `# pragma: no mutate`. On a `def` or `class` line, or with `block`, it covers the body too."""
    lines: set[int] = set()
    if not re.search(r"no\s*mutate", source.text, re.I):
        return lines
    inside = False
    for line in range(1, len(source.lines) + 1):
        kind, scope = pragma(source, line)
        if inside or kind == "mutate":
            lines.add(line)
        inside = scope == "start" or (inside and scope != "end")
    for statement in (inner for top in statements for inner in top.walk()):
        whole = isinstance(statement.node, (*FUNCTIONS, ast.ClassDef)) or not statement.children
        for kind, scope in (pragma(source, line) for line in _header_and_closing_line(statement)):
            if kind == "mutate" and (scope == "block" or (whole and not scope)):
                lines.update(range(statement.first_line, statement.last_line + 1))
    return lines


def _header_and_closing_line(statement: Statement) -> range:
    if not statement.children:
        return range(statement.first_line, statement.last_line + 1, max(1, statement.last_line - statement.first_line))
    return range(statement.first_line, max(statement.header_lines.stop, statement.children[0].first_line))


def quiet_reason(source: Source, statement: Statement) -> str:
    """Empty for code that counts."""
    inner = statement
    for outer in statement.ancestors():
        if reason := _hides(source, outer, inner):
            return reason
        inner = outer
    return _hides(source, statement, None) or _inert(statement)


def _hides(source: Source, outer: Statement, inner: Statement | None) -> str:
    """Why `outer` silences its child `inner`, or with None its own header."""
    node = outer.node
    if inner is None or inner.block in ("body", "cases"):
        lines = _header_and_closing_line(outer)
        if any(pragma(source, line)[0] == "cover" and _is_code(source, line) for line in lines):
            return NO_COVER
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            return "TYPE_CHECKING block"
        if isinstance(node, ast.If) and isinstance(node.test, ast.Compare) and dotted(node.test.left) == "__name__":
            return "__main__ guard"
    elif inner.block in ("orelse", "finalbody") and is_hidden_arm(source, outer, inner.block):
        return NO_COVER
    if isinstance(node, FUNCTIONS):
        decorators = {last_name(decorator) for decorator in node.decorator_list}
        if "overload" in decorators:
            return "overload"
        if _is_stub(outer) and ("abstractmethod" in decorators or outer.classes):
            return "abstract body"
    if isinstance(node, ast.ClassDef) and {"Protocol", "TypedDict"} & {last_name(base) for base in node.bases}:
        return TYPING if inner is None or not isinstance(inner.node, FUNCTIONS) else ""
    return ""


def _is_code(source: Source, line: int) -> bool:
    return not source.lines[line - 1].lstrip().startswith("#")


def keyword_line(source: Source, statement: Statement, block: str) -> int | None:
    """The line of the `else:` or `finally:` that opens a block. None for `elif`."""
    members = statement.within(block)
    if not members:
        return None
    previous = statement.children[statement.children.index(members[0]) - 1]
    lines = range(previous.last_line + 1, members[0].first_line + 1)
    return next((line for line in lines if re.match(r"\s*(?:else|finally)\s*:", source.lines[line - 1])), None)


def is_hidden_arm(source: Source, statement: Statement, block: str) -> bool:
    line = keyword_line(source, statement, block)
    return line is not None and pragma(source, line)[0] == "cover"


def _is_stub(function: Statement) -> bool:
    def is_empty(node: ast.AST) -> bool:
        unimplemented = isinstance(node, ast.Raise) and last_name(node.exc) == "NotImplementedError"
        return unimplemented or isinstance(node, ast.Pass) or _is_constant(node)

    return all(is_empty(child.node) for child in function.children)


def _is_constant(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _inert(statement: Statement) -> str:
    node = statement.node
    if _is_constant(node):
        return DOCSTRING
    if isinstance(node, ast.Import | ast.ImportFrom):
        return IMPORT
    if _is_logging(statement):
        return LOGGING
    if _is_typing(statement):
        return TYPING
    called_on = dotted(node.value).partition(".")[0] if isinstance(node, ast.Expr) else ""
    if _METADATA.intersection([*assigned_names(node), called_on]):
        return "package metadata"
    return ""


def _is_logging(statement: Statement) -> bool:
    node = statement.node
    if isinstance(node, ast.If):
        return all(map(_is_logging, statement.children))
    value = getattr(node, "value", None)
    if not isinstance(value, ast.Call):
        return False
    if isinstance(node, ast.Expr):
        return bool(_LOG_CALL.search(dotted(value)))
    return last_name(value) in ("getLogger", "get_logger")


def _is_typing(statement: Statement) -> bool:
    node = statement.node
    if type(node).__name__ == "TypeAlias":
        return True
    if isinstance(node, ast.AnnAssign) and (node.value is None or last_name(node.annotation) == "TypeAlias"):
        return True
    if not isinstance(node, ast.Assign | ast.AnnAssign) or statement.function:
        return False
    value = node.value
    return last_name(value) in _TYPE_MAKERS if isinstance(value, ast.Call) else _is_type_form(value)


def _is_type_form(node: ast.AST | None) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        plain = {"str", "int", "float", "bytes", "bool"}
        sides = (node.left, node.right)
        return any(_is_type_form(s) or dotted(s) in plain or getattr(s, "value", 0) is None for s in sides)
    return isinstance(node, ast.Subscript) and last_name(node) in _TYPE_FORMS


def asks_the_platform(test: ast.AST) -> bool:
    """One interpreter on one machine can take only one arm of such a condition."""
    return any(_PLATFORM.search(dotted(node)) for node in ast.walk(test))


def is_platform_flag(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None and _is_platform_test(node.value)


def _is_platform_test(value: ast.AST) -> bool:
    is_a_test = isinstance(value, ast.Compare | ast.BoolOp) or last_name(value) == "startswith"
    return is_a_test and asks_the_platform(value)
