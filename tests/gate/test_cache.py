"""What the cache may keep, under which key, and what the user is told about it."""

import pytest
from shop import MUTATION, SHIPPING, START, WEAK, WEAK_TESTS, survivors

EXACT = WEAK_TESTS + "\n    def test_should_be_free_at_the_threshold():\n        assert shipping(100) == 0\n"


def explained(repo):
    return repo.run("show", "cache").stdout


def test_should_say_what_was_reused_and_why_the_rest_was_not_when_it_is_run_again(repo):
    first = repo.change(START, WEAK).check(*MUTATION)
    assert "From the cache" not in first.stdout
    assert "no earlier run is on record" in explained(repo)

    again = repo.check(*MUTATION)
    assert (again.report["cache"][0]["whole"], "From the cache: all" in again.stdout) == (True, True)

    added = repo.write({"tests/test_shipping.py": EXACT}).check(*MUTATION)
    assert "From the cache: 6 of 8 mutants" in added.stdout
    assert "this changed: tests/test_shipping.py" in explained(repo)

    assert repo.check(*MUTATION, env={"SHOP_REGION": "north"}).report["cache"][0]["mutants"] == 0
    assert "the environment (SHOP_REGION)" in explained(repo)


def test_should_key_the_verdict_on_the_snapshot_when_a_file_is_edited_during_the_run(repo):
    """The stand-in for Python edits the checkout as the gate surveys it: after the diff, before any snapshot."""
    repo.change(START, {**WEAK, "tests/test_shipping.py": EXACT})
    (repo.root.parent / "weak.py").write_bytes(
        (repo.root / "tests/test_shipping.py").read_bytes().split(b"\n\ndef test_should_be_free_at")[0]
    )
    python = repo.root.parent / "python"
    python.write_text(
        f'#!/bin/sh\n[ ! -f "$SCRATCH/weak.py" ] || mv "$SCRATCH/weak.py" "{repo.root}/tests/test_shipping.py"\n'
        f'exec "{repo.env["VIRTUAL_ENV"]}/bin/python" "$@"\n'
    )
    python.chmod(0o755)
    during = repo.check(*MUTATION, "--python", python)
    after = repo.check(*MUTATION, "--python", python)
    assert (survivors(during), len(survivors(after))) == ([], 2)
    assert during.report["tree"] != after.report["tree"]


def test_should_see_an_edit_when_the_products_own_package_is_named_ledgers(repo):
    settings = {
        "pytest.ini": "[pytest]\npythonpath = . src\n",
        "ledgers/__init__.py": "",
        "ledgers/cap.py": "CAP = 99\n",
    }
    test = "from ledgers.cap import CAP\n\ndef test_should_cap():\n    assert CAP == 99\n"
    repo.change({**START, **settings, "tests/test_cap.py": test}, WEAK).check(*MUTATION)
    assert repo.write({"ledgers/cap.py": "CAP = 1\n"}).check(*MUTATION).report["suite"]["failed"] == 1


FLAKY = """
    import os

    def test_should_pass_every_other_time():
        with open(os.environ["SCRATCH"] + "/count", "a") as count:
            count.write("x")
            assert count.tell() % 2 == 0
"""
NO_LIBRARY = """
    import ctypes
    import pytest

    def test_should_print_the_label():
        try:
            ctypes.CDLL("liblabels.so.3")
        except OSError as error:
            pytest.skip(str(error))
"""


@pytest.mark.parametrize(("test", "why"), [(FLAKY, "a test was flaky"), (NO_LIBRARY, "lacked a system library")])
def test_should_keep_nothing_when_the_same_files_might_give_another_result(repo, test, why):
    repo.change({**START, "tests/test_other.py": test}, {**WEAK, "src/shop/shipping.py": SHIPPING})
    assert why in repo.check(*MUTATION).report["cache"][0]["not_kept"]
    (use,) = repo.check(*MUTATION).report["cache"]
    assert (use["whole"], use["mutants"], why in use["missed"]) == (False, 0, True)


def test_should_run_again_when_a_program_has_been_installed_since(repo, tmp_path):
    (tmp_path / "bin").mkdir()
    repo.env["PATH"] = f"{tmp_path / 'bin'}:{repo.env['PATH']}"
    repo.change(START, {"README.md": "A shop.\n"}).check()
    (tmp_path / "bin/labelprinter").touch()
    assert "libraries or programs" in repo.check().report["cache"][0]["missed"]


def test_should_run_the_parents_suite_once_when_a_test_fails_on_both_sides(repo, tmp_path):
    def tests_on_the_parent(readme, **env):
        repo.write({"README.md": readme})
        (trace := tmp_path / "trace").unlink(missing_ok=True)
        run = repo.check(*MUTATION, env={"VERIFYGATE_TRACE": str(trace), **env})
        assert run.report["suite"]["already_failing"] == ["tests/test_z.py::test_should_add"]
        return [int(line.split()[5]) for line in trace.read_text().splitlines() if "replay" in line]

    repo.change({**START, "tests/test_z.py": "def test_should_add():\n    assert 1 + 1 == 3"}, WEAK)
    assert [tests_on_the_parent("A"), tests_on_the_parent("B"), tests_on_the_parent("B", SHOP="b")] == [[2], [1], [2]]


def test_should_keep_a_whole_run_with_old_debt_until_its_cause_outside_has_gone(repo, tmp_path):
    test = f"import os\ndef test_should_find_the_printer():\n    assert os.path.exists({str(tmp_path / 'printer')!r})"
    repo.change({**START, "tests/test_z.py": test}, WEAK).check(*MUTATION)
    kept = repo.check(*MUTATION)
    (tmp_path / "printer").touch()
    later = repo.check(*MUTATION).report

    assert (kept.report["cache"][0]["whole"], kept.report["suite"]["failed"]) == (True, 1)
    assert (later["cache"][0]["whole"], later["suite"]["failed"]) == (False, 0)
    assert "now end otherwise" in later["cache"][0]["missed"]


def test_should_keep_no_whole_run_when_the_change_breaks_a_test(repo):
    repo.change(START, {**WEAK, "tests/test_new.py": "def test_should_add():\n    assert 1 + 1 == 3"})
    assert repo.check(*MUTATION).report["cache"][0]["not_kept"] == "the suite failed"
