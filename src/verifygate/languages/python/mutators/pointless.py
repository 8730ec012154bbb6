"""Kinds of mutant whose survival would tell a maintainer nothing, each with the reason."""

import ast
import re
from collections.abc import Iterator

from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.mutators.own import is_last
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.ignored_code import asks_the_platform, is_platform_flag
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, assigned_names, last_name

# Words for people, and arguments whose effect depends on the machine rather than on the code.
_INERT_KEYWORDS = frozenset(
    {"help", "description", "epilog", "metavar", "usage", "doc", "help_text", "verbose_name"}
    | {"stacklevel", "encoding", "maxsize"}
)
_MESSAGE_NAME = re.compile(r"(?:^|_)(?:msg|message)$", re.I)
_WORDING = "wording of a message"


def skipped_nodes(statement: Statement) -> Iterator[tuple[ast.AST, str]]:
    """Parts of a header in which nothing is mutated."""
    node = statement.node
    if isinstance(node, ast.Assert):
        yield node, "assertion"  # no passing run can tell a weaker one
    if isinstance(node, ast.Assign) and _is_message(statement):
        yield node.value, _WORDING
    if isinstance(node, ast.Assign) and _is_automatic_member(statement):
        yield node, "an enum's automatic value"  # whatever else it were, it would be one more member
    if is_platform_flag(node):
        yield node, "platform or version check"
    for part in (node, *statement.header_nodes()):
        if isinstance(part, ast.If | ast.IfExp) and asks_the_platform(part.test):
            yield part.test, "platform or version check"
        elif isinstance(part, ast.keyword) and part.arg in _INERT_KEYWORDS:
            yield part, f"{part.arg}= argument"
        elif isinstance(part, ast.FormattedValue) and part.format_spec:
            yield part.format_spec, "format specification"
        elif isinstance(part, ast.Call) and last_name(part) == "cast" and part.args:
            yield part.args[0], "type annotation"
        elif isinstance(part, ast.Call) and (last_name(part) == "warn" or getattr(node, "exc", None) is part):
            # A test should match part of a message, not all of it. Dropping the whole message is still tried.
            yield from ((argument, _WORDING) for argument in part.args if _is_text(argument))


def _is_automatic_member(statement: Statement) -> bool:
    in_class = statement.parent is not None and isinstance(statement.parent.node, ast.ClassDef)
    bases = map(last_name, statement.parent.node.bases) if statement.parent and in_class else ()
    return "Enum" in bases and ast.unparse(statement.node.value) in ("auto()", "enum.auto()")


def _is_text(node: ast.AST) -> bool:
    parts = ast.walk(node)
    return any(isinstance(part, ast.Constant) and isinstance(part.value, str) and " " in part.value for part in parts)


def _is_message(statement: Statement) -> bool:
    names = assigned_names(statement.node)
    siblings = statement.parent.within(statement.block) if statement.parent else []
    raised = bool(siblings) and isinstance(siblings[-1].node, ast.Raise)
    return raised and any(map(_MESSAGE_NAME.search, names))


def is_pointless(source: Source, statement: Statement, edit: Replacement) -> bool:
    node = edit.node
    if edit.operator == "assignment":
        # None for False, or "" for None, is as falsy as before; True already becomes False.
        return _is_falsy_or_true(getattr(node, "value", None))
    if edit.operator == "argument.removal" and isinstance(node, ast.Call):
        return _is_idle_argument(source, node, edit)
    if isinstance(node, ast.Break):
        loops = (outer for outer in statement.ancestors() if isinstance(outer.node, ast.For | ast.While | ast.AsyncFor))
        loop = next(loops, None)
        in_function = any(isinstance(outer.node, FUNCTIONS) for outer in statement.ancestors())
        return loop is None or not in_function or is_last(loop)  # then `return` is the same as `break`
    return False


def _is_falsy_or_true(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool))


def _is_idle_argument(source: Source, call: ast.Call, edit: Replacement) -> bool:
    try:
        after = ast.parse(f"({edit.text})", mode="eval").body
    except SyntaxError:
        return source.native
    then = [*call.args, *call.keywords]
    now = [ast.dump(part) for part in (*getattr(after, "args", ()), *getattr(after, "keywords", ()))]
    changed = next((part for at, part in enumerate(then) if now[at : at + 1] != [ast.dump(part)]), None)
    if isinstance(changed, ast.keyword):
        if changed.arg in _INERT_KEYWORDS:
            return True
        changed = changed.value
    if last_name(call) == "cast" and (changed is call.args[0] or len(now) < len(then)):
        return True
    # A literal None or False is most often the default, written out.
    return _is_falsy_or_true(changed) and not (getattr(changed, "value", None) is True and len(now) < len(then))
