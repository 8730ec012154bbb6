"""The table for sh, bash and bats.

A shell mutant acts on the real file system, so nothing here empties a variable, a path or a `cd`.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_bash
from tree_sitter import Node

from verifygate.languages.syntax.grammar import (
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

_HEADER = re.compile(rb"^([ \t]*)(@test[ \t]+(.*[^ \t])[ \t]+)\{(?=[ \t]|$)", re.MULTILINE)
_KEPT = re.compile(r"(?:set|shopt|cd|pushd|popd|source|\.|:|true|read|umask|export|unset)(?:\s|$)")
_RECURSIVE = re.compile(r"(?:sudo\s+)?(?:rm|chmod|chown)\s+(?:\S+\s+)*?(?:-\w*[rR]|--recursive)")
_BARE_PREFIX = re.compile(r"""(?:^|\s)"?\$(?:\w+|\{\w+\})"?/|(?:~|\$\{?HOME\}?"?)/"?\$(?:\w+|\{\w+\})""")
_TESTS: dict[str, tuple[str, ...]] = {"-eq": ("-ne",), "-ne": ("-eq",), "-z": ("-n",), "-n": ("-z",)}
_TESTS |= {"-ge": ("-gt", "-lt"), "-gt": ("-ge", "-le"), "-le": ("-lt", "-gt"), "-lt": ("-le", "-ge")}
# It hands on the status that it found, so that `$?` still means what it meant.
_HELPER = """verifygate_reach() {{ set -- "$1" "$?"; printf '%s\\t%s\\t%s\\n' "$1" "${{BATS_TEST_FILENAME:-}}" \
"${{BATS_TEST_NUMBER:-}}" >> {log}; return "$2"; }}
"""


class ShellGrammar(Grammar):
    functions = frozenset({"function_definition"})
    blocks = frozenset({"program", "compound_statement", "do_group", "else_clause"})
    operations = frozenset({"binary_expression", "unary_expression", "postfix_expression", "list"})
    swaps = {**Grammar.swaps, **_TESTS}  # noqa: RUF012
    prefixed = frozenset({"negated_command"})
    numbers = frozenset({"number"})
    conditionals = frozenset()

    compiled = False
    has_imports = False
    statement = f"{PROBE} && :; "
    nothing = ":"
    name = "shell"
    trap = "exit 97"
    # Any command that fails, fails a bats test; `run` is there to swallow the failure.
    assertion = re.compile(
        r"(?m)(?:^|[;{]\s)\s*(?:run\s+(?:-\d|!)|(?!(?:run|echo|printf|local|export|cd|load|skip|true)\b|\w+=)[\w\[(!.\"$])"
    )
    expects_error = re.compile(r"assert_failure|\$\{?status\}?\"? +(?:-ne 0|!= 0|(?:-eq|==?) [1-9])|run +(?:-[1-9]|!)")

    def language(self, path: str) -> object:
        return tree_sitter_bash.language()

    def readable(self, content: bytes, path: str) -> bytes:
        return _HEADER.sub(lambda found: found[1] + b"t" * (len(found[2]) - 3) + b"() {", content)

    def spared(self, node: Node) -> str | None:
        return "a setting of the shell" if node.type == "command" and re.match(r"set -|shopt ", text(node)) else None

    def is_statement(self, node: Node) -> bool:
        holder = node.parent
        if not holder or not node.is_named or node.type in ("elif_clause", "else_clause"):
            return False
        opener = {"if_statement": "then", "elif_clause": "then", "case_item": ")"}.get(holder.type)
        if opener:
            return any(one.type == opener and one.end_byte <= node.start_byte for one in holder.children)
        return holder.type in self.blocks and holder.children[0].type != "(("

    def entry(self, body: Node) -> tuple[Splice, ...]:
        return after(body.children[0], f" {self.statement}")

    def arms(self, node: Node) -> Iterator[Arm]:
        marks = {one.type: one for one in node.children}
        if node.type in ("if_statement", "elif_clause") and "then" in marks:
            head, label = parts(node)[0], f"{node.children[0].type} {brief(parts(node)[0])}"
            body = [one for one in parts(node) if self.is_statement(one)]
            yield Arm(f"{label}: true arm", head, body[0] if body else None, after(marks["then"], f" {self.statement}"))
            whole = node if node.type == "if_statement" else node.parent
            later = [one for one in whole.children if one.start_byte > marks["then"].start_byte] if whole else []
            following = next((one for one in later if one.type in ("elif_clause", "else_clause", "fi")), None)
            if following and following.type == "fi":
                yield Arm(f"{label}: false arm", head, None, around(following, f"else {self.statement}:; "))
            elif following:
                otherwise = following if following.type == "else_clause" else None
                yield Arm(f"{label}: false arm", head, otherwise, self.entry(following))
        elif node.type == "case_item" and ")" in marks:
            edits = after(marks[")"], f" {self.statement}" + ("" if self.is_statement(parts(node)[-1]) else ":"))
            yield Arm(f"case {brief(parts(node)[0])}", parts(node)[0], node, edits)

    def is_error(self, node: Node) -> bool:
        return node.type == "command" and bool(re.fullmatch(r"(?:exit|return) [1-9]\d*", text(node)))

    def is_deletable(self, node: Node) -> bool:
        if node.type not in ("command", "pipeline", "redirected_statement") or not self.is_statement(node):
            return False
        compound = node.type == "redirected_statement" and parts(node)[0].type != "command"
        return not compound and not _KEPT.match(text(node)) and text(node) not in ("exit 0", "return 0")

    def is_value(self, node: Node) -> bool:
        holder = node.parent
        if not holder or holder.type == "file_redirect":
            return False
        return holder.type != "command" or text(child(holder, "name")) in ("echo", "printf", "test", "shift")

    def own_mutations(self, node: Node) -> Iterator[tuple[str, Splice]]:
        code = text(node)
        if node.type == "command" and (leaves := re.fullmatch(r"(exit|return) (\d+)", code)):
            yield "exit-status", swap(node, f"{leaves[1]} {int(leaves[2] == '0')}")
        elif node.type == "=" and node.parent and node.parent.type == "binary_expression":
            if any(above.type == "test_command" for above in ancestors(node)):
                yield "operator", swap(node, "!=")
        elif node.type == "test_operator" and code in ("-e", "-f", "-d", "-r", "-w", "-x", "-s", "-L"):
            yield "negate-condition", swap(node, f"! {code}")
        elif node.type == "word" and code in _TESTS and text(child(node.parent, "name")) == "test":
            yield from (("operator", swap(node, other)) for other in _TESTS[code])
        elif node.type in ("if_statement", "elif_clause") and parts(node)[0].type in ("command", "pipeline"):
            yield "negate-condition", swap(parts(node)[0], f"! {text(parts(node)[0])}")

    def hazard(self, source: Parsed) -> tuple[str, str] | None:
        for node in walk(source.root):
            if node.type == "command" and _RECURSIVE.match(text(node)) and _BARE_PREFIX.search(text(node)):
                line = source.line_at(node.start_byte)
                why = f"a mutant could reach `{brief(node)}` (line {line}) with its variable empty"
                return why, "Write the variable as ${NAME:?}, which stops the script when it is empty."
        return None

    def tests(self, source: Parsed) -> Iterator[Declared]:
        for found in _HEADER.finditer(source.content):
            node = source.node_at(found.start(2)).parent
            if node and (body := child(node, "body")):
                title = found[3].decode(errors="replace")
                title = re.sub(r'\\(["$`\\])', r"\1", title[1:-1]) if title[0] in "\"'" else title
                pattern = ".*".join(map(re.escape, re.split(r"\$\{[^}]*\}|\$\w+", title)))
                skipped = bool(re.search(r"(?m)(?:^|[;&|{]|then)\s*skip\b", text(body)))
                yield Declared((title,), node, body, node.start_byte, pattern, skipped)

    def probe(self, source: Parsed, number: int, log: Path) -> str:
        return f"verifygate_reach {number}"

    def with_probes(self, source: Parsed, content: bytes, log: Path) -> dict[str, bytes]:
        start = content.find(b"\n") + 1 if content.startswith(b"#!") else 0
        return {source.path: content[:start] + _HELPER.format(log=shlex.quote(str(log))).encode() + content[start:]}


GRAMMAR = ShellGrammar()
