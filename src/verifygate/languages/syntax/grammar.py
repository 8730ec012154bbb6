"""The table that each language fills in. Everything else in this package is the same for all of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Protocol

from tree_sitter import Node

# Stands for the probe in the text of a site's edits.
PROBE = "\0"
# Stands for the site's number in a trap.
NUMBER = "\1"
LOGGING = "logging"

COMPARISONS = {"<": ("<=", ">="), "<=": ("<", ">"), ">": (">=", "<="), ">=": (">", "<"), "==": ("!=",), "!=": ("==",)}
ARITHMETIC: dict[str, tuple[str, ...]] = {"+": ("-",), "-": ("+",), "*": ("/",), "/": ("*",), "%": ("*",)}
ARITHMETIC |= {"<<": (">>",), ">>": ("<<",), "&": ("|",), "|": ("&",), "^": ("&",), "++": ("--",), "--": ("++",)}
ARITHMETIC |= {"+=": ("-=",), "-=": ("+=",), "*=": ("/=",), "/=": ("*=",), "|=": ("&=",), "&=": ("|=",)}
LOGIC = {"&&": ("||",), "||": ("&&",)}


@dataclass(frozen=True)
class Splice:
    """Bytes `start` to `end` become `text`. Insertions at one place go in the order of their `rank`."""

    start: int
    end: int
    text: str
    rank: int = 0


@dataclass(frozen=True)
class Arm:
    """One way through a branch. `body` is None for the `else` that nobody wrote; `edits` put a probe in it."""

    label: str
    head: Node
    body: Node | None
    edits: tuple[Splice, ...]


@dataclass(frozen=True)
class Declared:
    """A test as its file declares it. `pattern` matches the names of the cases that it gives rise to."""

    parts: tuple[str, ...]
    node: Node
    body: Node
    start: int
    pattern: str = ""
    skipped: bool = False
    focused: bool = False
    checks_itself: bool = False

    @property
    def name(self) -> str:
        return " > ".join(self.parts)

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.node.end_byte


def text(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "surrogateescape") if node else ""


def brief(node: Node | None) -> str:
    words = " ".join(text(node).encode("utf-8", "surrogateescape").decode(errors="replace").split())
    return words if len(words) <= 70 else f"{words[:69]}…"


def child(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    return [inner for inner in node.named_children if "comment" not in inner.type] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    above = node.parent
    while above:
        yield above
        above = above.parent


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(current.children))


def swap(node: Node, replacement: str) -> Splice:
    return Splice(node.start_byte, node.end_byte, replacement)


def around(node: Node, before: str, after: str = "") -> tuple[Splice, ...]:
    """Ranked so that what closes an inner node comes first, and what opens it last."""
    depth = 3 * sum(1 for _ in ancestors(node)) + 1
    return Splice(node.start_byte, node.start_byte, before, depth), Splice(node.end_byte, node.end_byte, after, -depth)


def after(node: Node, addition: str) -> tuple[Splice, ...]:
    """The addition becomes a part of the node, inside whatever is put around it."""
    closing = around(node, "", addition)[1]
    return (replace(closing, rank=closing.rank - 1),)


class Parsed(Protocol):
    """What a grammar may ask of a file."""

    path: str
    content: bytes
    root: Node

    @property
    def test_regions(self) -> tuple[tuple[int, Node], ...]: ...

    def is_test_code(self, offset: int) -> bool: ...

    def line_at(self, offset: int) -> int: ...

    def start_of(self, line: int) -> int: ...

    def node_at(self, offset: int) -> Node: ...


class Grammar(ABC):
    """The attributes name node types, unless they are patterns or templates."""

    functions: ClassVar[frozenset[str]]
    blocks: ClassVar[frozenset[str]]  # their children are statements
    inert: ClassVar[frozenset[str]] = frozenset()  # these do not run
    operations: ClassVar[frozenset[str]]  # their operators are swapped
    swaps: ClassVar[Mapping[str, tuple[str, ...]]] = {**COMPARISONS, **ARITHMETIC, **LOGIC}
    prefixed: ClassVar[frozenset[str]] = frozenset({"unary_expression"})  # these lose a `!` or `-`
    numbers: ClassVar[frozenset[str]]
    strings: ClassVar[frozenset[str]] = frozenset()
    conditionals: ClassVar[frozenset[str]]  # their `condition` is negated
    removable: ClassVar[frozenset[str]] = frozenset()  # lists, whose items can be taken out of a test file

    lists: ClassVar[frozenset[str]] = frozenset()  # literals, whose items can be a test's rows
    declares: ClassVar[Mapping[str, str]] = {}  # the field that holds a new variable's name
    visibility: tuple[str, ...] = ()  # what makes an item public, where the compiler checks each use of a hidden one
    alike: ClassVar[Mapping[str, str]] = {}  # keywords that change no behaviour, and what each is as good as

    compiled = True  # whether a name that does not exist stops the build
    has_imports = True
    statement = f"{PROBE}; "
    negation = "!({})"
    nothing = ""  # what stands in for a deleted statement
    trap: ClassVar[str]  # a probe that fails the test that reaches it
    makes_an_error: ClassVar[re.Pattern[str] | None] = None  # the start of what takes a message for people
    assertion: ClassVar[re.Pattern[str]]
    weak_assertion: ClassVar[re.Pattern[str] | None] = None
    expects_error: ClassVar[re.Pattern[str]]
    tells_errors_apart: ClassVar[re.Pattern[str] | None] = None  # without it, every expected error is exact
    name: ClassVar[str]  # as people call the language

    @abstractmethod
    def language(self, path: str) -> object: ...

    def readable(self, content: bytes, path: str) -> bytes:
        """What the parser is given: as long as `content`, with whatever it cannot read disguised."""
        return content

    def function_name(self, node: Node) -> str:
        """Empty for an anonymous function, which counts as a part of the one around it."""
        return text(child(node, "name"))

    def scope_name(self, node: Node) -> str:
        """The name that a class, module or type gives to the functions in it."""
        return ""

    def is_inert(self, node: Node) -> bool:
        return node.type in self.inert or "comment" in node.type

    def spared(self, node: Node) -> str | None:
        """Why nothing in this node is mutated."""
        return None

    def respelled(self, node: Node) -> str:
        """Where the language has several ways to write just this: the one that stands for them all."""
        return ""

    def is_statement(self, node: Node) -> bool:
        """Whether a probe can stand before it."""
        return node.is_named and node.parent is not None and node.parent.type in self.blocks

    def can_probe(self, node: Node) -> bool:
        return True

    def entry(self, body: Node) -> tuple[Splice, ...]:
        """Edits that put a probe where a body or an arm begins."""
        if body.children and body.children[0].type == "{":
            return after(body.children[0], f" {self.statement}")
        return around(body, f"{{ {self.statement}", " }")

    def if_arms(self, node: Node, then: Node | None, otherwise: Node | None) -> Iterator[Arm]:
        if not (condition := child(node, "condition")) or not then:
            return
        label = f"if {brief(condition)}"
        yield Arm(f"{label}: true arm", condition, then, self.entry(then))
        edits = self.entry(otherwise) if otherwise else self.missing_else(node, then)
        yield Arm(f"{label}: false arm", condition, otherwise, edits)

    def missing_else(self, node: Node, then: Node) -> tuple[Splice, ...]:
        return after(node, f" else {{ {self.statement}}}")

    @abstractmethod
    def arms(self, node: Node) -> Iterable[Arm]: ...

    @abstractmethod
    def is_error(self, node: Node) -> bool:
        """Whether the node makes or handles an error."""

    def is_public(self, declaration: Node) -> bool:
        """Whether another file may use it."""
        return True

    def exports(self, node: Node) -> Iterable[tuple[str, Node]]:
        """The public values that the node declares, functions aside."""
        return ()

    @abstractmethod
    def is_deletable(self, node: Node) -> bool: ...

    def is_value(self, node: Node) -> bool:
        """Whether a literal is a value, rather than the name of a module, a key or a field."""
        return True

    def pattern(self, node: Node) -> Node | None:
        """If the node is a regular expression that is written without a string's escapes: its text."""
        return None

    def can_negate(self, conditional: Node) -> bool:
        return True

    def own_mutations(self, node: Node) -> Iterable[tuple[str, Splice]]:
        return ()

    def last_resort(self, node: Node) -> Splice | None:
        """Replaces a returned value, on a line that nothing else mutates."""
        return None

    def hazard(self, source: Parsed) -> tuple[str, str] | None:
        """Why a mutant of this file could do harm outside its snapshot, and the remedy."""
        return None

    @abstractmethod
    def tests(self, source: Parsed) -> Iterable[Declared]: ...

    def test_regions(self, source: Parsed) -> Iterable[tuple[int, Node]]:
        """Test code inside a product file: where it starts, and its node."""
        return ()

    def start_of(self, node: Node) -> int:
        """Where a declaration starts, with whatever is attached in front of it."""
        return node.start_byte

    def is_import(self, node: Node) -> bool:
        return False

    @abstractmethod
    def probe(self, source: Parsed, number: int, log: Path) -> str:
        """An expression that records in `log` that site `number` was reached, and by whom."""

    def with_probes(self, source: Parsed, content: bytes, log: Path) -> dict[str, bytes]:
        """The file with its probes, and whatever they need."""
        return {source.path: content}

    def around_a_copy(self, function: Node, number: int) -> tuple[str, str] | None:
        """What makes a copy of its body, in braces, run in its place when the switch says `number`; if anything can."""
        return None

    def orphans(self, source: Parsed, edit: Splice) -> bool:
        """Whether the edit takes away the last use of something that must be used, which a copy would hide."""
        return False

    def switch(self, file: Path) -> str:
        """What a function needs before its copies, to read the number in that file."""
        return ""

    def with_switch(self, source: Parsed, content: bytes, file: Path) -> dict[str, bytes]:
        """The file with its copies, and whatever they need."""
        return {source.path: content}
