import copy
import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from verifygate.errors import VerifygateError
from verifygate.gate import golden
from verifygate.gate.modes import choose_mode, hardened_lines
from verifygate.ledger import claims, loosening, openapi, pins, proposals
from verifygate.model.change import Change, FileChange, Hunk
from verifygate.model.items import ITEM_OF_RULE
from verifygate.model.options import Options
from verifygate.model.proof import Proof
from verifygate.proofs import baselines
from verifygate.settings import Settings, load_settings

SPEC = """
# Stock

| Dim | Note |
|--|--|
| 9.9 | No claim: the heading is not one of ours |

## 3. ERROR CONTRACTS

### Taking

Dim | Claim | Test
:--|--|--
1.1 | Refused \\| logged | `test_refuses`
1.2 | Found by its number |
1.3 | Needs the carrier | needs-infra
1.4 | A prefix is not enough | `test_refuses_twice_over`
|  |  |  |

```
| 1.5 | In a code block | `test_refuses` |
```

## Notes

**Failure modes**

| Failure | Handling |
|--|--|
| The stream drops | See TestWire::test_resumes in tests/test_wire.py |
"""
PASSING = ["t.py::test_refuses[1]", "t.py::test_dim_1_2_holds", "t.py::test_dim_1_41", "t.py::TestWire::test_resumes"]


def changed(path, old, new):
    return FileChange(path, path, old and old.encode(), new and new.encode())


def test_should_make_a_row_of_each_claim_when_its_table_has_one_of_the_headings():
    rows = claims.claim_rows(claims.read_claims(SPEC, "spec.md"), PASSING, lambda dim: [])

    assert [(row.unit, row.status, row.test_type) for row in rows] == [
        ("dim 1.1", "tested", "Behaviour"),
        ("dim 1.2", "tested", "Behaviour"),
        ("dim 1.3", "needs-infra", "Behaviour"),
        ("dim 1.4", "missing", "Behaviour"),
        ("Failure modes", "tested", "Integration"),
    ]
    assert (rows[0].label, SPEC.split("\n")[rows[0].line - 1][:3]) == ("Refused | logged", "1.1")


def test_should_read_a_claim_table_under_any_heading_when_it_is_in_a_pull_request():
    text = "Hello\n\n| Claim | Test |\n|-|-|\n| It adds | test_adds |\n\n| File | Size |\n|-|-|\n| a | 1 |\n"

    assert [claim.names for claim in claims.read_claims(text, claims.PULL_REQUEST)] == [("test_adds",)]
    assert claims.read_claims(text, "spec.md") == []


def test_should_read_no_claim_when_the_table_is_the_gates_own_pasted_matrix():
    text = "## verifygate: pass\n### Partial-completion matrix of a\n| Step | Already done |\n|-|-|\n| 1 | x |\n"

    assert claims.read_claims(text, claims.PULL_REQUEST) == []


@pytest.mark.parametrize(
    ("path", "old", "drifts"),
    [
        ("tests/golden/receipt.txt", "5", True),
        ("web/__snapshots__/a.test.js.snap", "5", True),
        ("tests/Receipt.approved.txt", "5", True),
        ("data/out.csv", "5", True),
        ("tests/golden/new.txt", None, False),
        ("src/backup/snapshots/store.py", "5", False),
        ("tests/golden/test_receipts.py", "5", False),
    ],
)
def test_should_want_an_explanation_only_when_a_golden_file_is_recorded_again(path, old, drifts):
    assert bool(list(golden.drift([changed(path, old, "6")], ["data/*.csv"]))) is drifts


@pytest.mark.parametrize(
    ("looser", "key"),
    [
        ({"exclude": ("src/a.py",)}, "exclude"),
        ({"advisory": ("mutation",)}, "advisory"),
        ({"branch_target": 10}, "branch-target"),
        ({"hardening_words": ()}, "hardening-words"),
        ({"pytest_args": ("--deselect", "t.py::test_a")}, "pytest-args"),
    ],
)
def test_should_flag_a_setting_only_when_it_moves_the_loose_way(looser, key):
    files = [changed("verifygate.toml", "", "x")]

    assert [f.subject for f in loosening.of_settings(Settings(), Settings(**looser), files)] == [
        f"verifygate.toml: {key}"
    ]
    assert list(loosening.of_settings(Settings(**looser), Settings(), files)) == []


