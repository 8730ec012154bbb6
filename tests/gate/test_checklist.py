"""The checklist and the proofs through the real command. Each run is shared by many assertions."""

import pytest
from markdown_it import MarkdownIt
from support import Repo

from verifygate.model.items import ITEM_OF_RULE, ITEMS

SHOP = {
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['src']\n",
    "src/shop/__init__.py": "",
    "src/shop/basket.py": "def subtotal(prices):\n    return sum(prices)\n\ndef old_total(prices):\n    return 0\n",
    "tests/test_basket.py": """
        from shop.basket import subtotal

        def test_should_add_up():
            assert subtotal([2, 3]) == 5

        def test_should_price_one_item():
            assert subtotal([2]) == 2

        def test_should_price_nothing():
            assert subtotal([]) == 0
    """,
    "tests/golden/receipt.txt": "total: 5\n",
}
CHECKOUT = """
    import sqlite3
    import subprocess

    def pay(database, order):
        connection = sqlite3.connect(database)
        with connection:
            connection.execute("insert or ignore into paid values (?)", (order,))
        subprocess.run(["true"])
        connection.close()
"""


@pytest.fixture(scope="module")
def careless(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("careless") / "shop")
    head = {
        "pyproject.toml": SHOP["pyproject.toml"]
        + "addopts = '-k \"not one_item\"'\n[tool.verifygate]\nexclude = ['src']\n",
        "src/shop/basket.py": "def subtotal(prices):\n    return sum(prices)\n",
        "src/shop/payment.py": CHECKOUT,
        "src/shop/stock.py": """
            import threading

            def take(stock, count):
                with threading.Lock():
                    if count > stock:
                        raise ValueError("short")
                return stock - count
        """,
        "tests/conftest.py": """
            import pytest

            def pytest_collection_modifyitems(items):
                for item in items:
                    if "nothing" in item.name:
                        item.add_marker(pytest.mark.skip)
        """,
        "tests/test_stock.py": """
            from unittest import mock
            from shop import stock

            def test_should_take_some():
                "dim 1.2"
                assert stock.take(5, 2) == 3

            def test_should_stream_the_stock():
                with mock.patch("shop.basket.subtotal"):
                    assert stock.take(5, 5) == 0
        """,
        "tests/golden/receipt.txt": "total: 6\n",
        "spec.md": "# Failure modes\n|Dim|Claim|Test|\n|-|-|-|\n|1.1|<b>Refused</b> @all \\| [x](y)|test_refused|\n"
        "|1.2|Taken||\n|1.3|It is streamed|test_should_stream_the_stock|\n",
    }
    repo.change(SHOP, head)
    arguments = ("--only", "ledger,checklist", "--spec", "spec.md", "--markdown", repo.root.parent / "report.md")
    return repo, repo.check(*arguments), arguments


def subjects(run, rule):
    return [finding["subject"].rpartition("::")[2] for finding in run.found(rule)]


def test_should_list_every_item_and_block_on_judgement_when_payment_code_changes(careless):
    run = careless[1]

    assert (run.exit, run.report["mode"], run.report["done"]) == (1, "hardening", False)
    blocks = {item["id"]: item["blocking"] for item in run.report["checklist"]}
    assert (list(blocks), blocks["categories"], blocks["negative-path"]) == (list(ITEMS), True, False)
    assert {place["word"] for place in run.report["hardened"]} == {"payment"}


def test_should_find_tampering_when_settings_or_hooks_switch_tests_off(careless):
    run = careless[1]

    assert sorted(subjects(run, "test-weakened")) == ["test_should_price_nothing", "test_should_price_one_item"]
    assert subjects(run, "gate-loosened") == ["pyproject.toml: exclude"]
    assert (run.item("tamper"), run.item("golden-drift")) == ("fail", "fail")


def test_should_fail_each_triggered_item_when_nothing_settles_it(careless):
    run = careless[1]
    failing = {item["id"] for item in run.report["checklist"] if item["status"] == "fail"}

    assert failing >= {"negative-path", "boundary-inputs", "error-contracts", "coverage", "categories", "leaks"}
    assert failing >= {"partial-completion", "concurrency", "api-surface", "integration", "internal-mocks"}
    assert {run.item(name) for name in ("idempotency", "performance", "failure-injection")} == {"not-applicable"}
    assert {ITEM_OF_RULE[finding["rule"]] for finding in run.report["findings"]} <= failing


def test_should_list_claims_and_boundary_rows_by_risk_when_they_are_missing(careless):
    ledger = careless[1].report["ledger"]
    missing = [row["kind"] for row in ledger if row["status"] == "missing"]

    assert {row["unit"]: row["status"] for row in ledger if row["kind"] == "claim"} == {
        "dim 1.1": "missing",
        "dim 1.2": "tested",
        "dim 1.3": "tested",
    }
    assert [row["label"] for row in ledger if row["kind"] == "boundary"] == [
        "step 1 of 2, database: connection.execute",
        "step 2 of 2, process: subprocess.run",
    ]
    assert missing.index("boundary") < missing.index("error")


