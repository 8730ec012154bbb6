import socket

import pytest
from support import require

TESTS = """
    import os
    import pytest
    from shop import price

    def test_green():
        assert price(2) == 20

    def test_red():
        assert price(2) == 21

    def test_environment():
        assert os.environ.get("SHOP_DISCOUNT") is None

    def test_late():
        import atexit
        atexit.register(os.mkdir, os.path.dirname(__file__) + "/late")

    @pytest.mark.skip
    def test_skipped():
        assert price(0) == 0
"""


@pytest.fixture
def shop(repo):
    files = {"shop.py": "def price(count):\n    return count * 10\n", "tests/test_shop.py": TESTS}
    return repo.commit({**files, "tests/test_broken.py": "import absent_module\n"})


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("test_shop.py::test_green --tier 1", 0, "Green: 1 test passed"),
        ("test_shop.py::test_red --tier 1", 1, "assert 20 == 21"),
        ("test_shop.py::test_environment --tier 1", 3, "os.environ['SHOP_DISCOUNT'] at tests/test_shop.py:12"),
        ("test_shop.py::test_environment --tier 2 --allow Clock,environment", 0, "allowing clock, environment"),
        ("test_shop.py::test_late --tier 1", 3, "os.mkdir at an exit handler"),
        ("test_shop.py::test_absent --tier 1", 4, "nothing matches"),
        ("test_shop.py::test_skipped --tier 1", 4, "each one was skipped"),
        ("test_absent.py --tier 1", 4, "is not a file of this repository"),
        ("test_broken.py --tier 1", 5, "absent_module"),
        ("test_shop.py --tier 1 --allow clock", 2, "Tier 1 allows nothing"),
        ("test_shop.py --tier 2 --allow network", 2, "network can never be allowed"),
        ("test_shop.py --tier 2 --allow disk", 2, "Choose among: filesystem"),
    ],
)
def test_should_exit_with_the_documented_status_when_a_test_is_proved(shop, words, status, said):
    run = shop.run("net", "prove", *words.split(), cwd="tests")
    assert (run.exit, said in run.output) == (status, True), run.output
    assert shop.git("status", "--porcelain", "--ignored") == ""


def test_should_trip_when_a_conftest_file_swallows_the_error_at_import(shop):
    made = shop.root.parent / "made"
    shop.write({"conftest.py": f"import os\ntry:\n    os.mkdir({str(made)!r})\nexcept BaseException:\n    pass\n"})
    run = shop.run("net", "prove", "tests/test_shop.py::test_green", "--tier", "1")
    assert (run.exit, made.exists()) == (3, False)
    assert "filesystem: os.mkdir at conftest.py:3" in run.stdout


def test_should_report_no_build_when_a_conftest_file_cannot_load(shop):
    run = shop.write({"conftest.py": "import absent_plugin\n"}).run("net", "prove", "tests/test_shop.py", "--tier", "1")
    assert (run.exit, "absent_plugin" in run.stdout) == (5, True)


def test_should_say_that_no_guard_exists_when_the_test_is_for_zig(repo):
    run = repo.commit({"shop.zig": "// a test\n"}).run("net", "prove", "shop.zig", "--tier", "1")
    assert (run.exit, "No I/O guard exists for Zig" in run.stderr) == (2, True)


NODE = """
    import { test } from "node:test";
    import assert from "node:assert";
    import { writeFileSync as save } from "node:fs";
    import { connect } from "node:net";
    import { execFileSync } from "node:child_process";
    import { Worker } from "node:worker_threads";
    import { price } from "./shop.mjs";

    const quietly = (act) => { try { act(); } catch {} };
    test("green", () => { console.log("sold"); assert.equal(price(2), 20); assert.equal(new Date(0).getTime(), 0); });
    test("red", () => assert.deepEqual([price(2)], [21]));
    test("soft", () => [Date.now, Math.random, () => process.env.SHOP].forEach(quietly));
    test("everything", async () => {
      quietly(() => save("OUT/alias", ""));
      quietly(() => connect(PORT, "127.0.0.1").unref());
      quietly(() => execFileSync("touch", ["OUT/child"]));
      const worker = new Worker(new URL("./worker.cjs", import.meta.url));
      await new Promise((done) => worker.on("error", done).on("exit", done));
    });
"""


def test_should_guard_each_group_when_the_test_is_for_node(repo, tmp_path):
    require("node")
    out = tmp_path / "out"
    out.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        repo.commit(
            {
                "shop.mjs": "export const price = (count) => count * 10;\n",
                "worker.cjs": f"require('fs').mkdirSync('{out}/thread');\n",
                "shop.test.mjs": NODE.replace("OUT", str(out)).replace("PORT", str(server.getsockname()[1])),
                "broken.test.mjs": "import './absent.mjs';\n",
            }
        )
        tripped = repo.run("net", "prove", "shop.test.mjs::everything", "--tier", "1")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (tripped.exit, list(out.iterdir())) == (3, [])
    for trip in ("filesystem: fs.writeFileSync", "network: ", "subprocess: ", "fs.mkdirSync at worker.cjs:1"):
        assert trip in tripped.stdout
    soft = repo.run("net", "prove", "shop.test.mjs::soft", "--tier", "1").stdout
    assert all(f"  {group}: " in soft for group in ("clock", "randomness", "environment"))
    expected = {
        "shop.test.mjs::green --tier 1": 0,
        "shop.test.mjs::soft --tier 2 --allow clock,randomness,environment": 0,
        "shop.test.mjs::red --tier 1": 1,
        "shop.test.mjs::absent --tier 1": 4,
        "broken.test.mjs --tier 1": 5,
    }
    assert {words: repo.run("net", "prove", *words.split()).exit for words in expected} == expected
