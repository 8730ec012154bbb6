"""Text whose only use is to be read by a person, in an error, a warning or a log."""

import ast

from verifygate.languages.python.source.bindings import (
    definition,
    function_of,
    is_stub,
    meaning,
    parameter_for,
    reachable,
    reads,
)
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.logs import is_log_call
from verifygate.languages.python.source.nodes import Function, spelled
from verifygate.languages.python.source.statements import assigned_names, last_name

_TRANSLATORS = frozenset({"_", "gettext", "ngettext", "gettext_lazy", "dedent"})
_SHOWN = frozenset({"warnings.warn", "warn", "warnings.deprecated", "typing_extensions.deprecated", "sys.exit"})
_ERRORS = ("Error", "Exception", "Warning")
_HOPS = 6


def is_prose(node: ast.AST) -> bool:
    """A code or a key has no space in it."""
    parts = ast.walk(node)
    return any(isinstance(part, ast.Constant) and isinstance(part.value, str) and " " in part.value for part in parts)


def is_text(node: ast.AST) -> bool:
    """Whether the expression makes a string out of prose."""
    match node:
        case ast.Constant() | ast.JoinedStr():
            return is_prose(node)
        case ast.BinOp(left, ast.Add() | ast.Mod(), right) | ast.IfExp(_, left, right):
            return is_text(left) or is_text(right)
        case ast.Call(ast.Attribute(template, "format" | "join")):
            return is_text(template)
        case ast.Call(function, [first, *_]):
            return spelled(function).rpartition(".")[2] in _TRANSLATORS and is_text(first)
    return False


def is_wording(source: Source, value: ast.AST) -> bool:
    return is_text(value) and is_only_shown(source, value)


def holds_text(source: Source, value: ast.AST) -> bool:
    """Text, or a variable that is given some."""
    if not isinstance(value, ast.Name):
        return is_text(value)
    scope = function_of(source, value)
    own = [node for node in (ast.walk(scope) if scope else ()) if value.id in assigned_names(node)]
    return any(is_text(getattr(node, "value", node)) for node in own or [source.names.get(value.id, value)])


def words_in(node: ast.AST) -> list[ast.AST]:
    """A choice between a text and something else, such as an exit status, is logic."""
    if isinstance(node, ast.IfExp) and not (is_text(node.body) and is_text(node.orelse)):
        return [part for arm in (node.body, node.orelse) if is_text(arm) for part in words_in(arm)]
    return [node]


def is_only_shown(source: Source, value: ast.AST, hops: int = _HOPS) -> bool:
    """Follows a value through formatting, variables, and the parameters of the project's functions."""
    outer = source.parents.get(value)
    match outer:
        case ast.Assert():
            return value is outer.msg
        case ast.FormattedValue() | ast.JoinedStr() | ast.BinOp(op=ast.Add() | ast.Mod()) | ast.BoolOp():
            return is_only_shown(source, outer, hops)
        case ast.IfExp():
            return value is not outer.test and is_only_shown(source, outer, hops)
        case ast.Attribute(attr="format"):
            return is_only_shown(source, source.parents[outer], hops)
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) | ast.AugAssign(ast.Name(name)):
            return hops > 0 and _is_variable_shown(source, outer, name, hops - 1)
        case ast.Return() if hops and (function := function_of(source, outer)):
            return _is_result_shown(source, function, hops - 1)
        case ast.keyword() if isinstance(call := source.parents[outer], ast.Call):
            return _is_argument_shown(source, call, outer, hops)
        case ast.Call() if value is not outer.func:
            return _is_argument_shown(source, outer, value, hops)
    return False


