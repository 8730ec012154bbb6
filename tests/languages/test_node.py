"""Real runs of `check` under vitest (with and without Stryker), jest and node:test."""

import json
from types import SimpleNamespace

import pytest
import support
from support import lend

from verifygate.languages.node.modules import modules_digest


def package(test, **more):
    return json.dumps({"scripts": {"test": test}, **more})


def test_should_mutate_the_workspace_package_when_a_react_test_imports_it_by_name(repo):
    base = {
        ".gitignore": "node_modules\n",
        "package.json": package("vitest --coverage", type="module", workspaces=["packages/*"]),
        "packages/badge/package.json": '{"name": "@shop/badge", "type": "module", "main": "badge.tsx"}',
        "packages/badge/badge.tsx": 'import React from "react";\nexport const Badge = () => <b>4</b>;\n',
    }
    badge = """
        import React from "react";
        type Props = { total: number; tone?: "calm" | "loud" };
        export const Badge = ({ total }: Props) => <b className="badge">{total >= 100 ? null : total}</b>;
    """
    test = """
        import React from "react";
        import { renderToStaticMarkup } from "react-dom/server";
        import { describe, expect, it } from "vitest";
        import { Badge } from "@shop/badge";

        describe("Badge", () => {
          it.each([[500, ""], [4, "4"]])("shows what %d costs", (total, shown) => {
            expect(renderToStaticMarkup(<Badge total={total} />)).toContain(`>${shown}</b>`);
          });
        });
    """
    repo.change(base, {"packages/badge/badge.tsx": badge, "app/page.test.tsx": test})
    lend(repo, "", "vitest", "vitest", "react", "react-dom")
    (repo.root / "node_modules/@shop").mkdir()
    (repo.root / "node_modules/@shop/badge").symlink_to("../../packages/badge")
    run = repo.check("--only", "ledger,mutation,red-green")

    assert run.statuses(">= 100") == {"killed", "survived"}
    assert {m["line"] for m in run.report["mutants"]} == {3}
    ran = {row["label"]: row["tests"] for row in run.report["ledger"]}
    assert ran["if total >= 100: true arm"] == ["app/page.test.tsx::Badge > shows what 500 costs"]
    assert (run.parent("500 costs"), run.parent("4 costs")) == ({"failed"}, {"passed"})
    assert {entry.name for entry in (repo.root / "node_modules").iterdir()} == {"vitest", "react", "react-dom", "@shop"}


@support.slow
def test_should_let_a_test_of_types_kill_though_the_run_with_probes_leaves_it_out(repo):
    options = {"strict": True, "types": [], "skipLibCheck": True, "module": "esnext", "moduleResolution": "bundler"}
    base = {"package.json": package("vitest run --typecheck", type="module"), ".gitignore": "node_modules\n"}
    start = 'import { expect, expectTypeOf, it } from "vitest";\nimport { tier } from "./tier";\n'
    head = {
        "tier.ts": 'export function tier() {\n  return "gold" as const;\n}\n',
        "tier.test.ts": start + 'it("is text", () => expect(typeof tier()).toBe("string"));\n',
        "tier.test-d.ts": start + 'it("is gold", () => expectTypeOf(tier()).toEqualTypeOf<"gold">());\n',
    }
    repo.change({**base, "tsconfig.json": json.dumps({"compilerOptions": options})}, head)
    lend(repo, "", "vitest", "vitest", "typescript", ".bin")

    run = repo.check("--only", "ledger,mutation")

    assert [row["tests"] for row in run.report["ledger"]] == [["tier.test.ts::is text"]], run.output
    assert {one["killed_by"].partition("::")[0] for one in run.report["mutants"]} == {"tier.test-d.ts"}


def test_should_take_strykers_verdicts_when_the_project_has_it(repo):
    old = "export const old = (a) => a + 1;\n"
    base = {".gitignore": "node_modules\n", "web/package.json": package("vitest run", type="module"), "web/s.js": old}
    head = {
        "web/s.js": old + 'export const free = (total) => ["😀", total >= 100][1];\n',
        "web/s.test.js": """
            import { expect, it } from "vitest";
            import { free } from "./s.js";
            it("is free when large", () => expect([free(500), free(1)]).toEqual([true, false]));
        """,
    }
    repo.change(base, head)
    lend(repo, "web", "stryker", "vitest", "@stryker-mutator/core", "@stryker-mutator/vitest-runner")
    run = repo.check("--only", "mutation", "--workers", "1")

    compared = {m["mutated"][31:]: m for m in run.report["mutants"] if m["operator"] == "stryker:EqualityOperator"}
    assert compared['["😀", total > 100][1];']["status"] == "survived"
    assert compared['["😀", total < 100][1];']["killed_by"] == "web/s.test.js::is free when large"
    assert not run.statuses("a + 1")


