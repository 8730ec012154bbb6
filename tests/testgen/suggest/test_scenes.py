"""What a generated test sets up around its call, and what of the project's own tests it can start from."""

import ast
import sys
import types

from verifygate.testgen.search.inside.cases import function, is_control, needed
from verifygate.testgen.search.inside.homes import keeping_from
from verifygate.testgen.search.inside.modes import modes_in
from verifygate.testgen.search.proving import repeated
from verifygate.testgen.search.source import Subject

TESTS = """
import shop
from shop import i18n

def test_german():
    try:
        i18n.activate("de")
    finally:
        i18n.deactivate()

def test_unrelated_pair():
    try:
        shop.open_till()
    finally:
        i18n.deactivate()

def test_with_its_own_variable(till):
    try:
        till.open()
    finally:
        till.close()
"""


def test_should_take_a_mode_only_when_one_imported_module_switches_it_on_and_off():
    (mode,) = modes_in(ast.parse(TESTS))
    assert mode.imports == ("from shop import i18n",)
    assert mode.steps == ("request.addfinalizer(i18n.deactivate)\ni18n.activate('de')",)
    assert is_control(mode.steps[0])


def test_should_ask_for_a_fixture_only_when_it_is_used_as_one():
    assert function("test_a", ["request = caplog = 1"]).startswith("def test_a():")
    assert function("test_a", ["request.addfinalizer(f)", "caplog.messages"]).startswith("def test_a(caplog, request):")


def test_should_move_the_nearest_folder_first_when_a_module_has_noted_the_home(monkeypatch):
    places = types.SimpleNamespace(HOME="/home/ann", DATA="/home/ann/.diary", OTHER="/home/ann/.diary2")
    monkeypatch.setitem(sys.modules, "diary_places", places)
    assert [way for way in keeping_from("/home/ann/.diary/notes", "/home/ann") if way] == [
        ["monkeypatch.setattr('diary_places.DATA', str(tmp_path / '.diary'))"],
        ["monkeypatch.setattr('diary_places.HOME', str(tmp_path))"],
    ]
    assert not any(keeping_from("/etc/diary", "/home/ann"))


def test_should_draw_on_the_methods_that_read_what_a_method_sets():
    code = b"""
def known(word): return word == 'END'
class Splitter:
    def reset(self): self.depth = 0
    def feed(self, word): return self.depth + known(word)
    def name(self): return 'splitter'
"""
    source = Subject("split.py", code, ())
    assert [one.name for one in source.partners(source.at(4))] == ["Splitter.feed", "known"]


def test_should_blame_a_suggestion_only_when_the_failure_comes_again_or_is_of_a_test_that_it_edited():
    failed = {"test_a.py::flaky", "test_a.py::broken", "test_a.py::edited[1]"}
    blamed = repeated(failed, lambda: {"test_a.py::broken", "test_a.py::other"}, {"tests/test_a.py::edited"})
    assert blamed == {"test_a.py::broken", "test_a.py::edited[1]"}


def test_should_blame_a_suggestion_when_the_failure_comes_back_only_now_and_then():
    runs = iter([set(), {"test_a.py::a"}])
    assert repeated({"test_a.py::a"}, runs.__next__) == {"test_a.py::a"}


def test_should_import_a_module_only_when_code_names_it():
    assert needed([], "wait('time', \"it's json\", f'{io.SEEK_END}')") == ("import io",)
