import decimal
import sys

import pytest

from verifygate.languages.python.rules import agents, api, external_calls, inputs, triggers
from verifygate.languages.python.rules.units import changed_units
from verifygate.probe.observers import classes

IMPORTS = "import asyncio, os, requests, sqlite3, subprocess, threading\n"


@pytest.fixture
def unit(sides):
    def build(body, signature="work(db, url, pool)", tests=(), before=None, above=""):
        def file(text):
            return {"src/shop/work.py": f"{IMPORTS}{above}\ndef {signature}:\n    {text}\n"}

        old, new, files = sides(file(before) if before else {}, file(body))
        line = 3 + above.count("\n")
        return new, changed_units(old, new, files, [], {("src/shop/work.py", line): set(tests)}, set(tests))[0]

    return build


@pytest.mark.parametrize(
    ("body", "listed"),
    [
        ("requests.post(url)\n    db.execute('insert into t values (1)')", ["network", "database"]),
        ("db.execute('update a set x = 1')\n    db.execute('update b set x = 1')", ["database"] * 2),
        ("with open(url, 'w') as f:\n        f.write('x')\n    subprocess.run(['ls'])", ["files", "process"]),
        ("s = requests.Session()\n    s.post(url)\n    pool.producer.send('t')", ["network", "queue"]),
        ("a = pool.acquire()\n    b = pool.acquire()", ["database"] * 2),
        ("notify(url)\n    db.execute('delete from t')", ["network", "database"]),
        ("db.execute('insert into t values (1)')\n    db.commit()", []),
        ("db.execute('select 1')\n    db.execute('select 2')", []),
        ("if url:\n        requests.post(url)\n    else:\n        subprocess.run(['ls'])", []),
        ("if url:\n        return subprocess.call(['a'])\n    return subprocess.call(['b'])", []),
        ("pool.execute(url)\n    url.get('x')\n    db.send(open(url).read())", []),
    ],
)
def test_should_list_steps_in_order_only_when_an_operation_can_stop_halfway(unit, body, listed):
    project, changed = unit(body, above="def notify(url):\n    requests.put(url)")

    steps = external_calls.interactions(project, changed.module, changed.name, changed.node)

    assert [step.system for step in external_calls.can_stop_halfway(steps)] == listed


RETRY = "for {} in {}:\n        try:\n            return db(url)\n        except OSError:\n            continue"


@pytest.mark.parametrize(
    ("body", "items"),
    [
        ("with db._lock:\n        db.count += 1", ["concurrency"]),
        ("return asyncio.gather(db, url)", ["concurrency"]),
        ("with db.block:\n        return db.clock", []),
        (RETRY.format("_", "range(3)"), ["idempotency", "failure-injection"]),
        (RETRY.format("url", "pool"), []),
        ("handle = os.open(url, 0)\n    os.close(handle)", ["leaks"]),
        ("with open(url) as file:\n        return file.read()", []),
    ],
)
def test_should_call_for_a_proof_only_when_the_changed_code_gives_cause(unit, body, items):
    assert [trigger.item for trigger in triggers.triggers(unit(body)[1], (), audit=False)] == items


def test_should_call_for_no_proof_when_the_lock_was_there_before(unit):
    changed = unit("with db.lock:\n        return 2", before="with db.lock:\n        return 1")[1]

    assert [trigger.item for trigger in triggers.triggers(changed, ["shop.work.*"], audit=False)] == ["performance"]


def test_should_add_six_claims_when_changed_code_sends_data_to_a_model(unit):
    tests = ("t.py::test_should_redact_keys", "t.py::test_should_fail_closed_when_it_times_out")

    rows = list(agents.claim_rows(unit("return db.messages.create(model='m', messages=url)", tests=tests)[1]))

    assert [row.status for row in rows] == ["missing", "tested", "missing", "missing", "missing", "tested"]
    assert list(agents.claim_rows(unit("return db.messages.create(to=url, body='hi')")[1])) == []


def test_should_class_values_when_none_of_their_code_may_run():
    class Touchy(list):
        def __len__(self):
            raise AssertionError

        __repr__ = __iter__ = __bool__ = __len__

    stream = iter([1])
    values = [Touchy([1]), stream, "né", 10**400, float("nan"), decimal.Decimal("sNaN"), range(sys.maxsize * 4), {}]

    assert [" ".join(classes(value)) for value in values] == [
        *("collection one", "object", "text many non-ASCII", "number largest", "number malformed"),
        *("number malformed", "collection largest", "mapping empty"),
    ]
    assert next(stream) == 1


def test_should_name_the_missing_classes_when_judging_only_changed_parameters(unit):
    signature = "work(name: str, size, loud: bool, old)"
    changed = unit("return name.upper(), size * 2, not loud, keep(old)", signature, before="return old")[1]
    values = {"name": ["", "ab", None], "size": [0, "x", 3], "loud": [True], "old": [1]}
    seen = [inputs.Sighting(name, classes(v)[0], classes(v)[1:], False) for name in values for v in values[name]]

    found = {each.parameter: each.missing for each in inputs.inputs(changed, seen)}

    assert found == {"name": ("largest", "one", "non-ASCII"), "size": ("largest",)}


@pytest.mark.parametrize(
    ("signature", "body", "asked"),
    [
        ("work(size: int)", "return size + 1", ("empty", "largest")),
        ("work(size: int | None)", "return size + 1", ("empty", "None", "largest")),
        ("work(size=None)", "return size + 1", ("empty", "None", "largest", "malformed")),
        ("work(size: int)", "return size - 1 + other", None),
        ("__add__(size: int)", "return size + 1", None),
    ],
)
def test_should_ask_only_for_values_of_its_type_when_a_parameter_is_used_anew(unit, signature, body, asked):
    changed = unit(body, signature, before="return size - 1")[1]

    found = [each.missing for each in inputs.inputs(changed, [inputs.Sighting("size", "number", ("other",), False)])]

    assert found == [asked] * bool(asked)


@pytest.mark.parametrize(
    ("after", "broken"),
    [
        ("", ["shop.legacy.total"]),
        ("def total(prices, tax, rate=1): ...", ["shop.legacy.total"]),
        ("def total(items, rate=1): ...", ["shop.legacy.total"]),
        ("def total(prices, rate=1, tax=0): ...", []),
        ("from shop.modern import total", []),
        ("from shop.modern import total\n__all__ = ['total']", []),
    ],
)
def test_should_report_a_break_only_when_a_caller_would_notice(sides, tmp_path, after, broken):
    before = "def total(prices, rate=1): ...\ndef _helper(): ..."
    head = {"src/shop/legacy.py": after, "src/shop/modern.py": before}

    found = api.findings(*sides({"src/shop/legacy.py": before}, head), tmp_path)

    assert [finding.subject for finding in found] == broken
