import sys
from dataclasses import replace

import pytest

from verifygate.playbook import ledger
from verifygate.playbook.area import load_area
from verifygate.playbook.grade import Grade
from verifygate.playbook.lint import lint, looks_made_up
from verifygate.playbook.order import order, product_at

BOOK = """\
## Steps
Precondition: none.
Triggers: web
1. Send the name Halvorsen and the town Tromsø.
Capture the page.

## Sealed checks
| Marker | Must appear in | Must not appear in | Covers |
|---|---|---|---|
| Halvorsen | page | | W-01 |
| Tromsø | page | | W-02 |
"""
WEAKNESSES = """\
| Id | What goes wrong | Channel | Sink |
|---|---|---|---|
| W-01 | The name is lost | name | page |
| W-02 | The town is lost | town | page |
| W-03 | The log is lost | log | log |
| W-04 | It is slow | time | UNTESTABLE |
"""
FILE = "playbooks/a/P.md"


@pytest.fixture
def shop(repo):
    repo.commit({"app/page": "Halvorsen\nTromsø\n"})
    setup = f'version = 1\nstart = "{repo.git("rev-parse", "HEAD")}"\npaths = ["app"]\n'
    setup += 'reset = "true"\nverify = "test ! -e ../dirt"\ntimeout = 60\n'
    return repo.write({"playbooks/a/area.toml": setup, "playbooks/a/WEAKNESSES.md": WEAKNESSES, FILE: BOOK})


def area(shop):
    return load_area(str(shop.root / "playbooks/a"))


def run(shop, *options, then="true"):
    script = f'cp {shop.root}/app/page "$VERIFYGATE_CAPTURES/page.txt"; {then}'
    return shop.run("playbook", "run", FILE, *options, "--", "sh", "-c", script)


def record(shop, grade=Grade.PASS, caught=False):
    now = area(shop)
    row = ledger.PlaybookRun(
        "today", "P", "web", "script", "HEAD", now.books[0].digest, product_at(now, "HEAD"), grade=grade
    )
    ledger.add(now, replace(row, fault="f", hits="W-01", grade=Grade.FAIL, caught=True) if caught else row)


def open_steps(shop):
    return {step.name: " ".join(step.lacks) for step in order(area(shop)) if step.lacks}


def test_should_hand_over_the_steps_alone_when_a_fault_is_planted(shop):
    shop.write({"../lose-town.patch": "--- a/app/page\n+++ b/app/page\n@@ -1,2 +1 @@\n Halvorsen\n-Tromsø\n"})
    wrong = run(
        shop, "--fault", "../lose-town.patch", "--hits", "W-01", then='(env; ls -R; cat *.md) > "$SCRATCH/seen"'
    )
    seen = (shop.root.parent / "seen").read_text()
    assert "1. Send the name" in seen
    assert not any(secret in seen for secret in ("Must appear", "W-01", "lose-town", "playbooks/a"))
    assert wrong.stdout.startswith("FAIL (missed: not on the channel that was hit)")
    inner = [sys.executable, "-m", "verifygate", "playbook", "run", FILE, "--", "sh", "-c"]
    inner.append(f"cp {shop.root}/app/page captures/page.txt")
    right = shop.run("playbook", "plant", "--hits", "w2", "../lose-town.patch", "--", *inner)
    assert right.stdout.startswith("FAIL (caught)")
    assert [(row.marker, row.caught) for row in ledger.history(area(shop))] == [("Tromsø", False), ("Tromsø", True)]


def test_should_never_pass_and_keep_a_row_when_a_run_is_unfinished_or_dirty(shop):
    crashed = run(shop, then="exit 4")
    assert crashed.exit == 3
    assert shop.run("playbook", "grade", FILE, crashed.stdout.split()[-1] + "/captures").exit == 3
    assert "gave up" in shop.run("playbook", "run", FILE, stdin="no\n").stdout
    assert "`verify` ended with status 1" in run(shop.write({"../dirt": ""}), then='touch "$SCRATCH/ran"').stdout
    assert "app/new has uncommitted edits" in run(shop.write({"../dirt": None, "app/new": ""})).stdout
    assert not (shop.root.parent / "ran").exists()
    setup = shop.root / "playbooks/a/area.toml"
    setup.write_text(setup.read_text().replace('"true"', '"kill -KILL $PPID"'))
    run(shop.write({"app/new": None}))
    assert shop.run("playbook", "status", "a").exit == 1
    assert [row.grade for row in ledger.history(area(shop))] == [Grade.INCONCLUSIVE] * 5


