"""The one mutator. A language's table says which nodes are operators, literals and statements."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from tree_sitter import Node

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.grammar import (
    COMPARISONS,
    LOGGING,
    Grammar,
    Splice,
    ancestors,
    child,
    parts,
    swap,
    text,
    walk,
)
from verifygate.languages.syntax.log_calls import has_a_part_in_an_effect
from verifygate.languages.syntax.patterns import pattern_edits
from verifygate.languages.syntax.source import SyntaxFile, apply
from verifygate.languages.syntax.unedited import unedited_parts
from verifygate.model.change import Hunk
from verifygate.model.evidence import Mutant, Unmutated
from verifygate.model.ids import IdMaker, digest

UNDO = "undo-hunk"
_DECIMAL = re.compile(r"(0|[1-9][\d_]{0,30})(\.\d+)?(n|_?[iuf](?:\d+|size))?")


@dataclass(frozen=True, eq=False)
class Spliced:
    mutant: Mutant
    source: SyntaxFile
    edit: Splice
    alone: bytes | None = None  # for an undone hunk: the parent's file with that hunk and no other


def plan(source: SyntaxFile, operator: str, edit: Splice, make_id: IdMaker) -> Spliced:
    first, last = source.line_at(edit.start), source.line_at(max(edit.start, edit.end))
    start, end = source.start_of(first), source.end_of(last)
    original = _shown(source.between(start, end))
    mutated = _shown(source.between(start, edit.start) + edit.text + source.between(edit.end, end))
    unit = source.unit_of(source.node_at(edit.start))
    said = ("".join(original.split()), "".join(mutated.split()))
    name = make_id(source.path, unit, operator, *said)
    mutant = Mutant(name, source.path, first, last, operator, original, mutated, unit, digest(*said))
    return Spliced(replace(mutant, of_a_message=operator != UNDO and _is_of_a_message(source, edit)), source, edit)


def _is_of_a_message(source: SyntaxFile, edit: Splice) -> bool:
    node = source.root.descendant_for_byte_range(edit.start, edit.end)
    return node is not None and node.byte_range == (edit.start, edit.end) and source.is_message(node)


def _shown(code: str) -> str:
    return code.encode("utf-8", "surrogateescape").decode(errors="replace")


def mutants_of(changed: Changed, make_id: IdMaker) -> list[Spliced]:
    source, grammar = changed.new, changed.new.grammar
    nodes = [node for node in source.product if changed.touches(node) and not _spared(source, node)]
    unedited = unedited_parts(changed)
    nodes = [node for node in nodes if unedited.isdisjoint((node, *ancestors(node)))]
    found = [(operator, edit) for node in nodes for operator, edit in _mutations(grammar, node)]
    found = [(operator, edit) for operator, edit in found if not changed.lines.isdisjoint(_lines(source, edit))]
    mutated = {line for _, edit in found if not _is_of_a_message(source, edit) for line in _lines(source, edit)}
    for node in nodes:
        if (edit := grammar.last_resort(node)) and mutated.isdisjoint(_lines(source, edit)):
            found.append(("return-value", edit))
    found = [(operator, edit) for operator, edit in found if not source.excuse_at(edit.start)]
    distinct: dict[str, tuple[str, Splice]] = {}
    for operator, edit in sorted(found, key=lambda pair: pair[1].start):
        distinct.setdefault(digest(apply(source.content, [edit])), (operator, edit))
    distinct.pop(digest(source.content), None)
    return [plan(source, operator, edit, make_id) for operator, edit in distinct.values()]


def undone_hunks(changed: Changed, make_id: IdMaker) -> Iterator[Spliced]:
    """Each hunk of the product's code that may change what it does, put back as the parent has it."""
    old, new = changed.old, changed.new
    if changed.file.old is None or changed.file.new is None or not changed.product_differs:
        return
    for hunk in changed.file.hunks:
        start, end = new.start_of(hunk.new.start), new.start_of(hunk.new.stop)
        was = old.start_of(hunk.old.start), old.start_of(hunk.old.stop)
        if _has_tests(new, start, end) or _has_tests(old, *was):
            continue
        if _behaviour(old, hunk.old, new) == _behaviour(new, hunk.new, old) or _is_dead_now(changed, hunk):
            continue
        before = old.between(*was).removesuffix("\n")
        if hunk.new:
            edit = Splice(start, new.end_of(hunk.new[-1]), before)
        elif start:
            edit = Splice(new.end_of(hunk.new.start - 1), new.end_of(hunk.new.start - 1), f"\n{before}")
        else:
            edit = Splice(0, 0, f"{before}\n")
        yield replace(plan(new, UNDO, edit, make_id), alone=old.edited([Splice(*was, new.between(start, end))]))


