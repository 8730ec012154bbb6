"""Finds the functions of a JavaScript, TypeScript, Go or Rust file: with its grammar, or failing that by pattern."""

import importlib
import importlib.util
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_GRAMMARS = {"node": ("javascript", "typescript"), "go": ("go",), "rust": ("rust",)}
_FUNCTIONS = frozenset(
    {
        "function_declaration",
        "generator_function_declaration",
        "method_definition",
        "method_declaration",
        "function_item",
    }
)
_VALUES = frozenset({"arrow_function", "function_expression", "function", "generator_function"})
_OWNERS = {"class_declaration": "name", "abstract_class_declaration": "name", "class": "name", "impl_item": "type"}
_HEADS = {
    "node": r"^[ \t]*(?:export\s+(?:default\s+)?)?(?:(?:async\s+)?function\s*\*?\s*([\w$]+)"
    r"|(?:(?:const|let|var)\s+|(?:module\.)?exports\.)([\w$]+)[^=\n]*=\s*(?:async\s*)?"
    r"(?:function\b|(?:\([^()]*\)|[\w$]+)[^=\n;]*=>))",
    "go": r"^func\s+(?:\([^)]*?(\w+)(?:\[[^]]*\])?\)\s*)?(\w+)",
    "rust": r"^[ \t]*(?:pub(?:\([^)]*\))?\s+)?(?:(?:const|async|unsafe)\s+)*fn\s+(\w+)",
}
_PROSE = r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"'
_QUOTES = {"node": r"|'(?:\\.|[^'\\\n])*'", "go": r"|`[^`]*`|'(?:\\.|[^'\\])'", "rust": r"|'(?:\\.|[^'\\])'"}


@dataclass(frozen=True)
class Span:
    """`name` is `function` or `Owner.method`; `exported` is set where an export statement holds it."""

    name: str
    line: int
    end_line: int
    exported: bool


def has_grammar(stack: str) -> bool:
    modules = ("tree_sitter", *(f"tree_sitter_{name}" for name in _GRAMMARS[stack]))
    return all(importlib.util.find_spec(module) for module in modules)


def code_only(text: str, stack: str) -> str:
    """With comments and strings blanked, and every line where it was."""
    return re.sub(_PROSE + _QUOTES[stack], lambda found: re.sub(r"[^\n]", " ", found[0]), text, flags=re.DOTALL)


def parsed_spans(path: str, text: str, stack: str) -> Iterator[Span]:
    from tree_sitter import Language, Parser

    dialect = "tsx" if path.endswith(".tsx") else "typescript" if path.endswith("ts") else ""
    grammar = importlib.import_module(f"tree_sitter_{_GRAMMARS[stack][-1 if dialect else 0]}")
    language = getattr(grammar, f"language_{dialect}" if dialect else "language")()
    data = text.encode()
    pending: list[tuple[Any, str, bool]] = [(Parser(Language(language)).parse(data).root_node, "", False)]

    def field(node: Any, name: str) -> str:
        child = node.child_by_field_name(name)
        return re.sub(r"[<\[].*", "", child.text.decode(), flags=re.DOTALL) if child else ""

    for node, owner, exported in pending:
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        if node.type in _FUNCTIONS or (value and value.type in _VALUES):
            left = field(node, "left")
            name = field(node, "name") or field(node, "property") or field(node, "key") or left or "default"
            holder = "".join(re.findall(r"\w+", field(node, "receiver"))[-1:]) or owner
            name = re.sub(r"^(module\.)?exports\.|prototype\.", "", name)
            first, last = (data.count(b"\n", 0, at) + 1 for at in (node.start_byte, node.end_byte))
            shown = exported or "exports" in left or node.type == "export_statement"
            yield Span(f"{holder}.{name}" if holder else name, first, last, shown)
        elif node.type not in _VALUES and node.type not in ("call_expression", "func_literal"):
            inner = field(node, _OWNERS[node.type]) if node.type in _OWNERS else owner
            shown = exported or node.type == "export_statement" or "exports" in field(node, "left")
            pending += [(child, inner, shown) for child in node.named_children]


def guessed_spans(text: str, stack: str) -> Iterator[Span]:
    code, end = code_only(text, stack), 0
    for head in re.finditer(_HEADS[stack], code, re.MULTILINE):
        if head.start() < end:
            continue
        depth, end = 0, len(code)
        for mark in re.finditer(r"[][(){};\n]", code[head.start() :]):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            at = head.start() + mark.start()
            arrow_ended = mark[0] == "\n" and head[0].endswith("=>") and code[head.end() : at].strip()
            if not depth and at >= head.end() and (mark[0] == ";" or code[at : at + 2] == "}\n" or arrow_ended):
                end = at
                break
        first, last = code.count("\n", 0, head.start()) + 1, code.count("\n", 0, end) + 1
        yield Span(".".join(filter(None, head.groups())), first, last, "export" in head[0])