def _is_variable_shown(source: Source, assignment: ast.AST, name: str, hops: int) -> bool:
    scope = function_of(source, assignment)
    if scope is None and source.parents[assignment] is not source.tree:
        return False
    modules = source.project.mentioning(name) if scope is None and source.project else [source]
    uses = [(module, use) for module in modules for use in (reads(scope, name) if scope else module.uses.get(name, ()))]
    # `text = f"{text}!"` adds no use, and a test that imports a constant makes none.
    own = [(module, use) for module, use in uses if not _feeds_itself(module, use) and not _is_asserted(module, use)]
    return bool(own) and all(is_only_shown(module, use, hops) for module, use in own)


def _is_result_shown(source: Source, function: Function, hops: int) -> bool:
    """Of a function that returns a complaint, or nothing: its callers ask whether there is one, and show it."""
    project, uses = source.project, list[tuple[Source, ast.AST]]()
    for module in project.mentioning(f"{function.name}(") if project else [source]:
        nodes = () if project and project.is_test(module.path) else module.parents
        for call in (node for node in nodes if isinstance(node, ast.Call) and last_name(node) == function.name):
            scope, names = function_of(module, call), assigned_names(module.parents[call])
            uses += [(module, use) for use in (reads(scope, names[0]) if scope and len(names) == 1 else [call])]
    shown = [(module, use) for module, use in uses if getattr(module.parents[use], "test", None) is not use]
    is_optional = len(shown) < len(uses)
    return is_optional and bool(shown) and all(is_only_shown(module, use, hops) for module, use in shown)


def _feeds_itself(source: Source, use: ast.Name) -> bool:
    node: ast.AST = use
    while isinstance(node, ast.FormattedValue | ast.JoinedStr | ast.BinOp) or node is use:
        node = source.parents[node]
    return isinstance(node, ast.Assign) and spelled(node.targets[0]) == use.id


def _is_asserted(source: Source, use: ast.Name) -> bool:
    scope = function_of(source, use)
    return scope is not None and scope.name.startswith("test") and use.id in source.imports


def _is_argument_shown(source: Source, call: ast.Call, argument: ast.AST, hops: int) -> bool:
    outer, name = source.parents[call], spelled(call.func).rpartition(".")[2]
    if isinstance(outer, ast.Raise) or is_log_call(source, call) or _is_for_a_person(source, call):
        return True
    if name in (*_TRANSLATORS, "format", "str", "repr"):
        return is_only_shown(source, call, hops)
    if _makes_an_error(source, call):
        return True
    targets = [target for target in (reachable(source, call) if hops else ()) if not is_stub(target[1])]
    for target in targets:
        parameter = parameter_for(target, call, argument)
        uses = [use for use in reads(target[1], parameter or "") if not _feeds_itself(target[0], use)]
        if not (uses and all(is_only_shown(target[0], use, hops - 1) for use in uses)):
            return False
    return bool(targets)


def _is_for_a_person(source: Source, call: ast.Call) -> bool:
    """Standard output may be a program's result. Standard error is not."""
    name, given = meaning(source, call.func), {keyword.arg: keyword.value for keyword in call.keywords}
    to_stderr = name == "print" and "file" in given and meaning(source, given["file"]) == "sys.stderr"
    to_stderr |= name.endswith("echo") and getattr(given.get("err"), "value", None) is True
    return to_stderr or name in (*_SHOWN, "sys.stderr.write")


def _makes_an_error(source: Source, call: ast.Call) -> bool:
    """An exception that is raised later, or the base of one that is being made."""
    name = spelled(call.func)
    if name == "super().__init__" and (method := function_of(source, call)):
        name = " ".join(map(spelled, getattr(source.parents[method], "bases", ())))
    return name.endswith(_ERRORS) or _is_an_error_class(source, call.func)


def _is_an_error_class(source: Source, name: ast.AST, hops: int = _HOPS) -> bool:
    home, node = definition(source, name) or (source, None)
    bases = node.bases if isinstance(node, ast.ClassDef) and hops else ()
    return any(spelled(base).endswith(_ERRORS) or _is_an_error_class(home, base, hops - 1) for base in bases)
