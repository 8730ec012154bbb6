import pytest
from github_api import serving
from samples import awkward_report, huge_report

from verifygate.errors import VerifygateError
from verifygate.publish.annotations import annotations
from verifygate.publish.block import START, cut, marked, replace_block
from verifygate.publish.github import write_comment, write_summary
from verifygate.publish.job import read_job

STRANGER = {"login": "visitor", "type": "User"}


@pytest.fixture
def hub():
    with serving() as server:
        yield server


@pytest.mark.parametrize("token", ["write", "personal"])
def test_should_update_its_one_comment_when_it_is_on_a_later_page(hub, tmp_path, token):
    env = {**hub.environment(tmp_path), "GITHUB_TOKEN": token}
    for _ in range(230):
        hub.add("Looks good", STRANGER)
    assert write_comment("first", env) == ""
    hub.comments[0]["body"] = copy = hub.comments[-1]["body"]
    assert write_comment("second", env) == ""
    assert (len(hub.comments), hub.comments[0]["body"]) == (231, copy)
    assert hub.comments[-1]["body"].endswith("\nsecond")
    write_comment("another job's", {**env, "VERIFYGATE_COMMENT_KEY": "3.13"})
    assert len(hub.comments) == 232


@pytest.mark.parametrize(
    ("token", "canned", "said"),
    [
        ("read", None, "403. The token may be read-only"),
        ("write", (502, b"", {}), "502"),
        ("write", (200, b"<html>", {}), "no usable answer"),
        ("write", (200, {"message": "odd"}, {}), "not a list"),
        ("wri\nte-secret", None, "no usable answer"),
    ],
)
def test_should_only_say_why_when_a_comment_cannot_be_posted(hub, tmp_path, token, canned, said):
    hub.canned = canned
    why = write_comment("report", {**hub.environment(tmp_path), "GITHUB_TOKEN": token})
    assert said in why
    assert "secret" not in why
    assert hub.comments == []


@pytest.mark.parametrize("status", [200, 302])
def test_should_keep_the_token_from_another_server_when_a_reply_points_there(hub, tmp_path, status):
    with serving() as other:
        hub.canned = (status, [], {"Link": f'<{other.url}/page>; rel="next"', "Location": f"{other.url}/page"})
        assert "No comment was posted" in write_comment("report", {**hub.environment(tmp_path), "GH_TOKEN": "write"})
        assert other.calls == []


def test_should_keep_each_annotation_on_one_line_when_text_is_awkward():
    lines = list(annotations(awkward_report()))
    assert all(line.isprintable() for line in lines)
    assert any(line.startswith("::error file=shop/a b%2Cc%3Aé.py,line=2,endLine=2,title=Surviving") for line in lines)
    assert "100%25\\x1b[2J" in lines[0]
    assert "%0A::error::forged" in lines[0]


def test_should_annotate_ten_errors_and_count_the_rest_when_there_are_more():
    lines = list(annotations(huge_report(50)))
    assert [line.split()[0] for line in lines] == ["::error"] * 10 + ["::warning"] * 2 + ["::notice"]
    assert "93 more errors are not annotated" in lines[-1]


def test_should_close_what_was_open_when_markdown_is_cut():
    text = "# Fail\n<details><summary>Ledger</summary>\n\n```diff\n" + "é😀\n" * 500 + "```\n</details>\n"
    short = cut(text, 1000)
    assert short.startswith("# Fail\n<details><summary>Ledger</summary>\n\n\n</details>\n")
    assert "the last 503 of 506 lines are left out" in short
    assert cut(text, 10_000) == text


def test_should_keep_the_summary_within_its_limit_when_the_step_has_written_to_it(tmp_path):
    (summary := tmp_path / "summary.md").write_text("x" * 1_000_000)
    assert write_summary("é line\n" * 20_000, {"GITHUB_STEP_SUMMARY": str(summary)}) == ""
    assert 1_040_000 < summary.stat().st_size <= 1 << 20
    assert "not written" in write_summary("report", {"GITHUB_STEP_SUMMARY": str(tmp_path)})


def test_should_replace_only_its_own_block_when_the_text_has_one(hub, tmp_path):
    once = replace_block("Why:\r\nfees \\1", marked("old")) + "Thanks\r\n"
    assert replace_block(once, marked("new \\1")) == once.replace("old", "new \\1")
    assert read_job(hub.environment(tmp_path, body=once)).text == "Add a fee\n\nWhy:\nfees \\1\n\n\nThanks"
    with pytest.raises(VerifygateError, match="exactly one whole"):
        replace_block(f"{START}\nmy own words", marked("new"))