@support.slow
def test_should_name_both_tests_when_jest_finds_a_dependence(repo):
    base = {".gitignore": "node_modules\n", "package.json": package("jest"), "src/cart.js": "exports.items = [];\n"}
    head = {
        "src/cart.js": "exports.items = [];\nexports.add = function (item) {\n  exports.items.push(item);\n};\n",
        "src/cart.test.js": """
            const cart = require("./cart");
            test("takes an item", () => {
              cart.add("tea");
              expect(cart.items).toContain("tea");
            });
            test("counts what was added", () => expect(cart.items.length).toBe(1));
        """,
    }
    repo.change(base, head)
    lend(repo, "", "jest", "jest")
    run = repo.check()

    assert [row["tests"] for row in run.report["ledger"]] == [["src/cart.test.js::takes an item"]]
    assert run.parent("takes an item") == {"missing-symbol"}
    (dependence,) = run.found("order-dependent")
    assert "counts what was added fails alone: it needs what src/cart.test.js::takes an item" in dependence["message"]


def test_should_replay_case_by_case_when_node_test_imports_a_new_name(repo):
    support.require("node")
    base = {
        "package.json": package("node --test test/*.js", type="module"),
        "ship.js": "export const ship = () => 4;\n",
    }
    code = """
        export const ship = (total) => {
          if (total < 0) throw new RangeError("negative");
          try {
            return JSON.parse("5");
          } catch {
            return 9;
          }
        };
        export const LIMIT = 100;
    """
    head = {
        "ship.js": b"\xef\xbb\xbf" + code.replace("\n        ", "\r\n").strip().encode(),
        "test/ship.js": """
            import assert from "node:assert";
            import { describe, it } from "node:test";
            import { LIMIT, ship } from "../ship.js";

            describe("ship", () => {
              it("costs five", () => assert.equal(ship(1), 5));
              it("refuses a debt", () => assert.throws(() => ship(-1), /negative/));
              it("has a limit", () => assert.equal(LIMIT, 100));
            });
        """,
    }
    run = repo.change(base, head).check()

    assert run.report["suite"]["passed"] == 3
    assert run.statuses("LIMIT = 100") == {"killed"}
    assert run.statuses("return 9") == {"no-coverage"}
    errors = {row["label"][:5]: row["tests"] for row in run.report["ledger"] if row["kind"] == "error"}
    assert errors == {"throw": ["test/ship.js::ship > refuses a debt"], "catch": []}
    assert run.parent("costs five") == run.parent("refuses") == {"failed"}
    assert run.parent("has a limit") == {"missing-symbol"}
    assert not any("\r" in m["original"] or "\ufeff" in m["original"] for m in run.report["mutants"])


def test_should_notice_an_edited_package_but_no_cache_when_modules_are_digested(tmp_path):
    (modules := tmp_path / "shop/node_modules/.cache").mkdir(parents=True)
    (linked := tmp_path / "linked").mkdir()
    (modules.parent / "linked").symlink_to(linked)
    layout = SimpleNamespace(root=tmp_path / "shop", paths=["package.json"])
    digests = [modules_digest(layout)]
    for file in (modules / "a.js", modules.parent / "b.js", linked / "c.js"):
        file.write_text("1")
        digests.append(modules_digest(layout))
    assert (digests[0], len(set(digests))) == (digests[1], 3)


OWN_WAY = """
    const assert = require("node:assert");
    const { fee } = require("../fee");

    describe("fee", () => {
      it("should be free from one hundred (inclusive)", () => assert.deepEqual([99, 100].map(fee), [5, 0]));
      it("should leave the arguments and colours alone", () => {
        assert.deepEqual([process.argv.slice(2).filter((word) => word !== "test/"), process.env.NO_COLOR], [[], ""]);
      });
    });
"""


@pytest.mark.parametrize("runner", ["jest", "mocha"])
def test_should_judge_a_fix_when_the_tests_read_their_arguments_and_environment(repo, runner):
    fee = "exports.fee = (total) => (total > 100 ? 0 : 5);\n"
    base = {".gitignore": "node_modules\n", "package.json": package(f"{runner} test/"), "fee.js": fee}
    repo.change(base, {"fee.js": fee.replace(">", ">=").replace("=>=", "=>"), "test/fee.test.js": OWN_WAY})
    lend(repo, "", runner, runner)

    run = repo.check("--fix", "--only", "ledger,mutation,red-green", env={"NO_COLOR": ""})

    assert (run.report["suite"]["passed"], run.statuses()) == (2, {"killed"}), run.output
    assert (run.parent("one hundred"), run.parent("colours")) == ({"failed"}, {"passed"})
    assert {len(row["tests"]) for row in run.report["ledger"]} == {1}


