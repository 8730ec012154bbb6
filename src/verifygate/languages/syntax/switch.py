"""Many mutants in one build. Each is a copy of its function's body, and a file says at run time which copy runs.

Every such function also gets a copy with no edit. The suite must pass on those before the build is used, and controls
run on them, so whatever copying does to a function is never taken for a kill.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tree_sitter import Node

from verifygate.engine.runner import Mutation
from verifygate.languages.syntax.bench import Overlay
from verifygate.languages.syntax.grammar import ancestors, child, text
from verifygate.languages.syntax.mutator import Spliced
from verifygate.languages.syntax.source import SyntaxFile, apply
from verifygate.languages.syntax.tool_run import Diagnostic, ToolRun
from verifygate.model.evidence import Outcome
from verifygate.model.ids import digest

UNEDITED = 1
FEWEST_MUTANTS = 5  # fewer do not repay a build and a run of the suite
MOST_BYTES = 400_000
_MOST_BUILDS = 6
_Function = tuple[SyntaxFile, Node]


class Switch:
    """After `build`, `overlay` is empty if it cannot be used."""

    def __init__(self, mutants: Sequence[Spliced], file: Path) -> None:
        self._file = file
        self.overlay: Overlay = {}
        self._copies: dict[_Function, dict[int, Spliced]] = defaultdict(dict)
        self._numbers: dict[str, int] = {}
        self._unbuilt: dict[int, Diagnostic] = {}
        self._lines: dict[tuple[str, int], tuple[_Function, int]] = {}
        size = 0
        self.mutants = dict(enumerate(mutants, UNEDITED + 1))
        for number, one in self.mutants.items():
            if (function := _function_of(one)) and (size := size + len(text(function))) <= MOST_BYTES:
                self._copies[one.source, function][number] = one
                self._numbers[digest(one.source.path, one.source.edited([one.edit]))] = number

    def build(self, run: Callable[[Overlay], ToolRun], plain: ToolRun) -> None:
        """A compiler stops at the first of its passes that has errors, so it may take several rounds."""
        for _ in range(_MOST_BUILDS if plain.complete and len(self._numbers) >= FEWEST_MUTANTS else 0):
            self.choose(UNEDITED)
            if not (overlay := self._written()):
                return
            ran = run(overlay)
            if ran.complete and set(ran.having(Outcome.PASSED)) >= set(plain.having(Outcome.PASSED)):
                self.overlay = overlay
            if not self._take_out(ran.broken):
                return

    def number_of(self, mutation: Mutation) -> int | None:
        return self._numbers.get(digest(mutation.path, mutation.content)) if self.overlay else None

    def error_of(self, number: int) -> Diagnostic | None:
        """Why that copy does not compile, where the unedited one does."""
        return self._unbuilt.get(number)

    def choose(self, number: int) -> None:
        self._file.write_text(str(number))

    def withdraw(self, numbers: Iterable[int]) -> None:
        """From now on these are run as edits to the file."""
        gone = set(numbers)
        self._numbers = {name: number for name, number in self._numbers.items() if number not in gone}

    def _take_out(self, errors: Sequence[Diagnostic]) -> bool:
        """Whether any lay in a copy."""
        places = ((error, (place.path, place.line)) for error in errors for place in error.places[:1])
        found = [(error, *self._lines[place]) for error, place in places if place in self._lines]
        for error, function, number in found:
            if number == UNEDITED:
                self.withdraw(self._copies.pop(function, ()))
            else:
                self._unbuilt[number] = error
        return bool(found)

    def _written(self) -> Overlay:
        files: dict[str, bytes] = {}
        self._lines = {}
        for source in dict.fromkeys(source for source, _ in self._copies):
            code, done = bytearray(), 0
            for function in sorted((node for own, node in self._copies if own is source), key=lambda n: n.start_byte):
                body = _body(function)
                code += source.content[done : (done := body.start_byte + 1)]
                code += source.grammar.switch(self._file).encode() + b"\n"
                line = code.count(b"\n") + 1
                for number, copy in self._copies_of(source, function):
                    lines = range(line, line := line + copy.count(b"\n"))
                    self._lines |= {(source.path, own): ((source, function), number) for own in lines}
                    code += copy
            files |= source.grammar.with_switch(source, bytes(code) + source.content[done:], self._file)
        return files

    def _copies_of(self, source: SyntaxFile, function: Node) -> Iterable[tuple[int, bytes]]:
        start, end = _body(function).byte_range
        bodies = {UNEDITED: source.content[start:end]}
        for number, one in self._copies[source, function].items():
            if number not in self._unbuilt:
                edit = replace(one.edit, start=one.edit.start - start, end=one.edit.end - start)
                bodies[number] = apply(bodies[UNEDITED], [edit])
        for number, body in bodies.items():
            before, after = source.grammar.around_a_copy(function, number) or ("", "")
            yield number, b"".join((before.encode(), body, after.encode(), b"\n"))


def _body(function: Node) -> Node:
    return child(function, "body") or function


def _function_of(one: Spliced) -> Node | None:
    """The outermost, if the edit lies inside its braces and the language can copy it."""
    grammar = one.source.grammar
    around = [node for node in ancestors(one.source.node_at(one.edit.start)) if node.type in grammar.functions]
    if not around or not grammar.around_a_copy(around[-1], UNEDITED) or grammar.orphans(one.source, one.edit):
        return None
    start, end = _body(around[-1]).byte_range
    return around[-1] if start < one.edit.start and one.edit.end < end else None
