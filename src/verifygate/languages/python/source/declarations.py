"""Which framework a call or a class belongs to, and which parts of it only describe."""

import ast
import re
from collections.abc import Iterator

from verifygate.languages.python.source.bindings import around, definition, function_of, meaning
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.frameworks import FRAMEWORKS, LOCKS, Framework
from verifygate.languages.python.source.nodes import Function, members
from verifygate.languages.python.source.statements import assigned_names, last_name

DESCRIBES = "describes a schema or a page"
SQL_LOCK = re.compile(r"(?i)\s+for (?:no key )?(?:update|share)\b(?: of \w+)?(?: nowait| skip locked)?")
_BY_PACKAGE = {package: one for one in FRAMEWORKS for package in one.packages}
_RULES_IN_A_COLUMN = frozenset({"ForeignKey", "CheckConstraint", "Computed"})
_MOST_HOPS = 6


def framework_of(source: Source, node: ast.AST, hops: int = _MOST_HOPS) -> Framework | None:
    """Of a name or a call, through what the project made of it: `router.post` after `router = APIRouter()`."""
    callee = getattr(node, "func", node)
    root = next((inner for inner in ast.walk(callee) if isinstance(inner, ast.Name)), None)
    if root is None or not hops:
        return None
    if found := _BY_PACKAGE.get(meaning(source, root).partition(".")[0]):
        return found
    scopes = (outer for outer in around(source, node) if isinstance(outer, Function))
    local = next(filter(None, (members(scope.body).get(root.id) for scope in scopes)), None)
    home, given = (source, local) if local else definition(source, root) or (source, None)
    value = getattr(given, "value", None)
    return framework_of(home, value, hops - 1) if isinstance(value, ast.Call) else None


def framework_of_class(source: Source, node: ast.ClassDef, hops: int = _MOST_HOPS) -> Framework | None:
    """By its bases, or for a `Meta` by the class around it."""
    if isinstance(outer := source.parents.get(node), ast.ClassDef) and node.name in ("Meta", "Config"):
        return framework_of_class(source, outer, hops)
    for base in (getattr(one, "value", one) if isinstance(one, ast.Subscript) else one for one in node.bases if hops):
        home, given = definition(source, base) or (source, None)
        found = (
            framework_of_class(home, given, hops - 1) if isinstance(given, ast.ClassDef) else framework_of(source, base)
        )
        if found:
            return found
    return None


def framework_of_attribute(source: Source, node: ast.AST) -> Framework | None:
    """Of an assignment in a class's body."""
    owner = source.parents.get(node)
    return framework_of_class(source, owner) if isinstance(owner, ast.ClassDef) and assigned_names(node) else None


def declared_by(source: Source, call: ast.AST) -> Framework | None:
    """A call in a function's body makes data, such as a row with a `title`, unless it is part of a definition there."""
    function = function_of(source, call)
    is_in_a_body = function is not None and any(outer in function.body for outer in around(source, call))
    holder = next((outer for outer in around(source, call) if isinstance(outer, ast.stmt)), None)
    is_defining = isinstance(holder, Function) or isinstance(holder and source.parents.get(holder), ast.ClassDef)
    return framework_of(source, call) if isinstance(call, ast.Call) and (is_defining or not is_in_a_body) else None


def only_describes(source: Source, call: ast.Call, argument: ast.AST) -> bool:
    if (framework := declared_by(source, call)) is None:
        return False
    name = last_name(call)
    if isinstance(argument, ast.keyword):
        return argument.arg in framework.described or (argument.arg == "name" and name.endswith("Constraint"))
    is_a_label = re.fullmatch(r"django\.db\.models\.\w+Field", meaning(source, call.func)) and _is_text(argument)
    is_a_rule = last_name(argument) in _RULES_IN_A_COLUMN or last_name(argument) in dict(framework.swaps)
    is_a_name = name in framework.idle and call.args[0] is argument
    return bool(is_a_label) or is_a_name or (name in framework.laid_out and not is_a_rule)


def descriptions(source: Source, node: ast.AST) -> Iterator[ast.AST]:
    """Whole attributes, calls and labels that only describe. A call's arguments are for `only_describes`."""
    framework, names = framework_of_attribute(source, node), assigned_names(node)
    value = getattr(node, "value", None)
    is_a_field = isinstance(value, ast.Call) and not last_name(value).endswith(("_", "gettext", "gettext_lazy"))
    if framework and framework.attributes.issuperset(names) and not is_a_field:
        yield node
    elif isinstance(node, ast.Call) and (maker := declared_by(source, node)) and last_name(node) in maker.idle:
        yield from () if any(one.arg == "unique" for one in node.keywords) else [node]
    elif isinstance(node, ast.keyword) and node.arg == "choices":
        yield from _labels(getattr(node.value, "elts", ()))
    elif framework and "django" in framework.packages and value:
        is_a_member = any(last_name(base).endswith("Choices") for base in source.parents[node].bases)  # type: ignore[attr-defined]
        is_chosen_from = re.search(rf"\bchoices\s*=\s*[\w.]*\b{names[0]}\b", source.text)
        yield from _labels([value] if is_a_member else getattr(value, "elts", ()) if is_chosen_from else ())


def _labels(pairs: list[ast.expr] | tuple[()]) -> Iterator[ast.AST]:
    return (one.elts[1] for one in pairs if isinstance(one, ast.Tuple) and len(one.elts) == 2 and _is_text(one.elts[1]))


def _is_text(node: ast.AST) -> bool:
    """Or text that is translated."""
    inner = node.args[0] if isinstance(node, ast.Call) and len(node.args) == 1 else node
    return isinstance(inner, ast.Constant) and isinstance(inner.value, str)


def is_the_default(source: Source, call: ast.Call, argument: ast.AST) -> bool:
    framework = framework_of(source, call)
    if not isinstance(argument, ast.keyword):
        return framework is not None and getattr(argument, "value", None) is Ellipsis
    value = getattr(argument.value, "attr", None) or ast.unparse(argument.value)
    return framework is not None and f"{argument.arg}={value}" in framework.defaults


def takes_a_row_lock(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(_, method)) if method in LOCKS:
            return True
        case ast.Call(keywords=keywords):
            return any(one.arg in LOCKS and getattr(one.value, "value", True) for one in keywords)
        case ast.Constant(str(text)):
            return bool(re.search(r"(?is)\bselect\b.*\bfrom\b", text) and SQL_LOCK.search(text))
    return False
