"""What a function does with a parameter, here and wherever it passes it on: the keys, attributes and items it needs."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from verifygate.languages.python.source.nodes import Function, parameters, spelled
from verifygate.testgen.search.source import Subject

_DEEPEST_CALL = 3
_BUILT_IN = frozenset(dir(builtins))
_TAKES_A_PATH = re.compile(
    r"open|(?:pathlib\.)?Path|os\.(?:path\.\w+|listdir|makedirs|mkdir|walk|remove|chdir|stat)|shutil\.\w+"
)
_PASSES_ON = re.compile(r"sorted|list|tuple|reversed|dict|set|(?:copy\.)?(?:deep)?copy|(?:collections\.)?OrderedDict")
_OF_MAPPINGS = frozenset({"get", "setdefault", "items", "keys", "values", "update"})
# The function that a call goes to, with its file and its parameters, less a receiver.
Resolve = Callable[[ast.Call], tuple[Subject, Function, list[str]] | None]


@dataclass
class Shape:
    """`kinds` are among str, int, bool, list, dict, container and path. `literals` are what it is compared with.

    `classes` are the full names of those that `isinstance` tests it for.
    """

    keys: dict[str, "Shape"] = field(default_factory=lambda: defaultdict(Shape))
    attributes: dict[str, "Shape"] = field(default_factory=lambda: defaultdict(Shape))
    items: list["Shape"] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)
    literals: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    optional: bool = False

    @property
    def item(self) -> "Shape":
        self.items = self.items or [Shape()]
        return self.items[0]


def literals_in(node: ast.AST) -> Iterator[str]:
    """Itself if it is one, and those of a collection of them."""
    for one in getattr(node, "elts", [node]):
        if isinstance(one, ast.Constant) and one.value is not Ellipsis and len(repr(one.value)) <= 80:
            yield repr(one.value)


def _documented(function: Function, name: str) -> list[str]:
    """What the docstring quotes where it describes that parameter."""
    said, names = ast.get_docstring(function) or "", [one.arg for one in parameters(function)]
    about = re.findall(rf"(?m)^.*\b{re.escape(name)}\b.*(?:\n(?: {{4,}}|[(a-z]).*)*", said) if name in names else []
    quoted = re.findall(r"""(``|["'`])([^\n"'`]{1,60})\1""", " ".join(about))
    return [repr(text) for _, text in quoted if text not in names]


class Shapes:
    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve

    def of(self, source: Subject, function: Function, name: str) -> Shape:
        self._seen: set[tuple[ast.AST, str]] = set()
        self._collect(source, function, name, shape := Shape(), _DEEPEST_CALL)
        return shape

    def _collect(self, source: Subject, scope: ast.AST, name: str, shape: Shape, depth: int) -> None:
        if (scope, name) not in self._seen:
            self._seen.add((scope, name))
            shape.literals += _documented(scope, name) if isinstance(scope, Function) else ()
            for node in ast.walk(scope):
                is_read = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
                if is_read and spelled(node) == name:
                    self._follow(source, scope, node, shape, depth)

    def _follow(self, source: Subject, scope: ast.AST, node: ast.AST, shape: Shape, depth: int) -> None:
        parents = source.parsed.parents
        match outer := parents[node]:
            case ast.Subscript(value, ast.Constant(str(key))) if value is node:
                self._follow(source, scope, outer, shape.keys[key], depth)
            case ast.Subscript(value, index) if value is node and not isinstance(index, ast.Slice):
                self._follow(source, scope, outer, shape.item, depth)
            case ast.Attribute(_, name) if getattr(parents[outer], "func", None) is outer:
                self._called(source, scope, parents[outer], name, shape, depth)
            case ast.Attribute(_, name):
                self._follow(source, scope, outer, shape.attributes[name], depth)
            case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()]) if key.isidentifier():
                shape.keys[key].optional = True
            case ast.Compare(ast.Name() | ast.Attribute(), [ast.In() | ast.NotIn()], [holder]) if holder is node:
                shape.kinds.add("container")
            case ast.Compare(left, _, others):
                shape.literals += [text for one in (left, *others) for text in literals_in(one)]
            case ast.For(target, iterable) | ast.comprehension(target, iterable) if iterable is node:
                shape.kinds.add("list")
                self._collect(source, scope, spelled(target), shape.item, depth)
            case ast.Call(ast.Name("hasattr" | "getattr"), [holder, ast.Constant(str(name)), *_]) if holder is node:
                shape.attributes[name].optional = True
            case ast.Call(ast.Name("isinstance"), [holder, kinds]) if holder is node:
                names = [source.parsed.resolve(one) for one in getattr(kinds, "elts", [kinds])]
                shape.classes += [
                    one if "." in one else f"{source.module}.{one}" for one in names if one not in _BUILT_IN
                ]
            case ast.Assign([target]) | ast.AnnAssign(target) | ast.NamedExpr(target):
                home = parents.get(scope, scope) if spelled(target).startswith("self.") else scope
                self._collect(source, home, spelled(target), shape, depth)
            case ast.BoolOp():
                self._follow(source, scope, outer, shape, depth)
            case ast.If() | ast.IfExp() | ast.While() | ast.UnaryOp(ast.Not()):
                shape.kinds.add("bool")
            case ast.BinOp(_, ast.Sub() | ast.Mult() | ast.FloorDiv()) | ast.BinOp(_, ast.Add(), ast.Constant(int())):
                shape.kinds.add("int")
            case ast.Call() | ast.keyword():
                self._passed(source, scope, node, outer, shape, depth)

    def _called(self, source: Subject, scope: ast.AST, call: ast.AST, method: str, shape: Shape, depth: int) -> None:
        match getattr(call, "args", None):
            case [ast.Constant(str(key)), *_] if method in ("get", "pop", "setdefault"):
                shape.keys[key].optional = True
                self._follow(source, scope, call, shape.keys[key], depth)
            case [] if method in ("items", "values") and (loop := getattr(source.parsed.parents[call], "target", None)):
                shape.kinds.add("dict")
                self._collect(source, scope, spelled(getattr(loop, "elts", [loop])[-1]), shape.item, depth)
            case _ if method == "copy":
                self._follow(source, scope, call, shape, depth)
            case arguments:
                kinds = (kind.__name__ for kind in (str, list) if hasattr(kind, method))
                shape.kinds.update(["dict"] if method in _OF_MAPPINGS else kinds)
                shape.literals += [text for one in arguments or () for text in literals_in(one) if "str" in shape.kinds]

    def _passed(self, source: Subject, scope: ast.AST, node: ast.AST, outer: ast.AST, shape: Shape, depth: int) -> None:
        call = source.parsed.parents[outer] if isinstance(outer, ast.keyword) else outer
        if not isinstance(call, ast.Call) or call.func is node:
            return
        if _TAKES_A_PATH.fullmatch(spelled(call.func)):
            shape.kinds.add("path")
        elif _PASSES_ON.fullmatch(spelled(call.func)):
            self._follow(source, scope, call, shape, depth)
        elif depth and (found := self._resolve(call)):
            positional = (name for name, given in zip(found[2], call.args, strict=False) if given is node)
            if name := getattr(outer, "arg", None) or next(positional, None):
                self._collect(found[0], found[1], name, shape, depth - 1)
