import json
import random
from dataclasses import dataclass

import pytest

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.evidence.chain import EVIDENCE, _seal, append, load_chain, parse_chain
from verifygate.evidence.verify import chain_faults


@dataclass
class Note:
    text: str


def add(repo, *texts):
    for text in texts:
        append(repo.root, "note", Note(text))
    return (repo.root / EVIDENCE).read_text().splitlines()


@pytest.mark.parametrize(
    ("alter", "said"),
    [
        (lambda a, b, c: [a, b.replace("two", "2"), c], ":2 was edited"),
        (lambda a, b, c: [a, b, c.replace('"body":', '"body":{"text":"4"},"body":')], ":3 is not an entry"),
        (lambda a, b, c: [a, c], "which was dropped"),
        (lambda a, b, c: [b, c], "which was dropped"),
        (lambda a, b, c: [a, c, b], ":2 was reordered"),
        (lambda a, b, c: [a, b, c, c], ":4 repeats"),
        (lambda a, b, c: [a, b, c[:40]], ":3 is not an entry"),
        (lambda a, b, c: [a, b, c, "[" * 100_000], ":4 is not an entry"),
    ],
)
def test_should_name_the_line_and_append_no_more_when_the_chain_was_altered(repo, alter, said):
    repo.write({EVIDENCE: "\n".join(alter(*add(repo, "one", "two", "three")))})
    assert said in load_chain(repo.root).faults[0]
    with pytest.raises(VerifygateError, match=said):
        add(repo, "four")


def test_should_notice_when_any_one_character_is_changed(repo):
    text, chance = "\n".join(add(repo, "one", "two")), random.Random(7)
    for at in range(len(text)):
        other = chance.choice([c for c in 'a1"{,' if c != text[at]])
        assert parse_chain(text[:at] + other + text[at + 1 :], "chain").faults, at


def test_should_stay_whole_when_an_editor_saves_it_another_way(repo):
    lines = add(repo, "é\u2028\udc80", "two")
    repo.write({EVIDENCE: "\r\n\r\n".join(lines).encode("utf-8-sig")})
    add(repo, "three")
    assert (len(load_chain(repo.root).entries), load_chain(repo.root).faults) == (3, ())


def test_should_join_two_branches_when_a_merge_keeps_both_sides(repo):
    first, ours = add(repo, "one", "ours")
    _, theirs = add(repo.write({EVIDENCE: first}), "theirs")
    last = add(repo.write({EVIDENCE: f"{first}\n{ours}\n{theirs}\n"}), "merged")[-1]
    assert load_chain(repo.root).faults == ()
    assert "dropped" in parse_chain(f"{first}\n{ours}\n{last}", "chain").faults[0]


def test_should_notice_a_chain_forged_whole_when_git_holds_a_copy(repo):
    add(repo, "failed")
    base = repo.commit().git("rev-parse", "HEAD")
    add(repo.write({EVIDENCE: None}), "passed", "failed again")
    assert "that the base commit" in chain_faults(Git(repo.commit().root), load_chain(repo.root), base)[0]


def test_should_ask_for_an_upgrade_when_an_entry_is_newer():
    fields = {"version": 2, "other": "shape"}
    with pytest.raises(VerifygateError, match="format version 2"):
        parse_chain(json.dumps({**fields, "digest": _seal(fields)}), "chain")
