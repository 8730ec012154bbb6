"""Tests that the change deleted, switched off or loosened."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from verifygate.languages.python.rules.checks import Assertion, checks
from verifygate.languages.python.rules.facts import Fact, facts, facts_of
from verifygate.languages.python.rules.pairing import Pairing
from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.rules.test_smells import Smell, as_finding
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.nodes import spelled
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding
from verifygate.proofs.counting.fit import CLASSES

RULE = "test-weakened"
REVIEW = "expected-changed"
EXPLAIN = "Restore it, or record why: `verifygate waive ID --as explained --reason TEXT`."
_FORGETFUL = re.compile(r"(?:len|bool|type|set|sorted|abs|round|any)\((.+?)(?:, \d+)?\)")


def retired_names(old: Codebase, new: Codebase, files: Sequence[FileChange]) -> set[str]:
    """Functions, classes, parameters and modules that the change took out of the product."""

    def names(project: Codebase, path: str) -> set[str]:
        module = project.module(path) if not project.roles.is_test(path) else None
        if module is None:
            return set()
        keywords = (f"{arg.arg}=" for f in module.functions.values() for arg in (*f.args.args, *f.args.kwonlyargs))
        return {*module.names, *module.functions, *keywords, f"module {module.name}"}

    gone = set().union(*(names(old, f.old_path) for f in files)) - set().union(*(names(new, f.path) for f in files))
    return {name if name.startswith("module ") else name.rpartition(".")[2] for name in gone}


def findings(
    tests: Pairing, helpers: Pairing, retired: Callable[[], set[str]], still_runs: Callable[[WrittenTest], bool]
) -> Iterator[Finding]:
    edited = [test for test in (*(now for _, now in tests.pairs), *tests.added) if not test.skips]
    if not (tests.pairs or tests.removed or helpers.pairs):
        edited = []
    # An assertion that moved to another test, or into a helper that a test calls, is not lost.
    called = {spelled(call.func).rpartition(".")[2] for test in edited for call in test.calls}
    homes = [*edited, *(helper for helper in helpers.added if helper.node.name in called)]
    had = {now: checks(was) for was, now in tests.pairs} if edited else {}
    elsewhere = {check for home in homes for check in checks(home) if check not in had.get(home, ())}
    formers = {now: was for was, now in tests.pairs}
    extended = [(was, now) for was, now in tests.kept if was.heading != now.heading and not now.skips]

    @cache
    def gained() -> frozenset[Fact]:
        pairs = (*((formers.get(now), now) for now in homes), *extended)
        return frozenset().union(*(facts_of(now) - (facts_of(was) if was else frozenset()) for was, now in pairs))

    for was, now in (*tests.kept, *tests.pairs, *helpers.pairs):
        untouched = was.module.lines_of(was.node) == now.module.lines_of(now.node)
        if untouched and was.heading == now.heading:
            continue
        weaker: list[str] = []
        review: list[str] = []
        if skips := sorted(now.skips - was.skips):
            conditional = all("(" in skip for skip in skips) and still_runs(now)
            sentence = f"It is newly marked `{skips[0]}`"
            (review if conditional else weaker).append(
                f"{sentence}; it still runs here." if conditional else f"{sentence}."
            )
        for serious, sentence in (
            *_compare_checks(was, now, elsewhere, gained, retired, edited),
            *(() if _is_still_checked(was, now, gained) else _compare_cases(was, now, edited)),
        ):
            (weaker if serious else review).append(sentence)
        if weaker:
            yield as_finding(now, Smell(RULE, _listed(weaker), now.node.lineno, _listed(weaker), EXPLAIN))
        elif review:
            remedy = "Check that the new expectation is the intended behaviour."
            yield as_finding(now, Smell(REVIEW, "", now.node.lineno, _listed(review), remedy), advisory=True)
    for was in tests.removed:
        twin = any(was.shape == now.shape for _, now in tests.kept if len(now.body) == len(was.body))
        lost = [
            check for check in checks(was) if not (check in elsewhere and not was.rows) and facts(was, check) - gained()
        ]
        if lost and not (twin or _absorbed(was, was.body, edited) or _uses(was, was.nodes, retired())):
            why = "It was deleted, or renamed out of pytest's sight, while the code that it tests lives on."
            finding = as_finding(was, Smell(RULE, "deleted", was.node.lineno, why, EXPLAIN))
            yield replace(finding, message=f"{why} It checked `{lost[0].text}`.")


def _is_still_checked(was: WrittenTest, now: WrittenTest, gained: Callable[[], frozenset[Fact]]) -> bool:
    """Whether each row of its tables is, here or in another test."""
    return was.heading == now.heading or (
        len(facts_of(was)) >= len(was.rows) and facts_of(was) <= facts_of(now) | gained()
    )


def _listed(sentences: list[str]) -> str:
    return " ".join(sentences[:3]) + (f" And {len(sentences) - 3} more." if len(sentences) > 3 else "")


def _uses(test: WrittenTest, nodes: Sequence[ast.AST], retired: set[str]) -> bool:
    for node in nodes:
        if isinstance(node, ast.keyword) and f"{node.arg}=" in retired:
            return True
        if isinstance(node, ast.Attribute) and node.attr in retired:
            return True
        if isinstance(node, ast.Name) and (origin := test.module.imports.get(node.id)):
            module, _, name = origin.rpartition(".")
            if name in retired or f"module {origin}" in retired:
                return test.project.is_product(origin)
            if f"module {module}" in retired and name in retired:
                return True
    return False


def _absorbed(was: WrittenTest, parts: Sequence[ast.AST], edited: Sequence[WrittenTest]) -> bool:
    """Whether another test now makes the same calls with the same values, as when tests become rows of a table."""

    def values(nodes: Sequence[ast.AST]) -> set[str]:
        return {repr(node.value) for part in nodes for node in ast.walk(part) if isinstance(node, ast.Constant)}

    def called(test: WrittenTest) -> set[str]:
        return {spelled(call.func).rpartition(".")[2] for call in test.calls if "assert" not in spelled(call.func)}

    def tables(test: WrittenTest) -> list[ast.AST]:
        return [*test.rows, *(node.iter for node in test.nodes if isinstance(node, ast.For))]

    strongest = max((check.strength for check in checks(was)), default=0)
    for test in edited:
        new_rows = values(tables(test)) - values(tables(was))
        if new_rows & values(parts) and values(parts) <= values([*tables(test), *test.body]):
            as_strong = any(check.strength >= strongest for check in checks(test))
            if as_strong and called(was) <= called(test):
                return True
    return False


def _written_out(check: Assertion) -> list[ast.AST]:
    """With the values that reach it through the test's variables."""
    try:
        return [ast.parse(check.subject)]
    except (SyntaxError, ValueError):
        return []