def _is_dead_now(changed: Changed, hunk: Hunk) -> bool:
    """It only took away private declarations whose uses went in other hunks. Undoing those is the test of both."""
    old, new = changed.old, changed.new
    tops = [node for node in old.nodes_on(hunk.old) if node.parent == old.root and node.is_named]
    names = [old.declared_by(top) for top in tops]
    is_whole = all(line in hunk.old for top in tops for line in old.lines_of(top))
    is_private = not any(old.grammar.is_public(top) for top in tops)
    is_unused = all(own and own.isdisjoint(new.vocabulary) for own in names)
    return (
        is_whole
        and is_private
        and is_unused
        and not any(_only_acts(old, top) for top in tops)
        and not new.tokens(new.nodes_on(hunk.new))
    )


def _only_acts(source: SyntaxFile, top: Node) -> bool:
    """Nothing used what it declares, so it was there for the call that it makes at import."""
    calls = (node for node in walk(top) if node.type in ("call_expression", "new_expression"))
    others = {text(node) for node in walk(source.root) if not node.child_count and top not in ancestors(node)}
    return any(source.function_of(call) is None for call in calls) and others.isdisjoint(source.declared_by(top))


def _behaviour(source: SyntaxFile, lines: range, other: SyntaxFile) -> list[str]:
    """The tokens on these lines, less what is never mutated, `let` for `const`, and a variable's new name."""
    nodes = [node for node in source.nodes_on(lines) if not _spared(source, node)]
    declared = (node for node in nodes if node.type == "identifier" and _is_declared(source.grammar, node))
    own = list(dict.fromkeys(name for node in declared if (name := text(node)) not in other.vocabulary))
    tokens = (source.grammar.alike.get(token, token) for token in source.tokens(nodes))
    return [f"\0{own.index(token)}" if token in own else token for token in tokens if token]


def _is_declared(grammar: Grammar, name: Node) -> bool:
    """Inside a function: a name at the top may be one that others import."""
    holder = name.parent
    part = holder if holder and holder.type == "expression_list" else name
    declaration = part.parent
    is_local = any("block" in above.type for above in ancestors(name))
    return bool(is_local and declaration and child(declaration, grammar.declares.get(declaration.type, "none")) == part)


def _has_tests(source: SyntaxFile, start: int, end: int) -> bool:
    return any(first < end and start < node.end_byte for first, node in source.test_regions)


def still_parses(source: SyntaxFile, edit: Splice) -> bool:
    edited = SyntaxFile(source.path, apply(source.content, [edit]), source.grammar)
    return len(edited.unreadable()) <= len(source.unreadable())


def unmutated(changed: Changed, kept: list[Mutant], dropped: list[Mutant], reason: str = "") -> list[Unmutated]:
    """Each run of changed lines that ended up with no mutant."""
    source = changed.new
    mutated = {line for m in kept if m.operator != UNDO for line in range(m.line, m.end_line + 1)}
    refused = {line for m in dropped if m.operator != UNDO for line in range(m.line, m.end_line + 1)}
    worded = {line for leaf in changed.leaves if leaf.is_named for line in source.lines_of(leaf)}  # not `else` alone
    spared = {line: why for leaf in changed.leaves if (why := _spared(source, leaf)) for line in source.lines_of(leaf)}

    def explain(line: int) -> str:
        if line in refused:
            return "its mutants do not compile"
        return reason or spared.get(line, "no operator applies")

    lines = enumerate(sorted((changed.lines & worded) - mutated))
    runs = itertools.groupby(lines, lambda pair: (pair[1] - pair[0], explain(pair[1])))
    return [Unmutated(source.path, run[0][1], run[-1][1], why) for (_, why), found in runs if (run := list(found))]


