import json

import pytest
from support import Repo

from verifygate.testgen.net.other_syntax import guessed_spans, parsed_spans
from verifygate.testgen.net.python_effects import groups_of

SHOP = """
    import random
    import sqlite3 as db
    from datetime import datetime
    from os import environ as settings

    from .disk import load


    def price(count):
        return count * 10


    def total(counts):
        return sum(price(count) for count in counts) + price(0)


    def stamp(path):
        return _now(), load(path), settings.get("SHOP")


    def _now():
        return datetime.now()


    def shuffled(items, open):
        return random.Random(1).sample(open(items), 2)


    def save(order):
        db.connect("orders").execute(order)


    def tested():
        return 1


    def smoke_tested():
        return 2


    class Till:
        def __init__(self):
            self.serial = random.random()

        def ring(self):
            return self.serial
"""
FILES = {
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "src/shop/__init__.py": "from .core import tested\n",
    "src/shop/core.py": SHOP,
    "src/shop/disk.py": "def load(path):\n    return open(path).read()\n",
    "src/shop/boot.py": "import os\nos.system('touch ran')\ndef double(x):\n    return 2 * x\n",
    "src/shop/old.py": "print 'old'\n",
    "tests/test_shop.py": """
        import shop
        from shop.core import smoke_tested

        def test_one():
            assert shop.tested() == 1

        def test_smoke():
            smoke_tested()
    """,
}
OTHERS = {
    "package.json": "{}",
    "src/cart.ts": """
        import { readFileSync } from "node:fs";
        import * as child from "child_process";
        export function add(a: number, b: number): number {
          return a + b; // fetch(
        }
        export const twice = (a: number) => add(a, a);
        export function config(): string {
          return read("a") + process.env.SHOP;
        }
        function read(name: string) {
          return readFileSync(name, "utf8");
        }
        export async function deploy() {
          child.execSync("make");
        }
    """,
    "go.mod": "module shop\n",
    "cart.go": """
        package main
        func (c *Cart) Age() int {
            return time.Since(c.made)
        }
        func Sum(a, b int) int {
            return a + b
        }
        func main() {
            Sum(1, 2)
        }
    """,
    "Cargo.toml": "[package]\n",
    "src/lib.rs": """
        pub fn ping<'a>(to: &'a str) {
            TcpStream::connect(to);
        }
        fn half(a: i32) -> i32 {
            a / 2
        }
        #[cfg(test)]
        mod tests {
            #[test]
            fn halves() { assert_eq!(super::half(2), 1); }
        }
    """,
}


def ranking(repo, *args, **how):
    run = repo.run("net", "rank", "--json", "-", *args, **how)
    assert run.exit == 0, run.output
    return json.loads(run.stdout)


def by_name(report, key):
    return {u["name"]: u[key] for part in ("ranked", "remainder", "not_netted", "covered") for u in report[part]}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("rank") / "shop")
    repo.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    repo.commit(FILES)
    repo.env["GIT_COMMITTER_DATE"] = "2024-01-01T00:00:00Z"
    repo.commit({"src/shop/core.py": SHOP.replace("count * 10", "count * 11")})
    repo.commit(
        {"src/shop/core.py": SHOP.replace("count * 10", "count * 12").replace("import random", "import re, random\n")}
    )
    repo.git("mv", "src/shop/disk.py", "src/shop/é disk.py")
    repo.commit()
    repo.git("mv", "src/shop/é disk.py", "src/shop/disk.py")
    return repo.commit()


@pytest.fixture(scope="module")
def report(shop):
    return ranking(shop, "--top", "2", "--since", "all")


def test_should_put_the_most_changed_and_most_used_unit_first_when_ranking(report):
    first = report["ranked"][0]
    assert (first["id"], first["line"], first["churn"], first["references"]) == ("src/shop/core.py::price", 10, 3, 2)
    assert (len(report["ranked"]), by_name(report, "churn")["total"], by_name(report, "churn")["load"]) == (2, 1, 1)


def test_should_count_only_recent_commits_when_since_is_given(shop):
    assert by_name(ranking(shop, "--since", "6 months ago"), "churn")["price"] == 2
    assert by_name(ranking(shop, "--since", "2025-01-01"), "churn")["price"] == 0


