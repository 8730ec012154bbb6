"""What is said of tests that fail, with a mutant or without."""

from shop import MUTATION, START

DRAW_TEST = """
    import random
    from shop.draw import most

    def test_should_draw():
        assert most() == 3 or 0.2 < random.random() < 0.3
"""


def test_should_be_inconclusive_until_it_is_waived_when_a_kill_depends_on_the_random_numbers(repo):
    run = repo.change(
        START, {"src/shop/draw.py": "def most():\n    return 3\n", "tests/test_draw.py": DRAW_TEST}
    ).check(*MUTATION)
    (wider,) = (one for one in run.report["mutants"] if "return 4" in one["mutated"])
    assert (run.exit, wider["status"], "at src/shop/draw.py:2 has no verdict" in run.output) == (3, "error", True)

    lucky = [one["id"] for one in run.report["mutants"] if one["status"] == "error"]
    repo.run("waive", *lucky, "--as", "equivalent", "--reason", "Any of these limits will do for a draw.")
    again = repo.check(*MUTATION)
    assert (again.exit, again.item("mutation"), again.report["cache"][0]["whole"]) == (0, "waived", True)


def test_should_show_each_failure_its_own_statement_when_many_tests_of_a_file_fail(repo):
    tests = "".join(f"def test_should_be_{n}():\n    assert (\n        {n} == -1\n    )\n\n" for n in range(4))
    failures = repo.change(START, {"tests/test_many.py": tests}).check(*MUTATION).report["suite"]["failures"]
    shown = [[f"{n} == -1" in one["output"] for n in range(4)] for one in failures]
    assert shown == [[n == own for n in range(4)] for own in range(4)]
