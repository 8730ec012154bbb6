"""The small project that the engine's tests start from."""

START = {
    "src/shop/__init__.py": "",
    "tests/test_start.py": "def test_should_import():\n    import shop\n\n    assert shop.__name__ == 'shop'\n",
}
SHIPPING = """
    def shipping(total):
        if total >= 100:
            return 0
        return 5
"""
WEAK_TESTS = """
    from shop.shipping import shipping

    def test_should_be_free_when_the_order_is_large():
        assert shipping(500) == 0

    def test_should_cost_five_when_the_order_is_small():
        assert shipping(1) == 5
"""
WEAK = {"src/shop/shipping.py": SHIPPING, "tests/test_shipping.py": WEAK_TESTS}
ENGINE = ("--only", "ledger,mutation,red-green,order")
MUTATION = ("--only", "ledger,mutation")


def verdicts(run):
    return [(m["id"], m["status"], m["killed_by"]) for m in run.report["mutants"]]


def survivors(run):
    return sorted(m["mutated"].strip() for m in run.report["mutants"] if m["status"] == "survived")


def assert_only_the_boundary_survives(run):
    assert survivors(run) == ["if total > 100:", "if total >= 101:"], run.output
    assert run.statuses() == {"killed", "survived"}


def jobs(trace):
    """The route and kind of each job in a VERIFYGATE_TRACE file."""
    return [tuple(line.split("\t")[3:5]) for line in trace.read_text().splitlines()] if trace.exists() else []
