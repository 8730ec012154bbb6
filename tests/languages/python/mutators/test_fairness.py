"""What is left unmutated is decided by what the code does, and every other changed line gets a mutant."""

import sys

import pytest

from verifygate.languages.python.coverage_plan import CoveragePlan
from verifygate.languages.python.mutators.mutants import make_mutants
from verifygate.languages.python.mutators.unmutated import unmutated_lines
from verifygate.languages.python.rules import exempting
from verifygate.languages.python.rules.rows import draft_rows
from verifygate.languages.python.source.changed_code import compare
from verifygate.languages.python.source.digests import own_digests

WORK = "src/shop/work.py"
LOG = "import logging\nlog = logging.getLogger(__name__)\n"
REFUSE = {"src/shop/errors.py": "def refuse(text):\n    raise ValueError(f'no: {text}')"}


@pytest.fixture
def change(sides):
    def build(new, old=None, **others):
        before, after, files = sides({WORK: old, **others.get("beside", {})}, {WORK: new})
        return compare([(file, before.module(file.path), after.module(file.path)) for file in files])[0]

    return build


@pytest.fixture
def mutated(change):
    def build(new, old=None, fix=False, **others):
        planned = make_mutants(change(new, old, **others), fix).planned
        return [" ".join(one.mutant.mutated.split()) for one in planned]

    return build


def function(*lines, signature="f(a, b)"):
    return f"def {signature}:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("new", "beside", "reason"),
    [
        ("from collections.abc import Awaitable\nLater = Awaitable[int]", {}, "type annotation"),
        ("from shop.basket import Basket\nOf = Basket[int]\ndef f(a: Of): ...", {}, "type annotation"),
        ("import logging\nout = logging.getLogger()\n" + function("out.info('%s', len(a) + 1)"), {}, "logging"),
        (LOG + function("if a.startswith('x'):", "    log.debug('odd %s', a.upper())"), {}, "logging"),
        (LOG + "from shop.basket import subtotal\n" + function("log.debug('%s', subtotal(a))"), {}, "logging"),
        ("from shop.basket import Basket\nEither = Basket | Other", {}, "type annotation"),
        (function("assert a is not None"), {}, "assertion"),
        ("import sys\n" + function("if sys.platform == 'plan9':", "    return a + 1"), {}, "runs only on another"),
        ("import sys\n" + function("if sys.version_info >= (3,):", "    return", "b.go()"), {}, "runs only on another"),
        (
            "from shop.compat import ODD\n" + function("if ODD and a:", "    return a + 1"),
            {"src/shop/compat.py": "import os\nODD = os.name == 'java'"},
            "runs only on another",
        ),
        ("try:\n    import yaml\n    HAS = 1\nexcept ImportError:\n    HAS = 0", {}, "runs only on another"),
        (function("if a:", "    return", "else:", "    assert_never(a)"), {}, "says that it cannot be reached"),
        (
            function("if settings.DEBUG:", "    return a + 1"),
            {"pyproject.toml": "[tool.coverage.report]\nexclude_also = ['if settings.DEBUG']"},
            "excluded by the project's coverage settings",
        ),
        (
            function("return a + 1  # untestable"),
            {".coveragerc": "\ufeff[report]\r\nexclude_lines =\r\n  (\r\n  # comment\r\n  untestable\r\n"},
            "excluded by the project's coverage settings",
        ),
    ],
)
def test_should_leave_the_last_line_unmutated_and_say_why_when_no_test_would_pin_it(change, new, beside, reason):
    code = change(new, beside=beside)
    line = new.rstrip().count("\n") + 1 - ("Of =" in new)
    batch = make_mutants(code)

    assert line not in [one.mutant.line for one in batch.planned]
    assert [one.reason[: len(reason)] for one in unmutated_lines(code, batch) if one.line <= line <= one.end_line] == [
        reason
    ]


