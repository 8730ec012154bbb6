"""The rules on names, assertions and tampering, read from the tests' own text."""

import re
from collections.abc import Collection, Iterator, Sequence

from tree_sitter import Node

from verifygate.languages.syntax.changed import Changed
from verifygate.languages.syntax.edited_tests import EditedTest, Located, edited_tests, removed_tests
from verifygate.languages.syntax.grammar import child, text
from verifygate.languages.syntax.project_tests import ProjectTests
from verifygate.languages.syntax.source import SyntaxFile
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id

_FILLER = """a an b c x the it its is be should test tests testing case cases works work working basic basics simple
    ok fine good correct correctly foo bar baz new tmp temp todo thing things stuff something misc main all one two
    three first second another example sample dummy sanity smoke check properly as expected"""
_EMPTY_WORDS = frozenset(_FILLER.split())
_HELPER_CALL = re.compile(r"\b(?:assert|check|verify|expect|ensure|must)\w*!?\s*\(", re.IGNORECASE)


def finding(rule: str, test: Located, message: str, remedy: str, *, path: str = "", line: int = 0) -> Finding:
    name = make_id("f", rule, test.id)
    place = path or test.source.path, line or test.line
    return Finding(name, rule, test.id, *place, message, remedy, digest(test.whole))


def check_tests(files: Sequence[Changed]) -> Iterator[Finding]:
    edited = list(edited_tests(files))
    for test in edited:
        if not test.before or test.before.declared.parts != test.declared.parts:
            yield from _vague_name(test)
        if assertions(test) == 0 and not test.declared.skipped and (not test.before or assertions(test.before) == 0):
            message = f"{test.declared.name} checks nothing, so only a crash can fail it."
            yield finding("no-assertion", test, message, "Assert on the result.")
        if _expects_any_error(test) and not (test.before and _expects_any_error(test.before)):
            message = f"{test.declared.name} expects any error, so an unrelated one passes as well."
            yield finding("vague-error", test, message, "Check which error it is: its value, type or message.")
        if how := _weakening(test):
            yield finding(
                "test-weakened", test, f"{test.declared.name} {how}.", "Undo that, or record why it is right."
            )
    yield from _removals(files, [test for test in edited if not test.before])


def reading_source(project: ProjectTests, readers: Collection[str]) -> Iterator[Finding]:
    for test, cases in project.edited.items():
        if any(case.id in readers for case in cases):
            message = f"{test.declared.name} reads the changed code as text, so it kills no mutant and is never red."
            yield finding("reads-source", test, message, "Call the code, and assert on what it does.")


def _vague_name(test: EditedTest) -> Iterator[Finding]:
    title = test.declared.parts[-1]
    words = {word.lower() for word in re.findall(r"\d{3,}|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", title)}
    # An example is named after its subject by rule.
    if words <= _EMPTY_WORDS and not title.startswith("Example") and ".*" not in test.declared.pattern[-2:]:
        message = f"The name `{title}` does not say what is checked."
        yield finding("vague-name", test, message, "Name the behaviour and its condition.")


def _expects_any_error(test: Located) -> bool:
    grammar, code = test.source.grammar, test.source.between(test.declared.start, test.declared.node.end_byte)
    exact = grammar.tells_errors_apart
    return bool(exact and grammar.expects_error.search(code) and not exact.search(code))


def assertions(test: Located) -> int:
    """Counts those of the helpers that it calls, as far as its own file shows them."""
    source = test.source
    helpers = {source.grammar.function_name(node): node for node in source.functions if _is_helper(source, node)}
    count, pending = int(test.declared.checks_itself), [test.declared.body]
    while pending:
        body = pending.pop()
        code = source.code_of(body)
        called = sorted(source.words(body) & helpers.keys())
        found = len(source.grammar.assertion.findall(code))
        count += found or (0 if called else len(_HELPER_CALL.findall(code)))
        pending += [inner for name in called if (inner := child(helpers.pop(name), "body"))]
    return count


def _is_helper(source: SyntaxFile, node: Node) -> bool:
    return source.is_test_code(node.start_byte) and not any(test.holds(node.start_byte) for test in source.tests)


def _weakening(test: EditedTest) -> str | None:
    now, before = test.declared, test.before
    if now.focused and not (before and before.declared.focused):
        return "is marked `only`, which turns the other tests of its file off"
    if not before:
        return None
    if now.skipped and not before.declared.skipped:
        return "is now skipped, or allowed to fail"
    had, has = assertions(before), assertions(test)
    # Several assertions folded into a loop or a table are no loss.
    if has < had and (not has or len(test.body.split()) < len(before.body.split())) and not _loops(test, before):
        return f"went from {had} assertions to {has}"
    weak = test.source.grammar.weak_assertion
    if weak and has - len(weak.findall(test.body)) < had - len(weak.findall(before.body)) <= had <= has:
        return "had an exact assertion replaced by one that many results satisfy"
    return None


def _loops(test: Located, before: Located) -> bool:
    repeats = re.compile(r"\bfor\b|\.forEach\(|\.each\b")
    return bool(repeats.search(text(test.declared.node)) and not repeats.search(text(before.declared.node)))


def _removals(files: Sequence[Changed], added: list[EditedTest]) -> Iterator[Finding]:
    """A test may go with the code that it tested, or give way to a new one that checks as much of the same."""
    gone = {name for changed in files for name in changed.declared_before} - {
        name for changed in files for name in changed.declared_now
    }
    gone_files = [changed.old.path for changed in files if changed.file.new is None and not changed.old.is_test_file]
    now_at = {changed.old.path: changed.new for changed in files}
    for test in removed_tests(files):
        words = test.source.words(test.declared.node)
        named = any(path.rpartition("/")[2] in test.body for path in gone_files)
        if words & gone or named or test.declared.skipped:
            continue
        heirs = [new for new in added if assertions(new) >= assertions(test) and _alike(words, new)]
        if heirs:
            added.remove(heirs[0])
            continue
        source = now_at[test.source.path]
        line = min(test.line, source.line_at(max(0, len(source.content) - 1)))
        message = f"{test.declared.name} was deleted, and the code that it tests is still there."
        remedy = "Restore it, or record why it is no longer needed."
        yield finding("test-weakened", test, message, remedy, path=source.path, line=line)


def _alike(words: set[str], new: Located) -> bool:
    names = {word for word in words if word[:1].isalnum()}
    return len(names & new.source.words(new.declared.node)) >= 0.7 * len(names)