def _lines(source: SyntaxFile, edit: Splice) -> range:
    return range(source.line_at(edit.start), source.line_at(max(edit.start, edit.end - 1)) + 1)


def _spared(source: SyntaxFile, node: Node) -> str | None:
    holders = ((holder, source.grammar.spared(holder)) for holder in (node, *ancestors(node)))
    reasons = (why for holder, why in holders if why and not (why == LOGGING and has_a_part_in_an_effect(node, holder)))
    return source.excuse_at(node.start_byte) or next(reasons, None)


def _meets_a_computed_fraction(grammar: Grammar, comparison: Node) -> bool:
    """No test can aim a result of floating-point sums at exactly 0.7. It can a parameter, or a half or a quarter."""
    sides = parts(comparison)
    limits = [side for side in sides if re.fullmatch(r"\d{1,9}\.\d{1,9}", text(side))]
    if len(sides) != 2 or len(limits) != 1 or Fraction(text(limits[0])) == float(text(limits[0])):
        return False
    functions = [above for above in ancestors(comparison) if above.type in grammar.functions]
    given = {word for function in functions for word in re.findall(r"\w+", text(child(function, "parameters")))}
    other = text(sides[sides[0] == limits[0]])
    if not (given and re.fullmatch(r"\w+", other)) or other in given:
        return False
    return bool(re.search(rf"\b{other}\b(?:\s*[-+*/]=|[:\w ]*=[^=;\n][^;\n]*[\w)\s][-+*/(])", text(functions[-1])))


def _mutations(grammar: Grammar, node: Node) -> Iterator[tuple[str, Splice]]:
    code = text(node)
    yield from grammar.own_mutations(node)
    if node.type in grammar.operations:
        for operator in node.children:
            if not operator.is_named or "operator" in operator.type:
                for other in grammar.swaps.get(text(operator), ()):
                    if not (
                        text(operator).rstrip("=") == other.rstrip("=") and _meets_a_computed_fraction(grammar, node)
                    ):
                        yield "operator", swap(operator, other)
    if node.type in grammar.prefixed and node.children[0].type in ("!", "-"):
        yield "remove-prefix", swap(node.children[0], "")
    if node.type in ("true", "false") and not node.child_count:
        yield "boolean", swap(node, "false" if code == "true" else "true")
    if node.type in grammar.numbers and (number := _DECIMAL.fullmatch(code)) and grammar.is_value(node):
        yield "number", swap(node, f"{int(number[1].replace('_', '')) + 1}{number[2] or ''}{number[3] or ''}")
    if node.type in grammar.strings and grammar.is_value(node):
        # Never the empty string: as a part of a path it would name the folder above.
        yield "string", swap(node, '"mutated"')
    if pattern := grammar.pattern(node):
        for start, end, other in pattern_edits(written := text(pattern)):
            yield "regex", swap(pattern, written[:start] + other + written[end:])
    if node.type in grammar.conditionals and (condition := child(node, "condition")):
        while condition.type == "parenthesized_expression" and len(parts(condition)) == 1:
            condition = parts(condition)[0]
        negated_already = text(child(condition, "operator")) in (*COMPARISONS, "===", "!==", "!")
        if not negated_already and not re.match(r"let\b|![\w.]+$", text(condition)) and grammar.can_negate(node):
            yield "negate-condition", swap(condition, grammar.negation.format(text(condition)))
    if grammar.is_deletable(node):
        yield "delete-statement", swap(node, grammar.nothing)