@pytest.mark.parametrize(
    ("new", "beside", "mutant"),
    [
        ("Number = int | float\n" + function("return isinstance(a, Number)"), {}, "Number = None"),
        ("from shop.basket import LIMIT\nfirst = LIMIT[0]\n" + function("return first"), {}, "first = LIMIT[1]"),
        ("Age = Annotated[int, Field(gt=0)]", {}, "Age = Annotated[int, Field(gt=1)]"),
        (function("return platform.fee > 0", signature="f(platform)"), {}, "return platform.fee >= 0"),
        ("WINDOWS = 3\n" + function("if WINDOWS:", "    a.go()"), {}, "if WINDOWS and False:"),
        ("import sys\n" + function(f"if sys.platform == {sys.platform!r} and a > 1:", "    b()"), {}, "a >= 1:"),
        ("TYPE_CHECKING = True\nif TYPE_CHECKING:\n    LIMIT = 1", {}, "LIMIT = 2"),
        ("if __name__ != '__main__':\n    LIMIT = 1", {}, "LIMIT = 2"),
        ("@overload\n" + function("return a + b"), {}, "return a - b"),
        ("from shop.basket import Basket\nlog = Basket()\n" + function("log.error(a)"), {}, "log.error(None)"),
        (LOG + function("log.info('%s', a.pop())"), {}, "pass"),
        (LOG + function("log.info('%s', b := a + 1)", "return b"), {}, "b := a - 1"),
        (LOG + function("if not a.delete(b):", "    log.warning('gone')"), {}, "if False:"),
        (function("assert a.reserve(b)", signature="_f(a, b)"), {}, "assert a.reserve(None)"),
        (function("assert a > 0, 'too few'"), {}, "assert a >= 0, 'too few'"),
        (function("message = 'Your order'", "a.send(message)", "raise Done"), {}, "message = 'XXYour orderXX'"),
        (function("return cast('tea', a)", signature="f(a, cast)"), {}, "XXteaXX"),
        (function("a.charge(b * 100)"), {"tests/test_a.py": "class Fake:\n def charge(s, cents): s.n = 1"}, "b / 100"),
        (function("return password + 1"), {".coveragerc": "[report]\nexclude_lines = pass"}, "password - 1"),
        (function("assert a.is_admin"), {}, "pass"),
        (LOG + function("log.info('%s', a.get())"), {}, "pass"),
        ("import sys\n" + function("sys.exit('too many' if a > 3 else 0)"), {}, "a >= 3"),
        (function("raise Denied(headers={'Try': 'Bearer x'})"), {}, "XXTryXX"),
        (function("return cast(typ=int, val=a + 1)"), {}, "a - 1"),
        (function("print('Your total')"), {}, "XXYour totalXX"),
        (function("return 'A fee'", signature="label()") + function("log.info(label())"), {}, "XXA feeXX"),
        (function("return a in ('x', 'y')"), {}, "XXxXX"),
        (function("if a:", "    b.total -= a"), {}, "if a or True"),
        ("class Label: ...\n" + function("b.append(Label(f'No {a}'))"), {}, "XXNo"),
        ("class Can(Flag):\n    A = 1\nBOTH = Can.A | Can.B", {}, "BOTH = Can.A & Can.B"),
        (function("return Queue(maxsize=2)"), {}, "maxsize=3"),
        (function("return description", signature="bill(description)") + "bill(description='A fee')", {}, "XXA feeXX"),
        (
            "from shop.errors import refuse\n" + function("refuse('Too few')"),
            {"src/shop/errors.py": "def refuse(text):\n    mail(text)\n    raise ValueError(text)"},
            "XXToo fewXX",
        ),
        (
            function("return a.rate(b)"),
            {"src/shop/rates.py": "class A:\n def rate(s, b): return 1\nclass B:\n def rate(s, b): return b"},
            "return a.rate(None)",
        ),
    ],
)
def test_should_mutate_logic_when_it_only_looks_like_something_else(mutated, new, beside, mutant):
    assert any(mutant in one for one in mutated(new, beside=beside))


