"""Sorting tests into categories by what they do, and saying what each new one catches."""

import ast
import re
from collections.abc import Collection, Sequence

from verifygate.model.evidence import Mutant, Outcome, Replay
from verifygate.model.quality import Category
from verifygate.stacks.python.quality.observed import Ran
from verifygate.stacks.python.quality.smells import expected_errors, patches
from verifygate.stacks.python.quality.specimens import Specimen

_MARKERS = {**{category.value: category for category in Category}, "behavior": Category.BEHAVIOUR}
_BY_PROOF = {
    "complexity": (Category.PERFORMANCE,),
    "round-trips": (Category.PERFORMANCE,),
    "latency": (Category.PERFORMANCE,),
    "leak": (Category.INVARIANT,),
    "race": (Category.CONCURRENCY,),
    "parallel": (Category.CONCURRENCY,),
    "failpoints": (Category.FAILURE, Category.INTEGRATION),
    "idempotency": (Category.INVARIANT,),
}
_UNBOUNDED = re.compile(
    r"\b(text|binary|characters|from_regex|from_type|recursive)\(|\b(integers|floats|decimals)\((?![^()]*(max_value|,))"
)
_BY_LIBRARY = {
    Category.FUZZ: re.compile(r"(atheris|schemathesis)\b"),
    Category.CONTRACT: re.compile(r"(jsonschema|schemathesis|pact|openapi_\w+|griffe)\b|inspect\.signature"),
    Category.CONCURRENCY: re.compile(
        r"threading\.Thread|concurrent\.futures\.|asyncio\.(gather|TaskGroup)|multiprocessing\."
    ),
}


def categories(
    case: Ran, test: Specimen | None, *, fails: bool, crosses: bool, red: Collection[str]
) -> tuple[Category, ...]:
    """`fails`: it ran an error row. `crosses`: it ran code that reaches another system. A marker overrides all."""
    if marked := {_MARKERS[name] for name in case.markers if name in _MARKERS}:
        return tuple(category for category in Category if category in marked)
    found = {category for proof in case.proofs for category in _BY_PROOF.get(proof["kind"], ())}
    marks = " ".join(map(ast.unparse, test.marks)) if test else ""
    if "hypothesis" in case.markers or re.search(r"\bgiven\(", marks):
        found |= {Category.INVARIANT, Category.FUZZ} if _UNBOUNDED.search(marks) else {Category.INVARIANT}
    called = [test.module.resolve(call.func) for call in test.calls] if test else []
    found |= {category for category, library in _BY_LIBRARY.items() if any(map(library.match, called))}
    if fails or (test and expected_errors(test)):
        found.add(Category.FAILURE)
    if "benchmark" in case.fixtures:
        found.add(Category.PERFORMANCE)
    if crosses and test and not any(patches(test)) and not any(re.search(r"Mock$|create_autospec", c) for c in called):
        found.add(Category.INTEGRATION)
    found = found or {Category.BEHAVIOUR}
    if case.id in red:
        found.add(Category.REGRESSION)
    return tuple(category for category in Category if category in found)


def catches(cases: Sequence[Ran], mutants: Sequence[Mutant], replays: Sequence[Replay]) -> str:
    """The bug that a test is known to catch, in one line. `mutants` and `replays` are its own."""
    red = next(
        (replay for replay in replays if replay.parent is Outcome.FAILED and replay.head is Outcome.PASSED), None
    )
    if red:
        said = re.search(r"^E +(\S.*)", red.parent_output, re.MULTILINE)
        return "the parent's behaviour" + (f": {_brief(said[1])}" if said else "")
    if mutants:
        first = mutants[0]
        pairs = zip(first.original.split("\n"), [*first.mutated.split("\n"), ""], strict=False)
        before, after = next((pair for pair in pairs if pair[0] != pair[1]), (first.original, first.mutated))
        more = f", and {len(mutants) - 1} more" if len(mutants) > 1 else ""
        return f"{first.path}:{first.line} `{_brief(before)}` becoming `{_brief(after)}`{more}"
    if kinds := sorted({proof["kind"] for case in cases for proof in case.proofs}):
        return f"a breach of its {' and '.join(kinds)} proof"
    if any(replay.parent is Outcome.MISSING_SYMBOL for replay in replays):
        return "the loss of a name that the change adds; it was the first to kill no mutant"
    if any(replay.kills for replay in replays):
        return "mutants that another test killed first"
    return "nothing that this run showed"


def _brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 70 else f"{text[:67]}..."