def test_should_name_every_group_when_a_unit_reaches_it_through_aliases_and_helpers(report):
    tiers, groups = by_name(report, "tier"), by_name(report, "groups")
    assert {name: (tiers[name], groups[name]) for name in ("total", "shuffled", "stamp", "Till.ring", "save")} == {
        "total": (1, []),
        "shuffled": (1, []),
        "stamp": (2, ["clock", "environment", "filesystem"]),
        "Till.ring": (2, ["randomness"]),
        "save": (3, ["database"]),
    }
    assert by_name(report, "reason")["double"] == "subprocess: os.system in shop.boot, at import"
    assert {unit["name"]: unit["tier"] for unit in report["not_netted"]} == {"save": 3, "double": 3, "_now": 4}


def test_should_count_a_unit_as_covered_only_when_its_test_asserts(report):
    assert [(unit["name"], unit["covered_by"]) for unit in report["covered"]] == [
        ("tested", "tests/test_shop.py::test_one")
    ]


def test_should_run_nothing_and_say_the_same_when_run_again(shop, report):
    assert ranking(shop, "--top", "2", "--since", "all", env={"PYTHONHASHSEED": "7"}, cwd="src") == report
    assert shop.git("status", "--porcelain", "--ignored") == ""
    assert [each["path"] for each in report["unread"]] == ["src/shop/old.py"]
    assert (report["stacks"][0]["evidence"][0], report["discovery"]) == ("pyproject.toml", "precise")


def test_should_refuse_when_since_means_nothing(shop):
    run = shop.run("net", "rank", "--since", "lately")
    assert (run.exit, "neither a date nor a span" in run.stderr) == (2, True)


def test_should_override_a_tier_only_when_a_reason_is_recorded(repo):
    repo.commit(FILES)
    unit = "src/shop/core.py::save"
    assert "no reason" in repo.run("net", "tier", unit, "1", "--reason", " ").stderr
    assert f"Did you mean {unit}?" in repo.run("net", "tier", unit + "d", "1", "--reason", "typo").stderr
    assert repo.run("net", "tier", unit, "2", "--allow", "clock", "--reason", 'a "fake" driver').exit == 0
    report = ranking(repo)
    assert report["promotions"] == [{"id": unit, "was": 3, "tier": 2, "reason": 'a "fake" driver'}]
    assert unit in [each["id"] for each in report["ranked"]]
    newer = repo.write({"ledgers/net-tiers.toml": "version = 2\n"}).run("net", "rank")
    assert (newer.exit, "Upgrade verifygate" in newer.stderr) == (2, True)


@pytest.mark.parametrize("discovery", ["precise", "heuristic"])
def test_should_rank_node_go_and_rust_when_the_grammars_are_there_or_not(repo, tmp_path, discovery):
    hide = "import sys\nsys.modules['tree_sitter'] = None\n" * (discovery == "heuristic")
    (tmp_path / "sitecustomize.py").write_text(hide)
    report = ranking(repo.commit(OTHERS), env={"PYTHONPATH": str(tmp_path)})
    assert {stack["name"]: stack["discovery"] for stack in report["stacks"]} == dict.fromkeys(
        ("go", "node", "rust"), discovery
    )
    assert by_name(report, "tier") == {
        **dict.fromkeys(("add", "twice", "Sum", "half"), 1),
        **dict.fromkeys(("config", "Cart.Age"), 2),
        **dict.fromkeys(("deploy", "ping"), 3),
        **dict.fromkeys(("read", "main"), 4),
    }
    assert by_name(report, "groups")["config"] == ["environment", "filesystem"]
    assert [unit["name"] for unit in report["covered"]] == ["half"]


def test_should_find_methods_and_commonjs_exports_when_the_file_is_parsed():
    text = "class Cart {\n  add() {}\n}\nexports.sum = function () {\n  const inner = () => 1;\n}\n"
    assert {(s.name, s.line, s.exported) for s in parsed_spans("a.js", text, "node")} == {
        ("Cart.add", 2, False),
        ("sum", 4, True),
    }
    assert [(span.name, span.line, span.end_line) for span in guessed_spans(text, "node")] == [("sum", 4, 6)]


def test_should_count_no_name_as_network_that_only_describes_a_request():
    names = ("requests.codes.OK", "requests.auth.HTTPBasicAuth", "httpx.Response", "requests.get", "httpx.Client")
    assert [groups_of(name) for name in names] == [[], [], [], ["network"], ["network"]]