@pytest.mark.parametrize(
    ("new", "beside", "absent"),
    [
        ("from shop.errors import refuse\n" + function("refuse(text='Too few')"), REFUSE, "XX"),
        (
            "from shop.errors import refuse\n" + function("why = f'Not {a}'", "why += ' at all'", "refuse(why)"),
            REFUSE,
            "XX",
        ),
        ("FEW = 'Too few'\n" + function("raise ValueError(FEW)"), {}, "XX"),
        (function("return a.rate(b)"), {"src/shop/rates.py": "class A:\n def rate(s, b): return 1"}, "rate("),
        ("import sys\n" + function("print(f'No {a}', file=sys.stderr)"), {}, "XX"),
        (function("raise AttributeError(a)"), {}, "None"),
        (function("if a:  # pragma: no branch", "    return b"), {}, "or True"),
        (function("if a == 1:", "    b()", "elif a > 1:", "    b(a)"), {}, ">="),
        (function("if a > b:", "    a = b", "return a"), {}, ">="),
        (function("return a.split(',', 1)[0]"), {}, "2)"),
        (function("return a.most_common(1)[0]"), {}, "(2)"),
        (function("return a in '<>' or a.strip('/')"), {}, "XX"),
        (
            function("return f'Only {a} bits'", signature="flaw(a)")
            + function("why = flaw(a)", "if why:", "    raise ValueError(why)"),
            {},
            "XX",
        ),
        (function("return a.rfind(b, 0, 9)"), {}, "None, 9"),
        ("from contextvars import ContextVar\nUSER = ContextVar('user')", {}, "XX"),
        (
            "from shop.errors import Invalid\n" + function("b.append(Invalid(f'No {a}'))"),
            {"src/shop/errors.py": "class Fault(Exception): ...\nclass Invalid(Fault): ..."},
            "XX",
        ),
        (function("return a.encode('utf-8')"), {}, "encode()"),
        (function("return a", signature="g(a=3)") + function("return g(a=3)"), {}, "g()"),
    ],
)
def test_should_make_no_such_mutant_when_it_could_only_differ_in_wording_or_not_at_all(mutated, new, beside, absent):
    made = mutated(new, beside=beside)

    assert made
    assert [one for one in made if absent in one] == []


LOOP = function("for x in {}:", "    b(x)")
NAMED = function("rows = {}", "for x in rows:", "    b(x)")
CATCH = function("try:", "    a()", "except {}:  # no: really", "    b()")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (LOOP.format("reversed(a)"), LOOP.format("a"), ["for x in reversed(a):"]),
        (LOOP.format("a.keys()"), LOOP.format("a"), ["for x in ():"]),
        (CATCH.format("KeyError"), CATCH.format("(KeyError, OSError)"), ["except KeyError: # no: really"]),
        (function("a()"), function("with b:", "    a()"), ["if True:"]),
        (function("a()"), function("with b.lock:", "    a()"), []),
        (function("a()"), "@login_required\n" + function("a()"), ["@(lambda defined: defined)"]),
        (function("a()"), "@njit\n" + function("a()"), []),
        (function("a()"), "@functools.cache\n" + function("a()"), []),
        (function("a()", signature="f(a=LOW)"), function("a()", signature="f(a=HIGH)"), ["def f(a=LOW):"]),
        (function("a()"), function("a()", signature="f(a, b, *rest)"), []),
        ("class A(Old):\n    size = 1", "class A(New):\n    size = 1", ["class A(Old):"]),
        ("class A:\n    size = 1", "class A(Generic[T]):\n    size = 1", []),
        (function("return a"), function("return cast(int, a)"), []),
        (LOOP.format("zip(a, b)"), LOOP.format("zip(a, b, strict=False)"), []),
        (function("a()"), function("a()", signature="f(a, *, b)"), ["def f(a, b):"]),
        (function("a()", signature="f(a, /, b)"), function("a()"), ["def f(a, /, b):"]),
        (function("a()", signature="_f(a, b)"), function("a()", signature="_f(a, *, b)"), []),
        (function("a()"), function("a()", signature="f(a, b, *, c)"), []),
        (LOOP.format("a.rows"), NAMED.format("a.rows"), ["rows = None", "for x in ():"]),
        (NAMED.format("a.rows"), LOOP.format("a.rows"), ["for x in ():"]),
        (LOOP.format("a.rows"), NAMED.format("a.cells"), ["rows = None", "for x in a.rows:"]),
    ],
)
def test_should_undo_a_changed_line_when_no_operator_fits_it(mutated, old, new, expected):
    assert mutated(new, old) == expected


MODES = "from typing import Literal\nMode = Literal[{}]"
USER = "import pydantic, typing\nfrom fastapi import APIRouter\nfrom shop.work import Mode\napi = APIRouter()\n"


@pytest.mark.parametrize(
    ("use", "is_mutated"),
    [
        ("class Order(pydantic.BaseModel):\n    mode: Mode", True),
        ("class Base(pydantic.BaseModel): ...\nclass Order(Base):\n    modes: list[Mode]", True),
        ("@api.get('/')\ndef page(mode: Mode): ...", True),
        ("ALL = typing.get_args(Mode)", True),
        ("@api.get('/')\ndef page():\n    mode: Mode = 1", False),
        ("class Order(pydantic.BaseModel):\n    def ship(self, mode: Mode): ...", False),
        ("class Order(typing.NamedTuple):\n    mode: Mode", False),
    ],
)
def test_should_mutate_a_wider_alias_only_when_something_reads_it_at_run_time(mutated, use, is_mutated):
    made = mutated(MODES.format("'a', 'b'"), MODES.format("'a', 'c', 'd'"), beside={"src/shop/api.py": USER + use})
    assert any("XXbXX" in one for one in made) is bool(made) is is_mutated


