"""Which code counts as changed, and which mutants it gets."""

import textwrap

import pytest

from verifygate.change.hunks import hunks_between
from verifygate.languages.python.mutators.mutants import make_mutants
from verifygate.languages.python.mutators.unmutated import unmutated_lines
from verifygate.languages.python.source.changed_code import compare
from verifygate.languages.python.source.file import read_source
from verifygate.model.change import FileChange


def changed(old, new):
    sides = [side if isinstance(side, bytes) else textwrap.dedent(side).encode() for side in (old, new)]
    file = FileChange("shop.py", "shop.py", *sides, hunks_between([tuple(sides)])[0])
    return compare([(file, *(read_source("shop.py", side) for side in sides))])[0]


def mutated(old, new, **how):
    return [one.mutant.mutated.strip() for one in make_mutants(changed(old, new), **how).planned]


def in_a_function(body):
    return "def f(a, b):\n" + textwrap.indent(body, "    ") + "\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return a + b", ["return None", "return a - b"]),
        ("a.clear()", ["pass"]),
        ("raise Bad('no such order')", ["pass", "raise Bad(None)"]),
        ("return f'n{a}'", ["return None", "return f'XXn{a}'"]),
        ("if a or b:\n    pass", ["if (a or b) and False:", "if (a or b) or True:", "if a and b:"]),
        ("a[0] = b", ["pass", "a[0] = None", "a[1] = b"]),
        ("yield a", []),
        ("class Size(StrEnum):\n    SMALL = auto()", ["SMALL = None"]),
        ("open(a, encoding='utf-8')", ["pass", "open(None, encoding='utf-8')", "open(encoding='utf-8')"]),
        ("match a:\n    case -1:\n        pass", ["case -1 if False:", "case -2:"]),
    ],
)
def test_should_make_exactly_these_mutants_when_a_statement_is_new(body, expected):
    assert mutated("", in_a_function(body)) == expected


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (in_a_function("log.debug('got %s', a + 1)"), "logging"),
        ("__version__ = '1.1'\n", "package metadata"),
        ("if TYPE_CHECKING:\n    LIMIT = 1\n", "TYPE_CHECKING block"),
        ("class Size(enum.Enum):\n    SMALL = enum.auto()\n", "an enum's automatic value"),
        ("@overload\ndef f(a=1): ...\n", "overload"),
        ("class A:\n    def f(self, a=1):\n        raise NotImplementedError\n", "abstract body"),
        ("Money = Union[int, float]\n", "type annotation"),
        ("MAC = sys.platform == 'darwin'\n", "platform or version check"),
        (in_a_function("return a + 1  # pragma: no mutate"), "# pragma: no mutate"),
        (in_a_function("if a:  # pragma: no cover\n    return a + 1"), "# pragma: no cover"),
    ],
)
def test_should_make_no_mutant_and_say_why_when_nobody_should_test_the_code(new, reason):
    code = changed("", new)
    batch = make_mutants(code)
    assert batch.planned == []
    assert reason in {lines.reason for lines in unmutated_lines(code, batch)}


@pytest.mark.parametrize(
    "new",
    [
        'def fee(a: int, b: int) -> int:\n    """Fee."""\n    c = (\n        a * 2  # twice\n    )\n    return c + b\n',
        "LIMIT = 3\ndef charge(x, y):\n    z = x*2\n    return z+y\n",
        b"\xef\xbb\xbfdef fee(a,b):\r\n\tc = a*2\r\n\treturn c+b",
    ],
)
def test_should_see_no_change_when_code_is_reformatted_renamed_or_moved(new):
    assert mutated("def fee(a,b):\n    c = a*2\n    return c+b\nMOST = 3\n", new) == []


def test_should_see_a_change_when_a_statement_leaves_its_loop_or_parameters_swap():
    loop = "for x in a:\n    b.add(x)\n"
    assert mutated(in_a_function(loop + "    b.save()"), in_a_function(loop + "b.save()")) == ["pass"]
    assert changed("def f(a, b):\n    return a - b\n", "def f(b, a):\n    return b - a\n").functions


def test_should_mutate_only_the_changed_line_when_an_expression_is_long():
    old = in_a_function("return (\n    a * 2\n    + b * 3\n)")
    assert mutated(old, old.replace("3", "9")) == ["return None", "- b * 9", "+ b / 9", "+ b * 10"]


def test_should_keep_columns_and_encoding_when_a_line_has_wide_characters():
    source = "# coding: latin-1\nLABEL = ('é', 1)\n".encode("latin-1")
    contents = [one.content() for one in make_mutants(changed(b"", source)).planned]
    assert source.replace(b"1)", b"2)") in contents


def test_should_restore_deleted_code_when_a_fix_is_undone():
    old = in_a_function("a.lock()\na.wait()\nreturn b")
    assert mutated(old, old.replace("    a.wait()\n", ""), fix=True) == ["a.lock()\n    a.wait()"]


def test_should_add_operators_without_duplicates_when_the_mode_is_wide():
    wide = mutated("", in_a_function("return a + 2"), wide=[2])
    assert {"return a * 2", "return a + 1"} <= set(wide)
    assert len(wide) == len(set(wide))


def test_should_keep_ids_when_lines_move():
    def ids(source):
        return [one.mutant.id for one in make_mutants(changed("", source)).planned]

    assert ids(in_a_function("return a + 1")) == ids("import os\n\n\n" + in_a_function("return a + 1"))
