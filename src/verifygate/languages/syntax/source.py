"""One parsed file. Offsets count bytes of its text, without a byte-order mark and with `\\n` ending each line."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from tree_sitter import Language, Node, Parser

from verifygate.languages.paths import is_test_code
from verifygate.languages.syntax.grammar import Declared, Grammar, Splice, ancestors, child, text, walk
from verifygate.languages.syntax.pragmas import Excuse, excuses
from verifygate.model.ids import digest

MAX_BYTES = 1 << 20
MAX_DEPTH = 400
MODULE = "<module>"
_MARK = b"\xef\xbb\xbf"
_LAYOUT = frozenset({";", ",", "\n", "'", '"'})
_BRACKETED = "parenthesized_expression"
_TEXT_PARTS = ("_fragment", "_content", "escape_sequence")
_PLACEHOLDER = re.compile(r"%[a-zA-Z]|(?<!\$)\{[^{}]*\}")
_PASSES_TEXT_ON = re.compile(
    r"argument\w*|token_tree|macro_invocation|(?:call|new|field|parenthesized)_expression|throw_statement|builtin_function"
)


def _passes_text_on(node: Node) -> bool:
    return bool(_PASSES_TEXT_ON.fullmatch(node.type)) or text(child(node, "operator")) == "+"


def apply(content: bytes, edits: Iterable[Splice]) -> bytes:
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end, edit.rank)):
        pieces += [content[done : edit.start], edit.text.encode("utf-8", "surrogateescape")]
        done = max(done, edit.end)
    return b"".join((*pieces, content[done:]))


class SyntaxFile:
    def __init__(self, path: str, content: bytes, grammar: Grammar) -> None:
        self.path = path
        self.grammar = grammar
        self.content = content.removeprefix(_MARK).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._mark = _MARK if content.startswith(_MARK) else b""
        self._newline = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
        self.root = Parser(Language(grammar.language(path))).parse(grammar.readable(self.content, path)).root_node
        self.is_test_file = is_test_code(path)
        self._starts = [0]
        for line in self.content.split(b"\n"):
            self._starts.append(self._starts[-1] + len(line) + 1)

    def as_saved(self, content: bytes) -> bytes:
        """With this file's own byte-order mark and line ends."""
        return self._mark + content.replace(b"\n", self._newline)

    def edited(self, edits: Iterable[Splice]) -> bytes:
        return self.as_saved(apply(self.content, edits))

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)

    def start_of(self, line: int) -> int:
        return min(self._starts[min(max(line, 1), len(self._starts)) - 1], len(self.content))

    def end_of(self, line: int) -> int:
        """Before the line's end."""
        return self._starts[min(line, len(self._starts) - 1)] - 1

    def lines_of(self, node: Node) -> range:
        return range(self.line_at(node.start_byte), self.line_at(max(node.start_byte, node.end_byte - 1)) + 1)

    def between(self, start: int, end: int) -> str:
        return self.content[start:end].decode("utf-8", "surrogateescape")

    def node_at(self, offset: int) -> Node:
        return self.root.descendant_for_byte_range(offset, offset + 1) or self.root

    @cached_property
    def tests(self) -> tuple[Declared, ...]:
        return tuple(self.grammar.tests(self))

    @cached_property
    def test_regions(self) -> tuple[tuple[int, Node], ...]:
        return tuple(self.grammar.test_regions(self))

    def is_test_code(self, offset: int) -> bool:
        return self.is_test_file or any(start <= offset < node.end_byte for start, node in self.test_regions)

    @cached_property
    def excuses(self) -> tuple[Excuse, ...]:
        return tuple(excuses(self))

    def excuse_at(self, offset: int) -> str:
        """Why the code there needs no test here, if it needs none."""
        return next((one.words for one in self.excuses if one.start <= offset < one.end), "")

    def live(self, top: Node | None = None) -> Iterator[Node]:
        """The nodes that run, in the order of the source."""
        pending = [top or self.root]
        while pending:
            node = pending.pop()
            if not self.grammar.is_inert(node):
                yield node
                pending.extend(reversed(node.children))

    @cached_property
    def product(self) -> tuple[Node, ...]:
        """The nodes that run and are no part of a test."""
        return tuple(node for node in self.live() if node != self.root and not self.is_test_code(node.start_byte))

    def nodes_on(self, lines: range) -> list[Node]:
        """Those of the product that lie on these lines, if only in part."""
        start, end = self.start_of(lines.start), self.start_of(lines.stop)
        found, pending = [], [self.root] * (start < end)
        while pending:
            node = pending.pop()
            if node.start_byte < end and node.end_byte > start and not self.grammar.is_inert(node):
                if node != self.root and not self.is_test_code(node.start_byte):
                    found.append(node)
                pending.extend(reversed(node.children))
        return found

    def tokens(self, nodes: Iterable[Node]) -> tuple[str, ...]:
        """What the code says, whatever a formatter did to it."""
        strings = self.grammar.strings
        return tuple(
            text(node)[1:-1] if node.type in strings else text(node)
            for node in nodes
            if node.type in strings or (not node.child_count and node.type not in _LAYOUT)
        )

    def is_message(self, node: Node) -> bool:
        """Prose that is only put into an error. A code or a key has no space in it."""
        makes = self.grammar.makes_an_error
        if not (makes and node.type in self.grammar.strings and " " in text(node)):
            return False
        around = itertools.takewhile(_passes_text_on, ancestors(node))
        return any(makes.match(self.between(one.start_byte, one.start_byte + 80)) for one in around)

    def shape(self, nodes: Iterable[Node], reworded: bool = False) -> tuple[str, ...]:
        """What the code means, whatever brackets it has to spare. If `reworded`, whatever words its messages have."""
        said, skip_to, said_to = [], 0, 0
        for node in nodes:
            is_spare = node.parent and node.parent.type == _BRACKETED and not node.is_named
            is_text = node.start_byte < skip_to and node.type.endswith(_TEXT_PARTS)
            if is_spare or is_text or node.type == _BRACKETED or node.start_byte < said_to:
                continue
            if (usual := self.grammar.respelled(node)) and not any(map(self.is_message, node.children)):
                said.append(usual)
                said_to = node.end_byte
            elif reworded and self.is_message(node):
                said.append(re.sub("%[^w]", "%", "".join(_PLACEHOLDER.findall(text(node)))))
                skip_to = node.end_byte
            else:
                said += self.tokens([node]) or [node.type] * node.is_named
        return tuple(said)

    def digest_of(self, node: Node) -> str:
        return digest(*self.tokens(self.live(node)))

    def code_of(self, node: Node) -> str:
        """The node's text, less its comments."""
        base = node.start_byte
        cuts = [Splice(n.start_byte - base, n.end_byte - base, "") for n in walk(node) if "comment" in n.type]
        return apply(self.content[base : node.end_byte], cuts).decode(errors="replace")

    def words(self, node: Node | None = None) -> set[str]:
        return {text(leaf) for leaf in walk(node or self.root) if not leaf.child_count}

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words())

    def declared_by(self, top: Node) -> set[str]:
        """The names that a declaration at the top of the file gives, with those of a class's methods."""
        names, pending = set(), [top]
        while pending:
            node = pending.pop()
            names.add(text(child(node, "name")))
            is_inside = node.type in self.grammar.functions
            pending += (inner for inner in node.named_children if not is_inside and inner != child(node, "value"))
        return names - {""}

    def function_of(self, node: Node) -> Node | None:
        """The innermost function with a name that is, or holds, the node."""
        grammar = self.grammar
        return next(
            (n for n in (node, *ancestors(node)) if n.type in grammar.functions and grammar.function_name(n)), None
        )

    def unit_of(self, node: Node) -> str:
        grammar = self.grammar
        names = [
            grammar.function_name(above) if above.type in grammar.functions else grammar.scope_name(above)
            for above in (node, *ancestors(node))
        ]
        return ".".join(filter(None, reversed(names))) or MODULE

    @cached_property
    def functions(self) -> tuple[Node, ...]:
        """Of the product and of its tests."""
        grammar = self.grammar
        return tuple(node for node in self.live() if node.type in grammar.functions and grammar.function_name(node))

    def unreadable(self) -> list[range]:
        """The lines that the parser could not make sense of."""
        if not self.root.has_error:
            return []
        return [self.lines_of(node) for node in walk(self.root) if node.is_error or node.is_missing]

    def too_deep(self) -> bool:
        level = [self.root]
        for _ in range(MAX_DEPTH):
            level = [inner for node in level for inner in node.children]
        return bool(level)
