"""What is said of tests that fail, with a mutant or without."""

from shop import MUTATION, START

DRAW_TEST = """
    import random
    from shop.draw import most

    def test_should_draw():
        assert most() == 3 or 0.2 < random.random() < 0.3
"""


def test_should_say_so_when_a_kill_depends_on_the_random_numbers(repo):
    run = repo.change(
        START, {"src/shop/draw.py": "def most():\n    return 3\n", "tests/test_draw.py": DRAW_TEST}
    ).check(*MUTATION)
    (wider,) = (one for one in run.report["mutants"] if "return 4" in one["mutated"])
    assert (wider["status"], "passes with others" in wider["note"]) == ("killed", True)
    assert run.output.count("draw.py:2 is killed only by chance") == 1


def test_should_show_each_failure_its_own_statement_when_many_tests_of_a_file_fail(repo):
    tests = "".join(f"def test_should_be_{n}():\n    assert (\n        {n} == -1\n    )\n\n" for n in range(4))
    failures = repo.change(START, {"tests/test_many.py": tests}).check(*MUTATION).report["suite"]["failures"]
    shown = [[f"{n} == -1" in one["output"] for n in range(4)] for one in failures]
    assert shown == [[n == own for n in range(4)] for own in range(4)]
