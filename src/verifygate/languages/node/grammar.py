"""The table for TypeScript, JavaScript and JSX."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from verifygate.languages.syntax.grammar import (
    LOGGING,
    PROBE,
    Arm,
    Declared,
    Grammar,
    Parsed,
    Splice,
    after,
    ancestors,
    around,
    brief,
    child,
    parts,
    swap,
    text,
    walk,
)

_TEST = re.compile(r"(?:[xf]?it|x?test)\b(?!\.(?:describe|step|extend|use|before|after))")
_GROUP = re.compile(r"(?:[xf]?describe|suite|context|test\.describe)\b")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|%[sdifjoOp#$]|\$[\w.#]+")
_LOGGING = re.compile(r"console\.(?:debug|trace)|(?:this\.)?_?(?:log|logger)\.(?:trace|debug|info|warn|error)|debug")
_NAMED_BY = {"variable_declarator": "name", "pair": "key", "assignment_expression": "left"}
_NAMED_BY |= {"public_field_definition": "name", "field_definition": "property"}
_TYPES = """type_annotation type_arguments type_parameters type_alias_declaration interface_declaration
    ambient_declaration function_signature method_signature abstract_method_signature implements_clause
    type_predicate_annotation asserts_annotation accessibility_modifier override_modifier readonly"""

# After a copy of a function's body. Its value must not join the function's type, and it may be unreachable.
_LEAVES, _LEAVES_TYPED = (f"\n// @ts-ignore\nreturn{value}; }}" for value in ("", " undefined as never"))


class NodeGrammar(Grammar):
    functions = frozenset(
        {"function_declaration", "generator_function_declaration", "function_expression", "generator_function"}
        | {"arrow_function", "method_definition"}
    )
    blocks = frozenset({"program", "statement_block", "switch_case", "switch_default"})
    inert = frozenset({*_TYPES.split(), "import_statement", "hash_bang_line"})
    operations = frozenset({"binary_expression", "augmented_assignment_expression", "update_expression"})
    swaps = {**Grammar.swaps, "===": ("!==",), "!==": ("===",), "??": ("&&",), "??=": ("&&=",)}  # noqa: RUF012
    numbers = frozenset({"number"})
    strings = frozenset({"string", "template_string"})
    conditionals = frozenset({"if_statement", "ternary_expression"})
    removable = frozenset({"program", "named_imports", "object_pattern"})
    lists = frozenset({"array"})
    declares = {"variable_declarator": "name"}  # noqa: RUF012
    alike = {"const": "let"}  # noqa: RUF012

    name = "JavaScript and TypeScript"
    compiled = False
    statement = f";{PROBE}; "
    nothing = "{}"
    trap = '(() => { if (Number("1")) throw new Error("reached"); })()'
    makes_an_error = re.compile(r"(?:throw )?(?:new )?[\w$.]*(?:Error|Exception|console\.(?:error|warn))\(|throw new ")
    assertion = re.compile(
        r"\b(?:expect|assert)\w*\s*[.(<]|\.should\b|\bthrow\b|\b(?:get|find)(?:All)?By\w+\(|\.expect\("
        r"|\b(?:ok|fail|throws|rejects|doesNotThrow|match|(?:not)?(?:[dD]eep)?(?:[sS]trict)?[eE]qual)\(|\bdone\(\w"
    )
    weak_assertion = re.compile(r"\.(?:toBeDefined|toBeTruthy|not\.toBe(?:Null|Undefined)|toThrow(?:Error)?)\(\s*\)")
    expects_error = re.compile(r"\.toThrow|\brejects\b|\bthrows\(")
    tells_errors_apart = re.compile(
        r"\.not\.toThrow|\.toThrow\w*\(\s*[^\s)]|\.toThrow\w+Snapshot|\brejects\.(?!toThrow|toBeDefined|toBeTruthy)"
        r"|\b(?:throws|rejects)\((?:.|\n)*(?:[\w)}\]]\s*,\s*(?:[/{(A-Z]|function\b|\w+\s*=>|\w+\s*,?\s*\)\s*;))"
    )

    def language(self, path: str) -> object:
        if path.endswith(".tsx"):
            return tree_sitter_typescript.language_tsx()
        return tree_sitter_typescript.language_typescript() if _is_typed(path) else tree_sitter_javascript.language()

    def function_name(self, node: Node) -> str:
        holder = node.parent
        if holder and holder.type == "arguments" and holder.parent:  # const Button = memo(() => ...)
            wrapped = re.search(r"\b(?:memo|forwardRef|useCallback)$", text(child(holder.parent, "function")))
            holder = holder.parent.parent if wrapped else None
        if name := text(child(node, "name")):
            return name
        if holder and holder.type == "export_statement":
            return "default"
        return brief(child(holder, _NAMED_BY[holder.type])) if holder and holder.type in _NAMED_BY else ""

    def scope_name(self, node: Node) -> str:
        return text(child(node, "name")) if "class" in node.type else ""

    def is_inert(self, node: Node) -> bool:
        if node.type == "export_statement":
            declared = child(node, "declaration")
            return any(c.type == "type" for c in node.children) or bool(declared and self.is_inert(declared))
        if node.type == "expression_statement":  # "use strict"
            return [inner.type for inner in parts(node)] == ["string"]
        if node.type == "jsx_text":
            return not text(node).strip()
        cast = node.parent
        if cast and cast.type in ("as_expression", "satisfies_expression"):
            return node != cast.children[0]
        return super().is_inert(node)

    def spared(self, node: Node) -> str | None:
        if node.type == "call_expression" and _LOGGING.fullmatch(text(child(node, "function"))):
            return LOGGING
        if node.type == "expression_statement" and (inner := parts(node)):
            return self.spared(inner[0])
        if node.type == "jsx_attribute" and re.match(r"(?:className|style|key)=", text(node)):
            return "styling"
        return None

    def is_statement(self, node: Node) -> bool:
        return super().is_statement(node) and node != child(node.parent, "value")

    def entry(self, body: Node) -> tuple[Splice, ...]:
        if body.type == "statement_block":
            directives = [inner for inner in parts(body)[:1] if self.is_inert(inner)]
            return after(directives[0] if directives else body.children[0], f" {self.statement}")
        return super().entry(body) if body.type.endswith("_statement") else around(body, f"({PROBE}, ", ")")

    def missing_else(self, node: Node, then: Node) -> tuple[Splice, ...]:
        # Without the braces, the new `else` would join an `if` inside this one.
        return (*around(then, "{ ", " }"), *super().missing_else(node, then))

    def arms(self, node: Node) -> Iterator[Arm]:
        if node.type == "if_statement":
            otherwise = parts(child(node, "alternative"))
            yield from self.if_arms(node, child(node, "consequence"), otherwise[0] if otherwise else None)
        elif node.type == "ternary_expression":
            yield from self.if_arms(node, child(node, "consequence"), child(node, "alternative"))
        elif node.type in ("switch_case", "switch_default"):
            colon = next((inner for inner in node.children if inner.type == ":"), None)
            if colon:
                value = child(node, "value")
                label = f"case {brief(value)}" if value else "default"
                yield Arm(label, value or colon, node if child(node, "body") else None, after(colon, self.statement))
        elif node.type == "catch_clause" and (body := child(node, "body")):
            yield Arm("catch", node.children[0], body, self.entry(body))

    def is_error(self, node: Node) -> bool:
        rejects = node.type == "call_expression" and text(child(node, "function")) in ("Promise.reject", "reject")
        return rejects or node.type == "throw_statement"

    def is_public(self, declaration: Node) -> bool:
        return declaration.type == "export_statement"

    def exports(self, node: Node) -> Iterator[tuple[str, Node]]:
        if node.type == "export_specifier":
            yield text(child(node, "alias") or child(node, "name")), node
        elif node.type == "export_statement" and (declaration := child(node, "declaration")):
            for one in [v for v in parts(declaration) if v.type == "variable_declarator"] or [declaration]:
                if (child(one, "value") or one).type not in self.functions and child(one, "name"):
                    yield text(child(one, "name")), one
        elif node.type == "assignment_expression":
            exported = re.fullmatch(r"(?:module\.)?exports\.(\w+)", text(child(node, "left")))
            if exported and (child(node, "right") or node).type not in self.functions:
                yield exported[1], node
            elif text(child(node, "left")) == "module.exports" and (child(node, "right") or node).type == "object":
                for entry in parts(child(node, "right")):
                    if entry.type == "shorthand_property_identifier":
                        yield text(entry), entry

    def is_deletable(self, node: Node) -> bool:
        if node.type == "expression_statement" and node.parent and node.parent.type != "for_statement":
            return not re.match(r"super\(|(?:module\.)?exports(?:\.\w+)?\s*=(?!=)", text(node))
        return node.type in ("throw_statement", "continue_statement")

    def is_value(self, node: Node) -> bool:
        holder = node.parent
        if not holder or holder.type in ("export_statement", "call_expression", "literal_type"):
            return False
        callee = text(child(holder.parent, "function")) if holder.type == "arguments" else ""
        return callee not in ("require", "import", "Symbol") and node != child(holder, "key")

    def pattern(self, node: Node) -> Node | None:
        return child(node, "pattern") if node.type == "regex" else None

    def own_mutations(self, node: Node) -> Iterator[tuple[str, Splice]]:
        if node.type == "optional_chain" and node.parent and node.parent.type == "member_expression":
            yield "optional-chain", swap(node, ".")

    def last_resort(self, node: Node) -> Splice | None:
        value = None
        if node.type == "return_statement" and parts(node):
            value = parts(node)[0]
        elif node.type == "arrow_function" and (body := child(node, "body")) and body.type != "statement_block":
            value = body
        return swap(value, "undefined") if value and text(value) not in ("undefined", "null") else None

    def tests(self, source: Parsed) -> Iterator[Declared]:
        for node in walk(source.root):
            if not (found := _declaration(node, _TEST)) or not source.is_test_code(node.start_byte):
                continue
            outer = list(ancestors(node))
            if any(_declaration(above, _TEST) for above in outer):
                continue
            groups = [group for above in reversed(outer) if (group := _declaration(above, _GROUP))]
            titles = [_title(title, callee) for callee, title, _ in (*groups, found)]
            callees = " ".join(callee for callee, _, _ in (*groups, found))
            options = " ".join(text(one) for one in parts(child(node, "arguments")) if one.type == "object")
            skips = r"\.(?:skip|todo|skipIf|fails|failing)\b|\bx(?:it|test|describe)\b|\b(?:skip|todo)\s*:(?!\s*false)"
            yield Declared(
                parts=tuple(title for title, _ in titles),
                node=node,
                body=found[2],
                start=node.start_byte,
                pattern=" > ".join(pattern for _, pattern in titles),
                skipped=bool(re.search(skips, f"{callees} {options}") or re.search(r"\bt\.skip\(", text(node))),
                focused=bool(re.search(r"\.only\b|\bf(?:it|describe)\b", callees)),
            )

    def test_regions(self, source: Parsed) -> Iterator[tuple[int, Node]]:
        for node in source.root.children:
            if node.type == "if_statement" and "import.meta.vitest" in text(child(node, "condition")):
                yield node.start_byte, node

    def is_import(self, node: Node) -> bool:
        declares = node.type in ("lexical_declaration", "variable_declaration")
        return node.type == "import_statement" or (declares and bool(re.search(r"=\s*require\(", text(node))))

    def probe(self, source: Parsed, number: int, log: Path) -> str:
        world = "(globalThis as any)" if _is_typed(source.path) else "globalThis"
        return f"{world}.process?.verifygateReach?.({number}, globalThis)"

    def around_a_copy(self, function: Node, number: int) -> tuple[str, str] | None:
        """Copies would share a `var`, displace a directive, and repeat a constructor's `super()`."""
        body = child(function, "body")
        if not body or body.type != "statement_block" or text(child(function, "name")) == "constructor":
            return None
        if any(map(self.is_inert, parts(body)[:1])) or any(node.type == "var" for node in _tokens(body)):
            return None
        return f"if (verifygateOn() === {number}) {{ ", _LEAVES

    def with_switch(self, source: Parsed, content: bytes, file: Path) -> dict[str, bytes]:
        typed = _is_typed(source.path)
        own, world = (f"({name} as any)" if typed else name for name in ("verifygateOn", "globalThis"))
        reads = f"{own}.number ??= {world}.process.verifygateSwitch({json.dumps(str(file))})"
        helper = f"\nfunction verifygateOn(){': number' * typed} {{ return ({reads}); }}\n"
        code = content.replace(_LEAVES.encode(), _LEAVES_TYPED.encode()) if typed else content
        return {source.path: code + helper.encode()}


