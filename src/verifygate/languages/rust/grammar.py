"""The table for Rust."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_rust
from tree_sitter import Node

from verifygate.languages.syntax.grammar import (
    LOGGING,
    Arm,
    Declared,
    Grammar,
    Parsed,
    Splice,
    ancestors,
    brief,
    child,
    parts,
    swap,
    text,
    walk,
)

_IS_TEST = re.compile(r"#\[\s*(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")
_FOR_TESTS = re.compile(r"#\[\s*cfg\(\s*(?:all\(\s*)?test\b")
_LOGGING = re.compile(r"(?:(?:log|tracing)::)?(?:trace|debug|info|warn|error|dbg|debug_assert\w*)!")
_DEFAULT = re.compile(r"None|Ok\(\(\)\)|\(\)|.*::(?:new|default)\(\)|vec!\[\]|(?:todo|unreachable|unimplemented)!.*")
_FORMAT = re.compile(
    r'\(\s*(?P<before>(?:[\w.&]+,\s*)?)(?P<text>"(?:\\.|[^"\\])*\{[^"]*")(?P<names>(?:,\s*\w+)*),?\s*\)'
)
# Each test has a thread of its own, named after it.
_PROBE = """#[allow(warnings, unused, unused_extern_crates, unused_qualifications)] {
extern crate std as verifygate_std;
verifygate_std::thread_local!(static SEEN: verifygate_std::cell::Cell<bool> = verifygate_std::cell::Cell::new(false));
if !SEEN.try_with(|seen| seen.replace(true)).unwrap_or(true) {
let line = verifygate_std::format!("%d\\t\\t{}\\n", verifygate_std::thread::current().name().unwrap_or(""));
let _ = verifygate_std::fs::OpenOptions::new().create(true).append(true).open(%s)
.and_then(|mut log| verifygate_std::io::Write::write_all(&mut log, line.as_bytes()));
} }"""
_SWITCH = """#[allow(warnings, unused, unused_extern_crates, unused_qualifications)] let verifygate_on: u32 = {
extern crate std as verifygate_std;
static ON: verifygate_std::sync::OnceLock<u32> = verifygate_std::sync::OnceLock::new();
*ON.get_or_init(|| verifygate_std::fs::read_to_string(%s).unwrap().parse().unwrap()) };"""


class RustGrammar(Grammar):
    functions = frozenset({"function_item", "closure_expression"})
    blocks = frozenset({"block"})
    inert = frozenset(
        {"attribute_item", "inner_attribute_item", "use_declaration", "extern_crate_declaration", "type_item"}
        | {"struct_item", "enum_item", "union_item", "function_signature_item", "array_type", "type_arguments"}
    )
    operations = frozenset({"binary_expression", "compound_assignment_expr", "range_expression"})
    swaps = {**Grammar.swaps, "..=": ("..",)}  # noqa: RUF012
    numbers = frozenset({"integer_literal", "float_literal"})
    strings = frozenset({"string_literal"})
    conditionals = frozenset({"if_expression"})
    removable = frozenset({"source_file", "declaration_list", "use_list"})
    lists = frozenset({"array_expression"})
    declares = {"let_declaration": "pattern"}  # noqa: RUF012
    visibility = ("pub", "visibility_modifier")
    alike = {"mut": "", "pub": ""}  # noqa: RUF012

    name = "Rust"
    trap = 'if true { panic!("reached") }'
    makes_an_error = re.compile(r"(?:\w+::)*(?:(?:panic|bail|anyhow|eyre|todo|unimplemented)!|Err\()")
    assertion = re.compile(r"assert\w*!?\s*[({\[]|\b(?:panic|unreachable)!|\.(?:unwrap|expect)(?:_err)?\(|\?\s*[;.)]")
    weak_assertion = re.compile(r"assert!\([^;]*\.is_(?:ok|some|err)\(\)\s*\)")
    expects_error = re.compile(r"should_panic|\bErr\(|\.is_err\(|_err\(")
    tells_errors_apart = re.compile(r"should_panic\s*[(=]|\bErr\((?!_\)|\.\.\))|(?<!is)_err\(|\.err\(\)")

    def language(self, path: str) -> object:
        return tree_sitter_rust.language()

    def pattern(self, node: Node) -> Node | None:
        call = node.parent.parent if node.type == "raw_string_literal" and node.parent else None
        return next(iter(parts(node)), None) if text(child(call, "function")).endswith("Regex::new") else None

    def scope_name(self, node: Node) -> str:
        if node.type == "impl_item":
            return text(child(node, "type")).partition("<")[0]
        return text(child(node, "name")) if node.type in ("mod_item", "trait_item") else ""

    def spared(self, node: Node) -> str | None:
        code = text(node) if node.type in ("macro_invocation", "expression_statement") else ""
        if _LOGGING.match(code):
            return LOGGING
        if node.type == "macro_definition":
            return "a macro's definition"
        callee = text(child(node.parent, "function")) if node.type == "arguments" else ""
        if callee.endswith(("with_capacity", ".reserve")):
            return "a capacity, which changes no result"
        return "the text of a panic that must not happen" if callee.endswith(".expect") else None

    def respelled(self, node: Node) -> str:
        """A format's arguments, where they are plain names, go into its text."""
        if node.type != "token_tree" or not (found := _FORMAT.fullmatch(text(node))):
            return ""
        names = re.findall(r"\w+", found["names"])
        filled = re.sub(r"\{(?=[:}])", lambda _: "{" + "".join([names.pop(0)] if names else ["?"]), found["text"])
        return " ".join((*found["before"].split(), filled, *names))

    def is_statement(self, node: Node) -> bool:
        before = node.prev_named_sibling  # an attribute would pass from the statement to the probe
        marked = before is not None and before.type == "attribute_item"
        return super().is_statement(node) and not marked and node.type != "label" and not node.type.endswith("_item")

    def can_probe(self, node: Node) -> bool:
        for above in ancestors(node):
            if above.type == "function_item":
                return not any(one.type == "function_modifiers" and "const" in text(one) for one in above.children)
            if above.type in ("const_item", "static_item", "const_block"):
                return False
        return True

    def arms(self, node: Node) -> Iterator[Arm]:
        if node.type == "if_expression":
            otherwise = parts(child(node, "alternative"))
            yield from self.if_arms(node, child(node, "consequence"), otherwise[0] if otherwise else None)
        elif node.type == "match_arm" and (pattern := child(node, "pattern")) and (value := child(node, "value")):
            if not text(value).startswith("unreachable!"):
                yield Arm(f"match {brief(pattern)}", pattern, value, self.entry(value))
        elif node.type == "let_declaration" and (otherwise_block := child(node, "alternative")):
            head = child(node, "pattern") or node
            yield Arm(f"let {brief(head)}: else arm", head, otherwise_block, self.entry(otherwise_block))

    def is_error(self, node: Node) -> bool:
        if node.type == "macro_invocation":
            return text(child(node, "macro")).rpartition(":")[2] in ("panic", "bail")
        return node.type == "call_expression" and text(child(node, "function")) == "Err"

    def is_public(self, declaration: Node) -> bool:
        return text(declaration).startswith(("pub", "impl"))

    def exports(self, node: Node) -> Iterator[tuple[str, Node]]:
        if node.type in ("const_item", "static_item") and text(node).startswith("pub "):
            yield text(child(node, "name")), node

    def is_deletable(self, node: Node) -> bool:
        if node.type != "expression_statement" or not text(node).endswith(";") or not self.is_statement(node):
            return False
        return not text(node).startswith(("unreachable!", "drop("))

    def is_value(self, node: Node) -> bool:
        holder = node.parent
        if holder and holder.type == "token_tree" and node.type == "string_literal":
            return "{" not in text(node) and not re.match(r"cfg|env|include|unreachable", text(holder.parent))
        return holder is not None and holder.type not in ("field_expression", "extern_modifier")

    def last_resort(self, node: Node) -> Splice | None:
        if node.type == "call_expression" and self.is_error(node):
            return swap(node, "Ok(Default::default())")
        value = None
        if node.type == "return_expression" and parts(node):
            value = parts(node)[0]
        elif node.type == "function_item" and child(node, "return_type") and (body := parts(child(node, "body"))):
            value = body[-1] if not body[-1].type.endswith(("_statement", "_declaration")) else None
        if not value or _DEFAULT.fullmatch(text(value)):
            return None
        function = next((above for above in (node, *ancestors(node)) if above.type == "function_item"), None)
        fallible = re.match(r"[\w:]*Result\b", text(child(function, "return_type")))
        return swap(value, "Ok(Default::default())" if fallible else "Default::default()")

    def tests(self, source: Parsed) -> Iterator[Declared]:
        for node in walk(source.root):
            if node.type == "function_item" and (body := child(node, "body")):
                start, marks = _attributes(node)
                if _IS_TEST.search(marks):
                    modules = [text(child(above, "name")) for above in ancestors(node) if above.type == "mod_item"]
                    names = (*reversed(modules), text(child(node, "name")))
                    skipped, panics = bool(re.search(r"#\[\s*ignore", marks)), "should_panic" in marks
                    yield Declared(names, node, body, start, skipped=skipped, checks_itself=panics)

    def test_regions(self, source: Parsed) -> Iterator[tuple[int, Node]]:
        pending = list(reversed(source.root.named_children))
        while pending:
            node = pending.pop()
            if node.type == "attribute_item" or "comment" in node.type:
                continue
            start, marks = _attributes(node)
            if _IS_TEST.search(marks) or _FOR_TESTS.search(marks):
                yield start, node
            elif node.type in ("mod_item", "impl_item"):
                pending.extend(reversed(parts(child(node, "body"))))

    def start_of(self, node: Node) -> int:
        return _attributes(node)[0]

    def is_import(self, node: Node) -> bool:
        return node.type == "use_declaration"

    def probe(self, source: Parsed, number: int, log: Path) -> str:
        return _PROBE % (number, json.dumps(str(log), ensure_ascii=False))

    def around_a_copy(self, function: Node, number: int) -> tuple[str, str] | None:
        """Two copies may give different types for one `impl Trait`."""
        is_opaque = re.search(r"\bimpl\b", text(child(function, "return_type")))
        if function.type != "function_item" or is_opaque or not self.can_probe(function.children[-1]):
            return None
        return f"#[allow(unreachable_code, unused_braces)] {{ if verifygate_on == {number} {{ return ", "; } }"

    def switch(self, file: Path) -> str:
        return _SWITCH % json.dumps(str(file), ensure_ascii=False)


def _attributes(node: Node) -> tuple[int, str]:
    """Where the item starts with its attributes and comments, and the attributes' text."""
    start, marks, before = node.start_byte, [], node.prev_sibling
    while before and (before.type == "attribute_item" or text(before).startswith(("///", "// "))):
        start = before.start_byte
        marks += [text(before)] if before.type == "attribute_item" else []
        before = before.prev_sibling
    return start, " ".join(marks)


GRAMMAR = RustGrammar()
