"""Faults in the way a test is written. A changed test answers only for those that the change brought."""

import ast
import fnmatch
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from verifygate.languages.python.rules.checks import Assertion, checks, is_broad
from verifygate.languages.python.rules.test_functions import WrittenTest, specimens
from verifygate.languages.python.source.nodes import Function, parameters, spelled
from verifygate.model.evidence import Finding
from verifygate.model.ids import digest, make_id
from verifygate.settings import Settings

_EMPTY_WORDS = frozenset(
    "a all and b bar basic basics baz c case cases check code correct correctly does dummy example expected fine foo "  # noqa: SIM905
    "func function functionality general good happy is it main method misc more my new ok okay one other path properly "
    "run runs sanity should simple smoke some something stuff success temp test testing tests that the thing things "
    "this three tmp two work working works x as".split()
)
# Alone, these usually name the function that is tested.
_ALSO_SUBJECTS = frozenset({"all", "check", "main", "new", "one", "path", "run", "code", "function", "method"})
_MOCK_METHODS = re.compile(r"assert_(?:not_)?(?:called|awaited|any_call|any_await|has_calls|has_awaits)")
_MOCK_FACTS = re.compile(
    r"\.(?:called|call_count|call_args|call_args_list|mock_calls|method_calls|await_\w+|return_value)\b"
)
_SNAPSHOTS = re.compile(
    r"(?<![\w.'\"])(?:snapshot(?:_\w+)?|golden|\w+_regression)\b|approvaltests|['\"/]golden/|\.golden\b"
)
# These are signals, whose text means nothing.
_SIGNALS = ("StopIteration", "StopAsyncIteration", "GeneratorExit", "KeyboardInterrupt", "SystemExit", "CancelledError")
# These mostly come from Python itself, in words that are not the project's and change between releases.
_INTERPRETERS = ("IndexError", "KeyError", "AttributeError", "ZeroDivisionError", "NotImplementedError", "TimeoutError")
_PATCHES = re.compile(r"(?:^|\.)(patch|patch\.object|patch\.multiple|setattr)$")


@dataclass(frozen=True)
class Smell:
    rule: str
    detail: str
    line: int
    message: str
    remedy: str


def findings(
    test: WrittenTest, before: WrittenTest | None, settings: Settings, raised: Callable[[WrittenTest], Sequence[str]]
) -> Iterator[Finding]:
    """`raised` gives the changed `raise` statements that a test ran."""

    def smells(specimen: WrittenTest) -> list[Smell]:
        return [
            *_name(specimen, settings.test_name_pattern),
            *_assertions(specimen),
            *_errors(specimen, raised(test)),
            *internal_mocks(specimen, settings.boundaries),
            *_private_calls(specimen),
        ]

    found = smells(test)
    old = {(smell.rule, smell.detail) for smell in smells(before)} if before and found else set()
    brought = {smell.rule: smell for smell in reversed(found) if (smell.rule, smell.detail) not in old}
    return (as_finding(test, smell) for smell in brought.values())


def as_finding(test: WrittenTest, smell: Smell, *, advisory: bool = False) -> Finding:
    identity = make_id("f", smell.rule, test.id)
    path, basis = test.module.path, digest(test.shape, smell.detail)
    finding = Finding(identity, smell.rule, test.id, path, smell.line, smell.message, smell.remedy, basis, advisory)
    return replace(finding, own_digest=smell.detail and digest(smell.detail))


def reading_source(test: WrittenTest) -> Finding:
    why = "It reads the changed source, so it fails on any edit. It was credited with no kill and no red."
    return as_finding(test, Smell("reads-source", "", test.node.lineno, why, f"Assert on what {_subject(test)} does."))


def _subject(test: WrittenTest) -> str:
    """The last call that it makes into the product, as it is written."""
    calls = (call for call in reversed(test.calls) if test.project.is_product(test.module.resolve(call.func)))
    return next((f"`{text}`" for call in calls if len(text := ast.unparse(call)) <= 60), "the code")


def _name(test: WrittenTest, pattern: str) -> Iterator[Smell]:
    name = test.node.name
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name.removeprefix("test"))]
    called = {spelled(call.func).rpartition(".")[2] for call in test.calls}
    subject = "_".join(words) in called or (len(words) == 1 and words[0] in _ALSO_SUBJECTS)
    if _EMPTY_WORDS.issuperset(words) and not subject:
        why = f"`{name}` does not say what is checked, so its failure will not say what broke."
        yield Smell("vague-name", name, test.node.lineno, why, f"Rename it to say what {_subject(test)} should do.")
    elif pattern and not re.search(pattern, name):
        why = f"`{name}` does not follow the project's pattern, by which readers know what a failure means."
        yield Smell("vague-name", name, test.node.lineno, why, f"Rename it to match `{pattern}`.")