def test_should_refuse_a_second_run_when_one_is_under_way(shop):
    again = f'cd {shop.root}; {sys.executable} -m verifygate playbook run {FILE} -- true 2> "$SCRATCH/said"; true'
    assert run(shop, then=again).exit == 0
    assert "Another run is under way" in (shop.root.parent / "said").read_text()


def test_should_stop_when_the_net_and_the_change_share_a_commit(shop):
    record(shop)
    record(shop, caught=True)
    record(shop.commit({"app/more": "1"}))
    assert open_steps(shop) == {
        "net committed": "the baseline and fault proof of P were not committed before the change"
    }


def test_should_not_count_a_proof_when_no_baseline_passed_before_it(shop):
    record(shop, caught=True)
    record(shop)
    assert "fault proof" in open_steps(shop)


def test_should_stop_until_explained_and_proved_again_when_a_playbook_is_edited_after_a_fail(shop):
    record(shop)
    record(shop, caught=True)
    shop.commit().commit({"app/more": "1"})
    record(shop, Grade.FAIL)
    record(shop)
    assert "P failed by web after the change" in open_steps(shop)["after-runs"]
    record(shop.commit({FILE: BOOK.replace("Tromsø", "Bergen")}))
    assert set(open_steps(shop)) == {"fault proof", "playbooks intact"}
    assert "edited after a FAIL, with no recorded reason" in open_steps(shop)["playbooks intact"]
    shop.run("playbook", "explain", FILE, "--reason", "Towns | <b>changed</b>")
    record(shop, caught=True)
    assert open_steps(shop) == {}
    assert r"Towns \| \<b\>changed\</b\>" in (shop.root / "playbooks/a/LEDGER.md").read_text()
    assert set(open_steps(shop.commit({"app/more": "2"}))) == {"after-runs"}


def test_should_flag_the_ledger_when_a_committed_row_is_cut_off(shop):
    record(shop)
    record(shop, Grade.FAIL)
    runs = shop.commit().root / "playbooks/a/runs.jsonl"
    runs.write_text(runs.read_text().split("\n")[0] + "\n")
    assert "has dropped or rewritten an entry" in open_steps(shop)["playbooks intact"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({FILE: BOOK.replace("Halvorsen", "TEST_MARKER_1")}, "looks like a placeholder"),
        ({FILE: BOOK.replace("Capture", "The name should appear. Capture")}, "give the checks away"),
        ({FILE: BOOK.replace("| W-02", "| W-01, W-02")}, "rides name and town"),
        ({FILE: BOOK.replace("| W-02", "| W-09")}, "not in the weakness list"),
        ({FILE: BOOK.replace("| W-02", "| W-03")}, "not looked for where that shows (log)"),
        ({FILE: BOOK.replace("Triggers: web", "")}, "no trigger"),
        ({f"playbooks/a/{n}.md": BOOK for n in range(6)}, "There are 7 playbooks"),
    ],
)
def test_should_refuse_the_net_when_it_could_catch_nothing(shop, files, said):
    clean = lint(area(shop))
    assert clean.refusals == ()
    assert [note[:18] for note in clean.notes[1:]] == ["W-03 is uncovered:", "W-04 is UNTESTABLE"]
    assert said in " ".join(lint(area(shop.write(files))).refusals)


def test_should_tell_placeholders_from_data_when_given_markers():
    made_up = ["foo", "<name here>", "testUser42", "John Doe", "xxxxxxxx", "user12345", "CANARY-77"]
    real = ["Barbara Testa", "ines.okafor@mail.test", "INV-2291-K", "4916 3385 0608 2832", "Ålesund"]
    assert [marker for marker in made_up + real if looks_made_up(marker)] == made_up