def test_should_flag_the_coverage_threshold_when_it_drops():
    found = loosening.of_coverage([changed("pyproject.toml", "fail_under = 90", "fail_under = 60")])

    assert [finding.message for finding in found] == ["The coverage threshold drops from 90 to 60."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("advisory = ['mutaton']", "Did you mean `mutation`"),
        ("hardening_word = []", "Did you mean `hardening-words`"),
        ("branch-target = 800", "percentage from 0 to 100"),
        ("test-name-pattern = '('", "regular expression"),
    ],
)
def test_should_name_the_remedy_when_a_setting_is_wrong(text, message):
    with pytest.raises(VerifygateError, match=message):
        load_settings({"verifygate.toml": text.encode()}.get)


PIN = baselines.Pin("tests/test_a.py::test_a", "complexity", 1, "work-1", "cpython 3.11", {"n=100": 100})
DEARER = replace(PIN, counters={"n=100": 151})


def pin_file(tmp_path, *entries):
    pins.save(tmp_path, baselines.read_all(tmp_path), entries)
    path = tmp_path / baselines.file_for(PIN.test)
    return path.read_text() if entries else None


@pytest.mark.parametrize(
    ("after", "lives", "reasons"),
    [
        ([DEARER], True, [""]),
        ([replace(DEARER, reason='a "new"\nindex')], True, ['a "new"\nindex']),
        ([replace(DEARER, test="tests/test_a.py::test_renamed")], False, [""]),
        ([], True, [""]),
        ([], False, []),
        ([replace(PIN, counters={"n=100": 50})], True, []),
    ],
)
def test_should_flag_a_baseline_when_it_is_loosened_or_removed(tmp_path, after, lives, reasons):
    file = changed(baselines.file_for(PIN.test), pin_file(tmp_path, PIN), pin_file(tmp_path, *after))

    assert [finding.reason for finding in loosening.of_baselines([file], lambda pin: lives)] == reasons


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("schema = 2", "Upgrade verifygate"),
        ("schema = 1\nproof = 3", "not a file of baselines"),
        ("schema = 1\n[[proof]]\ntest = 'a'", "proof 1: missing 5 required"),
        ("schema = 1\n[[proof]]\ntest=''\nkind=''\nordinal=1\ncounter=''\npython=''\ncounters={a=nan}", "not a count"),
    ],
)
def test_should_refuse_a_baseline_file_when_it_cannot_be_trusted(text, message):
    with pytest.raises(VerifygateError, match=message):
        baselines.parse(text, "a.toml")


@pytest.mark.parametrize(
    ("work", "python", "status"), [(150, PIN.python, "pass"), (151, PIN.python, "fail"), (999, "cpython 3.13", "pass")]
)
def test_should_fail_above_the_tolerance_only_when_the_counters_are_comparable(work, python, status):
    measured = {"counter": "work-1", "python": python, "counters": {"n=100": work}}

    assert pins.judged([Proof(PIN.test, "complexity", "pass", "", measured)], [], [PIN])[0].status == status


def timing(seconds, machine="here", pace=1.0, best=None):
    counters = dict.fromkeys(("median", "p95", "p99"), seconds)
    measured = {
        "counters": counters,
        "machine": machine,
        "pace": pace,
        "best": dict.fromkeys(counters, best or seconds),
    }
    return Proof("t.py::test_a", "latency", "pass", "", measured)


