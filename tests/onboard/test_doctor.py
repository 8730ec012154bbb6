import pytest
from samples import START, fee_change


@pytest.mark.parametrize(("options", "route"), [((), "warm: "), (("--isolation", "spawn"), "spawn: ")])
def test_should_say_what_a_run_would_use_and_run_no_test_when_all_is_well(repo, options, route):
    tell_tale = {"conftest.py": "import os\ndef pytest_runtest_call():\n    os.mkdir(os.environ['SCRATCH'] + '/ran')\n"}
    repo.change({**START, **tell_tale, "docs/conf.py": "", "fast.c": ""}, fee_change(1))
    run = repo.run("doctor", "base", *options)
    assert run.exit == 0, run.output
    for said in ("base (as named)", "(the active environment)", "2, in tests/", route, "judged: fees.py"):
        assert said in run.stdout
    assert "not judged (documentation): docs/" in run.stdout
    assert "C (1), which no stack reads" in run.stdout
    assert not (repo.root.parent / "ran").exists()


def test_should_list_every_problem_with_its_remedy_when_a_run_would_stop(repo):
    repo.commit({"verifygate.toml": "exclud = []", "tests/test_a.py": "import absent_library"})
    run = repo.run("doctor")
    assert (run.exit, run.stdout.count("PROBLEM")) == (2, 3)
    for said in ("Did you mean `exclude`?", "Name the base", "no module named absent_library"):
        assert said in run.stdout
