from pathlib import Path

import pytest
from support import require

SHOP = """
    const fs = require("fs");
    exports.price = (count) => count * 10;
    exports.careless = () => {
      for (const act of [() => fs.existsSync("."), () => new Date(), Math.random, () => process.env.SHOP]) {
        try { act(); } catch {}
      }
    };
"""
TESTS = """
    test("green", () => { console.log("sold"); expect(price(2)).toBe(20); });
    test("red", () => expect([price(2)]).toEqual([21]));
    test("careless", () => careless());
"""
IMPORTS = {
    "jest": 'const { price, careless } = require("./shop.cjs");',
    "vitest": 'import { test, expect } from "vitest"; import { price, careless } from "./shop.cjs";',
}


@pytest.mark.parametrize("runner", IMPORTS)
def test_should_tell_green_red_and_a_swallowed_trip_apart_when_the_runner_is_not_nodes_own(repo, runner):
    modules = next(up for up in Path(require(runner)).resolve().parents if up.name == "node_modules")
    manifest = f'{{"devDependencies": {{"{runner}": "*"}}}}'
    repo.commit({"package.json": manifest, "shop.cjs": SHOP, "shop.test.js": IMPORTS[runner] + TESTS})
    (repo.root / "node_modules").symlink_to(modules)
    runs = [repo.run("net", "prove", f"shop.test.js::{name}", "--tier", "1") for name in ("green", "red", "careless")]
    assert [run.exit for run in runs] == [0, 1, 3], runs
    assert all(f"  {group}: " in runs[2].stdout for group in ("filesystem", "clock", "randomness", "environment"))