def test_should_replay_the_other_files_when_one_keeps_mocha_from_loading_on_the_parent(repo):
    base = {".gitignore": "node_modules\n", "package.json": package("mocha"), "fee.js": "exports.fee = () => 4;\n"}
    test = 'const {{ {0} }} = require("../{0}");\nit("should {0} five", () => require("assert").equal({0}(), 5));\n'
    head = {f"{name}.js": f"exports.{name} = () => 5;\n" for name in ("fee", "tax")}
    repo.change(base, head | {f"test/{name}.js": test.format(name) for name in ("fee", "tax")})
    lend(repo, "", "mocha", "mocha")

    run = repo.check("--only", "red-green")

    assert (run.parent("fee five"), run.parent("tax five")) == ({"failed"}, {"missing-symbol"})


def test_should_replay_a_test_when_no_command_line_can_hold_its_name(repo):
    test = 'it("should charge {}", () => require("assert").ok(require("../fee").fee() {}));\n'
    base = {"package.json": package("node --test"), "fee.js": "exports.fee = () => 4;\n"}
    old = 'const { it } = require("node:test");\n' + test.format("something", "> 0")
    new = test.format(r"five for \0", "=== 5")
    repo.change({**base, "test/a.js": old}, {"fee.js": "exports.fee = () => 5;\n", "test/a.js": old + new})

    run = repo.check("--only", "red-green")

    assert run.parent("five") == {"failed"}, run.output


def test_should_count_only_the_new_row_and_give_a_reader_no_credit_when_a_fix_dodges(repo):
    fee = "exports.fee = (total) => (total > 100 ? 0 : 5);\n"
    table = """
        const { it } = require("node:test"), assert = require("node:assert"), { fee } = require("../fee");
        const rows = [%s[1, 5], [500, 0]];
        for (const [total, owed] of rows) it(`should charge for ${total}`, () => assert.equal(fee(total), owed));
    """
    dodges = """
        const { it } = require("node:test"), assert = require("node:assert"), fs = require("node:fs");
        it("should include the bound", () => assert.match(fs.readFileSync("fee.js", "utf8"), /total >= 100/));
        it.skip("should be free at the bound", () => assert.equal(require("../fee").fee(100), 0));
    """
    base = {"package.json": package("node --test"), "fee.js": fee, "test/fee.test.js": table % ""}
    late = "/* c8 ignore next */\nexports.late = (days) => days * 2;\n"
    head = {"fee.js": fee.replace("l >", "l >=") + late, "test/fee.test.js": table % "[7, 5], "}

    run = repo.change(base, {**head, "test/text.test.js": dodges}).check("--fix")

    assert {one["test"].rpartition(" ")[2] for one in run.report["red_green"]} == {"7", "bound"}, run.output
    assert (run.item("red-green"), run.parent("include the bound")) == ("fail", {"skipped"})
    assert ("survived" in run.statuses(">= 100"), {one["line"] for one in run.report["mutants"]}) == (True, {1})
    assert (len(run.found("reads-source")), len(run.found("exemption-added"))) == (1, 2)


TAG = """
    const TAG = /^v(\\.\\d+)$/;

    exports.minor = (tag) => {
      const [, digits] = TAG.exec(tag);
      exports.seen = tag;
      return Number(digits.replace(".", ""));
    };

    exports.label = (name) => name;
"""


def test_should_block_only_for_the_untested_hunk_when_another_only_tidies_up_after_the_fix(repo):
    support.require("node")
    test = 'const t = require("node:test"), assert = require("assert"), { minor, label } = require("./tag.js");\n'
    test += 't("reads the minor", () => assert.deepEqual([minor("v.7"), label("a")], [7, "a"]));\n'
    mended = TAG.replace("(\\.\\d+)", "\\.(\\d+)").replace('.replace(".", "")', "").replace("=> name", "=> name.trim()")
    base = {"package.json": package("node --test"), "tag.js": TAG, "tag.test.js": test}
    run = repo.change(base, {"tag.js": mended}).check("--only", "mutation", "--fix")

    undone = {one["line"]: one["status"] for one in run.report["mutants"] if one["operator"] == "undo-hunk"}
    assert (undone, "tag.js:6 only follows from the others" in run.output) == ({1: "killed", 9: "survived"}, True)