WEB = """from typing import *
from dataclasses import dataclass
from fastapi import FastAPI, Query
from pydantic import BaseModel, Field, field_validator
app = FastAPI()
Size = Literal['s', 'm']
class User(BaseModel): ...
class Public(BaseModel): ...
"""
MODEL, ROUTE = (
    WEB + "class Order(BaseModel):\n    {}",
    WEB + "@app.get('/', status_code=200)\ndef page{}:\n    return 1",
)
FACTORY = WEB + "def make():\n    api = FastAPI()\n    @api.get('/')\n    def page(a: {}): go()"
CHECKER = MODEL.format("@field_validator('a')\n    def check(cls, a: {}): go()")


@pytest.mark.parametrize(
    ("form", "old", "new", "expected"),
    [
        (MODEL, "a: int", "a: float", ["a: int"]),
        (MODEL, "a: int = Field(le=5)", "a: int | None = Field(le=5)", ["a: int = Field(le=5)"]),
        (MODEL, "a: Literal[1]", "a: Literal[1, 5]", ["a: Literal[1, 6]"]),
        (MODEL, "a: Literal[1, 5]", "a: Literal[1]", ["a: Literal[1, 5]"]),
        (MODEL, "a: Literal[1] = b", "a: Literal[1] = c", ["a: Literal[1] = None"]),
        (
            MODEL,
            "a: Annotated[int, Field(gt=0, le=5)]",
            "a: Annotated[int, Field(gt=0, le=7)]",
            ["a: Annotated[int, Field(gt=0, )]", "a: Annotated[int, Field(gt=0, le=8)]"],
        ),
        (MODEL, "a: int", "a: int\n    b: 'User'", ["pass"]),
        (MODEL, "a: Optional[List['User']]", "a: None | list[User]", []),
        (MODEL, "a: Literal['m', 's']", "a: Size", []),
        (MODEL, "a: int", "a: int\n    b: Annotated[int, Field(description='How many')]", ["pass"]),
        (
            MODEL.format("a: {} = Field(description='How many')"),
            "int",
            "str",
            ["a: int = Field(description='How many')"],
        ),
        (MODEL.format("a: Annotated[int, Field(description={!r})]"), "How many", "The count", []),
        (MODEL, "a: int", "a: str  # pragma: no mutate", []),
        (MODEL, "_a: int", "_a: str", []),
        (MODEL, "a: ClassVar[int]", "a: ClassVar[str]", []),
        (WEB + "@dataclass\nclass Order:\n    {}", "a: int", "a: str", []),
        (CHECKER, "int", "str", []),
        (ROUTE, "(a)", "(a: int)", ["@app.get('/', status_code=200) def page(a):"]),
        (ROUTE, "(a: int)", "(a)", ["@app.get('/', status_code=200) def page(a: int):"]),
        (ROUTE, "() -> User", "() -> Public", ["@app.get('/', status_code=200) def page() -> User:"]),
        (ROUTE, "()", "() -> dict", []),
        (ROUTE, "(a: Union[int, None])", "(a: int | None)", []),
        (FACTORY, "int", "str", ["@api.get('/') def page(a: int): go()"]),
        (WEB + "def f(a: Annotated[int, Query(le={})]): go()", 5, 7, ["def f(a: Annotated[int, Query(le=8)]): go()"]),
    ],
)
def test_should_mutate_an_edited_annotation_only_when_values_are_checked_against_it(mutated, form, old, new, expected):
    assert mutated(form.format(new), form.format(old)) == expected


def test_should_give_an_undone_annotation_another_id_when_the_type_is_edited_again(change):
    codes = (change(MODEL.format(new), MODEL.format("a: int")) for new in ("a: float", "a: str"))

    assert len({one.mutant.id for code in codes for one in make_mutants(code).planned}) == 2


def test_should_leave_a_handler_alone_when_it_only_names_its_error(mutated):
    form = function("try:", "    a()", "except KeyError{}:", "    b()")

    assert mutated(form.format(" as error"), form.format("")) == []


