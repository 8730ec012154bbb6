"""The changes to a case that the search does not leave to chance, and what it sees of a result."""

import ast
import collections
import datetime
import enum
import random
from types import SimpleNamespace

import pytest

from verifygate.testgen.search.inside import sweeps
from verifygate.testgen.search.inside.calls import method_parameters
from verifygate.testgen.search.inside.cases import PinnedCase, Scenario, typing, unsetting
from verifygate.testgen.search.inside.drafts import without_twin_keys
from verifygate.testgen.search.inside.pools import Pools
from verifygate.testgen.search.inside.portable import with_own_files
from verifygate.testgen.search.inside.search import HUNG, Search
from verifygate.testgen.search.inside.values import Values
from verifygate.testgen.search.inside.views import Viewer
from verifygate.testgen.search.source import Subject, compared
from verifygate.testgen.search.usage import Usage


def pin(*steps, **facts):
    return PinnedCase(Scenario((), steps), **facts)


def test_should_turn_each_switch_in_turn():
    found = list(sweeps.switches(pin(typing(""), "f(True, {'a': False})", variables=("COLOR",))))
    assert [steps[-1] for steps in found[:2]] == ["f(False, {'a': False})", "f(True, {'a': True})"]
    assert [steps[0] for steps in found[2:]] == [typing("y\n"), typing("n\nn\nn\n"), "monkeypatch.setenv('COLOR', '1')"]


def test_should_try_what_the_code_compares_with_and_add_an_ending_at_each_use():
    code = "if reply.code in (400, -1) and 'gone' in reply.text and name.endswith('.asc'): print('other')"
    values = Values(random.Random(0), constants := list(compared(ast.parse(code))), {})
    values.compared = [*map(ast.literal_eval, constants)]
    found = {" ".join(steps) for steps in sweeps.matches(pin("a('x')", "b('x', 1)"), values)}
    assert found == {"a('gone') b('x', 1)", "a('x') b('gone', 1)", "a('x') b('x', 400)", "a('x.asc') b('x.asc', 1)"}


def test_should_leave_out_each_key_only_when_the_call_is_refused():
    step = "f({'a': 1, 'b': 2})"
    assert list(sweeps.fewer_keys(pin(step, raises="ValueError"))) == [["f({'b': 2})"], ["f({'a': 1})"]]
    assert list(sweeps.fewer_keys(pin(step))) == []


def test_should_keep_no_second_parent_when_only_the_name_of_a_missing_file_is_new():
    pools = Pools(random.Random(0), lambda one: set(one.arcs))
    lacks = [("path", "a"), ("path", "b"), ("key", "a"), ("key", "b")]
    assert [pools.admit(pin("f()", lacks=(lack,))) for lack in lacks] == [True, False, True, True]
    assert len(pools.lacking) == 3


@pytest.mark.parametrize(("with_patience", "killers"), [(0, []), (HUNG, [HUNG]), (2, [2])])
def test_should_count_a_timeout_as_a_kill_only_when_more_time_does_not_help(with_patience, killers):
    def failures(key, pins, patience=1):
        return [0] if key is None else [with_patience if patience > 1 else HUNG]

    search = SimpleNamespace(target={"smallest": False}, failures=failures, killers={}, _passing=set())
    Search._has_a_killer(search, "m", [pin("f()")], [HUNG])
    assert [how for _, how in search.killers.values()] == killers


def test_should_copy_a_recorded_file_into_the_case_or_drop_the_case(tmp_path):
    (tmp_path / "a.sql").write_text("select 1")
    case, folder = (Scenario((), (f"main([{str(path)!r}])",)) for path in (tmp_path / "a.sql", tmp_path / "files"))
    making = "(tmp_path / 'a.sql').write_text('select 1', encoding='utf-8')"
    assert with_own_files(case, f"{tmp_path}/").steps == (making, "main(['a.sql'])")
    assert with_own_files(folder, f"{tmp_path}/") is None


def test_should_write_no_key_twice_and_unset_many_variables_in_a_loop():
    assert without_twin_keys("f({'a': 1, **b, 'a': 2, **c})") == "f({'a': 2, **b, **c})"
    assert [len(unsetting(list(names))) for names in ("", "AB", "ABC")] == [0, 2, 1]


def test_should_see_a_stopped_clocks_date_and_an_errors_records_by_their_fields():
    class Stopped(datetime.datetime):
        pass

    note = collections.namedtuple("Note", "level when")(enum.Enum("Level", "LOW").LOW, Stopped(2020, 1, 2))
    viewer = Viewer({"error": ValueError(note)}, ())
    viewer.view("error", 4)
    seen = {check.actual: check.expected for check in viewer.checks}
    assert (seen["error.args[0].level.name"], "str(error)" in seen) == ("'LOW'", False)
    assert seen["error.args[0].when.isoformat()"] == "'2020-01-02T00:00:00'"


def test_should_take_the_other_methods_parameters_when_a_method_only_hands_them_on():
    class Frames:
        def add(self, *args, **kwargs):
            return self.make(*args, **kwargs)

        def make(self, start, stop):
            return start, stop

    assert [one.name for one in method_parameters(Frames, "add")] == ["start", "stop"]


CODE = b'''
import arrow
from yaml import tokens

def is_valid(color):
    """True if `color` is a name
    such as "red"."""

def paint(token, color):
    now = arrow.now()
    return isinstance(token, (tokens.Key, str)) and is_valid(color) and now
'''


def test_should_learn_arguments_from_type_tests_callees_docstrings_and_what_the_file_makes():
    source = Subject("paint.py", CODE, ())
    found = Usage([source]).for_calls_of(source, [source.at(10)])
    assert (found.values["color"], found.values["()"]) == (["'red'"], ["arrow.now()"])
    assert found.known["tested"]["token"] == [("yaml.tokens", "Key")]
    assert {"import arrow", "import yaml.tokens"} <= set(found.imports)


def test_should_see_nothing_of_a_coroutines_code():
    async def store():
        return 3

    viewer = Viewer({"call": (call := store())}, ())
    viewer.view("call", 3)
    call.close()
    assert viewer.checks == []
