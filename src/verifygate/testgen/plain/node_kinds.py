"""What a parameter of a JavaScript or TypeScript function takes: by its type, its default, or what is done with it."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from verifygate.languages.projects import Projects, within
from verifygate.languages.syntax.grammar import child, parts, text
from verifygate.languages.syntax.source import MAX_BYTES, SyntaxFile
from verifygate.testgen.plain.values import ABSENT, BOOLEAN, FRACTION, TEXT, Kind, Sort, choice, fixed, integer

NUMBER = choice(*[integer(32, True)] * 3, FRACTION)
_SCALAR = choice(NUMBER, TEXT)
_FUNCTION = choice(*map(fixed, ("(value) => value", "() => true", "() => false")))
_NAMED = {"string": TEXT, "number": NUMBER, "boolean": BOOLEAN, "true": BOOLEAN, "false": BOOLEAN}
_NAMED |= {"bigint": integer(32, True).within("", "n"), "template_string": TEXT}
_NAMED["Date"] = choice(*(fixed(f'new Date("{day}T12:00:00Z")') for day in ("2020-02-29", "2021-01-01", "2021-12-31")))
_OF_TEXT = (
    r"trim\w*|split|replace\w*|to\w+Case|startsWith|endsWith|charAt|charCodeAt|codePointAt|match\w*|substr\w*|pad\w+"
)
_OF_LISTS = r"map|filter|reduce\w*|forEach|some|every|find\w*|join|sort|push|pop|shift|reverse|flat\w*"
_OF_BOTH = r"length|slice|includes|indexOf|lastIndexOf|concat|at"
_DEEPEST = 4


def _list(item: Kind) -> Kind:
    return Kind(Sort.LIST, (item,), "[", "]")


def _record(fields: list[tuple[str, Kind, bool]]) -> Kind:
    """Of each name, its kind and whether it may be left out."""
    kinds = (choice(*[kind.within(f"{name}: ")] * 2, *[ABSENT] * optional) for name, kind, optional in fields)
    return Kind(Sort.ROW, tuple(kinds), "{ ", " }")


class Parameters:
    def __init__(self, source: SyntaxFile, layout: Projects, folder: str, typed: bool) -> None:
        """In a test that is `typed`, a value whose type is not ours to name is cast."""
        self._source, self._layout, self._folder, self._cast = source, layout, folder, " as never" * typed

    def of(self, function: Node | None, members: Node | None = None) -> Iterator[Kind]:
        """A constructor's parameters are used by the class's `members`, under the same names."""
        code = re.sub(r"\bthis\.[#_]?", "", self._source.code_of(members or function)) if function else ""
        for one in parts(child(function, "parameters")) or filter(None, [child(function, "parameter")]):
            pattern = child(one, "pattern") or child(one, "left") or one
            default = child(one, "value") or child(one, "right")
            if text(pattern) == "this":
                continue
            is_unknown = (
                text(child(one, "type")).lstrip(": ") not in ("", "any", "unknown") and pattern.type != "rest_pattern"
            )
            guessed = (default and _NAMED.get(default.type)) or _used(pattern, code).within("", self._cast * is_unknown)
            kind = self._typed(child(one, "type")) or guessed
            if pattern.type == "rest_pattern":
                yield Kind(Sort.LIST, kind.inner if kind.sort is Sort.LIST else (kind,))
            else:
                yield choice(kind, kind, ABSENT) if default or one.type == "optional_parameter" else kind

    @cached_property
    def _typed_files(self) -> list[str]:
        paths = (path for path in self._layout.paths if within(path, self._folder) and re.search(r"\.[cm]?tsx?$", path))
        return sorted(paths, key=lambda path: (path != self._source.path, path))

    def _declared(self, name: str) -> Node | None:
        head = re.compile(rf"(?m)^(?:export )?(?:declare )?(?:type|interface|(?:const )?enum) {re.escape(name)}\b")
        for path in self._typed_files:
            if len(code := self._layout.read(path)) < MAX_BYTES and head.search(code):
                tops = parts(SyntaxFile(path, code.encode(), self._source.grammar).root)
                named = (child(top, "declaration") or top for top in tops)
                one = next((one for one in named if text(child(one, "name")) == name), None)
                return child(one, "value") or child(one, "body")
        return None

    def _typed(self, node: Node | None, depth: int = 0) -> Kind | None:
        if node is None or depth > 2 * _DEEPEST:
            return None
        if (code := text(node)) in _NAMED and node.type != "literal_type":
            return _NAMED[code]
        inner = [
            self._typed(one, depth + 1)
            for one in parts(child(node, "type_arguments") or node)
            if node.type != "object_type"
        ]
        match node.type, text(child(node, "name")):
            case "literal_type", _:
                return fixed(code)
            case ("type_annotation" | "parenthesized_type" | "readonly_type", _) | (
                "generic_type",
                "Readonly" | "Partial",
            ):
                return inner[0]
            case "union_type", _:
                kinds = [
                    kind
                    for one in inner
                    if one
                    for kind in (one.inner if one.sort is Sort.CHOICE and not one.before + one.after else [one])
                ]
                return choice(*dict.fromkeys(kinds)) if kinds else None
            case ("array_type", _) | ("generic_type", "Array" | "ReadonlyArray" | "Iterable"):
                return _list(inner[0] or _SCALAR)
            case "generic_type", "Set":
                return _list(inner[0] or _SCALAR).within("new Set(", ")")
            case "generic_type", "Record":
                return Kind(Sort.MAP, (TEXT, inner[-1] or _SCALAR), "{ ", " }")
            case "tuple_type", _:
                return Kind(Sort.ROW, tuple(one or _SCALAR for one in inner), "[", "]")
            case "enum_body", _:
                members = (text(child(one, "value")) or str(at) for at, one in enumerate(parts(node)))
                return choice(*map(fixed, members), *[NUMBER] * (not parts(node))).within("", self._cast)
            case "function_type", _:
                return _FUNCTION
            case "object_type" | "interface_body", _:
                return self._fields(node, depth)
            case "type_identifier" | "generic_type", name:
                return self._typed(self._declared(name or code), depth + 1)
        return None

    def _fields(self, body: Node, depth: int) -> Kind:
        fields = []
        for one in parts(body):
            if one.type == "index_signature":
                return Kind(Sort.MAP, (TEXT, self._typed(child(one, "type"), depth + 1) or _SCALAR), "{ ", " }")
            name, is_optional = text(child(one, "name")), any(part.type == "?" for part in one.children)
            if one.type == "property_signature" and not name.startswith("["):
                fields.append((name, self._typed(child(one, "type"), depth + 1) or _SCALAR, is_optional))
        return _record(fields)


def _used(pattern: Node, code: str) -> Kind:
    if pattern.type != "object_pattern":
        return _by_use(text(pattern).lstrip("."), code, 0)
    entries = ((child(one, "left") or child(one, "key") or one, child(one, "right")) for one in parts(pattern))
    named = ((text(name), default) for name, default in entries if name.type != "rest_pattern")
    return _record(
        [
            (name, (default and _NAMED.get(default.type)) or _by_use(name, code, 1), bool(default))
            for name, default in named
        ]
    )


def _by_use(name: str, code: str, depth: int) -> Kind:
    own = rf"(?<![\w$.]){re.escape(name)}"
    members = list(dict.fromkeys(re.findall(rf"{own}\??\.([\w$]+)", code)))
    fields = [one for one in members if not re.fullmatch(f"{_OF_TEXT}|{_OF_LISTS}|{_OF_BOTH}|toFixed|toString", one)]
    item = re.search(
        rf"([\w$]+) of {own}\b|{own}\.(?:{_OF_LISTS})\(\(?(?:[\w$]+, (?=[\w$]+\) =>[^,]*,))?([\w$]+)\)? ?[=,]", code
    )
    if depth < _DEEPEST and fields:
        return _record(
            [
                (one, _by_use(f"{name}.{one}", code, depth + 1), bool(re.search(rf"\.{one}\s*[?|)]", code)))
                for one in fields
            ]
        )
    if any(re.fullmatch(_OF_TEXT, one) for one in members) or re.search(rf"\.(?:test|exec)\({own}\)", code):
        return TEXT
    if item or any(re.fullmatch(_OF_LISTS, one) for one in members):
        return _list(_by_use(item[1] or item[2], code, depth + 1) if item and depth < _DEEPEST else _SCALAR)
    if members and "toFixed" not in members:
        return choice(TEXT, _list(_SCALAR))
    if re.search(rf"{own}\(", code):
        return _FUNCTION
    if re.search(rf"{own}\s*(?:[-*/%]|<|>(?!>))|(?:[-*/%<]=?|(?<!=)>=?|Math\.\w+\()\s*{own}\b", code):
        return NUMBER
    if re.search(rf"{own}\s*[!=]==?\s*['\"]|switch \({own}\)", code):
        return choice(TEXT, TEXT, NUMBER)
    return (
        BOOLEAN
        if re.search(rf"(?:if \(!?|&& !?|\|\| !?){own}(?:\)| &&)|{own} \? ", code)
        else choice(_SCALAR, _SCALAR, BOOLEAN)
    )
