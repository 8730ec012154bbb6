"""Sorting tests into categories by what they do."""

import ast
import re
from collections.abc import Collection

from verifygate.languages.python.rules.observed import Ran
from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.rules.test_smells import expected_errors, patches
from verifygate.model.quality import Category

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
    case: Ran, test: WrittenTest | None, *, fails: bool, crosses: bool, red: Collection[str]
) -> tuple[Category, ...]:
    """`fails`: it ran an error row. `crosses`: it ran code that reaches another system. A marker overrides those."""
    marked = {_MARKERS[name] for name in case.markers if name in _MARKERS}
    marked -= set() if case.id in red else {Category.REGRESSION}
    marked -= set() if _has_many_examples(case, test) else {Category.FUZZ, Category.INVARIANT}
    if marked:
        return tuple(category for category in Category if category in marked)
    found = {category for proof in case.proofs for category in _BY_PROOF.get(proof["kind"], ())}
    marks = test.heading if test else ""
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


def _has_many_examples(case: Ran, test: WrittenTest | None) -> bool:
    if "hypothesis" in case.markers or case.proofs or test is None:
        return bool("hypothesis" in case.markers or case.proofs or "[" in case.id)
    is_table = len(test.rows) > 1 or any(isinstance(row, ast.Starred) for row in test.rows)
    loops = (node for node in test.nodes if isinstance(node, ast.For | ast.While | ast.comprehension))
    repeats = any(len(getattr(getattr(loop, "iter", None), "elts", "many")) > 1 for loop in loops)
    fuzzes = any(_BY_LIBRARY[Category.FUZZ].match(test.module.resolve(call.func)) for call in test.calls)
    return is_table or repeats or fuzzes or ("[" in case.id and not test.rows) or "given(" in test.heading
