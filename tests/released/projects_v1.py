"""The projects in which release ad9f9c2 wrote the files under v1/.

Those files hold digests of this text and the ids of these commits, so nothing here may change.
"""

DATE = "2026-01-15T12:00:00Z"
START = {"src/shop/__init__.py": "", "pytest.ini": "[pytest]\npythonpath = src\n"}

SHIPPING = """
    def shipping(total):
        if total >= 100:
            return 0
        return 5


    def surcharge(weight):
        return weight * 2
"""
SHIPPING_TESTS = """
    from shop.shipping import shipping

    def test_should_be_free_when_the_order_is_large():
        assert shipping(500) == 0

    def test_should_cost_five_when_the_order_is_small():
        assert shipping(1) == 5
"""

BASKET = """
    def total(prices):
        result = 0
        for price in prices:
            result += price
        return result


    def dedupe(names):
        kept = []
        for name in names:
            if name not in kept:
                kept.append(name)
        return kept
"""
TOTAL_PROOF = """
    from shop.basket import total
    from verifygate import proofs

    def test_should_grow_linearly_when_prices_are_added():
        proofs.complexity(total, inputs=lambda n: list(range(n)), bound="n")
"""
DEDUPE_PROOF = """
    from shop.basket import dedupe
    from verifygate import proofs

    def test_should_grow_linearly_when_names_are_distinct():
        proofs.complexity(dedupe, inputs=lambda n: list(range(n)), bound="n")
"""

LEGACY = """
    def double(count: int):
        return count * 2


    def label(count: int):
        return f"{count} items"


    def handle():
        return hex(id(object()))


    def triple(count: int):
        return count * 3
"""

AREA = "playbooks/page"
PLAYBOOK = f"{AREA}/P-01.md"
BOOK = """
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
WEAKNESSES = """
    | Id | What goes wrong silently | Channel | Sink |
    |---|---|---|---|
    | W-01 | The name is lost | name | page |
    | W-02 | The town is lost | town | page |
"""
PAGE = "Halvorsen\nTromsø\n"

IDEA = """
    def admit(ticket):
        seen = load_seen_tickets()
        seen.add(ticket.number)
        return save_tickets(seen)
"""
SPIKE = {"guard": "on\n", "check.sh": "grep -x on guard\n", "turnstile.txt": IDEA}


def dated(repo):
    """Fixed dates give the same commit ids on every run."""
    repo.env |= {"GIT_AUTHOR_DATE": DATE, "GIT_COMMITTER_DATE": DATE}
    return repo


def shipping(repo):
    """A change with an untested function, two survivors and a golden file that drifted."""
    base = {"src/shop/shipping.py": "def shipping(total):\n    return 5\n", "tests/golden/rates.txt": "5\n"}
    head = {"src/shop/shipping.py": SHIPPING, "tests/golden/rates.txt": "5\n0\n"}
    return dated(repo).change(START | base, head | {"tests/test_shipping.py": SHIPPING_TESTS}, "Fix free shipping")


def basket(repo):
    """One proof that holds and one that calls for a refactor proposal."""
    proofs = {"tests/test_total.py": TOTAL_PROOF, "tests/test_dedupe.py": DEDUPE_PROOF}
    return dated(repo).change(START, {"src/shop/basket.py": BASKET, **proofs})


def legacy(repo):
    return dated(repo).commit(START | {"src/shop/legacy.py": LEGACY})


def page(repo):
    return dated(repo).commit({"app/page": PAGE})


def run_playbook(repo, *options):
    script = 'cp "$SCRATCH/shop/app/page" "$VERIFYGATE_CAPTURES/page.txt"'
    return repo.run("playbook", "run", PLAYBOOK, *options, "--", "sh", "-c", script)


def guard(repo):
    repo.env["XDG_STATE_HOME"] = str(repo.root.parent / "state")
    return dated(repo).commit({"guard": "absent\n"})