@pytest.mark.parametrize(
    ("today", "pinned", "parent", "status"),
    [
        (timing(1.4), timing(1), None, "pass"),
        (timing(1.6), timing(1), None, "fail"),
        (timing(1.6, best=1.1), timing(1), None, "inconclusive"),
        (timing(9), timing(1, "elsewhere"), None, "inconclusive"),
        (timing(9), timing(1, "elsewhere"), timing(8), "pass"),
        (timing(9), timing(99, "elsewhere"), timing(1), "fail"),
        (timing(2, pace=2), timing(1), None, "inconclusive"),
    ],
)
def test_should_judge_latency_only_when_a_timing_is_from_this_machine(today, pinned, parent, status):
    assert pins.judged([today], [parent] if parent else [], [pins.pin_of(pinned)])[0].status == status


def test_should_keep_a_proposal_open_when_a_section_is_empty():
    text = proposals.draft(Proof("t.py::test_a", "complexity", "fail", "n^2\n## Recommendation\nnone"))
    half = text.replace("## Target design", "## TARGET DESIGN:\nA set.") + "TODO"

    assert proposals.lacking(text) == ("Target design", "Patch alternative", "Recommendation")
    assert proposals.lacking(half) == ("Patch alternative", "Recommendation")


ORDER = {"$ref": "#/components/schemas/Order"}
BODY = {"content": {"application/json": {"schema": ORDER}}}
API = {
    "openapi": "3.0.0",
    "paths": {"/orders/{id}": {"get": {"responses": {"200": BODY}}, "put": {"requestBody": BODY, "responses": {}}}},
    "components": {"schemas": {"Order": {"properties": {"total": {"type": "integer"}, "parent": ORDER}}}},
}


def order(api):
    return api["components"]["schemas"]["Order"]


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize(
    ("edit", "broken"),
    [
        (lambda api: api["paths"]["/orders/{id}"].pop("put"), ["PUT"]),
        (lambda api: order(api)["properties"].pop("total"), ["GET"]),
        (lambda api: order(api).update(required=["total"]), ["PUT"]),
        (lambda api: order(api)["properties"]["total"].update(type="string"), ["GET", "PUT"]),
        (lambda api: order(api)["properties"]["total"].update(maximum=9), ["PUT"]),
        (lambda api: order(api)["properties"].update(note={"type": "string"}), []),
        (lambda api: api["paths"].update({"/orders/{key}": api["paths"].pop("/orders/{id}")}), []),
    ],
)
def test_should_name_the_operation_when_an_openapi_change_breaks_its_clients(dump, edit, broken):
    edit(after := copy.deepcopy(API))
    file = changed("api.yaml", dump(API), dump(after))

    assert openapi.is_openapi(file)
    assert [finding.subject.split()[0] for finding in openapi.breaks(file)] == broken


@pytest.mark.parametrize(
    ("path", "text", "mode"),
    [
        ("src/shop/payment.py", "x = 1", "hardening"),
        ("src/shop/users.py", "class OAuthClient:\n    x = 1", "hardening"),
        ("web/app.ts", "export async function runMigration() {\n  go()", "hardening"),
        ("src/shop/authors.py", "def byline():\n    payment = 1", "change-set"),
        ("src/shop/users.py", "def login():\n    pass\ndef greet():\n    pass", "change-set"),
        ("tests/test_payment.py", "x = 1", "change-set"),
        ("docs/auth.md", "x", "change-set"),
        ("src/shop/payment.py", "import json", "change-set"),
        ("src/shop/payment.py", "# who pays", "change-set"),
        ("src/shop/wire.py", "class StreamingBody:\n    size = 1", "change-set"),
        ("src/shop/wire.py", "def streaming_body(rows):\n    yield from rows", "hardening"),
    ],
)
def test_should_harden_only_when_changed_code_is_named_with_a_whole_word(path, text, mode):
    last = text.count("\n") + 1
    file = FileChange(path, path, b"", text.encode(), (Hunk(range(1, 1), range(last, last + 1)),))

    assert choose_mode(Options(), hardened_lines(Change(Path(), "", "", "", "", (), (file,), ()), Settings())) == mode


def test_should_have_a_page_when_a_rule_can_fail_an_item():
    pages = {page.stem for page in (Path(__file__).parents[2] / "docs/rules").glob("*.md")}

    assert ITEM_OF_RULE.keys() - pages == set()
