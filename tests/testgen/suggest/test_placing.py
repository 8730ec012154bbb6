"""A new test goes beside its neighbours, written as they are."""

import textwrap
from types import SimpleNamespace

import pytest

from verifygate.testgen.search.source import Subject
from verifygate.testgen.suggest.existing import Suite, SuiteFile
from verifygate.testgen.suggest.neighbours import neighbour_of
from verifygate.testgen.suggest.placing import place

RAISES = (
    "with pytest.raises(ValueError) as raised:\n    shop.till.sell(77)",
    "assert str(raised.value) == 'no'",
    "assert raised.value.__cause__ is None",
)


def placed(code, imports, *body, newline="\n"):
    file = SuiteFile("test_a.py", textwrap.dedent(code).lstrip().replace("\n", newline).encode())
    new = place(file.tests[0], "test_new", "Why.", imports, body)
    return new.name, file.edited(new.insertions).decode()


def test_should_follow_the_neighbour_with_the_files_names_and_quotes():
    code = """
        from shop.till import sell as ring

        def test_a():
            assert ring("a")
            # its own remark

        def test_new():
            pass
    """
    name, text = placed(code, ["import shop.till"], "assert shop.till.sell('b') == 2")
    assert name == "test_new_2"
    assert '# its own remark\n\n\n# Why.\ndef test_new_2():\n    assert ring("b") == 2\n\ndef test_new():' in text
    assert text.count("import") == 1


def test_should_write_a_unittest_method_when_the_neighbour_is_one():
    code = "import unittest\nfrom shop import till\n\nclass A(unittest.TestCase):\n\tdef test_a(self):\n\t\tpass"
    name, text = placed(code, ["import pytest", "import shop.till"], *RAISES, newline="\r\n")
    assert name == "A::test_new"
    assert text.replace("\r\n", "|") == code.replace("\n", "|") + (
        "||\t# Why.|\tdef test_new(self):|\t\twith self.assertRaises(ValueError) as raised:|\t\t\ttill.sell(77)|"
        '\t\tself.assertEqual(str(raised.exception), "no")|\t\tself.assertIs(raised.exception.__cause__, None)|'
    )


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("class TestA:", "TestA::test_new"),
        ("class TestA(TestCase):", "test_new"),
        ("@mark.parametrize('a', [1])\nclass TestA:", "test_new"),
    ],
)
def test_should_stay_out_of_a_class_when_that_would_change_its_arguments(head, name):
    found, text = placed(f"{head}\n    def test_a(self):\n        pass\n", [], "assert tmp_path.exists() is True")
    assert found == name
    assert f"def test_new({'self, ' * ('::' in name)}tmp_path):" in text


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ("import shop", "import io||import pytest||import shop|import shop.till"),
        (
            "import abc|import os||import web",
            "import abc|import io|import os||import pytest||import web||import shop.till",
        ),
        (
            "from __future__ import annotations",
            "from __future__ import annotations||import io||import pytest||import shop.till",
        ),
        ("\ufeffimport pytest|import shop.till", "\ufeffimport io||import pytest|import shop.till"),
    ],
)
def test_should_add_each_import_to_its_block(theirs, expected):
    code = theirs.replace("|", "\n") + "\n\n\ndef test_a():\n    pass\n"
    text = placed(code, ["import io", "import pytest", "import shop.till"], "io.StringIO()", *RAISES)[1]
    assert text.partition("\n\n\n")[0].replace("\n", "|") == expected


def test_should_import_inside_the_test_when_the_file_means_something_else_by_the_name():
    code = "from datetime import datetime\n\ndef test_a():\n    pass\n"
    alone = placed(code, ["import datetime"], "datetime.datetime(1, 1, 1)")[1]
    both = placed(code, ["import datetime"], "datetime.datetime(1, 1, 1) + datetime.timedelta(1)")[1]
    assert alone.endswith("def test_new():\n    datetime(1, 1, 1)\n")
    assert both.endswith("():\n    import datetime\n    datetime.datetime(1, 1, 1) + datetime.timedelta(1)\n")


def test_should_keep_its_own_name_for_a_thing_when_a_variable_hides_the_files():
    text = placed(
        "from shop import till\n\ndef test_a():\n    pass\n", ["import shop.till"], "till = shop.till.Till()"
    )[1]
    assert text.startswith("import shop.till\nfrom shop import till\n")
    assert text.endswith("    till = shop.till.Till()\n")


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        (["test_web.py::test_a[1]", "test_web.py::test_b", "test_till.py::test_a"], "test_till.py::test_a"),
        (["test_web.py::test_sell", "test_web.py::test_b", "test_cli.py::test_a"], "test_web.py::test_sell"),
        (["test_gone.py::test_a", "test_gone.py::test_b", "test_cli.py::test_a"], "test_cli.py::test_a"),
        ([], "test_till.py::test_sell"),
    ],
)
def test_should_take_the_modules_own_test_file_first_and_a_test_that_runs_the_unit(tmp_path, tests, expected):
    paths = ["test_till.py", "test_web.py", "test_cli.py"]
    for path in paths:
        (tmp_path / path).write_text("".join(f"def test_{name}():\n    pass\n" for name in ("a", "sell", "b")))
    source = Subject("till.py", b"def sell():\n    pass\n", ())
    target = SimpleNamespace(source=source, definition=source.at(1), name="sell")
    rows = [SimpleNamespace(path="till.py", line=2, tests=tests)]
    assert neighbour_of(target, rows, Suite(tmp_path), paths).id == expected
