"""One real `check` of a Go module, and what it must say."""

import pytest
import support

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
