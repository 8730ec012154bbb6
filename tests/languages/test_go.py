"""Real checks of Go modules, and what they must say."""

import contextlib

import pytest
import support
from shop import MUTATION, jobs, verdicts

from verifygate.languages.base import Doubt
from verifygate.languages.go.affected import reached
from verifygate.languages.go.executor import executor_in

BASE = {
    "till/go.mod": "module example.com/till\n\ngo 1.19\n",
    "till/rates/rates.go": """
        package rates

        func Shipping(total int) int {
            return 4
        }
    """,
    "till/rates/rates_test.go": """
        package rates

        import "testing"

        var opened bool

        func TestShouldStartClosed(t *testing.T) {
            if opened {
                t.Fatal("open")
            }
        }
    """,
}
HEAD = {
    "till/rates/rates.go": """
        package rates

        import "errors"

        const Free = 100

        func Shipping(total int) int {
            if total >= Free {
                return 0
            }
            return 5
        }

        func Label(zone string) (string, error) {
            switch zone {
            case "eu":
                return "to " + zone, nil
            default:
                return zone, errors.New("unknown zone")
            }
        }
    """,
    "till/rates/rates_test.go": """
        package rates

        import (
            "strings"
            "testing"
        )

        var opened bool

        func TestShouldStartClosed(t *testing.T) {
            if opened {
                t.Fatal("open")
            }
        }

        func TestShouldChargeByTotal(t *testing.T) {
            t.Run("large", func(t *testing.T) {
                if Shipping(500) != 0 {
                    panic("the panic ends the process before the next case")
                }
            })
            t.Run("small", func(t *testing.T) {
                if Shipping(1) < 1 {
                    t.Fatal("free")
                }
            })
        }

        func TestShouldStayLow(t *testing.T) {
            opened = true
            if Shipping(2) > 9 {
                t.Fatal("too dear")
            }
        }

        func TestShouldLabelAZone(t *testing.T) {
            if label, _ := Label("eu"); !strings.HasPrefix(label, "to ") {
                t.Fatal(label)
            }
        }

        func Test1(t *testing.T) {
            Label("eu")
        }
    """,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    support.require("go")
    return support.Repo(tmp_path_factory.mktemp("go") / "shop").change(BASE, HEAD, "Fix free shipping").check()


def test_should_report_a_go_change_in_full_when_its_tests_are_weak(run):
    assert run.exit == 1
    assert run.statuses(">= Free") == {"killed", "survived"}
    assert run.statuses("unknown zone") == {"no-coverage"}
    assert not [m for m in run.report["mutants"] if '"to " - zone' in m["mutated"]], "it does not compile"
    assert (run.rows("branch", 'case "eu"'), run.rows("branch", "default")) == ({"tested"}, {"missing"})
    assert (run.rows("error"), run.rows("symbol", "Free")) == ({"missing"}, {"missing"}), "nothing notices 101"

    assert run.parent("ByTotal > large") == {"failed"}
    assert run.parent("ByTotal > small") == {"error"}, "the case before it ends their function"
    assert run.parent("StayLow") == {"passed"}
    assert run.parent("LabelAZone") == {"missing-symbol"}
    assert [f["subject"].split("::")[1] for f in run.found("green-on-parent")] == ["TestShouldStayLow"]

    (dependence,) = run.found("order-dependent")
    assert "TestShouldStartClosed" in dependence["subject"] and "TestShouldStayLow" in dependence["message"]
    assert [f["subject"][-5:] for f in run.found("vague-name") + run.found("no-assertion")] == ["Test1"] * 2


def package(name, body, imports=""):
    test = f'package {name}\nimport "testing"\nfunc TestShouldCost(t *testing.T) {{ if Cost() != 4 {{ t.Fail() }} }}\n'
    return {f"{name}/a.go": f"package {name}\n{imports}\nfunc Cost() int {{\n{body}\n}}\n", f"{name}/a_test.go": test}


SHOP = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    **package("rates", "return 4"),
    **package("till", "return rates.Cost()", 'import "example.com/shop/rates"'),
    **package("stock", "return 4"),
}
RESPELT = package("rates", "return 3 + 1")


def test_should_run_only_the_importers_and_then_nothing_when_asked_twice_for_the_affected_tests(repo):
    support.require("go")
    first = repo.change(SHOP, RESPELT).check("--affected", *MUTATION)
    suite = first.report["suite"]
    assert (suite["scope"], suite["passed"], suite["left_out"], first.statuses()) == ("affected", 2, 1, {"killed"})
    again = repo.check("--affected", *MUTATION)
    assert ("From the cache: all Go" in again.stdout, again.report["mutants"]) == (True, first.report["mutants"])
    unsure = repo.write({"rates.json": "{}"}).check("--affected", "--only", "ledger")
    assert (unsure.report["suite"]["passed"], "Every test ran: rates.json" in unsure.stdout) == (3, True)