def test_should_mutate_only_what_the_edit_touched_when_a_call_gains_an_argument(mutated):
    assert mutated(function("a(b, retries=3, wait=2)"), function("a(b, retries=3)")) == [
        "pass",
        "a(b, retries=3, )",
        "a(b, retries=3, wait=3)",
    ]


@pytest.mark.parametrize(("caller", "moved"), [("_check(a)", True), ("b()", False)])
def test_should_pass_over_statements_only_when_the_function_that_lost_them_calls_their_new_home(mutated, caller, moved):
    body = ("if a > 3:", "    raise Many")
    new = function(*body, signature="_check(a)") + function(caller, "b.go()", "b.stop()")

    assert ("if a >= 3:" not in mutated(new, function(*body, "b.go()", "b.stop()"))) is moved


@pytest.mark.parametrize(
    ("line", "mutant", "hint"),
    [
        ("return total >= limit", "total > limit", "a case in which `total` equals `limit`"),
        ("return total == 100", "== 101", "cases in which `total` is exactly 100 and 101"),
        ("return total and limit", " or ", "a case in which only one of `total` and `limit` is true"),
        ("total.clear()", "pass", "an assertion on what `total.clear()` does"),
        ("total.cap(1, limit)", "(1, None)", "a case in which it matters that `total.cap` gets `limit`"),
        ("raise Full", "pass", "a case that fails unless this line raises `Full`"),
    ],
)
def test_should_hint_at_the_missing_test_in_the_codes_own_names(change, line, mutant, hint):
    planned = make_mutants(change(function(line, signature="f(total, limit)"))).planned

    assert [one.mutant.hint for one in planned if mutant in one.mutant.mutated] == [hint]


def test_should_keep_a_mutants_own_digest_until_its_statement_or_the_way_to_it_changes(change):
    def digests(condition, last):
        planned = make_mutants(change(function(f"if {condition}:", "    b.go()", last))).planned
        return next((one.mutant.digest, one.mutant.own_digest) for one in planned if "b.go" in one.mutant.original)

    first, beside, guarded = digests("a", "b.x()"), digests("a", "b.y()"), digests("not a", "b.x()")

    assert (first[0] != beside[0], first[1] == beside[1], first[1] != guarded[1]) == (True, True, True)


def test_should_give_no_own_digest_to_a_statement_when_its_function_has_a_twin_of_it(change):
    code = change(function("if a:", "    b.go()", "b.go()", "b.stop()"))
    made, known = [one.mutant for one in make_mutants(code).planned], own_digests(code.source)

    assert {one.original.strip() for one in made if one.own_digest in known[one.digest]} == {"if a:", "b.stop()"}


@pytest.mark.parametrize(
    ("old", "new", "subjects"),
    [
        (None, function("return a  # pragma: no cover"), ["# pragma: no cover in f"]),
        (function("a()"), function("a()  # PRAGMA: NO MUTATE"), ["# pragma: no mutate in f"]),
        (
            function("raise Todo  # pragma: no cover"),
            "def f(a):  # pragma: no cover\n    return a",
            ["# pragma: no cover in f"],
        ),
        (function("a()  # pragma: no cover"), function("a(b)  # pragma: no cover"), []),
        (function("a()  # pragma: no cover", "b()", "b(1)"), function("b()", "b(1)", "a()  # pragma: no cover"), []),
    ],
)
def test_should_report_a_pragma_only_when_the_change_adds_it(change, old, new, subjects):
    assert [finding.subject for finding in exempting.of_pragmas([change(new, old)])] == subjects


def test_should_judge_by_the_parents_exclusions_and_report_a_new_one(sides):
    head = {"setup.cfg": "[coverage:report]\nexclude_also =\n  return", WORK: function("return a + 1")}
    _, new, files = sides({}, head)

    assert new.exclusions(WORK).lines == ()
    assert [finding.path for finding in exempting.of_coverage_settings(files)] == ["setup.cfg"]


def test_should_undo_no_hunk_that_another_commit_wrote_beside_the_fix(change):
    code = change(function("a(2)", "b()", "b(4)"), function("a(1)", "b()", "b(x)"))

    planned = make_mutants(code, True, beside_the_fix=frozenset({2})).planned

    assert [one.mutant.line for one in planned if one.mutant.operator == "undo-hunk"] == [4]


