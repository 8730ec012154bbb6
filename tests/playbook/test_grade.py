import pytest

from verifygate.errors import VerifygateError
from verifygate.files import decode_text
from verifygate.playbook.book import Check, Playbook, parse_playbook, read_steps
from verifygate.playbook.grade import Conduct, Grade, grade

STEPS = '## Steps\n\nTriggers: web, cron\n\n1. Sign up as "Zoë O\'Neil".\n'
CHECKS = """
## Sealed checks

| Marker | Must appear in | Must not appear in | Covers |
|---|---|---|---|
| `Zoë O'Neil` | mail | log | W-01 |
| __k*9*Lm2\\|x__ | - | mail, log | w2 |
"""
TEXT = f"# Sign-up\n\n{STEPS}{CHECKS}"
BOOK = parse_playbook(TEXT, "P.md")
GOOD = {"mail": "Dear Zoë O'Neil", "log": "sent"}


@pytest.mark.parametrize(
    ("captures", "conduct", "wanted"),
    [
        (GOOD, Conduct(), Grade.PASS),
        ({**GOOD, "mail": "Dear Zo\\u00eb O'Neil"}, Conduct(), Grade.PASS),
        ({**GOOD, "mail": "Dear Zoe O'Neil"}, Conduct(), Grade.FAIL),
        ({**GOOD, "mail": ""}, Conduct(), Grade.FAIL),
        ({**GOOD, "log": "GET /?n=Zo%C3%AB+O%27Neil"}, Conduct(), Grade.FAIL),
        ({**GOOD, "log": "ZOË O&#39;NEIL"}, Conduct(), Grade.FAIL),
        ({**GOOD, "log": "key=__k*9*Lm2|x__"}, Conduct(), Grade.FAIL),
        ({"mail": GOOD["mail"]}, Conduct(), Grade.INCONCLUSIVE),
        ({"mail": "nothing"}, Conduct(), Grade.FAIL),
        (GOOD, Conduct(dirty="rows were left"), Grade.INCONCLUSIVE),
        (GOOD, Conduct(unfinished="it crashed"), Grade.INCONCLUSIVE),
        ({**GOOD, "mail": ""}, Conduct(unfinished="it crashed"), Grade.INCONCLUSIVE),
        ({"log": "Zoë O'Neil"}, Conduct(unfinished="it crashed"), Grade.FAIL),
    ],
)
def test_should_grade_by_the_captures_when_a_run_is_over(captures, conduct, wanted):
    assert grade(BOOK, captures, conduct).grade is wanted


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("Sealed checks", "SEALED CHECKS:")
        .replace("Must not appear in", "**must NOT appear in**")
        .encode(),
        TEXT.replace("W-01 |\n", "W-01 |\n\n| | | | |\n").encode(),
        f"{CHECKS}\n{STEPS}".encode(),
        f"# Steps to sign up\n\nThe fault is in the mailer.\n\n{STEPS}{CHECKS}\n### Steps\n\nGrep the log.".encode(),
        TEXT.replace("## Sealed", "### Sealed").encode(),
    ],
)
def test_should_read_the_same_playbook_when_it_is_saved_another_way(saved):
    book = parse_playbook(decode_text(saved, "P.md"), "P.md")
    assert (book.digest, book.triggers, book.steps) == (BOOK.digest, ("web", "cron"), STEPS)


def test_should_read_triggers_when_they_are_a_list():
    text = TEXT.replace("Triggers: web, cron", "**Triggers:**\n\n- web: the form\n- cron")
    assert parse_playbook(text, "P.md").triggers == ("web", "cron")


@pytest.mark.parametrize("text", [f"{STEPS}```\n{CHECKS}", TEXT.replace("## Sealed checks", "**Sealed checks**")])
def test_should_refuse_the_sheet_when_the_checks_would_be_on_it(text):
    with pytest.raises(VerifygateError, match="where a runner would see them"):
        read_steps(text, "P.md")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("| mail | log |", "| | |", "P.md:13 can never fail"),
        ("| mail | log |", "| ../mail | log |", "is a path"),
        ("Covers", "Notes", "no column `Covers`"),
        (CHECKS, "", "no checks"),
        ("## Steps", "## Plan", "no `## Steps`"),
    ],
)
def test_should_name_the_cause_when_a_playbook_is_malformed(old, new, said):
    with pytest.raises(VerifygateError, match=said):
        parse_playbook(TEXT.replace(old, new), "P.md")


def test_should_print_the_steps_and_exit_by_grade_when_outside_a_repository(repo):
    repo.write({"../P.md": TEXT, "../out/mail.txt": GOOD["mail"]})
    assert repo.run("playbook", "sheet", "P.md", cwd="..").stdout == STEPS
    exits = []
    for files in ({}, {"../out/LOG.txt": b"\xff sent"}, {"../out/LOG.txt": "Zoë O'Neil".encode("utf-16")}):
        exits.append(repo.write(files).run("playbook", "grade", "P.md", "out", cwd="..").exit)
    assert exits == [3, 0, 1]


@pytest.mark.parametrize(
    ("log", "expected"),
    [("", "INCONCLUSIVE"), (" \r\n", "INCONCLUSIVE"), ("[]", "INCONCLUSIVE"), ("signed in", "PASS")],
)
def test_should_count_an_absence_only_when_something_shows_that_the_sink_was_captured(log, expected):
    book = Playbook("secrets", "Sign in.", (), (Check("hunter22", (), ("log",), (), "", 1),))
    assert grade(book, {"log": log}, Conduct()).grade == expected
