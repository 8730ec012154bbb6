"""The table for Zig."""

import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_zig
from tree_sitter import Node

from verifygate.languages.syntax.grammar import (
    ARITHMETIC,
    COMPARISONS,
    NUMBER,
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

REACHED = "verifygate-reach"
_CONTAINERS = frozenset({"source_file", "struct_declaration", "enum_declaration", "union_declaration"})
_KEYWORD_VALUES = ("null", "undefined", "unreachable")
# Printing is the one way out that every release of the standard library shares. It also lands between the
# test runner's own lines, which says whose it is. Being inline, the function keeps its caller's comptime values.
_HELPER = f"""
inline fn verifygateReach(comptime verifygate_site: u32) bool {{
    const verifygate_calls = struct {{
        const verifygate_number = verifygate_site;
        var count: u64 = 0;
    }};
    @setEvalBranchQuota(1 << 30);
    if (!@inComptime()) {{
        verifygate_calls.count +%= 1;
        if (verifygate_calls.count < 2000 or verifygate_calls.count % 10007 == 0)
            @import("std").debug.print("<{REACHED} {{d}}>", .{{verifygate_calls.verifygate_number}});
    }}
    return true;
}}
inline fn verifygateTrap(comptime verifygate_site: u32) bool {{
    @setEvalBranchQuota(1 << 30);
    if (@inComptime()) @compileLog("{REACHED}", verifygate_site) else verifygatePanic();
    return true;
}}
fn verifygatePanic() void {{
    @panic("reached");
}}
"""


class ZigGrammar(Grammar):
    functions = frozenset({"function_declaration"})
    blocks = frozenset({"block"})
    inert = frozenset({"error_set_declaration"})
    # The parser reads an assignment as a declaration, and `!done` as an error union.
    operations = frozenset({"binary_expression", "assignment_expression", "variable_declaration"})
    prefixed = frozenset({"unary_expression", "error_union_type"})
    swaps = {**COMPARISONS, **ARITHMETIC, "++": (), "and": ("or",), "or": ("and",), "+%": ("-%",), "-%": ("+%",)}  # noqa: RUF012
    numbers = frozenset({"integer", "float"})
    strings = frozenset({"string"})
    conditionals = frozenset({"if_statement", "if_expression"})
    removable = _CONTAINERS
    visibility = ("pub",)
    alike = {"const": "var"}  # noqa: RUF012

    statement = f"_ = {PROBE}; "
    nothing = "{}"
    name = "Zig"
    trap = f"verifygateTrap({NUMBER})"
    makes_an_error = re.compile(r"@panic\(|(?:std\.)?debug\.panic\(")
    assertion = re.compile(r"\bexpect\w*\(|\bassert\(|checkAllAllocationFailures|refAllDecls|return error\.(?!Skip)")
    expects_error = re.compile(r"expectError|checkAllAllocationFailures|[fF]ailing_?[aA]llocator")

    def language(self, path: str) -> object:
        return tree_sitter_zig.language()

    def scope_name(self, node: Node) -> str:
        named = node.type in _CONTAINERS and node.parent and node.parent.type == "variable_declaration"
        return text(parts(node.parent)[0]) if named else ""

    def is_inert(self, node: Node) -> bool:
        return super().is_inert(node) or self.is_import(node)

    def spared(self, node: Node) -> str | None:
        holder = node.parent
        if holder and holder.type == "function_declaration" and node != child(holder, "body"):
            return "a signature"
        if node.type == "expression_statement" and re.match(r"(?:std\.)?(?:log\.|(?:debug\.)?assert\()", text(node)):
            return "logging, or an assertion"
        named = node.type == "builtin_function" and re.match(r"@(?:import|embedFile|compileError|field)", text(node))
        return "a name" if named else None

    def is_statement(self, node: Node) -> bool:
        return super().is_statement(node) and not re.match(r"unreachable|@(?:branchHint|setEval)", text(node))

    def entry(self, body: Node) -> tuple[Splice, ...]:
        while body.type in ("block_expression", "labeled_statement") and parts(body):
            body = parts(body)[-1]
        if body.type == "block":
            hints = [first for first in parts(body)[:1] if text(first).startswith("@branchHint")]
            return after(hints[0] if hints else body.children[0], f" {self.statement}")
        if body.type.endswith(("_statement", "_declaration")):
            return super().entry(body)
        if body.type == "assignment_expression":
            body = child(body, "right") or body
        return around(body, f"(if ({PROBE}) ", " else unreachable)")

    def missing_else(self, node: Node, then: Node) -> tuple[Splice, ...]:
        if node.type == "if_statement" and node.children[-1].type != ";":
            return super().missing_else(node, then)
        opening, closing = around(then, "", f" else {{ {self.statement}}}")
        if node.type == "if_statement":  # its semicolon comes to end the probe
            closing = Splice(closing.start, closing.end, f" else _ = {PROBE}", closing.rank)
        return opening, Splice(closing.start, closing.end, closing.text, closing.rank + 1)

    def arms(self, node: Node) -> Iterator[Arm]:
        return (arm for arm in self._arms(node) if text(arm.body).strip("{}; \n") != "unreachable")

    def _arms(self, node: Node) -> Iterator[Arm]:
        operands = (one for one in node.children if one.is_named or one.type in _KEYWORD_VALUES)
        inner = [one for one in operands if one.type not in ("payload", "comment")]
        if node.type in self.conditionals and len(inner) > 1:
            otherwise = inner[2] if len(inner) > 2 else None
            if otherwise and otherwise.type == "else_clause":
                otherwise = parts(otherwise)[-1]
            yield from self.if_arms(node, inner[1], otherwise)
        elif node.type == "switch_case" and inner:
            yield Arm(f"case {brief(node.children[0])}", node.children[0], inner[-1], self.entry(inner[-1]))
        elif node.type == "catch_expression" and len(inner) > 1:
            yield Arm(f"catch of {brief(inner[0])}", node, inner[-1], self.entry(inner[-1]))
        elif _is_orelse(node):
            yield Arm(f"{brief(inner[0])}: orelse", node, inner[-1], self.entry(inner[-1]))

    def is_error(self, node: Node) -> bool:
        return node.type == "return_expression" and bool(re.match(r"return\s+(?:error|\w*Error)\.\w+$", text(node)))

    def exports(self, node: Node) -> Iterator[tuple[str, Node]]:
        public = node.type == "variable_declaration" and node.children[0].type == "pub"
        # By the language's convention a type is in TitleCase and another name for a function in camelCase.
        if public and ((name := text(parts(node)[0])).islower() or (name.isupper() and len(name) > 1)):
            yield name, node

    def is_deletable(self, node: Node) -> bool:
        if not self.is_statement(node):
            return False
        if node.type == "variable_declaration":
            return not re.match(r"(?:comptime\s+)?(?:const|var)\b|_\s*=\s*&?\w+;", text(node))
        return node.type in ("expression_statement", "defer_statement") and not text(node).startswith("return")

    def can_negate(self, conditional: Node) -> bool:
        return not any(one.type == "payload" for one in conditional.children)

    def own_mutations(self, node: Node) -> Iterator[tuple[str, Splice]]:
        if node.type == "errdefer_statement" and not re.match(r"errdefer\s+comptime\s+unreachable", text(node)):
            yield "drop-errdefer", swap(node, self.nothing)
        elif _is_orelse(node) and text(child(node, "right")) != "unreachable":
            yield "drop-orelse", swap(node, f"({text(child(node, 'left'))}).?")
        elif self.is_error(node):
            yield "error-value", swap(node, "return error.Mutated")

    def tests(self, source: Parsed) -> Iterator[Declared]:
        for start, node in source.test_regions:
            title, body = parts(node)[0], parts(node)[-1]
            if node.type == "test_declaration" and title != body:
                name = re.sub(r"\\(.)", r"\1", text(title)[1:-1]) if title.type == "string" else text(title)
                scopes = [scope for above in ancestors(node) if (scope := self.scope_name(above))]
                yield Declared((*reversed(scopes), name), node, body, start, skipped="SkipZigTest" in text(body))

    def test_regions(self, source: Parsed) -> Iterator[tuple[int, Node]]:
        tests = [node for node in walk(source.root) if node.type == "test_declaration"]
        yield from ((node.start_byte, node) for node in tests)
        yield from ((node.start_byte, node) for node in _helpers(source, tests))

    def is_import(self, node: Node) -> bool:
        alias = r"(?:pub\s+)?const\s+\w+\s*=\s*(?:@import\([^)]*\)|std|testing)[\w.]*;"
        at_top = node.type == "variable_declaration" and node.parent is not None and node.parent.type in _CONTAINERS
        return at_top and bool(re.fullmatch(alias, text(node)))

    def probe(self, source: Parsed, number: int, log: Path) -> str:
        return f"verifygateReach({number})"

    def with_probes(self, source: Parsed, content: bytes, log: Path) -> dict[str, bytes]:
        return {source.path: content + _HELPER.encode()}


def _is_orelse(node: Node) -> bool:
    return node.type == "binary_expression" and text(child(node, "operator")) == "orelse"


def _helpers(source: Parsed, tests: list[Node]) -> list[Node]:
    """Private functions that only tests name, and that use the testing library or drive allocation failures."""
    found = []
    for node in source.root.children:
        if node.type == "function_declaration" and node.children[0].type == "fn":
            name = re.escape(text(child(node, "name")))
            inside = sum(len(re.findall(rf"\b{name}\b", text(one))) for one in (node, *tests))
            if inside == len(re.findall(rf"\b{name}\b", text(source.root))):
                driven = re.search(rf"checkAllAllocationFailures\([^,]+,\s*{name}\b", text(source.root))
                found += [node] if driven or re.search(r"\btesting\.|\bexpect\w*\(", text(node)) else []
    return found


GRAMMAR = ZigGrammar()