def _compare_checks(
    was: WrittenTest,
    now: WrittenTest,
    elsewhere: set[Assertion],
    moved: Callable[[], frozenset[Fact]],
    retired: Callable[[], set[str]],
    edited: Sequence[WrittenTest],
) -> Iterator[tuple[bool, str]]:
    """Each difference, and whether it weakens the test."""
    lost = [check for check in dict.fromkeys(checks(was)) if check not in checks(now) and check not in elsewhere]
    lost = [check for check in lost if facts(was, check) - facts_of(now) - moved()]
    gained = [check for check in checks(now) if lost and check not in checks(was) and facts(now, check) - facts_of(was)]
    likenesses: list[Callable[[Assertion, Assertion], bool]] = [
        lambda old, new: old.text == new.text,
        lambda old, new: (old.subject, old.relation) == (new.subject, new.relation),
        lambda old, new: old.subject == new.subject or _forgets(old, new),
        lambda old, new: (old.relation, old.expected) == (new.relation, new.expected),
        lambda old, new: new.strength >= old.strength,
    ]
    for old in list(lost):
        if old.node and _absorbed(was, [old.node, *_written_out(old)], edited):
            lost.remove(old)
    for alike in likenesses:
        for old in list(lost):
            if new := max((c for c in gained if alike(old, c)), key=lambda check: check.strength, default=None):
                lost.remove(old)
                gained.remove(new)
                if _is_looser(old, new):
                    yield True, f"`{old.text}` was loosened to `{new.text}`."
                elif old.expected != new.expected and new.strength == old.strength and not _is_narrower(old, new):
                    same = old.text == new.text
                    yield (
                        False,
                        f"`{old.text}` expects another value." if same else f"`{old.text}` became `{new.text}`.",
                    )
    for old in lost:
        words = set(re.findall(r"\w+=?", f"{old.subject} {old.expected}"))
        if not words & retired():
            yield True, f"`{old.text}` was removed, or can no longer fail."