@pytest.mark.parametrize(
    ("edited", "units"),
    [
        (["rates/a.go"], ["cli", "rates", "till"]),
        (["till/a_test.go", "ledgers/waivers/m-1.toml"], ["cli", "till"]),
        (["rates/docs/help.md"], ["cli", "rates", "till"]),
        (["README.md"], ["cli"]),
        (["rates/testdata/sample.go"], None),
        (["go.sum"], None),
        (["testdata/golden.md"], None),
        (["manual/start.md"], ["cli", "stock"]),
    ],
)
def test_should_reach_importers_and_packages_that_start_programs_when_a_file_is_edited(edited, units):
    imports = {"rates": ["testing"], "till": ["rates"], "cli": ["os/exec"], "stock": []}
    with contextlib.nullcontext() if units else pytest.raises(Doubt):
        assert reached(imports, {**dict.fromkeys(imports, ""), "stock": 'os.ReadDir("../manual")'}, edited) == units


@support.slow
def test_should_give_the_local_verdicts_when_a_cluster_runs_the_mutants(repo, tmp_path, monkeypatch):
    support.require("go")
    distributed = pytest.importorskip("distributed")
    local = repo.change(SHOP, RESPELT).check(*MUTATION, "--no-cache")
    monkeypatch.setenv("VERIFYGATE_TRACE", str(trace := tmp_path / "trace"))
    how = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **how) as cluster:
        remote = repo.check(*MUTATION, "--no-cache", "--scheduler", cluster.scheduler_address)
    assert (verdicts(remote), local.statuses()) == (verdicts(local), {"killed"})
    assert ("command", "mutant") in jobs(trace)


COUNT = """
    package till

    import "sync"

    func Count() int {
        var lock sync.Mutex
        total, done := 0, make(chan bool)
        add := func() {
            lock.Lock(); total++; lock.Unlock()
        }
        go func() { add(); done <- true }()
        add()
        <-done
        return total
    }
"""
COUNT_TEST = 'package till\nimport "testing"\nfunc TestShouldCount(t *testing.T) { if Count() < 1 { t.Fatal() } }\n'


@pytest.mark.parametrize(
    ("code", "cgo", "status"),
    [
        (COUNT, "1", "pass"),
        (COUNT.replace("lock.Lock(); total++; lock.Unlock()", "total++; _ = &lock"), "1", "fail"),
        (COUNT, "0", "inconclusive"),
    ],
    ids=["locked", "racy", "no compiler"],
)
def test_should_ask_the_race_detector_and_claim_nothing_unchecked_when_a_change_is_concurrent(repo, code, cgo, status):
    support.require("go"), support.require("gcc")
    repo.change({"go.mod": "module till\n\ngo 1.19\n"}, {"till.go": code, "till_test.go": COUNT_TEST})

    run = repo.check("--only", "ledger,checklist", env={"CGO_ENABLED": cgo, "CC": "gcc"})

    assert (run.item("concurrency"), run.item("idempotency"), run.report["done"]) == (status, "skipped", False), (
        run.output
    )
    assert [one["line"] for one in run.found("concurrency-unproved")] == [9] * (status == "fail")


@pytest.mark.parametrize(
    ("flags", "system", "words"),
    [
        ("-mod=mod", "linux", []),
        ("-exec=a --exec=b", "linux", ["b"]),
        ("""-v "-exec=env 'A=b c'" """, "linux", ["env", "A=b c"]),
        ("", "js", ["go_js_amd64_exec"]),
        ("", "plan9", []),
    ],
)
def test_should_find_the_program_through_which_go_starts_tests(tmp_path, monkeypatch, flags, system, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "go_js_amd64_exec").touch(0o755)
    env = {"GOFLAGS": flags, "GOOS": system, "GOARCH": "amd64", "GOHOSTOS": "linux", "GOHOSTARCH": "amd64"}
    assert executor_in(env, ":") == words


def test_should_start_each_run_through_the_projects_executor_when_goflags_names_one(repo):
    support.require("go")
    code = "package till\n\nfunc Fee() int { return 5 }\n"
    test = """
        package till
        import ("os"; "testing")
        func TestShouldCharge(t *testing.T) { if os.Getenv("TILL") != "open" || Fee() != 5 { t.Fatal() } }
    """
    repo.change({"go.mod": "module till\n\ngo 1.19\n"}, {"till.go": code, "till_test.go": test})

    run = repo.check("--only", "mutation", env={"GOFLAGS": "'-exec=env TILL=open'"})

    assert (run.item("suite"), run.statuses()) == ("pass", {"killed"}), run.output