def _assertions(test: WrittenTest) -> Iterator[Smell]:
    found, line = checks(test), test.node.lineno
    if not found:
        # A fixture may assert once the test is over, and a benchmark or an expected failure has another job.
        after = any(c.line > _yield_line(fixture) for fixture in test.fixtures() for c in checks(fixture))
        other_job = "benchmark" in [arg.arg for arg in parameters(test.node)] or {"skip", "xfail"} & test.skips
        if not after and not other_job:
            why = "It asserts nothing, so it passes whatever the code returns."
            yield Smell("no-assertion", "", line, why, f"Assert on what {_subject(test)} returns or changes.")
    elif all(_MOCK_METHODS.match(c.relation) or _MOCK_FACTS.search(c.subject) or _is_mock(c) for c in found):
        why = "It asserts only on mocks, so it checks how the code is wired and passes when the result is wrong."
        remedy = f"Also assert on what {_subject(test)} returns or stores."
        yield Smell("asserts-only-mocks", "", found[0].line, why, remedy)
    elif all(_is_snapshot(test, check) for check in found):
        why = "It only compares with a snapshot, so a wrong result passes as soon as the snapshot is recorded again."
        remedy = f"Also assert, by value, the facts that matter in `{found[0].subject[:60]}`."
        yield Smell("snapshot-only", "", found[0].line, why, remedy)


def _yield_line(fixture: WrittenTest) -> float:
    return min((node.lineno for node in fixture.nodes if isinstance(node, ast.Yield)), default=float("inf"))


def _is_mock(check: Assertion) -> bool:
    """`Mock(return_value=3)() == 3`: the test's own stand-in, and none of the product."""
    return bool(re.match(r"(?:\w+\.)*(?:Magic|Async)?Mock\(", check.subject))


def _is_snapshot(test: WrittenTest, check: Assertion) -> bool:
    fixtures = {arg.arg for arg in parameters(test.node)}
    words = [match[0] for match in _SNAPSHOTS.finditer(f"{check.expected} {check.subject} {check.text}")]
    product = test.project.is_product
    return any(
        not word.isidentifier() or word in fixtures or not product(test.module.imports.get(word, test.module.name))
        for word in words
        if not word.isidentifier() or word in fixtures or word in test.module.imports
    )


def expected_errors(test: WrittenTest) -> list[Assertion]:
    if not re.search("(?i)raises|expect|check|assert_", test.module.lines_of(test.node)):
        return []
    own = [check for check in checks(test) if check.relation == "raises"]
    helpers = filter(None, (test.helper(c.node) for c in checks(test) if isinstance(c.node, ast.Call)))
    return own or [check for helper in helpers for check in checks(helper) if check.relation == "raises"]


def _errors(test: WrittenTest, raised: Sequence[str]) -> Iterator[Smell]:
    for check in checks(test):
        if check.relation != "raises":
            continue
        kind, _, pattern = (
            check.expected.partition(" ") if check.expected[:1] != "(" else check.expected.partition(") ")
        )
        name = kind.rpartition(".")[2]
        better = f"Expect the exact type and a part of its message: `{_better_raises(name, raised)}`."
        if is_broad(kind):
            why = f"It expects any `{kind}`, so a typo or an unrelated crash passes as well."
            yield Smell("vague-error", kind + check.subject, check.line, why, better)
            continue
        ours = [text for text in raised if re.search(rf"\b{re.escape(name)}\b", text)]
        wordless = bool(ours) and not any(re.search(r"\([^)]", text) for text in ours)
        if pattern.strip("'\".*+^$") or name in _SIGNALS or wordless or (name in _INTERPRETERS and not ours):
            continue
        if not _is_examined(test, check):
            why = f"It expects `{kind}` without its message, so the same type raised for another reason passes."
            yield Smell("vague-error", kind + check.subject, check.line, why, better)


def _better_raises(name: str, raised: Sequence[str]) -> str:
    """From the changed `raise` that the test ran, where there is one."""
    said = (re.match(r"raise ([\w.]+)(?:\(f?['\"]([\w ,]{3,40}))?", text) for text in raised)
    found = next((one for one in said if one and (is_broad(name) or one[1].endswith(name))), None)
    kind = found[1] if found else "..." if is_broad(name) else name
    return f'pytest.raises({kind}, match="{found[2].strip() if found and found[2] else "..."}")'


def _is_examined(test: WrittenTest, check: Assertion) -> bool:
    """Whether the caught error is kept and looked at: its text or its fields, and not just its type."""
    holders = [
        node.optional_vars if isinstance(node, ast.withitem) else node.targets[0]
        for node in test.nodes
        if (isinstance(node, ast.withitem) and node.context_expr is check.node)
        or (isinstance(node, ast.Assign) and node.value is check.node)
    ]
    for name in (re.escape(spelled(holder)) for holder in holders if holder):
        later = "\n".join(test.module.lines[check.line : test.node.end_lineno])
        later = re.sub(
            rf"\b{name}\.type\w*|[iI]s[iI]nstance\({name}\.\w+|\bas {name}\b|\b{name}\.value is not None", "", later
        )
        if re.search(rf"\b{name}\b", later):
            return True
    return False


