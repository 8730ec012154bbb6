"""The `leaks` item for Zig: only the testing allocator notices a leak, and only failed allocations reach `errdefer`."""

import re
from collections.abc import Callable, Iterator, Mapping

from tree_sitter import Node

from verifygate.languages.syntax.bench import Overlay
from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import child, parts, text, walk
from verifygate.languages.syntax.project_tests import ProjectTests, declaration_of
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.languages.zig.growth import MARKS, bytes_held, is_meant_to_grow
from verifygate.model.evidence import Evidence, Finding
from verifygate.model.ids import make_id
from verifygate.model.quality import Quality, Trigger

RULE = "leak-unchecked"
_BLIND = ("page_allocator", "c_allocator", "raw_c_allocator", "smp_allocator")
_ALLOCATES = re.compile(
    r"\btry\b[^;]*(?:\.(?:alloc\w*|alignedAlloc|create|dupeZ?|realloc|append\w*|put\w*|getOrPut\w*|insert\w*"
    r"|ensure\w+Capacity|toOwnedSlice\w*)\(|\b(?:allocator|gpa|arena)\b)|\breturn\b[^;]*\.(?:alloc\w*|create|dupeZ?)\("
)
_HAS_ALLOCATOR = re.compile(r"[aA]llocator|\b(?:gpa|arena)\b|ArrayList|HashMap")


def check_leaks(
    project: ProjectTests, ran: Mapping[str, tuple[str, ...]], log_of: Callable[[Overlay], str]
) -> Evidence:
    """`log_of` runs the suite with some files replaced."""
    findings = [finding for changed in project.files for finding in _blind_allocators(changed)]
    settled = [
        Trigger("leaks", test.source.path, test.line, test.declared.name, "it allocates", tests=(cases[0].id,))
        for test, cases in project.edited.items()
        if cases and "testing.allocator" in test.body
    ]
    notes = []
    for changed in project.files:
        source = changed.new
        for function in (node for node in changed.functions if _allocates_and_can_fail(source, node)):
            unit, line = source.unit_of(function), source.line_at(function.start_byte)
            own, callers = unit.rpartition(".")[2], ran.get(f"{source.path}::{unit}", ())
            if callers and not is_meant_to_grow(own):
                held = bytes_held(project, own, callers, log_of)
                findings += [_grows(source, function, held)] if held and held[0] < held[1] < held[2] else []
                notes += [
                    f"Growth of {unit} was not measured: no test calls it repeatably with the testing allocator."
                ] * (not held)
            if tests := tuple(test for test in callers if _fails_allocations(project, test)):
                settled.append(Trigger("leaks", source.path, line, unit, "it allocates and can fail", tests=tests))
                continue
            message = f"{unit} allocates and can fail, and no test runs it under checkAllAllocationFailures."
            remedy = "Call it from a function given to std.testing.checkAllAllocationFailures."
            name = make_id("f", RULE, source.path, unit)
            findings.append(Finding(name, RULE, unit, source.path, line, message, remedy, source.digest_of(function)))
    return Evidence(findings=tuple(findings), notes=tuple(notes), quality=Quality(triggers=tuple(settled)))


def _grows(source: SyntaxFile, function: Node, held: list[int]) -> Finding:
    unit, line = source.unit_of(function), source.line_at(function.start_byte)
    figures = ", ".join(f"{size} after {calls}" for size, calls in zip(held, MARKS, strict=True))
    message = f"{unit} holds more bytes the more often it is called with the same arguments: {figures} calls."
    remedy, name = "Free or reuse what each call keeps.", make_id("f", RULE, source.path, unit, "growth")
    return Finding(name, RULE, unit, source.path, line, message, remedy, source.digest_of(function))


def _allocates_and_can_fail(source: SyntaxFile, function: Node) -> bool:
    fallible = "!" in text(function).removesuffix(text(child(function, "body")))
    return bool(fallible and _ALLOCATES.search(source.code_of(function)) and _HAS_ALLOCATOR.search(text(source.root)))


def _blind_allocators(changed: Changed) -> Iterator[Finding]:
    """A comment on the line, or on the one above it, is a reason."""
    source = changed.new
    comments = {source.line_at(node.start_byte) for node in walk(source.root) if node.type == "comment"}
    seen = set()
    for node in walk(source.root):
        name = text(parts(node)[-1]) if node.type == "field_expression" and parts(node) else ""
        line, in_test = source.line_at(node.start_byte), source.is_test_code(node.start_byte)
        if name not in (_BLIND if in_test else _BLIND[:1]) or line not in changed.file.changed_lines:
            continue
        test = next((test for test in source.tests if test.holds(node.start_byte)), None)
        subject = f"{source.path}::{test.name}" if test else source.unit_of(node)
        if comments.isdisjoint((line, line - 1)) and (subject, name) not in seen:
            seen.add((subject, name))
            use = "Use std.testing.allocator" if in_test else "Take an Allocator from the caller"
            yield Finding(
                make_id("f", RULE, source.path, subject, name),
                RULE,
                subject,
                source.path,
                line,
                f"{test.name if test else subject} uses {name}, which cannot notice a leak.",
                f"{use}, or give the reason in a comment on that line.",
                source.digest_of(node.parent or node),
            )


def _fails_allocations(project: ProjectTests, test: str) -> bool:
    case = project.by_id[test]
    source = project.source(case.path)
    declared = declaration_of(source, case)
    return declared is not None and "checkAllAllocationFailures" in source.words(declared.body)
