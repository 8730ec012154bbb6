import gzip
import json
import os
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from junitparser import Error, Failure, JUnitXml
from samples import FILES, MUTANT, PATH, awkward_report, huge_report

from verifygate.model.report import Verdict
from verifygate.reports import sarif
from verifygate.reports.junit import render_junit
from verifygate.reports.problems import problems
from verifygate.reports.rule_help import HELP
from verifygate.reports.sarif import render_sarif
from verifygate.reports.stryker import render_stryker


def validated(text, name):
    schema = Path(__file__).parents[2] / ".tools" / "schemas" / f"{name}.json"
    if not schema.exists():
        (pytest.fail if os.environ.get("VERIFYGATE_REQUIRE_TOOLS") else pytest.skip)("run .ci/install.d/reports.sh")
    document = json.loads(text.encode())
    jsonschema.validate(document, json.loads(schema.read_text()))
    return document


def test_should_name_its_schema_and_explain_each_rule_when_it_writes_sarif():
    log, pages = json.loads(render_sarif(awkward_report())), (Path(__file__).parents[2] / "docs/rules").glob("*.md")

    assert ("sarif" in log["$schema"], {page.stem for page in pages} - {*HELP, "README"}) == (True, set())
    assert all(HELP[rule["id"]] in rule["help"]["text"] for rule in log["runs"][0]["tool"]["driver"]["rules"])


def test_should_meet_the_sarif_schema_when_text_is_awkward():
    run = validated(render_sarif(awkward_report()), "sarif")["runs"][0]
    levels = [(result["ruleId"], result["level"]) for result in run["results"]]
    assert levels[0] == ("test-fails", "error")
    assert levels[-2:] == [("surviving-mutant", "error"), ("vague-name", "warning")]
    place = run["results"][-2]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("shop/a%20b%2Cc%3A%C3%A9.py", 2)
    assert r"{{0}} \[a\](b)" in run["results"][-1]["message"]["text"]
    assert "it is fast" in json.dumps(run["invocations"])


@pytest.mark.parametrize(("limit", "most"), [("MAX_RESULTS", 40), ("MAX_GZIPPED_BYTES", 3000)])
def test_should_keep_the_first_results_and_say_so_when_sarif_is_over_a_limit(monkeypatch, limit, most):
    monkeypatch.setattr(sarif, limit, most)
    text = render_sarif(huge_report(200))
    results = json.loads(text)["runs"][0]["results"]
    assert {"MAX_RESULTS": len(results), "MAX_GZIPPED_BYTES": len(gzip.compress(text.encode()))}[limit] <= most
    assert results[0]["ruleId"] == "test-fails"
    assert f"{len(problems(huge_report(200))) - len(results)} less important results were left out" in text


def test_should_meet_the_stryker_schema_when_mutants_have_every_status():
    file = validated(render_stryker(awkward_report(), FILES), "stryker")["files"][PATH]
    statuses = "Killed Timeout Survived NoCoverage Ignored RuntimeError Pending Ignored"
    assert [mutant["status"] for mutant in file["mutants"]] == statuses.split()


@pytest.mark.parametrize("mutated", [MUTANT.mutated, "    pass", f"{MUTANT.original} + 1", "    x = 1\n    return x"])
def test_should_rebuild_the_mutant_when_a_stryker_location_is_replaced(mutated):
    report = replace(awkward_report(), mutants=(replace(MUTANT, mutated=mutated),))
    file = json.loads(render_stryker(report, FILES))["files"][PATH]
    mutant, units = file["mutants"][0], file["source"].split("\n")[1].encode("utf-16-le")
    start, end = (2 * (mutant["location"][side]["column"] - 1) for side in ("start", "end"))
    assert start < end
    assert units[:start].decode("utf-16-le") + mutant["replacement"] + units[end:].decode("utf-16-le") == mutated


def test_should_fail_only_what_blocks_when_another_reader_parses_the_junit():
    suites = JUnitXml.fromstring(render_junit(awkward_report()).encode())
    cases = {case.name.split()[0]: case for suite in suites for case in suite}
    assert [name for name in ("m-0", "m-2", "m-waived", "r-1", "f-1") if cases[name].is_failure] == ["m-2", "r-1"]
    assert cases["m-0"].is_passed
    assert cases["test-names"].is_skipped
    assert "]]> & {0} [a](b) 100%\\x1b[2J\\x00" in cases["r-1"].result[0].text
    assert suites.failures == sum(isinstance(r, Failure) for suite in suites for case in suite for r in case.result)


def test_should_hold_an_error_when_the_verdict_is_inconclusive():
    report = replace(awkward_report(), verdict=Verdict.INCONCLUSIVE, checklist=())
    verdict = next(iter(next(iter(JUnitXml.fromstring(render_junit(report).encode())))))
    assert isinstance(verdict.result[0], Error)
