"""`suggest` on TypeScript, counted again by a fresh `check`."""

import json
from pathlib import Path

from support import require

HEAD = {
    "src/fee.ts": """
        import type { Order } from "./types";

        const CODE = /^SHOP-\\d{2}$/;

        function discount(code?: string): number {
          return code && CODE.test(code) ? 2 : 0;
        }

        export function fee(order: Order): number {
          if (order.kind === "gift") {
            throw new Error("gifts are not posted");
          }
          return order.total >= 100 ? 0 : 5 - discount(order.code);
        }

        export function width(name: string): number {
          return Math.max(name.length, -1);
        }
    """,
    "src/types.ts": 'export interface Order { total: number; kind: "gift" | "sale"; code?: string }\n',
    "test/fee.test.ts": """
        import { expect, test } from "vitest";
        import { fee, width } from "../src/fee";

        test("is free when the order is large", () => {
          expect([fee({ total: 500, kind: "sale" }), width("ab")]).toEqual([0, 2]);
        });
    """,
}


def test_should_close_all_but_the_equivalent_mutant_when_the_project_uses_vitest(repo):
    modules = next(up for up in Path(require("vitest")).resolve().parents if up.name == "node_modules")
    repo.change({".gitignore": "node_modules\n", "package.json": '{"scripts": {"test": "vitest run"}}'}, HEAD)
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/vitest").symlink_to(modules / "vitest")

    run = repo.run("suggest", "base", "--write", "--json", "-")

    result, written = json.loads(run.stdout), (repo.root / "test/fee.suggested.test.ts").read_text()
    assert result["killed"] == result["survivors"] - 1 > 10, run.stderr
    assert [one["reason"].split(" in ")[0] for one in result["open"]] == ["no difference"]
    assert 'import { describe, expect, test } from "vitest";\nimport { fee, width } from "../src/fee";' in written
    after = repo.check("--only", "ledger,mutation,checklist")
    assert [one["id"] for one in after.report["mutants"] if one["status"] != "killed"] == [result["open"][0]["id"]]
    assert ({row["status"] for row in after.report["ledger"]}, after.item("test-quality")) == ({"tested"}, "pass")
