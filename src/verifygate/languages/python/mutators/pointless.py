"""Kinds of mutant whose survival would tell a maintainer nothing, each with the reason."""

import ast
import re
from collections.abc import Container, Iterator

from verifygate.languages.python.mutators.declared import guarded
from verifygate.languages.python.mutators.edit import Replacement
from verifygate.languages.python.mutators.equivalent import is_equivalent, repeats_the_default
from verifygate.languages.python.mutators.messages import is_prose, is_wording, words_in
from verifygate.languages.python.mutators.own import FORCE_TRUE, is_last
from verifygate.languages.python.source.bindings import definition, is_stub, meaning, parameter_for, reachable, reads
from verifygate.languages.python.source.checked_hints import mutable_nodes
from verifygate.languages.python.source.declarations import (
    DESCRIBES,
    declared_by,
    descriptions,
    framework_of_attribute,
    is_the_default,
    only_describes,
)
from verifygate.languages.python.source.effects import effects
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.ignored_code import LOGGING, TYPING, is_for_the_log, is_partial
from verifygate.languages.python.source.nodes import FOR_PEOPLE, parameters
from verifygate.languages.python.source.platforms import answer_here, is_platform_flag, platform_checks
from verifygate.languages.python.source.statements import FUNCTIONS, Statement, is_public, last_name
from verifygate.languages.python.source.type_aliases import is_cast

# For a library's function: arguments whose effect depends on the machine.
_OF_THE_MACHINE = {
    "stacklevel": ".*",
    "encoding": ".*",
    "maxsize": r"(functools\.)?lru_cache",
    "prefix": r"tempfile\.\w+",
}
_GIVES_A_VALUE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return)
_LABELLED = frozenset({"contextvars.ContextVar", "collections.namedtuple", "typing.NamedTuple"})
# Python itself catches these, or words them.
_SIGNALS = frozenset({"AttributeError", "StopIteration", "StopAsyncIteration", "NotImplementedError"})
WORDING, _ASSERTION, _PLATFORM = "wording of a message", "assertion", "platform or version check"
_UNREAD, _LABEL = "an argument that nothing reads", "a name that only `repr` shows"


def passed_over(source: Source, statement: Statement) -> dict[ast.AST, str]:
    """The nodes of a header that get no mutant and no row, each with the reason. An effect is never among them."""
    if (key := ("passed over", statement)) not in source.memo:
        found: dict[ast.AST, str] = {}
        for root, reason in _roots(source, statement):
            acting = effects(source, root) if reason in (LOGGING, _ASSERTION, WORDING, _UNREAD) else ()
            live = {node for effect in acting for node in ast.walk(effect)}
            found = {**{node: reason for node in ast.walk(root) if node not in live}, **found}
        source.memo[key] = found
    known: dict[ast.AST, str] = source.memo[key]
    return known


def _roots(source: Source, statement: Statement) -> Iterator[tuple[ast.AST, str]]:
    node = statement.node
    if is_for_the_log(source, statement):
        yield getattr(node, "test", node), LOGGING
    if isinstance(node, ast.Assert) and not _validates(statement):
        yield node, _ASSERTION  # no passing run can tell a weaker one
    if isinstance(node, ast.Assign) and _is_automatic_member(statement):
        yield node, "an enum's automatic value"  # whatever else it were, it would be one more member
    if is_platform_flag(source, node):
        yield node, _PLATFORM
    if isinstance(node, _GIVES_A_VALUE) and node.value and is_wording(source, node.value):
        yield from ((words, WORDING) for words in words_in(node if isinstance(node, ast.AugAssign) else node.value))
    if isinstance(node, ast.Return) and node.value and statement.unit.endswith(".__repr__"):
        yield node.value, WORDING
    if isinstance(node, ast.Assert) and node.msg:
        yield node.msg, WORDING
    for part in mutable_nodes(source, statement):
        yield from ((described, DESCRIBES) for described in descriptions(source, part))
        if isinstance(part, ast.If | ast.IfExp):
            is_decided = answer_here(source, part.test) is not None
            yield from (
                (check, _PLATFORM) for check in ([part.test] if is_decided else platform_checks(source, part.test))
            )
        elif isinstance(part, ast.FormattedValue) and part.format_spec:
            yield part.format_spec, "format specification"
        elif isinstance(part, ast.Call):
            for argument in (*part.args, *part.keywords):
                value = argument.value if isinstance(argument, ast.keyword) else argument
                # A test should match part of a message, not all of it. Dropping the whole message is still tried.
                is_raised = getattr(node, "exc", None) is part and not isinstance(
                    value, ast.Dict | ast.List | ast.Tuple
                )
                if reason := _why_idle(source, part, argument):
                    yield argument, reason
                elif is_wording(source, value) or (is_raised and is_prose(value)):
                    yield from ((words, WORDING) for words in words_in(value))


def _validates(statement: Statement) -> bool:
    """An `assert` on the value of a public function's argument refuses bad input, as a `raise` would."""
    function, test = statement.function, statement.node.test
    if function is None or not is_public(function, function.node.name):
        return False
    names = {arg.arg for arg in parameters(function.node)} - {"self", "cls"}
    parts = test.values if isinstance(test, ast.BoolOp) else [test]
    return any(reads(part, name) for part in parts if not _narrows_a_type(part) for name in names)


