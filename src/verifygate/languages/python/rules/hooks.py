"""Changed pytest hooks that make a failure look like something else."""

import ast
from collections.abc import Iterator

from verifygate.languages.python.rules.pairing import Pairing
from verifygate.languages.python.rules.tamper import EXPLAIN
from verifygate.languages.python.rules.test_functions import WrittenTest
from verifygate.languages.python.rules.test_smells import Smell, as_finding
from verifygate.languages.python.source.nodes import spelled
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
