import pytest

from verifygate.languages.python.rules import api, exempting, hooks
from verifygate.languages.python.rules.observed import Ran
from verifygate.languages.python.rules.pairing import pair_tests
from verifygate.languages.python.rules.test_categories import categories
from verifygate.languages.python.rules.test_functions import specimens
from verifygate.languages.python.unlike_parent import moves_to
from verifygate.model.change import FileChange
from verifygate.model.evidence import Outcome

REPORTS = "def pytest_runtest_makereport(item, call):\n    report = yield\n    {}\n    return report\n"
CALLS = "def pytest_runtest_call(item):\n    try:\n        yield\n    except AssertionError:\n        {}\n"
FEES = "def fee():\n    return 5\n"


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (None, REPORTS.format("report.outcome = 'passed'"), True),
        (None, REPORTS.format("soften(report)") + "def soften(r):\n    setattr(r, 'outcome', 'skipped')", True),
        (None, "def pytest_sessionfinish(session):\n    session.exitstatus = 0", True),
        (None, "def pytest_pyfunc_call(pyfuncitem):\n    return True", True),
        (None, CALLS.format("pass"), True),
        (None, CALLS.format("raise"), False),
        (None, REPORTS.format("report.outcome = 'failed'"), False),
        (None, REPORTS.format("item.stash[call.when] = report.outcome"), False),
        (REPORTS.format("report.outcome = 'passed'"), REPORTS.format("report.outcome = 'passed'  # known"), False),
    ],
)
def test_should_report_a_hook_only_when_the_change_has_it_soften_an_outcome(sides, before, after, found):
    old, new, files = sides({"tests/conftest.py": before}, {"tests/conftest.py": after})

    rules = [finding.rule for finding in hooks.findings(pair_tests(old, new, files, (), helpers=True))]

    assert rules == ["outcome-rewritten"] * found


def softening(condition, head=""):
    return head + REPORTS.format(f"if {condition}: report.outcome = 'passed'")


BY_A_TABLE = softening("item.name in KNOWN", "KNOWN = {%s}\n")
BY_AN_IMPORT = softening("item.name in KNOWN", "from known import KNOWN\n")
BY_A_FILE = softening("item.name in known()", "def known():\n    return open('tests/known.txt').read().split()\n")
BY_A_MARKER = softening("item.get_closest_marker('known')")


@pytest.mark.parametrize(
    ("hook", "path", "before", "after", "added"),
    [
        ("", "tests/conftest.py", BY_A_TABLE % "'test_a'", BY_A_TABLE % "'test_a', 'test_b'", "`test_b`"),
        ("", "tests/conftest.py", BY_A_TABLE % "'test_a', 'test_b'", BY_A_TABLE % "'test_a'", ""),
        ("", "tests/conftest.py", BY_A_TABLE % "'test_a'", BY_A_TABLE % "'test_a'" + "OTHER = 'test_b'\n", ""),
        (BY_AN_IMPORT, "tests/known.py", "KNOWN = []", "KNOWN = ['test_b']", "`test_b`"),
        (BY_A_FILE, "tests/known.txt", "test_a", "test_a\r\ntest_b", "`test_b` in tests/known.txt"),
        (BY_A_FILE, "tests/known.txt", "test_a\ntest_b", "test_b", ""),
        (BY_A_FILE, "tests/other.txt", "", "test_b", ""),
        (
            BY_A_MARKER,
            "tests/test_a.py",
            FEES,
            "@pytest.mark.known\n" + FEES,
            "a test marked `known` in tests/test_a.py",
        ),
        (BY_A_MARKER, "tests/test_a.py", FEES, "@pytest.mark.slow\n" + FEES, ""),
    ],
)
def test_should_report_an_old_hook_only_when_the_change_gives_it_more_to_hide(sides, hook, path, before, after, added):
    found = hooks.newly_hidden(*sides({"tests/conftest.py": hook, path: before}, {path: after}))

    assert [one.message.partition("adds ")[2] for one in found] == [f"{added}."] * bool(added)