def patches(test: WrittenTest) -> Iterator[tuple[ast.Call, str]]:
    """Each patch that the test, its decorators or its fixtures make, with the dotted path of its target."""
    for source in (test, *test.fixtures()):
        marks = (mark for mark in source.marks if isinstance(mark, ast.Call))
        for call in (*marks, *source.calls):
            name = source.module.resolve(call.func)
            mocking = re.search(r"mock|monkey|^mp\.|^m\.", name, re.IGNORECASE)
            if not (call.args and mocking and _PATCHES.search(name)):
                continue
            first, *rest = call.args
            attribute = rest[0].value if rest and isinstance(rest[0], ast.Constant) else None
            if isinstance(first, ast.Constant):
                yield call, str(first.value)
            elif isinstance(attribute, str):
                yield call, f"{source.module.resolve(_origin(source, first))}.{attribute}"


def _origin(test: WrittenTest, node: ast.expr) -> ast.expr:
    """For `basket = Basket()`, the call that made it."""
    assigned = (n.value for n in test.nodes if isinstance(n, ast.Assign) and spelled(n.targets[0]) == spelled(node))
    return next((value for value in assigned if isinstance(value, ast.Call)), node)


def internal_mocks(test: WrittenTest, boundaries: Sequence[str]) -> Iterator[Smell]:
    """A library's name inside the project's module (`shop.bill.time`) is a boundary, and a constant is a setting."""
    for call, target in patches(test):
        found = test.project.define(target) if test.project.is_product(target) else None
        if not found or not isinstance(found[1], Function | ast.ClassDef | ast.Module):
            continue
        if test.project.roles.is_test(found[0].path):
            continue
        name = getattr(found[1], "name", "")
        if isinstance(found[1], ast.ClassDef) and not target.endswith(name):
            continue  # an attribute of an instance, such as a client that it was given
        homes = (target, f"{found[0].name}.{name}")
        if not any(fnmatch.fnmatchcase(home, p) or home.startswith(f"{p}.") for p in boundaries for home in homes):
            why = f"It replaces `{target}`, the project's own code, so it passes when the two no longer fit together."
            remedy = (
                f"Let `{name or target}` run, and mock only what it calls outside the project. "
                "If it is your adapter to that world, list it in the setting `boundaries`."
            )
            inside = test.node.lineno - len(test.node.decorator_list) <= call.lineno <= (test.node.end_lineno or 0)
            yield Smell("internal-mock", target, call.lineno if inside else test.node.lineno, why, remedy)


def _private_calls(test: WrittenTest) -> Iterator[Smell]:
    for call in test.calls:
        target = test.module.resolve(call.func)
        name = target.rpartition(".")[2]
        if not re.fullmatch(r"_(?!_.*__$)\w+", name) or spelled(call.func) in (f"self.{name}", f"cls.{name}"):
            continue
        by_path = test.project.is_product(target) and "(" not in target
        if by_path or ("." in target and _product_defines(test, name)):
            why = f"It calls the private `{name}`, so a refactoring breaks it while callers' behaviour goes unchecked."
            remedy = "Reach that code through the public function that uses it, and assert on that one's result."
            yield Smell("tests-private", name, call.lineno, why, remedy)


def _product_defines(test: WrittenTest, name: str) -> bool:
    if any(key.endswith(f".{name}") for key in test.module.functions):
        return False
    imported = (test.project.define(t) for t in test.module.imports.values() if test.project.is_product(t))
    return any(f"def {name}(" in found[0].text for found in imported if found)


def duplicates(new: Sequence[WrittenTest]) -> Iterator[Finding]:
    """New tests that repeat another. Only files that hold their last and longest lines are parsed."""
    if not new:
        return
    project = new[0].project
    files = {path: project.read(path) or b"" for path in project.paths if project.roles.is_test_module(path)}
    known: dict[str, list[WrittenTest]] = {}
    order = {test.id: number for number, test in enumerate(new)}
    for test in (test for test in new if checks(test)):
        own = [test.module.lines[node.lineno - 1].strip().encode() for node in test.body]
        telltales = own[-1], max(own, key=len)
        alike = (path for path, text in files.items() if all(line in text for line in telltales))
        for path in dict.fromkeys((test.module.path, *alike)):
            if path not in known:
                known[path] = specimens(project, path)
            twins = (
                other
                for other in known[path]
                if order.get(other.id, -1) < order[test.id]
                and list(map(type, other.body)) == list(map(type, test.body))
                and _constants(other) == _constants(test)
                and (other.shape, other.setting) == (test.shape, test.setting)
            )
            if twin := next(twins, None):
                why = f"It repeats {twin.id}, so it adds time and catches nothing new."
                remedy = "Delete it, or give it an input that the other lacks: a boundary, or a failure."
                yield as_finding(test, Smell("duplicate-test", twin.id, test.node.lineno, why, remedy))
                break


def _constants(test: WrittenTest) -> list[object]:
    return [node.value for node in test.nodes if isinstance(node, ast.Constant)]