def _narrows_a_type(test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return _narrows_a_type(inner)
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            return True
    return isinstance(test, ast.Call) and last_name(test) in ("isinstance", "issubclass", "callable", "hasattr")


def _is_automatic_member(statement: Statement) -> bool:
    in_class = statement.parent is not None and isinstance(statement.parent.node, ast.ClassDef)
    bases = map(last_name, statement.parent.node.bases) if statement.parent and in_class else ()
    return "Enum" in bases and ast.unparse(statement.node.value) in ("auto()", "enum.auto()")


def _why_idle(source: Source, call: ast.Call, argument: ast.AST) -> str:
    """Why neither an argument's value nor its absence is worth a test."""
    if is_cast(source, call) and call.args[:1] == [argument]:
        return TYPING
    if meaning(source, call.func) in _SIGNALS:
        return WORDING
    if meaning(source, call.func) in _LABELLED and call.args[:1] == [argument]:
        return _LABEL
    if only_describes(source, call, argument):
        return DESCRIBES
    name = argument.arg or "" if isinstance(argument, ast.keyword) else ""
    value = argument.value if isinstance(argument, ast.keyword) else argument
    is_for_people = name in FOR_PEOPLE and (isinstance(value, ast.Constant | ast.Name) or is_prose(value))
    is_known = is_for_people or re.fullmatch(_OF_THE_MACHINE.get(name, "(?!)"), meaning(source, call.func))
    if is_known and not (definition(source, call.func) or reachable(source, call)):
        return f"{name}= argument"
    return _UNREAD if _is_unread(source, call, argument) else ""


def _is_unread(source: Source, call: ast.Call, argument: ast.AST) -> bool:
    """By every implementation that the project has, of which there is one at least."""
    targets = [target for target in reachable(source, call) if not is_stub(target[1])]
    for target in targets:
        name, function = parameter_for(target, call, argument), target[1]
        is_wrapped = any(
            last_name(mark) not in ("staticmethod", "classmethod", "override") for mark in function.decorator_list
        )
        if name is None or is_wrapped or any(reads(function, used) for used in (name, "locals", "vars")):
            return False
    return bool(targets)


def is_pointless(source: Source, statement: Statement, edit: Replacement, unedited: Container[ast.AST]) -> bool:
    node = edit.node
    if is_equivalent(source, statement, edit):
        return True
    if edit.operator == FORCE_TRUE:
        return (
            node is getattr(statement.node, "test", None)
            and not statement.within("orelse")
            and is_partial(source, statement)
        )
    if edit.operator == "assignment":
        # None for False, or "" for None, is as falsy as before; True already becomes False.
        value = getattr(node, "value", None)
        is_declared = bool(value and framework_of_attribute(source, node) and declared_by(source, value))
        return _is_falsy_or_true(value) or _is_empty(value) or is_declared or bool(guarded(source, node))
    if edit.argument and isinstance(node, ast.Call):
        return edit.argument in unedited or _is_idle_argument(source, node, edit.argument, edit.dropped)
    if edit.operator == "operator" and isinstance(node, ast.BoolOp):
        at = edit.narrowed(source.text).start
        after = next(index for index, value in enumerate(node.values) if source.span(value)[0] > at)
        return node.values[after - 1] in unedited and node.values[after] in unedited
    if isinstance(node, ast.Break):
        loops = (outer for outer in statement.ancestors() if isinstance(outer.node, ast.For | ast.While | ast.AsyncFor))
        loop = next(loops, None)
        in_function = any(isinstance(outer.node, FUNCTIONS) for outer in statement.ancestors())
        return loop is None or not in_function or is_last(loop)  # then `return` is the same as `break`
    return False


def _is_falsy_or_true(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool))


def _is_empty(node: ast.AST | None) -> bool:
    return (isinstance(node, ast.Tuple) and not node.elts) or getattr(node, "value", None) in ("", b"")


def _is_idle_argument(source: Source, call: ast.Call, argument: ast.AST, dropped: bool) -> bool:
    if _why_idle(source, call, argument):
        return True
    if dropped and (is_cast(source, call) or repeats_the_default(source, call, argument)):
        return True
    if dropped and is_the_default(source, call, argument):
        return True
    has_a_twin = isinstance(argument, ast.keyword) and len(call.args) + len(call.keywords) > 1
    if not dropped and has_a_twin and declared_by(source, call):
        return True  # there None means what leaving it out does
    value = argument.value if isinstance(argument, ast.keyword) else argument
    if _is_empty(value) and meaning(source, call.func) in ("io.StringIO", "io.BytesIO"):
        return True
    if not dropped and isinstance(value, ast.Constant) and type(value.value) is int:
        return True  # the next number shows as well whether it is pinned, and None often means the same as 0
    # A literal None or False is most often the default, written out.
    return _is_falsy_or_true(value) and not (getattr(value, "value", None) is True and dropped)