def _tokens(node: Node) -> Iterator[Node]:
    return (token for inner in walk(node) for token in inner.children)


def _is_typed(path: str) -> bool:
    return path.endswith((".ts", ".tsx", ".mts", ".cts"))


def _declaration(node: Node, kind: re.Pattern[str]) -> tuple[str, Node, Node] | None:
    """The callee without its arguments, the title and the function of `it.each(rows)("title", () => ...)`."""
    if node.type != "call_expression":
        return None
    callee = re.match(r"[\w.\s]*", text(child(node, "function")))
    arguments = parts(child(node, "arguments"))
    bodies = [one for one in arguments[1:] if one.type in NodeGrammar.functions]
    return (callee[0], arguments[0], bodies[0]) if callee and kind.match(callee[0]) and bodies else None


def _title(node: Node, callee: str) -> tuple[str, str]:
    """A title as written, and a pattern for what it becomes."""
    if node.type not in NodeGrammar.strings:
        return brief(node), ".*"
    title = re.sub(r"\\(.)", r"\1", text(node)[1:-1])
    filled_in = node.type == "template_string" or ".each" in callee or ".for" in callee
    return title, ".*".join(map(re.escape, _PLACEHOLDER.split(title) if filled_in else [title]))


GRAMMAR = NodeGrammar()
