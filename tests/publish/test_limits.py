import gzip
import json
from dataclasses import replace

from github_api import serving
from samples import huge_report

from verifygate.cli.deliver import Targets, deliver
from verifygate.model.items import ITEMS
from verifygate.model.report import Item, ItemStatus
from verifygate.publish.block import with_report
from verifygate.reports.markdown import render_markdown


def test_should_stay_within_each_limit_when_a_report_has_5000_mutants(tmp_path, monkeypatch, capsys):
    items = tuple(Item(name, ItemStatus.FAIL, "it does not hold", True, "Mend it.") for name in ITEMS)
    report = replace(huge_report(5000), checklist=items)
    monkeypatch.chdir(tmp_path)
    with serving() as hub:
        for name, value in {**hub.environment(tmp_path), "VERIFYGATE_TOKEN": "write"}.items():
            monkeypatch.setenv(name, value)
        assert deliver(report, Targets({"sarif": "out.sarif"}, False, True, None, None)) == 1
    comment, whole = hub.comments[0]["body"], render_markdown(report)
    assert len(comment.encode()) <= 65_536
    assert whole.partition("\n")[0] in comment
    assert "DoD checklist" in comment
    assert ("Cut to fit" in comment) is (len(whole.encode()) > 65_000)
    assert 0 < (tmp_path / "summary.md").stat().st_size <= 1 << 20
    assert len(with_report("Why\r\n" * 2000, whole).encode()) <= 65_536
    commands = [line.split()[0] for line in capsys.readouterr().out.split("\n") if line.lstrip().startswith("::")]
    assert (commands.count("::error"), commands[-1]) == (10, "::notice")
    assert set(commands) == {"::error", "::warning", "::notice"}
    sarif = (tmp_path / "out.sarif").read_bytes()
    assert len(gzip.compress(sarif, 1)) <= 10_000_000
    assert 10_000 < len(json.loads(sarif)["runs"][0]["results"]) <= 25_000