def _forgets(old: Assertion, new: Assertion) -> bool:
    """`x == [1, 2]` became `len(x) == 2`, or `x == 5 or ...`."""
    wrapped = _FORGETFUL.fullmatch(new.subject)
    return bool(wrapped and wrapped[1] == old.subject) or (new.relation == "either" and old.subject in new.subject)


def _is_narrower(old: Assertion, new: Assertion) -> bool:
    return old.relation == "raises" and old.expected.startswith(("Exception", "BaseException"))


def _is_looser(old: Assertion, new: Assertion) -> bool:
    if new.strength < old.strength or _forgets(old, new):
        return True
    if old.relation[0] == new.relation[0] in "<>":
        before, after = _number(old.expected), _number(new.expected)
        if before is not None and after is not None and before != after:
            return (after < before) == (old.relation[0] == ">")
        return len(new.relation) > len(old.relation) and old.expected == new.expected
    if old.relation == new.relation == "raises":
        widened = new.expected.startswith("(") and not old.expected.startswith("(")
        return widened or (old.expected.count("'") > 0 and new.expected.endswith(("''", "'.*'")))
    if old.relation == new.relation == "complexity":
        bounds = [re.search(r"bound='([^']+)'", check.expected) for check in (old, new)]
        ranks = [CLASSES.index(bound[1]) for bound in bounds if bound and bound[1] in CLASSES]
        return len(ranks) == 2 and ranks[1] > ranks[0]
    return _tolerance(new) > _tolerance(old) > 0


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _tolerance(check: Assertion) -> float:
    if "approx(" not in check.expected and check.relation != "assertAlmostEqual":
        return 0.0
    given = re.findall(r"\b(rel|abs|delta|places)=([\d.e+-]+)", check.expected)
    sizes = [(name, size) for name, text in given if (size := _number(text)) is not None]
    return max((10 ** -min(size, 300) if name == "places" else size for name, size in sizes), default=1e-6)


def _compare_cases(was: WrittenTest, now: WrittenTest, edited: Sequence[WrittenTest]) -> Iterator[tuple[bool, str]]:
    if was.heading == now.heading:
        return
    if any(case.startswith("*") for case in (*was.cases, *now.cases)):
        return  # a computed table: its text says nothing of its rows
    before, after = set(was.cases), set(now.cases)
    lost = [case for case in was.cases if case not in after]
    gained = [case for case in now.cases if case not in before]
    if len(gained) < len(lost):  # they may have moved to another test
        everywhere = {case for test in edited for case in test.cases}
        lost = [case for case in lost if case not in everywhere]
    if lost and len(gained) < len(lost) and now.cases:
        yield True, f"{len(lost) - len(gained)} of its {len(was.cases)} cases were removed, such as `{lost[0][:80]}`."
    elif lost and gained:
        yield False, f"{len(lost)} of its cases changed, such as `{lost[0][:80]}`."
    elif lost and len(was.cases) > 1:
        yield True, f"Its table of {len(was.cases)} cases was removed."
