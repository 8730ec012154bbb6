"""Real runs of `check` on a Cargo workspace."""

import re
import subprocess

import pytest
import support

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
BASE = {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[workspace]\nmembers = ["till"]\nresolver = "2"\n',
    "till/Cargo.toml": PACKAGE.format("till"),
    "till/src/lib.rs": "#![deny(warnings)]\npub mod rates;\n",
    "till/src/rates.rs": """
        pub fn shipping(_total: u32) -> u32 {
            4
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn should_stay_below_ten() {
                assert!(shipping(2) < 10);
            }
        }
    """,
}
HEAD = {
    "till/src/rates.rs": """
        pub fn shipping(total: u32) -> u32 {
            if total >= limit() {
                return 0;
            }
            5
        }

        const fn limit() -> u32 {
            100
        }

        /// ```
        /// assert_eq!(till::rates::zone("eu"), Ok(1));
        /// ```
        pub fn zone(name: &str) -> Result<u8, String> {
            match name {
                "eu" => Ok(1),
                _ => Err(format!("no zone {name}")),
            }
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            #[ignore]
            fn should_stay_below_ten() {
                assert!(shipping(2) < 10);
            }

            #[test]
            fn should_be_free() {
                assert_eq!((shipping(500), shipping(1)), (0, 5));
            }

            #[test]
            fn should_know_the_limit() {
                assert_eq!(limit(), 100);
            }
        }
    """,
    "till/tests/outside.rs": """
        use till::rates::{shipping, zone};

        #[test]
        fn should_charge_something() {
            assert!(shipping(1) > 0);
        }

        #[test]
        fn should_refuse_an_unknown_zone() {
            assert!(zone("moon").is_err());
        }
    """,
}


def test_should_judge_a_crate_and_forget_its_mutants_when_the_build_cache_is_reused(repo):
    support.require("cargo")
    run = repo.change(BASE, HEAD, "Fix free shipping").check()

    assert run.exit == 1
    assert run.statuses(">= limit") == {"killed", "survived"}
    assert not run.statuses("assert")
    assert run.statuses('"eu" => Ok(1)') == {"killed"}, "by the doctest"
    assert {row["unit"]: row["status"] for row in run.report["ledger"] if row["kind"] == "function"} == dict.fromkeys(
        ("shipping", "limit", "zone"), "tested"
    )
    (error,) = (row for row in run.report["ledger"] if row["kind"] == "error")
    assert error["tests"] == ["till/tests/outside.rs::should_refuse_an_unknown_zone"]

    assert run.parent("rates.rs::tests > should_be_free") == {"failed"}
    assert run.parent("charge_something") == {"passed"}
    assert run.parent("know_the_limit") == run.parent("unknown_zone") == {"missing-symbol"}
    assert ["skipped" in f["message"] for f in run.found("test-weakened")] == [True]
    assert repo.git("status", "--porcelain", "--ignored") == "!! .verifygate/"

    again = repo.check("--only", "ledger")
    assert (again.report["suite"]["passed"], again.report["suite"]["failed"]) == (5, 0)


def test_should_fail_the_suite_when_the_change_breaks_an_example_in_an_included_readme(repo):
    support.require("cargo")
    code = '#![doc = include_str!("../README.md")]\npub fn fee() -> u32 { 5 }\n'
    base = {
        "Cargo.toml": '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n',
        "README.md": "```\nassert_eq!(till::fee(), 5);\n```\n",
        "src/lib.rs": code,
    }

    run = repo.change(base, {"src/lib.rs": code.replace("5", "6")}).check("--only", "ledger")

    assert (run.exit, run.item("suite")) == (1, "fail"), run.output


@pytest.mark.parametrize("table", ["'cfg(unix)'", "HOST"])
def test_should_run_the_tests_through_the_projects_runner_when_cargos_settings_name_one(repo, table):
    host = re.search(r"host: (\S+)", subprocess.check_output([support.require("cargo"), "-vV"], text=True))[1]
    code = """
        pub fn fee() -> u32 { 4 }
        #[test]
        fn should_charge_four() { assert_eq!(fee().to_string(), std::env::var("FEE").unwrap()); }
    """
    settings = f'[target.{table.replace("HOST", host)}]\nrunner = ["env", "FEE=4", "NOTE=two words"]\n'
    base = {"Cargo.toml": PACKAGE.format("till"), ".cargo/config.toml": settings, "src/lib.rs": code}

    run = repo.change(base, {"src/lib.rs": code.replace("{ 4 }", "{ 3 + 1 }")}).check("--only", "ledger,mutation")

    assert (run.exit, run.report["suite"]["passed"], run.statuses()) == (0, 1, {"killed"}), run.output


def test_should_run_each_mutants_own_program_when_a_test_starts_the_crates_binary(repo):
    support.require("cargo")
    main = """
        fn main() {
            let total: u32 = std::env::args().last().unwrap().parse().unwrap();
            let fee = if total >= 100 { 0 } else { 2 + 3 };
            print!("{fee}");
        }
    """
    test = """
        fn fee(total: &str) -> Vec<u8> {
            std::process::Command::new(env!("CARGO_BIN_EXE_till")).arg(total).output().unwrap().stdout
        }

        #[test]
        fn is_free_when_the_order_is_large() { assert_eq!([fee("500"), fee("1")].concat(), b"05"); }
    """
    manifest = '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n'
    run = repo.change({"Cargo.toml": manifest}, {"src/main.rs": main, "tests/till.rs": test}).check(
        "--only", "mutation"
    )

    survivors = {one["mutated"].split()[5:7][-1] for one in run.report["mutants"] if one["status"] != "killed"}
    assert (survivors, len(run.report["mutants"])) == ({"100", "101"}, 8), run.output