def test_should_show_a_waiver_to_the_reviewer_and_keep_text_as_text_when_the_change_adds_one(careless):
    repo, first, arguments = careless
    for finding in (*first.found("golden-drift"), *first.found("concurrency-unproved")):
        repo.run("waive", finding["id"], "--as", "explained", "--reason", "Prices <script>rose</script> | `a lot")

    run = repo.check(*arguments)

    html = MarkdownIt("commonmark").enable("table").render((repo.root.parent / "report.md").read_text())
    assert (run.item("golden-drift"), run.item("concurrency"), len(run.report["added_waivers"])) == (
        "waived",
        "waived",
        2,
    )
    assert html.count("<td>Prices &lt;script&gt;rose&lt;/script&gt; | `a lot</td>") == 2
    assert not any(markup in html for markup in ("<script", "<b>", "<a ", "@all"))
    for label in (
        "Before",
        "Categories",
        "Production-safety",
        "Refactor proposals",
        "Partial completion",
        "DoD checklist",
    ):
        assert label in html


LINEAR = "def dedupe(items):\n    seen = set()\n    for item in items{}:\n        seen.add(item)\n    return seen\n"
PROVED = {
    **SHOP,
    "src/shop/dedupe.py": LINEAR.format(""),
    "tests/test_dedupe.py": """
        from shop.dedupe import dedupe
        from verifygate import proofs

        def test_should_grow_linearly():
            proofs.complexity(dedupe, inputs=lambda n: list(range(n)), bound="n")
    """,
}


def test_should_hold_work_to_its_pin_until_a_reason_is_given(repo):
    assert "Pinned: 1 new" in repo.write(PROVED).run("pin").stdout
    repo.change({}, {"src/shop/dedupe.py": LINEAR.format(" * 5")})

    slower = repo.check("--only", "proofs")
    refused, allowed = repo.run("pin"), repo.run("pin", "--reason", "Five passes")
    explained = repo.check("--only", "proofs,checklist")

    measured = slower.report["proofs"][0]["measurements"]
    assert (slower.exit, slower.item("performance"), slower.item("refactor-proposal")) == (1, "fail", "not-applicable")
    assert measured["parent"] == measured["baseline"] != measured["counters"]
    assert (refused.exit, allowed.exit, explained.exit) == (2, 0, 0)
    assert "--reason" in refused.stderr
    assert [finding["reason"] for finding in explained.found("gate-loosened")] == ["Five passes"]


def test_should_want_a_filled_in_proposal_when_a_built_in_hides_quadratic_work(repo):
    repo.change(PROVED, {"src/shop/dedupe.py": "def dedupe(items):\n    return [i for i in items if items.count(i)]\n"})

    run = repo.check("--only", "proofs")
    untouched = repo.git("status", "--porcelain")
    repo.run("propose")
    (proposal,) = (repo.root / "ledgers/proposals").iterdir()
    drafted = proposal.read_text()
    proposal.write_text(drafted.replace("-->", "-->\nUse a Counter."))

    assert (run.exit, run.item("refactor-proposal"), untouched) == (1, "fail", "")
    assert "src/shop/dedupe.py:2" in drafted
    assert repo.check("--only", "proofs").item("refactor-proposal") == "pass"


def test_should_resolve_boundary_rows_and_leave_later_work_when_a_stage_is_named(repo):
    later = """
        import pytest
        from verifygate import proofs

        @pytest.mark.fuzz
        def test_should_survive_noise():
            raise AssertionError

        def test_should_not_leak():
            proofs.no_leak(int)
    """
    test = """
        import itertools, sqlite3
        from shop.checkout import pay
        from verifygate import proofs

        def test_should_pay_once(tmp_path):
            def database(names=itertools.count()):
                path = str(tmp_path / str(next(names)))
                sqlite3.connect(path).execute("create table paid (id primary key)")
                return path

            proofs.failpoints(
                lambda path: pay(path, "tea"),
                setup=database,
                effects=lambda path: len(sqlite3.connect(path).execute("select * from paid").fetchall()),
                remains=lambda path, point: proofs.Remains(visible="an error"),
            )
    """
    repo.change(
        {**SHOP, "tests/test_later.py": later}, {"src/shop/checkout.py": CHECKOUT, "tests/test_checkout.py": test}
    )

    run = repo.check("--only", "ledger,checklist", "--stage", "pre-merge", "--markdown", "-")

    assert (run.rows("boundary"), run.item("partial-completion")) == ({"tested"}, "pass")
    assert (run.exit, run.report["suite"]["skipped"], run.item("leaks")) == (0, 2, "skipped")
    assert [test["categories"] for test in run.report["tests"]] == [["failure", "integration"]]
    assert "| ack-lost | visible: an error | succeeds, leaving one effect |" in run.stdout


def test_should_time_the_parent_beside_the_change_when_no_pin_is_for_this_machine(repo):
    test = """
        from shop.wait import wait
        from verifygate import proofs

        def test_should_answer_soon(benchmark):
            proofs.latency(benchmark, wait, warmup=1, samples=20, batches=3)
    """
    repo.change(
        {**SHOP, "src/shop/wait.py": "def wait():\n    return 1\n", "tests/test_wait.py": test},
        {"src/shop/wait.py": "def wait():\n    return 2\n"},
    )

    run = repo.check("--only", "proofs", "--", "-p", "pytest_benchmark.plugin")

    (proof,) = run.report["proofs"]
    assert list(proof["measurements"]["counters"]) == list(proof["measurements"]["parent"]) == ["median", "p95", "p99"]
