"""Files that release ad9f9c2 wrote must open whole in every later release.

When one of these fails, mend the reader. The files under v1/ stand for those in users' repositories, and never change.
"""

import json
import sys
import tomllib
from pathlib import Path

import pytest
from released import projects_v1 as projects

V1 = Path(__file__).with_name("v1")
CHAIN = "ledgers/evidence.jsonl"
LAST = ".verifygate/last.json"
BASELINE = "baselines/proofs/tests.test_total.toml"
ROW, MUTANT, FINDING = "r-eae68c48", "m-4cceb0cc", "f-feb2cf0a"
SURVIVOR = "m-7df6a6c0"


def old(name):
    return (V1 / name).read_bytes()


def old_folder(name, place):
    return {f"{place}/{path.name}": path.read_bytes() for path in (V1 / name).iterdir()}


def old_waivers():
    return old_folder("waivers", "ledgers/waivers")


def lost(then, now, place=""):
    """The places in an old JSON value that today's lacks or has changed. Today's may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for key, value in then.items() for each in lost(value, now.get(key, ...), f"{place}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for index, value in enumerate(then) for each in lost(value, now[index], f"{place}[{index}]")]
    return [] if then == now else [f"{place}: {then!r} became {now!r}"]


def by_id(report, key, *fields):
    return {each["id"]: [each[field] for field in fields] for each in report[key]}


def excused(report):
    subjects = (*report["ledger"], *report["mutants"], *report["findings"])
    return {each["id"]: each["reason"] for each in subjects if each.get("reason")}


def test_should_excuse_the_same_ids_when_the_same_source_is_checked_with_old_waivers(repo):
    run = projects.shipping(repo).write(old_waivers()).check()
    wanted = excused(json.loads(old("check/report.json")))
    assert {ROW, MUTANT, FINDING} <= wanted.keys()
    assert excused(run.report) == wanted, run.output
    assert by_id(run.report, "ledger", "status")[ROW] == ["wont-test"]
    assert by_id(run.report, "mutants", "status")[MUTANT] == ["equivalent"]
    assert (run.item("ledger"), run.item("golden-drift"), run.found("waiver-lapsed")) == ("waived", "waived", [])


def test_should_let_an_old_waiver_lapse_when_its_code_has_changed(repo):
    edited = {"src/shop/shipping.py": projects.SHIPPING.replace("weight * 2", "weight * 4")}
    run = projects.shipping(repo).write(old_waivers() | edited).check("--only", "ledger,checklist")
    assert by_id(run.report, "ledger", "status")[ROW] == ["missing"]
    assert [finding["subject"] for finding in run.found("waiver-lapsed")] == ["def surcharge"]


@pytest.mark.parametrize(
    ("old_text", "new_text", "holds"),
    [
        ("return 5", "return 6", True),
        (
            "if total >= 100:\n            return 0",
            "if total:\n            if total >= 100:\n                return 0",
            False,
        ),
    ],
)
def test_should_keep_an_old_waiver_when_only_other_lines_of_its_function_change(repo, old_text, new_text, holds):
    projects.shipping(repo).commit(old_waivers())
    repo.commit({"src/shop/shipping.py": projects.SHIPPING.replace(old_text, new_text)})
    run = repo.check("--only", "mutation")
    assert by_id(run.report, "mutants", "status")[MUTANT] == ["equivalent" if holds else "survived"]


def test_should_write_the_same_waivers_when_they_are_made_from_an_old_report(repo):
    projects.shipping(repo).write({LAST: old("check/unwaived.json")})
    for path, content in old_waivers().items():
        then = tomllib.loads(content.decode())
        assert repo.run("waive", then["id"], "--as", then["as"], "--reason", then["reason"]).exit == 0
        now = tomllib.loads((repo.root / path).read_text(encoding="utf-8"))
        assert lost({key: then[key] for key in then.keys() - {"version"}}, now) == []


def test_should_give_the_verdict_of_the_whole_run_when_old_shards_are_merged(repo):
    run = projects.shipping(repo).run("merge", V1 / "shards/1.json", V1 / "shards/2.json", "--json", "../merged.json")
    assert run.exit == 1, run.output
    merged, whole = json.loads((repo.root.parent / "merged.json").read_bytes()), json.loads(old("check/report.json"))
    assert merged["verdict"] == whole["verdict"] == "fail"
    assert excused(merged) == excused(whole)
    for key, *fields in (
        ("mutants", "status", "killed_by", "mutated"),
        ("ledger", "status", "tests"),
        ("findings", "rule", "message"),
    ):
        assert by_id(merged, key, *fields) == by_id(whole, key, *fields)
    assert lost(by_id(whole, "checklist", "status"), by_id(merged, "checklist", "status")) == []
    assert lost(whole["red_green"], merged["red_green"]) == []


def test_should_be_inconclusive_when_one_old_shard_is_merged_alone(repo):
    run = projects.shipping(repo).run("merge", V1 / "shards/1.json")
    assert run.exit == 3, run.output
    assert "2/2" in run.output


@pytest.mark.parametrize(
    ("project", "name"), [(projects.shipping, "check/report.json"), (projects.basket, "proofs/report.json")]
)
def test_should_lose_no_value_when_an_old_report_is_written_again(repo, project, name):
    run = project(repo).write({LAST: old(name)}).run("report", "--json", "-")
    assert run.exit == 0, run.output
    then = json.loads(old(name))
    del then["schema"]
    assert lost(then, json.loads(run.stdout)) == []


def test_should_show_the_survivor_in_every_format_when_an_old_report_is_rendered(repo):
    projects.shipping(repo).write(old_waivers() | {LAST: old("check/report.json")})
    formats = ("markdown", "html", "sarif", "junit", "stryker")
    run = repo.run("report", *(word for name in formats for word in (f"--{name}", f"../{name}")))
    assert (run.exit, "warning" in run.stderr) == (0, False), run.output
    written = {name: (repo.root.parent / name).read_text(encoding="utf-8") for name in formats}
    assert [name for name, text in written.items() if SURVIVOR not in text] == []
    assert "Large orders now ship free" in written["markdown"]
    assert "if total >= 101:" in repo.run("show", SURVIVOR).stdout


@pytest.fixture
def recorded(repo):
    return projects.shipping(repo).write(old_waivers() | {CHAIN: old("check/evidence.jsonl")})


@pytest.mark.parametrize("name", ["report.json", "report.md"])
def test_should_vouch_for_an_old_report_when_the_old_chain_recorded_it(recorded, name):
    run = recorded.run("evidence", "verify", "base", "--report", V1 / "check" / name)
    assert run.exit == 0, run.output
    assert "entries: 2" in run.stdout


def test_should_refuse_an_old_report_when_the_old_chain_recorded_a_later_one(recorded):
    assert recorded.run("evidence", "verify", "base", "--report", V1 / "check/unwaived.json").exit == 1


def test_should_name_the_line_when_an_old_entry_was_edited(recorded):
    edited = old("check/evidence.jsonl").replace(b'"verdict":"fail"', b'"verdict":"pass"', 1)
    run = recorded.write({CHAIN: edited}).run("evidence", "verify", "base")
    assert run.exit == 1
    assert f"{CHAIN}:1" in run.stdout


def test_should_follow_the_last_old_entry_when_a_run_is_recorded(recorded):
    recorded.commit().check("--record", "--only", "ledger")
    *kept, added = (recorded.root / CHAIN).read_bytes().splitlines()
    assert kept == old("check/evidence.jsonl").splitlines()
    assert json.loads(added)["previous"] == [json.loads(kept[-1])["digest"]]
    run = recorded.run("evidence", "verify", "base")
    assert (run.exit, "entries: 3" in run.stdout) == (0, True), run.output


@pytest.fixture
def pinned(repo):
    # A pin holds only for the Python that it names, and these counters are the same on each.
    python = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"
    baseline = old("proofs/tests.test_total.toml").replace(b"cpython 3.11", python.encode())
    return projects.basket(repo).write({BASELINE: baseline, "tests/test_dedupe.py": None})


def test_should_fail_the_proof_when_the_work_is_within_its_bound_but_twice_the_old_baseline(pinned):
    slower = projects.BASKET.replace("result = 0", "result = 0 * sum(prices)")
    (proof,) = pinned.write({"src/shop/basket.py": slower}).check("--only", "proofs").report["proofs"]
    assert proof["status"] == "fail", proof
    assert "n=800: 803 to" in proof["message"]


def test_should_keep_the_old_counters_and_reason_when_the_same_work_is_pinned_again(pinned):
    then = tomllib.loads((pinned.root / BASELINE).read_text())
    assert pinned.run("pin").exit == 0
    assert lost(then["proof"], tomllib.loads((pinned.root / BASELINE).read_text())["proof"]) == []


def test_should_tie_an_old_proposal_to_its_proof_when_two_sections_were_filled_in(repo):
    ((path, draft),) = old_folder("proposals", "ledgers/proposals").items()
    for title in (b"## Target design\n", b"## Patch alternative\n"):
        draft = draft.replace(title, title + b"\nKeep the names in a set.\n")
    (proposal,) = projects.basket(repo).write({path: draft}).check("--only", "proofs,checklist").report["proposals"]
    assert (proposal["path"], proposal["lacks"]) == (path, ["Recommendation"])
    assert proposal["test"] == "tests/test_dedupe.py::test_should_grow_linearly_when_names_are_distinct"


def test_should_rank_as_before_when_the_tiers_attempts_and_pinned_tests_are_old(repo):
    files = {
        "ledgers/net-tiers.toml": old("net/net-tiers.toml"),
        ".verifygate/net.json": old("net/net.json"),
        "tests/test_net_shop_legacy.py": old("net/pinned.py.txt"),
    }
    assert projects.legacy(repo).write(files).run("net", "rank", "--json", "../rank.json").exit == 0
    then, now = json.loads(old("net/rank.json")), json.loads((repo.root.parent / "rank.json").read_bytes())
    assert now["ranked"] == []
    assert lost(then["promotions"], now["promotions"]) == []
    for key in ("not_netted", "covered"):
        fields = ("tier", "groups", "reason", "covered_by")
        assert by_id(now, key, *fields) == by_id(then, key, *fields)


def test_should_end_shipped_when_the_baseline_and_fault_proof_are_old_runs(repo):
    projects.page(repo).commit(old_folder("playbook", projects.AREA))
    repo.commit({"app/page": projects.PAGE + "Norway\n", f"{projects.AREA}/LEDGER.md": None})
    assert repo.run("playbook", "status", "page").exit == 1
    assert projects.run_playbook(repo).exit == 0
    run = repo.commit().run("playbook", "report", "page")
    assert run.stdout.endswith("\nshipped\n"), run.output
    assert (repo.root / projects.AREA / "runs.jsonl").read_bytes().startswith(old("playbook/runs.jsonl"))
    ledger = (repo.root / projects.AREA / "LEDGER.md").read_text(encoding="utf-8")
    assert (ledger.count("FAIL (caught)"), ledger.count("| PASS |")) == (2, 3)
    assert "The form says Send" in ledger


def test_should_undo_the_fault_when_an_old_release_crashed_with_it_planted(repo):
    projects.page(repo).write(old_folder("playbook", projects.AREA))
    repo.write({"app/page": "Halvorsen\n", ".git/verifygate-playbook/journal.json": old("plant/journal.json")})
    repo.run("playbook", "status", "page")
    assert (repo.root / "app/page").read_text(encoding="utf-8") == projects.PAGE


@pytest.fixture
def spiked(repo):
    return projects.guard(repo).write({CHAIN: old("spikes/evidence.jsonl")})


def test_should_allow_production_only_when_the_old_proof_describes_the_old_worktree(spiked):
    started = old("spikes/lock.json").replace(b"/tmp/shop/", f"{spiked.root.parent}/".encode())
    there = Path(json.loads(started)["path"])
    spiked.git("worktree", "add", "--detach", str(there))
    spiked.write({there / name: text for name, text in projects.SPIKE.items()})
    spiked.write({".git/verifygate-spikes/lock.json": started, there / "more": "1"})
    decide = ("spike", "decide", "lock", "production", "--reason", "It holds")
    assert spiked.run(*decide).exit == 1
    assert spiked.write({there / "more": None}).run(*decide).exit == 0
    listed = [line.split() for line in spiked.run("spike", "list").stdout.splitlines()]
    assert listed == [["lock", "production", "(proved)", str(there)], ["queue", "drop", "(no", "proof)"]]


def test_should_warn_when_a_change_copies_from_a_spike_that_only_old_entries_describe(spiked):
    run = spiked.commit().write({"notes.txt": projects.IDEA + "    # and a line of its own\n"}).check(base="HEAD")
    assert [finding["path"] for finding in run.found("spike-code")] == ["notes.txt"], run.output
