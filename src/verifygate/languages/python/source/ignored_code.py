"""Code that nobody should be asked to test, each kind with its reason."""

import ast
import re

from verifygate.languages.python.source.bindings import is_stub, meaning
from verifygate.languages.python.source.effects import effects
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.logs import is_log_call, makes_a_logger
from verifygate.languages.python.source.platforms import runs_elsewhere
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, assigned_names, dotted, last_name
from verifygate.languages.python.source.type_aliases import names_a_type

DOCSTRING, LOGGING, TYPING, IMPORT = "docstring", "logging", "type annotation", "import"
NO_COVER, NO_MUTATE, NO_BRANCH = "# pragma: no cover", "# pragma: no mutate", "# pragma: no branch"
EXCLUDED = "excluded by the project's coverage settings"
ELSEWHERE = "runs only on another platform, Python or set of packages"
IMPOSSIBLE = "says that it cannot be reached"
_PRAGMA = re.compile(r"#.*?\bpragma[:\s]\s*(?:[\w -]+,\s*)*no\s*(cover|mutate|branch)\b[:\s]*(block|start|end)?", re.I)
_METADATA = frozenset(
    f"__{name}__"
    for name in ("version", "version_info", "all", "author", "email", "license", "copyright", "credits", "slots", "doc")
)


def pragma(source: Source, line: int) -> tuple[str, str]:
    """`cover`, `mutate` or `branch`, and mutmut's `block`, `start` or `end`; both empty without one."""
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
    if (key := ("quiet", statement)) not in source.memo:
        reason = _surroundings(source, statement) or _hides(source, statement, None) or _inert(source, statement)
        chain = (statement, *statement.ancestors())
        source.memo[key] = reason or (ELSEWHERE if any(runs_elsewhere(source, one) for one in chain) else "")
    return str(source.memo[key])


def _surroundings(source: Source, inner: Statement) -> str:
    return (_hides(source, inner.parent, inner) or _surroundings(source, inner.parent)) if inner.parent else ""


def _hides(source: Source, outer: Statement, inner: Statement | None) -> str:
    """Why `outer` silences its child `inner`, or with None its own header."""
    node = outer.node
    if inner is None or inner.block in ("body", "cases"):
        lines = [line for line in _header_and_closing_line(outer) if _is_code(source, line)]
        if any(pragma(source, line)[0] == "cover" for line in lines):
            return NO_COVER
        if isinstance(node, ast.If) and _is_for_type_checkers(source, node.test):
            return "TYPE_CHECKING block"
        if isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__"):
            return "__main__ guard"
        if any(_is_excluded(source, line) for line in lines if line in outer.header_lines):
            return EXCLUDED
    elif inner.block in ("orelse", "finalbody") and is_hidden_arm(source, outer, inner.block):
        return NO_COVER
    if isinstance(node, FUNCTIONS) and is_stub(node):
        decorators = {last_name(decorator) for decorator in node.decorator_list}
        if "overload" in decorators:
            return "overload"
        if "abstractmethod" in decorators or outer.classes:
            return "abstract body"
    if isinstance(node, ast.ClassDef) and {"Protocol", "TypedDict"} & {last_name(base) for base in node.bases}:
        return TYPING if inner is None or not isinstance(inner.node, FUNCTIONS) else ""
    return ""


def _is_for_type_checkers(source: Source, test: ast.expr) -> bool:
    """A file may set the flag itself, to save importing `typing`."""
    is_off = getattr(getattr(source.names.get("TYPE_CHECKING"), "value", None), "value", None) is False
    return last_name(test) == "TYPE_CHECKING" and (is_off or bool(meaning(source, test)))


def _is_excluded(source: Source, line: int) -> bool:
    """Not by a part of a word, as `pass` is of `password`, though coverage.py would."""
    text = f" {source.lines[line - 1]} "
    spans = (found.span() for pattern in source.exclusions.lines for found in pattern.finditer(text[1:-1]))
    return any(not any(re.fullmatch(r"\w\w", text[edge : edge + 2]) for edge in span) for span in spans)


def is_partial(source: Source, statement: Statement) -> bool:
    """Whether the project says of this `if`, loop or `case` that it need not be seen to go both ways."""
    lines = [line for line in _header_and_closing_line(statement) if _is_code(source, line)]
    listed = (pattern.search(source.lines[line - 1]) for pattern in source.exclusions.branches for line in lines)
    return any(pragma(source, line)[0] == "branch" for line in lines) or any(listed)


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
    return line is not None and (pragma(source, line)[0] == "cover" or _is_excluded(source, line))


def _inert(source: Source, statement: Statement) -> str:
    node = statement.node
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return DOCSTRING
    if isinstance(node, ast.Import | ast.ImportFrom):
        return IMPORT
    if _says_impossible(node) and statement.block in ("orelse", "body") and statement.parent is not statement.function:
        return IMPOSSIBLE
    if is_for_the_log(source, statement) and not any(effects(source, getattr(node, "test", node))):
        return LOGGING
    if names_a_type(source, statement):
        return TYPING
    called_on = dotted(node.value).partition(".")[0] if isinstance(node, ast.Expr) else ""
    if _METADATA.intersection([*assigned_names(node), called_on]):
        return "package metadata"
    return ""


def _says_impossible(node: ast.AST) -> bool:
    match node:
        case ast.Assert(ast.Constant(False)):
            return True
        case ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call):
            return last_name(call) == "assert_never"
    return False


def is_for_the_log(source: Source, statement: Statement) -> bool:
    """A log call, or an `if` that only chooses what to log. Working out what it says may still have effects."""
    node = statement.node
    if isinstance(node, ast.If):
        return all(_inert(source, child) == LOGGING for child in statement.children)
    value = getattr(node, "value", None)
    return is_log_call(source, value) if isinstance(node, ast.Expr) else makes_a_logger(value)