@pytest.mark.parametrize(
    ("old", "new", "mutant"),
    [
        ("VAT = {'uk': {'a': 20}, 'de': {'a': 19}}", "VAT = {'uk': {'a': 20}, 'de': {'a': 20}}", "'de': {'a': 21}"),
        ("STEPS = [10, 20, 30]", "STEPS = [10, 10, 30]", "[10, 11, 30]"),
        (function("return b * 2, a + 1"), function("return a + 1, b * 2"), "a - 1"),
        (function("return f'{a:.2f}'"), function("return f'{a:.3f}'"), ".2f"),
        (
            function("if a:", "    b.note()", "    b.clear()", "b.go()", "b.stop()"),
            function("if a:", "    b.note()", "b.clear()", signature="_wipe(a, b)")
            + function("_wipe(a, b)", "b.go()", "b.stop()"),
            "b.clear() -> pass",
        ),
    ],
)
def test_should_mutate_what_an_edit_did_when_the_parent_had_the_same_text_in_another_place(change, old, new, mutant):
    made = [one.mutant for one in make_mutants(change(new, old)).planned]

    assert any(mutant in f"{one.original.strip()} -> {one.mutated.strip()}" for one in made)


def test_should_give_an_undone_hunk_the_hint_of_the_operator_that_makes_the_same_edit(change):
    first = make_mutants(change(function("return a >= b"), function("return a > b")), True).planned[0].mutant

    assert (first.operator, first.hint) == ("undo-hunk", "a case in which `a` equals `b`")


def test_should_swap_no_and_when_the_edit_left_both_its_operands_alone(mutated):
    made = mutated(function("return a and b and b.due"), function("return a and b and b.is_due()"))

    assert [one for one in made if " or " in one] == ["return a and b or b.due"]


@pytest.mark.parametrize(
    ("lines", "mutant", "of_a_message"),
    [
        (["raise ValueError('Too few')"], "ValueError(None)", True),
        (["why = f'Not {a}'", "raise ValueError(why)"], "why = None", True),
        (["why = f'Not {a}'", "raise ValueError(why)"], "ValueError(None)", True),
        (["why = 'Too few'", "if a:", "    why += ' for now'", "raise ValueError(why)"], "a and False", True),
        (["warnings.warn('Too old', DeprecationWarning)"], "warn(None,", True),
        (["warnings.warn('Too old', DeprecationWarning)"], "'Too old', None", False),
        (["warnings.warn('Too old', DeprecationWarning)"], "pass", False),
        (["raise Refused(a, detail='Too few')"], "Refused(None,", False),
        (["raise Refused('sold-out')"], "Refused(None)", False),
        (["b.send('Too few')"], "send(None)", False),
        (["import sys", "sys.exit('Too few')"], "exit(None)", False),
        (["if a:", "    raise ValueError('Too few')"], "a and False", False),
    ],
)
def test_should_mark_a_mutant_only_when_it_alters_a_message_and_nothing_else(change, lines, mutant, of_a_message):
    made = (one.mutant for one in make_mutants(change("import warnings\n" + function(*lines))).planned)

    assert [one.of_a_message for one in made if mutant in one.mutated] == [of_a_message]


@pytest.mark.parametrize(
    ("old", "new", "is_asked"),
    [
        ("raise Error('Too few: {}'.format(a))", "raise Error(f'Too few: {a}')", False),
        ("raise Error('Too fwe', a)", "raise Error('Too few', a)", False),
        ("raise Error(f'Too few: {a}')", "raise Error(f'Too few: {a.count}')", True),
        ("raise Error('Too few: %s' % a)", "raise Error('Too few: %d' % a)", True),
        ("raise Error('Too fwe', 404)", "raise Error('Too few', 400)", True),
        ("raise Error('Too fwe', a=b)", "raise Error('Too few', b=b)", True),
        ("raise Error('Too fwe')", "raise OtherError('Too few')", True),
        ("b.send('Too fwe')", "b.send('Too few')", True),
        ("raise Error('Too few: %d' % a)", "raise Error(f'Only {a!r} left')", False),
        ("raise Error(_('Too fwe'))", "raise Error(_('Too few'))", False),
        ("raise Error(f'Too few: {a}')", "raise Error('Too few: ' + a)", True),
        ("raise Error(f'Too few: {a}')", "raise Error(f'Too few: {a:.2f}')", True),
        ("raise Error('Too fwe' if a else 0)", "raise Error('Too few' if not a else 0)", True),
        ("raise Error('Too fwe', a[1:])", "raise Error('Too few', a[:1])", True),
        ("return a[:b]", "return a[b:]", True),
    ],
)
def test_should_ask_for_no_test_only_when_a_message_is_just_reworded(change, old, new, is_asked):
    code = change(function("b.go()", new), function("b.go()", old))
    planned = make_mutants(code).planned
    rows = draft_rows(code, CoveragePlan([code]), planned)

    assert (bool(planned), bool(rows)) == (is_asked, is_asked)