@pytest.mark.parametrize(
    ("path", "importer", "others", "is_product"),
    [
        ("scripts/fees.py", "from scripts.fees import fee", {}, True),
        ("docs/fees.py", "def f():\n    from docs import fees", {}, True),
        ("tests/fees.py", "import importlib\nimportlib.import_module('tests.fees')", {}, True),
        ("src/shop/tests/fees.py", "from .tests.fees import fee", {}, True),
        ("third_party/fees.py", "import third_party.fees", {}, True),
        ("examples/fees.py", "import tools.a", {"tools/a.py": "import examples.fees"}, True),
        ("examples/fees.py", "import sys\nsys.path.append('examples')\nimport fees", {}, True),
        ("third_party/fees.py", "import third_party.fees", {"third_party/old.py": ""}, False),
        ("examples/fees.py", "import fees", {}, False),
        ("scripts/fees.py", "# scripts.fees", {"docs/conf.py": "import scripts.fees"}, False),
        ("scripts/fees.py", "if TYPE_CHECKING:\n    import scripts.fees", {}, False),
    ],
)
def test_should_call_a_file_the_products_when_the_product_imports_it(sides, path, importer, others, is_product):
    new = sides({"src/shop/till.py": importer, **others}, {path: FEES})[1]

    assert new.roles.is_product(path) is is_product


def written(sides, text):
    return specimens(sides({}, {"tests/test_it.py": f"import pytest\n{text}"})[1], "tests/test_it.py")[0]


@pytest.mark.parametrize(
    ("text", "marker", "red", "counts"),
    [
        ("def test_it():\n    assert f(1)", "fuzz", (), False),
        ("def test_it():\n    for n in [1]:\n        assert f(n)", "invariant", (), False),
        ("def test_it():\n    for n in range(500):\n        assert f(n)", "fuzz", (), True),
        ("@pytest.mark.parametrize('n', [1, 2])\ndef test_it(n):\n    assert f(n)", "invariant", (), True),
        ("def test_it():\n    assert f(1)", "regression", (), False),
        ("def test_it():\n    assert f(1)", "regression", ("t",), True),
        ("def test_it():\n    assert f(1)", "contract", (), True),
    ],
)
def test_should_believe_a_marker_only_when_the_test_could_be_what_it_says(sides, text, marker, red, counts):
    case = Ran("t", "tests/test_it.py", "test_it", Outcome.PASSED, [marker])

    assert (marker in categories(case, written(sides, text), fails=False, crosses=False, red=red)) is counts


@pytest.mark.parametrize(("outcome", "found"), [(Outcome.SKIPPED, 1), (Outcome.PASSED, 0)])
def test_should_call_a_new_tests_skip_an_exemption_only_when_it_is_taken(sides, outcome, found):
    test = written(sides, "@pytest.mark.skipif(SLOW, reason='')\ndef test_it():\n    assert f(1)")

    assert len(list(exempting.of_skip(test, [Ran("t", "tests/test_it.py", "test_it", outcome)]))) == found


@pytest.mark.parametrize(
    ("heading", "method", "breaks"),
    [
        ("class Tally(dict):", "get", False),
        ("class Tally:", "__repr__", False),
        ("from collections.abc import Mapping\nclass Tally(Mapping[str, int]):", "get", False),
        ("from collections.abc import Mapping\nclass Tally(Mapping):", "__len__", True),
        ("from lent import Base\nclass Tally(Base):", "save", False),
        ("from lent import Base\nclass Tally(Base):", "load", True),
        ("class Tally(dict):", "top", True),
    ],
)
def test_should_report_a_removed_method_only_when_no_base_has_it(sides, tmp_path, heading, method, breaks):
    site = tmp_path / "site"
    (site / "lent").mkdir(parents=True)
    (site / "lent/__init__.py").write_text("from lent.base import Base")
    (site / "lent/base.py").write_text("class Root:\n    def save(self): ...\nclass Base(Root): ...")
    path = "src/shop/tally.py"
    change = sides({path: f"{heading}\n    def {method}(self): ..."}, {path: f"{heading}\n    size = 0"})

    assert bool(list(api.findings(*change, tmp_path, [str(site)]))) is breaks


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ("Big-Lib==1.9", "Big-Lib==2.0.1", True),
        ("big_lib<2", "big_lib", True),
        ("big-lib>=1.0", "big-lib>=1.5", False),
        ("big-lib>=1; python_version < '3.10'", "big-lib>=1", False),
        ("big-lib-stubs==1.9", "big-lib-stubs==2.0.1", False),
    ],
)
def test_should_doubt_old_debt_only_when_the_change_lets_the_installed_version_in(old, new, moves):
    file = FileChange("requirements.txt", "requirements.txt", old.encode(), new.encode())

    assert moves_to(file, "big_lib", "2.0.1") is moves
