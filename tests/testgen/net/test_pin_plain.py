"""`net pin` for Node, Go and Rust: the project's own command passes the tests, and fails them on a fault."""

import json
import subprocess
from pathlib import Path

import pytest
from support import require, slow

GO = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "fee.go": """
        package shop

        import ("errors"; "os"; "strings"; "time")

        type Zone uint8
        type Parcel struct { Grams int; Tags []string; done chan bool }

        func Fee(total int, zone Zone) (int, error) {
            if zone > 3 {
                return 0, errors.New("too far: 100%")
            }
            if total >= 100 {
                return 0, nil
            }
            return 5 + int(zone), nil
        }

        func (p *Parcel) Label(words ...string) Parcel {
            for p.Grams == 3 {
            }
            return Parcel{Grams: p.Grams * 2, Tags: append(p.Tags, strings.Join(words, "-"))}
        }

        var remove = os.Remove

        func Drop(name string) bool { return remove("OUT/kept") == nil }

        func Checked(grams int) (int, error) {
            if grams < 0 {
                return 0, errors.New("too light")
            }
            return grams, nil
        }

        func Wait(done chan bool) bool { return <-done }

        func Same(grams int) int { if grams > 0 { return grams }; return grams }

        func Age(born int) int { return time.Now().Year() - born }

        func Zoned(day int) string { return time.Unix(0, 0).AddDate(0, 0, day).Format("15:04 Jan 2") }
    """,
}
RUST = {
    "Cargo.toml": '[package]\nname = "the-shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod fee;\n",
    "src/fee.rs": """
        use std::fs::remove_file as remove;

        pub fn fee(total: i32, zone: Option<u8>) -> Result<u8, String> {
            match zone {
                Some(zone) if zone > 3 => Err(format!("zone {zone} is too far")),
                _ if total >= 100 => Ok(0),
                _ => Ok(5 + zone.unwrap_or(0)),
            }
        }

        #[cfg(test)]
        mod earlier {
        }

        fn label(words: &[&str], mark: char) -> String {
            format!("{}{mark}", words.join("-"))
        }

        pub fn drop_it(_name: &str) -> bool { remove("OUT/kept").is_ok() }

        pub fn checked(grams: i32) -> Result<i32, String> {
            if grams < 0 { Err("too light".into()) } else { Ok(grams) }
        }

        pub fn same(grams: i32) -> i32 { grams.max(grams) }

        pub fn wait(done: std::sync::mpsc::Receiver<bool>) -> bool { done.recv().is_ok() }
    """,
}
CODE = """
    function fee(total, { zone = 0 } = {}) {
      if (zone > 3) throw new RangeError('too far')
      return total >= 100 ? 0 : 5 + zone
    }

    class Parcel {
      constructor(grams) { this.grams = grams * 1 }

      async label(words) { return { grams: this.grams * 2, tags: words.map((word) => word.trim()) } }
    }

    function checked(grams) {
      if (grams < 0) throw new RangeError('too light')
      return grams
    }

    const same = (grams) => (grams ? grams : grams)

    function drop(name) {
      try { files['unlink' + 'Sync']('OUT/kept') } catch { return false }
    }
"""
CJS = "    const files = require('f' + 's')\n" + CODE + "    module.exports = { fee, Parcel, checked, same, drop }\n"
TYPED = "    const files = await import('node:' + 'fs')\n" + CODE + "    export { fee, Parcel, checked, same, drop }\n"
TYPED = TYPED.replace("fee(total,", "fee(total: number,").replace("label(words)", "label(words: readonly string[])")


def node(script, source, neighbour=None, **manifest):
    return {"package.json": json.dumps({"scripts": {"test": script}, **manifest}), **source, **(neighbour or {})}


STACKS = {
    "go": (GO, "go test ./...", {"fee_net_test.go"}),
    "cargo": (RUST, "cargo test --offline", {"tests/net_fee.rs", "src/fee.rs"}),
    "node": (node("node --test", {"lib/fee.js": CJS}), "npm test", {"test/fee.net.test.js"}),
    "vitest": (
        node(
            "vitest run", {"src/fee.ts": TYPED}, {"src/a.spec.ts": "import { it } from 'vitest'\nit('a', () => {})\n"}
        ),
        "npm test",
        {"src/fee.net.spec.ts"},
    ),
    "jest": (node("jest", {"lib/fee.js": CJS}), "npm test", {"test/fee.net.test.js"}),
    "mocha": (
        node("mocha", {"lib/fee.js": CJS}, {"test/a.js": "it('a', () => {})\n"}),
        "npm test",
        {"test/fee.net.js"},
    ),
}


@pytest.mark.parametrize(
    "program", ["go", "cargo", "node", *(pytest.param(name, marks=slow) for name in ("vitest", "jest", "mocha"))]
)
def test_should_write_tests_that_notice_a_fault_when_the_functions_take_plain_values(repo, tmp_path, program):
    files, command, homes = STACKS[program]
    found = Path(require(program)).resolve()
    (kept := tmp_path / "kept").touch()
    ignored = {".gitignore": "node_modules\ntarget\nCargo.lock\n"}
    repo.commit(ignored | {path: text.replace("OUT", str(tmp_path)) for path, text in files.items()})
    if program in ("vitest", "jest", "mocha"):
        (repo.root / "node_modules").symlink_to(next(up for up in found.parents if up.name == "node_modules"))

    run = repo.run("net", "pin", "--yes", "--inputs", "300", "--json", "-")

    report = json.loads(run.stdout)
    proved = {one["unit"]["name"].lower().rpartition(".")[2]: one for one in report["proved"]}
    assert set(proved) == {"fee", "label", "checked"}, run.stderr
    assert "its tests still pass when its body returns `grams`" in run.stderr
    assert proved["fee"]["killed"] == proved["fee"]["mutants"] > 6, run.stderr
    assert ([one["groups"] for one in report["tripped"]], kept.exists()) == ([["filesystem"]], True)
    assert {line.split()[1] for line in repo.git("status", "--porcelain", "-uall").splitlines()} == homes
    assert all(line.startswith(("---", "+", "@@", "diff", "index", " ")) for line in repo.git("diff").splitlines())
    test = proved["fee"]["tests"][0].partition("::")[0]
    assert repo.run("net", "prove", test, "--tier", "1").exit == 0

    def passes():
        return subprocess.run(command, shell=True, cwd=repo.root, env=repo.env, capture_output=True).returncode == 0

    assert passes()
    source = repo.root / proved["fee"]["unit"]["path"]
    source.write_text(source.read_text().replace(">= 100", "> 100"))
    assert not passes()