def test_should_undo_no_hunk_that_only_fed_a_use_which_another_hunk_removes(change):
    old = function("if a:", "    why = a.cause", "b.go()", "kept = b.pop()", "b.stop()", "b.tell(why, kept)")
    planned = make_mutants(change(function("b.go()", "b.stop()", "b.tell()"), old), True).planned
    undone = " ".join(one.mutant.mutated for one in planned if one.mutant.operator == "undo-hunk")

    assert ("a.cause" in undone, "b.pop()" in undone, "tell(why" in undone) == (False, True, True)


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [
        (["if a:", "    return 1", "else:", "    b.go(2)"], ["if a:", "    return 1", "b.go(2)"], False),
        (["if a:", "    b.stop()", "else:", "    b.go(2)"], ["if a:", "    b.stop()", "b.go(2)"], True),
        (["if a:", "    return 1", "else:", "    b.go(2)"], ["if a:", "    b.go(2)", "    return 1"], True),
        (["if a > 1:", "    b.n = 1", "else:", "    b.n = 2"], ["b.n = 1 if a > 1 else 2"], False),
        (["if a > 1:", "    b.n = 1", "else:", "    b.n = 2"], ["b.n = 2 if a > 1 else 1"], True),
        (["if a > 1:", "    b.n = 1", "else:", "    b.m = 2"], ["b.n = 1 if a > 1 else 2"], True),
        (["if a > 1:", "    return 1", "else:", "    return 2"], ["return 1 if a > 1 else 2"], False),
        (["if a:", "    if b > 1:", "        b.go(2)"], ["if a and b > 1:", "    b.go(2)"], False),
        (
            ["if a:", "    if b > 1:", "        b.go(2)", "    b.stop()"],
            ["if a and b > 1:", "    b.go(2)", "    b.stop()"],
            True,
        ),
        (["return '{}/{n!r:>4}'.format(a, n=b + 1)"], ["return f'{a}/{b + 1!r:>4}'"], False),
        (["return '{1}/{0}'.format(a, b)"], ["return f'{a}/{b}'"], True),
        (["return not a in set([1, 2])"], ["return a not in {1, 2}"], False),
        (["return not a in b"], ["return a in b"], True),
        (["return '%%{%s}%r' % (a, b)"], ["return f'%{{{a}}}{b!r}'"], False),
        (["return '%d' % (a,)"], ["return f'{a}'"], True),
        (["return '%s' % a"], ["return '%s' % (a,)"], True),
        (["return '%s' % (a,)"], ["return '%s' % (a, b)"], True),
        (["return cast(a.created, Date)"], ["return cast(a.updated, Date)"], True),
        (["b.rows = dict()"], ["b.rows = {}"], False),
        (["b.rows = dict()"], ["b.rows = []"], True),
    ],
)
def test_should_see_no_change_only_when_the_same_code_is_spelt_otherwise(change, old, new, is_changed):
    code = change(function(*new), function(*old))

    assert (bool(code.statements), bool(code.functions)) == (is_changed, is_changed)


def test_should_judge_only_what_differs_when_a_method_moves_out_and_its_helper_is_renamed(mutated):
    def body(receiver, helper, limit):
        return [
            f"if {receiver}.most > 0:",
            f"    return {helper}(a) + 1",
            f"a.cap({limit})",
            "a.go(3)",
            "return a.n - 1",
        ]

    old = "class Shop:\n    def rate(self, a):\n" + "".join(f"        {line}\n" for line in body("self", "_net", 5))
    old += function("return a * 2", signature="_net(a)")
    new = "class Shop:\n    def rate(self, a):\n        return rate(self, a)\n" + function(
        "return a * 2", signature="net(a)"
    )
    made = mutated(new + function(*body("shop", "net", 6), signature="rate(shop, a)"), old)

    assert {"return None", "a.cap(7)"} <= set(made)
    assert [one for one in made if "most" in one or "net" in one or "go" in one or "a.n" in one] == []


