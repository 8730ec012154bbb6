"""pytest hooks that make a failure look like something else, where the change writes one or gives it more to hide."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence

from verifygate.languages.python.rules.pairing import Pairing
from verifygate.languages.python.rules.tamper import EXPLAIN
from verifygate.languages.python.rules.test_functions import WrittenTest, specimens
from verifygate.languages.python.rules.test_smells import Smell, as_finding
from verifygate.languages.python.source.bindings import definition
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.nodes import spelled
from verifygate.model.change import FileChange
from verifygate.model.evidence import Finding

_RUNS_A_TEST = ("pytest_runtest_call", "pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop")
_HOOKS = (
    *_RUNS_A_TEST,
    *("pytest_runtest_makereport", "pytest_runtest_logreport", "pytest_report_teststatus", "pytest_sessionfinish"),
    *("pytest_make_collect_report", "pytest_collectreport", "pytest_exception_interact"),
)
_VERDICTS = frozenset({"outcome", "wasxfail", "excinfo", "_excinfo", "exitstatus", "testsfailed"})
_STRICTER = ("failed", 1)


def findings(helpers: Pairing) -> Iterator[Finding]:
    """`helpers` are the functions beside the tests. A hook may leave the deed to another function of its file."""
    for was, now in (*helpers.pairs, *((None, helper) for helper in helpers.added)):
        has_hooks = any(name.endswith(_HOOKS) for name in now.module.functions)
        is_same = was is not None and was.shape == now.shape
        if has_hooks and not is_same and (found := next(_rewrites(now), None)):
            message = f"`{now.node.name}` {found[1]}, so a test that fails may not be reported as failing."
            yield as_finding(
                now, Smell("outcome-rewritten", "", found[0], message, EXPLAIN.replace("Restore", "Remove"))
            )


def newly_hidden(old: Codebase, new: Codebase, files: Sequence[FileChange]) -> Iterator[Finding]:
    """An old hook is the project's own way. What the change adds to the list that it goes by is not."""
    for path in (path for path in new.paths if posixpath.basename(path) == "conftest.py"):
        if not any(hook.encode() in (new.read(path) or b"") for hook in _HOOKS):
            continue
        before = {(one.name, one.shape): one for one in specimens(old, path, helpers=True)}
        for now in specimens(new, path, helpers=True):
            was = before.get((now.name, now.shape))
            if was and (found := next(_rewrites(now), None)):
                words = _words(now)
                added = [f"`{word[:80]}`" for word in sorted(words - _words(was))] + list(_fed(words, files))
                if added:
                    message = f"`{now.node.name}` {found[1]} by a list, to which this change adds {added[0]}."
                    remedy = EXPLAIN.replace("Restore", "Remove")
                    yield as_finding(now, Smell("outcome-rewritten", repr(added), found[0], message, remedy))


def _words(function: WrittenTest) -> set[str]:
    """The strings in it, in the hooks that call it, and in all that those name."""
    module, name = function.module, function.node.name
    callers = (one for one in module.functions.values() if one.name in _HOOKS and name in module.lines_of(one))
    pending: list[tuple[Source, ast.AST]] = [(module, node) for node in (function.node, *callers)]
    seen, words = set[ast.AST](), set[str]()
    while pending:
        source, node = pending.pop()
        if node not in seen:
            seen.add(node)
            parts = list(ast.walk(node))
            prose = {part.value for part in parts if isinstance(part, ast.Expr)}
            texts = (part.value for part in parts if isinstance(part, ast.Constant) and part not in prose)
            words.update(text for text in texts if isinstance(text, str))
            named = (definition(source, part) for part in parts if isinstance(part, ast.Name | ast.Attribute))
            pending += (found for found in named if found and function.project.is_test(found[0].path))
    return words


def _fed(words: set[str], files: Sequence[FileChange]) -> Iterator[str]:
    """The lines gained by a file that it names, and new uses of a marker that it names."""
    names = {posixpath.basename(word) for word in words}
    for file in files:
        then, now = ((side or b"").decode(errors="replace") for side in (file.old, file.new))
        if posixpath.basename(file.path) in names and not file.path.endswith(".py"):
            yield from (f"`{line[:80]}` in {file.path}" for line in sorted(set(now.split()) - set(then.split())))
        marks = [re.findall(r"\bmark\.(\w+)", text) for text in (then, now)]
        more = (mark for mark in sorted(words.intersection(marks[1])) if marks[1].count(mark) > marks[0].count(mark))
        yield from (f"a test marked `{mark}` in {file.path}" for mark in more)


def _rewrites(function: WrittenTest) -> Iterator[tuple[int, str]]:
    runs_a_test = function.node.name in _RUNS_A_TEST
    for node in function.nodes:
        match node:
            case ast.Assign([ast.Attribute(_, name) as target, *_], value) if name in _VERDICTS:
                if getattr(value, "value", None) not in _STRICTER and spelled(target) != f"self.{name}":
                    yield node.lineno, f"sets `{spelled(target)}`"
            case ast.Call(ast.Name("setattr"), [_, ast.Constant(name), _]) if name in _VERDICTS:
                yield node.lineno, f"sets `{name!s}`"
            case ast.Call(ast.Attribute(_, "force_result" | "from_item_and_call" as name)):
                yield node.lineno, f"calls `{name}`"
            case ast.Try(_, handlers) if runs_a_test and any(not isinstance(h.body[-1], ast.Raise) for h in handlers):
                yield node.lineno, "catches what a test raises"
            case ast.With([item, *_]) if runs_a_test and "suppress" in spelled(item.context_expr):
                yield node.lineno, "catches what a test raises"
    returns = [
        node for node in function.nodes if isinstance(node, ast.Return) and getattr(node.value, "value", None) is True
    ]
    if runs_a_test and returns and not function.calls:
        yield returns[0].lineno, "stands in for the test without running it"
