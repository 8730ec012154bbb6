"""Real runs of `check` on shell scripts under bats."""

import subprocess
import sys

import pytest
import support
from shop import MUTATION, verdicts

BASE = {"bin/ship": "#!/usr/bin/env bash\necho 4\n"}
HEAD = {
    "bin/ship": """
        #!/usr/bin/env bash
        set -euo pipefail
        count_down() {
          local left=$1
          while [ "$left" -gt 0 ]; do left=$((left - 1)); done
        }
        case "$1" in
          '') count_down 2; exit 2 ;;
        esac
        if [ "$1" -ge 100 ]; then
          echo 0
        elif [[ $1 == 7 ]]; then
          echo lucky
        fi
    """,
    "test/ship.bats": """
        ship() { bash "$BATS_TEST_DIRNAME/../bin/ship" "$@"; }

        @test "should be free when the order is large" {
          [ "$(ship 500)" = 0 ]
        }

        @test "should refuse an empty total (status 2)" {
          run ship ''
          [ "$status" -eq 2 ]
        }

        @test "works" {
          run bash "$BATS_TEST_DIRNAME/../bin/ship" 1
        }
    """,
}


def test_should_judge_a_script_without_a_suffix_when_bats_runs_it(repo):
    support.require("bats")
    run = repo.change(BASE, HEAD).check()

    assert run.exit == 1
    assert run.statuses("-ge 100") == {"killed", "survived"}
    assert run.statuses("lucky") == {"no-coverage"}
    assert [m["status"] for m in run.report["mutants"] if "left + 1" in m["mutated"]] in (["timeout"], ["killed"])
    assert not run.statuses("set -euo")
    ran = {row["label"]: [name.split("::")[1] for name in row["tests"]] for row in run.report["ledger"]}
    assert ran["exit 2"] == ["should refuse an empty total (status 2)"]
    assert ran["elif [[ $1 == 7 ]]: false arm"] == ["works"]
    assert (run.parent("be free"), run.parent("works")) == ({"failed"}, {"passed"})
    assert [f["subject"] for f in run.found("vague-name") + run.found("no-assertion")] == ["test/ship.bats::works"] * 2


def test_should_make_no_mutant_when_one_could_empty_the_path_of_a_recursive_delete(repo):
    support.require("bats")
    script = '#!/bin/sh\n[ -z "$1" ] && exit 1\nrm -rf "$1/verifygate-no-such-folder"\n'
    test = '@test "should clean a folder" {\n  sh bin/clean.sh "$BATS_TEST_TMPDIR"\n}\n'
    run = repo.change({}, {"bin/clean.sh": script, "test/clean.bats": test}).check()

    assert run.report["mutants"] == []
    assert run.item("mutation") == "inconclusive"
    assert "${NAME:?}" in run.output


@pytest.mark.parametrize("first", ["probed", "plain"])
def test_should_run_mutants_one_by_one_when_two_runs_of_the_suite_fail_each_other(repo, first):
    """Whichever of the first two runs takes the lock must be left to give it back."""
    support.require("bats")
    test = f"""
        @test "should print a rate" {{
          if sh -x bin/rate.sh 2>&1 | grep -q verifygate_reach; then run=probed; else run=plain; fi
          for _ in $(seq 100); do [ $run = {first} ] || [ -e "$SCRATCH/taken" ] || sleep 0.1; done
          mkdir "$SCRATCH/held" || {{ touch "$SCRATCH/met"; false; }}
          touch "$SCRATCH/taken"
          for _ in $(seq 100); do [ -e "$SCRATCH/met" ] || sleep 0.1; done
          sleep 1
          rmdir "$SCRATCH/held"
          sh bin/rate.sh
        }}
    """
    repo.change({}, {"bin/rate.sh": "echo 1\necho 2\n", "test/rate.bats": test})
    run = repo.check("--only", "mutation", "--workers", "2")

    assert (run.item("suite"), run.statuses()) == ("pass", {"survived"})


@support.slow
def test_should_resume_from_its_verdicts_when_it_was_interrupted(repo, tmp_path):
    support.require("bats")
    tests = """
        @test "should charge five when the order is small" {
          fee=$(bash "$BATS_TEST_DIRNAME/../bin/ship" 1)
          if [ "$fee" = 3 ] && [ -f "$SCRATCH/gate" ]; then kill "$(cat "$SCRATCH/gate")"; sleep 3; fi
          [ "$fee" = 5 ]
        }
    """
    script = '#!/usr/bin/env bash\nif [ "$1" -ge 100 ]; then\n  exit 0\nfi\necho $((4 + $1))\nexit 0\n'
    repo.change(BASE, {"bin/ship": script, "test/ship.bats": tests})
    command = [sys.executable, "-P", "-m", "verifygate", "check", "base", *MUTATION, "--workers", "1"]
    with subprocess.Popen(command, cwd=repo.root, env=repo.env) as gate:
        (tmp_path / "gate").write_text(str(gate.pid))
        assert gate.wait(60) == 130
    (tmp_path / "gate").unlink()

    run = repo.check(*MUTATION)

    assert 0 < run.report["cache"][0]["mutants"] < len(run.report["mutants"])
    assert verdicts(run) == verdicts(repo.check(*MUTATION, "--no-cache"))


def test_should_show_only_new_warnings_when_shellcheck_reads_the_changed_lines(repo):
    support.require("bats"), support.require("shellcheck")
    test = '@test "should charge four" {\n  [ "$(bash "$BATS_TEST_DIRNAME/../bin/ship" .)" = 4 ]\n}\n'
    old = "#!/usr/bin/env bash\nunused=1\necho 4\n"
    new = '#!/usr/bin/env bash\nunused=2\ncd "$1"\necho 4\n'

    run = repo.change({"bin/ship": old, "test/ship.bats": test}, {"bin/ship": new}).check("--only", "ledger,checklist")

    assert [(one["subject"], one["line"]) for one in run.found("shellcheck")] == [("SC2164", 3)], run.output