@pytest.mark.parametrize(
    ("old", "new", "use", "is_changed"),
    [
        ("", "MOST = 100", ("100", "MOST"), False),
        ("", "MOST = 200", ("100", "MOST"), True),
        ("DEBUG = OPEN = False", "DEBUG = OPEN = False", ("DEBUG", "OPEN"), True),
        ("", "MOST = 100\ndef reset():\n    global MOST", ("100", "MOST"), True),
        ("", "MOST = 100\nfrom local import *", ("100", "MOST"), True),
        ("from shop.basket import LIMIT", "from shop import basket", ("LIMIT", "basket.LIMIT"), True),
        ("", "most = 100", ("100", "most"), True),
        ("ALL = 1", "class Rule(IntEnum):\n    ALL = 1", ("ALL", "Rule.ALL"), False),
        ("ALL = 1", "class Rule(Enum):\n    ALL = 1", ("ALL", "Rule.ALL"), True),
        ("ALL = 1", "ALL = 1", ("ALL", "b.ALL"), True),
        ("from os.path import join", "import os", ("join(b)", "os.path.join(b)"), False),
        ("from shlex import join", "import os", ("join(b)", "os.path.join(b)"), True),
    ],
)
def test_should_see_no_change_only_when_another_name_stands_for_the_same_thing(change, old, new, use, is_changed):
    before, after = (f"{top}\n" + function(f"return a > {one}") for top, one in zip((old, new), use, strict=True))

    functions = change(after, before, beside={"src/shop/basket.py": "LIMIT = load()"}).functions

    assert ("f" in [one.unit for one in functions]) is is_changed


def test_should_leave_a_calls_arguments_alone_when_the_edit_only_wraps_it(mutated):
    made = mutated(function("return a.split('=', 1) or None"), function("return a.split('=', 1)"))

    assert made == ["return None", "return a.split('=', 1) and None", "return a.rsplit('=', 1) or None"]


def test_should_ask_only_for_the_edited_arm_when_a_conditional_expression_keeps_its_condition(change):
    code = change(function("b.n = str(b) if a > 1 else 0"), function("b.n = b if a > 1 else 0"))
    planned = make_mutants(code).planned
    rows = [one.row.label for one in draft_rows(code, CoveragePlan([code]), planned)]

    assert [one.mutant.operator for one in planned if one.edit.node.col_offset > 16] == ["condition.false"]
    assert rows == ["def f", "if a > 1: true"]


@pytest.mark.parametrize(("kept", "added"), [("_title: str", "_sortby: str"), ("_title = 0", "_sortby = 0")])
def test_should_see_no_rename_when_a_name_is_added_above_one_that_stays(change, kept, added):
    method = "    def go(self{}):\n        self._title = 1\n"
    old = f"class A:\n    {kept}\n{method.format('')}"

    assert change(f"class A:\n    {added}\n    {kept}\n{method.format(': A')}", old).functions == []


def test_should_mutate_a_keyword_when_it_is_renamed_with_the_parameter_that_it_takes(mutated):
    old, new = (function(f"return timedelta({unit}={unit})", signature=f"f({unit})") for unit in ("minutes", "seconds"))

    assert "return timedelta(seconds=None)" in mutated(new, old)


def test_should_judge_a_caller_when_it_goes_past_what_is_left_of_a_moved_function(sides):
    body = ("a.check(1)", "a.write(2)", "return a.size")
    api = function("b.go()", "return {}(a)", signature="api(a, b)")
    old = {WORK: function(*body, signature="save(a)") + api.format("save")}
    new = {WORK: function("return store(a.cleaned())", signature="save(a)") + api.format("store")}
    before, after, files = sides(old, {**new, "src/shop/store.py": function(*body, signature="store(a)")})
    codes = compare([(file, before.module(file.path), after.module(file.path)) for file in files])

    assert sorted(one.unit for code in codes for one in code.functions) == ["api", "save"]


@pytest.mark.parametrize(("call", "is_mutated"), [("yaml.setup()", False), ("load_plugins()", True)])
def test_should_mutate_an_import_fallback_when_the_projects_own_code_can_lead_there(mutated, call, is_mutated):
    made = mutated(f"try:\n    import yaml\n    {call}\nexcept ImportError:\n    HAS = 0")

    assert ("HAS = 1" in made) == is_mutated
