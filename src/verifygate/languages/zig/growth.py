"""Whether a changed function that allocates holds more memory the more often a test calls it."""

import re
from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from verifygate.languages.syntax.bench import Overlay
from verifygate.languages.syntax.grammar import Splice, ancestors, child, text, walk
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile, apply

MARKS = (16, 128, 1024)
# Such a function is meant to keep what it is given.
_STORES = re.compile(
    r"(?:add|append|enqueue|insert|push|put|write|print|emit|record|register|create|init|new)(?![a-z])"
)
_ALLOCATOR = re.compile(rb"(?:\bstd\.)?\btesting\.allocator\b(?!_)")
_HELD = re.compile(r"<verifygate-held (\d+)>")
# It repeats once only, since checkAllAllocationFailures would run the loop again for each allocation in it.
_HELPER = f"""
var verifygate_before: usize = 0;
var verifygate_done = false;
var verifygate_counter: ?@import("std").testing.FailingAllocator = null;
fn verifygateAllocator() @import("std").mem.Allocator {{
    if (verifygate_counter == null) verifygate_counter = @import("std").testing.FailingAllocator.init(@import("std").testing.allocator, .{{}});
    return verifygate_counter.?.allocator();
}}
fn verifygateRepeats(verifygate_calls: usize) bool {{
    _ = verifygateAllocator();
    const verifygate_one = verifygate_counter.?;
    if (verifygate_calls == 0) verifygate_before = verifygate_one.allocated_bytes;
    if (verifygate_done) return false;
    verifygate_done = verifygate_calls == {MARKS[-1]};
    if (verifygate_done and verifygate_one.allocated_bytes == verifygate_before) return false;
    const verifygate_bytes = verifygate_one.allocated_bytes -| verifygate_one.freed_bytes;
    if ({" or ".join(f"verifygate_calls == {mark}" for mark in MARKS)}) @import("std").debug.print("<verifygate-held {{d}}>", .{{verifygate_bytes}});
    return !verifygate_done;
}}
"""  # noqa: E501


def bytes_held(project: ProjectTests, name: str, tests: Sequence[str], log_of: Callable[[Overlay], str]) -> list[int]:
    """After each of `MARKS` calls, as the first of these tests that calls it makes them. Empty if none can tell.

    Only the testing allocator is counted, so a test that does not use it cannot.
    """
    for path in dict.fromkeys(project.by_id[test].path for test in tests):
        source = project.source(path)
        for statement in list(_calls(source, name))[:2]:
            held = _HELD.findall(log_of({path: _repeating(source, statement)}))[: len(MARKS)]
            if len(held) == len(MARKS):
                return list(map(int, held))
    return []


def is_meant_to_grow(name: str) -> bool:
    return bool(_STORES.match(name))


def _calls(source: SyntaxFile, name: str) -> Iterator[Node]:
    """The statements of tests that call it. An arena keeps all that it hands out, whatever the function does."""
    for _, region in source.test_regions or [(0, source.root)] * source.is_test_file:
        body = child(region, "body") or region.children[-1]
        for node in walk(region) if not re.search("Arena|FixedBuffer", text(region)) else ():
            if node.type == "call_expression" and re.search(rf"\b{re.escape(name)}$", text(node.children[0])):
                yield from [one for one in ancestors(node) if one.parent == body][:1]


def _repeating(source: SyntaxFile, statement: Node) -> bytes:
    """With the `defer`s after it. A result that has none may be freed anywhere, so then the rest of the block."""
    rest, following = [statement], statement.next_named_sibling
    is_kept = text(statement).startswith(("const ", "var ")) and not text(following).startswith("defer")
    while following and (is_kept or following.type in ("defer_statement", "comment")):
        rest.append(following)
        following = following.next_named_sibling
    code = source.between(statement.start_byte, rest[-1].end_byte)
    uses = "".join(f" _ = &{name};" for name in re.findall(r"^(?:const|var) (\w+)", text(statement)))
    loop = f"{{ var verifygate_n: usize = 0; while (verifygateRepeats(verifygate_n)) : (verifygate_n += 1) {{ {code}\n{uses} }} }}\n"  # noqa: E501
    edited = apply(source.content, [Splice(statement.start_byte, statement.start_byte, loop)])
    for alias in re.finditer(rb"(?m)^const (\w+) = %s;" % _ALLOCATOR.pattern, edited):  # ours is no constant
        edited = re.sub(rb"(?<![.\w])%s\b(?!:)" % alias[1], b"testing.allocator", edited.replace(alias[0], b""))
    return _ALLOCATOR.sub(b"verifygateAllocator()", edited) + _HELPER.encode()
