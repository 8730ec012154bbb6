"""From evidence to what a maintainer reads: old debt, hardening, gaps, exemptions and waivers."""

from dataclasses import replace

import pytest

from verifygate.backtest.advice import suggestions
from verifygate.backtest.results import Blocker, PastChange
from verifygate.checklist.judge import judge
from verifygate.checklist.red_green import false_tests
from verifygate.errors import VerifygateError
from verifygate.ledger import loosening
from verifygate.ledger.exemptions import exemption
from verifygate.ledger.waivers import WaiverKind, is_a_reason, waiver_for, waivers_for
from verifygate.model.change import FileChange
from verifygate.model.evidence import (
    Evidence,
    Failure,
    Finding,
    Gap,
    Mutant,
    MutantStatus,
    Outcome,
    Replay,
    Row,
    RowKind,
    Suite,
)
from verifygate.model.options import Mode, Step
from verifygate.model.quality import AddedWaiver, Category, Input, Quality
from verifygate.model.report import Hardened, Rules, Verdict
from verifygate.reports.grouping import untested
from verifygate.reports.markdown import render_markdown
from verifygate.reports.problems import problems
from verifygate.reports.terminal import render_terminal
from verifygate.reports.wording import both_sides
from verifygate.settings import Settings, load_settings

RULES = Rules(Mode.CHANGE_SET, False, tuple(Step))
GREEN = Suite("pytest", 1)
OLD = Failure("t.py::old", "t.py", 1, "E   no catalogue", old=True)
SURVIVED, UNREACHED, KILLED = MutantStatus.SURVIVED, MutantStatus.NO_COVERAGE, MutantStatus.KILLED


def mutant(name, line, status=SURVIVED, unit="fee", operator="operator", **more):
    return Mutant(name, "shop.py", line, line, operator, "a + b", "a - b", unit, "d", status, **more)


def row(name, line, *mutants, tests=(), kind=RowKind.BRANCH, label="if a: true", unit="fee"):
    return Row(name, "shop.py", line, unit, kind, label, "Behaviour", "d", tests=tests, mutants=mutants)


def judged(rules=RULES, waivers=(), suite=GREEN, **parts):
    return judge(Evidence(suite, **parts), waivers, rules)


def item(report, name):
    return next((one.status, one.blocking) for one in report.checklist if one.id == name)


def screen(report):
    return ["".join(text for text, _ in line) for line in render_terminal(report)]


@pytest.mark.parametrize(
    ("passed", "more", "gaps", "strict", "verdict"),
    [
        (1, (), (), False, "pass"),
        (1, (), (), True, "fail"),
        (1, (replace(OLD, test="t.py::new", old=False),), (), False, "fail"),
        (0, (), (), False, "inconclusive"),
        (1, (), (Gap("suite", "The parent ran with today's packages."),), False, "inconclusive"),
    ],
)
def test_should_let_old_debt_pass_only_when_nothing_else_is_in_doubt(passed, more, gaps, strict, verdict):
    suite = Suite("pytest", passed, 1 + len(more), 0, (OLD, *more), (OLD.test,))

    report = judged(replace(RULES, strict=strict), suite=suite, gaps=gaps)

    assert (report.verdict, report.done) == (verdict, False)
    assert [problem.blocks for problem in problems(report) if problem.id == OLD.test] == [strict]
    assert OLD.test in "".join(screen(report))


@pytest.mark.parametrize(("line", "verdict"), [(3, "fail"), (30, "pass")])
def test_should_make_the_hardening_modes_demands_only_of_the_lines_that_chose_it(line, verdict):
    rules = replace(RULES, mode=Mode.HARDENING, hardened=(Hardened("shop.py", 1, 9, "payment"),))
    lacking = Input("shop.py", line, "fee", "total", "number", (), ("empty",))
    quality = Quality(inputs=(lacking,), occasions=(Category.FUZZ,))

    report = judged(rules, rows=(row("r", 2, tests=("t",)),), quality=quality)

    assert (report.verdict, item(report, "boundary-inputs")[0]) == (verdict, "fail")
    assert {problem.rule for problem in problems(report) if problem.blocks} == (
        {"inputs-missing", "category-missing"} if verdict == "fail" else set()
    )
    assert "`payment` chose the hardening mode for shop.py:1-9" in render_markdown(report)


def test_should_make_one_finding_when_a_fix_has_no_regression_test():
    report = judged(replace(RULES, fix=True), rows=(row("r", 2, tests=("t",)),), changed_sources=("shop.py",))

    assert [finding.rule for finding in report.findings] == ["no-red"]
    assert (item(report, "red-green")[0], item(report, "categories")[0]) == ("fail", "fail")


@pytest.mark.parametrize(
    ("rows", "mutants", "gaps"),
    [
        ((), (mutant("a", 1), mutant("b", 1), mutant("c", 2), mutant("d", 9)), ["abc", "d"]),
        ((), (mutant("a", 1, own_digest="s"), mutant("b", 9, own_digest="s")), ["ab"]),
        ((), (mutant("a", 1), mutant("b", 2, unit="tax")), ["a", "b"]),
        ((row("r", 1, "a", "b"),), (mutant("a", 1), mutant("b", 5, UNREACHED)), ["rab"]),
        ((row("r", 1, label="if a: false"),), (mutant("k", 2, KILLED), mutant("b", 5, UNREACHED)), ["rb"]),
        ((), (mutant("a", 1, UNREACHED), mutant("b", 5, UNREACHED)), ["ab"]),
        ((), (mutant("a", 1, UNREACHED), mutant("k", 3, KILLED), mutant("b", 5, UNREACHED)), ["a", "b"]),
        (
            (row("r", 1, "a", "k", "b", tests=("t",)),),
            (mutant("a", 1, operator="condition.false"), mutant("k", 1, KILLED), mutant("b", 5)),
            ["ab"],
        ),
    ],
)
def test_should_make_one_gap_of_what_one_test_would_settle(rows, mutants, gaps):
    report = judged(rows=rows, mutants=mutants)

    assert ["".join(member.id for member in gap.members) for gap in untested(report)] == gaps
    assert len([problem for problem in problems(report) if problem.blocks]) == len(gaps)


def test_should_list_the_riskiest_gap_first():
    mutants = (mutant("pure", 1), mutant("stores", 9, unit="save"))

    report = judged(mutants=mutants, quality=Quality(stateful=(("shop.py", "save"),)))

    assert [gap.id for gap in untested(report)] == ["stores", "pure"]


def test_should_say_who_ran_a_survivor_and_what_to_add():
    report = judged(mutants=(mutant("m", 1, tests=("t.py::test_fee[1]",), ran=3, hint="a case in which `b` is 2"),))

    assert "    Add a case in which `b` is 2. Run by `t.py::test_fee` and 2 more." in screen(report)


def test_should_show_what_differs_when_a_line_is_long():
    line = f"total = {'price + ' * 30}fee >= limit{' + tax' * 30}"

    before, after = both_sides(replace(mutant("m", 1), original=line, mutated=line.replace(">=", ">")))

    assert ("fee >= limit" in before, "fee > limit" in after, len(before) < 60) == (True, True, True)


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [(RULES, "pass"), (replace(RULES, strict=True), "fail"), (replace(RULES, may_exempt=False), "fail")],
)
def test_should_count_exemptions_and_waivers_in_the_headline(rules, verdict):
    pragma = exemption("a pragma", "shop.py", 1, "A new pragma.", "Remove it", "")
    quality = Quality(waivers=tuple(AddedWaiver(name, "wont-test", "fee", "It is dear", "f") for name in "ab"))

    report = judged(rules, findings=(pragma,), quality=quality)

    assert (report.verdict, report.done) == (verdict, False)
    for headline in (screen(report)[0], render_markdown(report).partition("\n")[0]):
        assert f"{verdict}, with 2 waivers and 1 exemption" in headline.lower()


@pytest.mark.parametrize(
    ("now", "holds"),
    [({"digest": "other"}, True), ({"own_digest": "other"}, True), ({"digest": "a", "own_digest": "b"}, False)],
)
def test_should_keep_a_waiver_until_what_it_excused_changes(now, holds):
    survivor = mutant("m-1", 1, own_digest="own")

    report = judged(
        waivers=[waiver_for(survivor, WaiverKind.WONT_TEST, "It is dear")], mutants=(replace(survivor, **now),)
    )

    assert (report.verdict == "pass", [finding.rule for finding in report.findings]) == (
        holds,
        ["waiver-lapsed"] * (not holds),
    )


def test_should_call_no_waiver_lapsed_when_its_line_is_outside_the_change():
    elsewhere = replace(mutant("m-0", 1), original="cache.clear()", mutated="pass")

    report = judged(waivers=[waiver_for(elsewhere, WaiverKind.WONT_TEST, "It is dear")], mutants=(mutant("m-1", 5),))

    assert report.findings == ()


def test_should_waive_only_the_mutants_when_a_gap_that_tests_run_is_equivalent():
    members = [row("r-1", 1, "m-1", tests=("t",)), mutant("m-1", 1)]
    waivers = waivers_for(members, WaiverKind.EQUIVALENT, "b is zero")

    assert [waiver.id for waiver in waivers] == ["m-1"]
    assert judged(waivers=waivers, rows=members[:1], mutants=members[1:]).verdict == "pass"


@pytest.mark.parametrize(
    ("text", "is_one"),
    [
        ("x", False),
        ("x y", False),
        ("TODO: not needed", False),
        ("later later", False),
        ("It holds", True),
        ("外部で検証", True),
    ],
)
def test_should_take_text_for_a_reason_only_when_it_says_something(text, is_one):
    assert is_a_reason(text) is is_one


def test_should_read_the_waiver_policy_in_any_case_and_refuse_an_unknown_kind():
    def read(kind):
        return load_settings({"verifygate.toml": f"Self_Waive = ['{kind}']\r\n".encode("utf-8-sig")}.get)

    assert read("Wont_Test").self_granted == ("wont-test",)
    with pytest.raises(VerifygateError, match="Did you mean `equivalent`"):
        read("equivalant")


@pytest.mark.parametrize(
    ("old", "new", "loosened"),
    [
        (Settings(self_waive=()), Settings(self_waive=("wont-test",)), ["self-waive"]),
        (Settings(self_waive=()), Settings(), ["self-waive"]),
        (Settings(self_waive=()), Settings(self_waive=(), approvers=("key",)), ["approvers"]),
        (Settings(), Settings(self_waive=("equivalent",)), []),
    ],
)
def test_should_report_a_policy_that_lets_a_change_grant_itself_more(old, new, loosened):
    found = loosening.of_settings(old, new, [FileChange("verifygate.toml", "verifygate.toml", b"", b"")])

    assert [finding.subject.split()[-1] for finding in found] == loosened


def test_should_spare_no_measured_finding_when_it_lies_outside_the_hardened_lines():
    rules = replace(RULES, mode=Mode.HARDENING, hardened=(Hardened("pay.py", 1, 9, "payment"),))

    assert judged(rules, findings=(Finding("f", "test-weakened", "t", "t.py", 1, "Gone."),)).verdict == "fail"


def past(*blocking, path="src/a.py", rule="surviving-mutant", **more):
    findings = (Blocker("g", rule, path, 1, ""),) if blocking else ()
    return PastChange("c", "s", Verdict.FAIL if blocking else Verdict.PASS, blocking, findings=findings, **more)


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ([past("mutation", "tamper")] * 2 + [past()], ['advisory = ["mutation"]']),
        ([past("mutation")] * 2 + [past()] * 4, []),
        ([past("categories", hardened_by=("login",))] * 2 + [past()] * 9, ['hardening-words = ["payment"]']),
        (
            [past("ledger")] * 3 + [past("ledger", path="ops/a.py", rule="missing-test")] * 2 + [past()] * 20,
            ['exclude = ["/ops/"]'],
        ),
        ([past(seconds=900)], ["check --shard I/N"]),
    ],
)
def test_should_suggest_a_setting_only_when_past_changes_call_for_it(changes, settings):
    assert [one.setting for one in suggestions(changes, Settings(hardening_words=("login", "payment")))] == settings


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        (RULES, "pass"),
        (replace(RULES, strict=True), "fail"),
        (replace(RULES, strict=True, steps=(Step.MUTATION,)), "fail"),
        (replace(RULES, mode=Mode.HARDENING, hardened=(Hardened("shop.py", 1, 5, "auth"),)), "fail"),
        (replace(RULES, mode=Mode.HARDENING, hardened=(Hardened("shop.py", 8, 9, "auth"),)), "pass"),
    ],
)
def test_should_count_an_unchecked_message_against_error_contracts_alone(rules, verdict):
    report = judged(rules, mutants=(mutant("m-1", 3, of_a_message=True), mutant("m-2", 3, KILLED)))

    assert (report.verdict, report.done, item(report, "mutation")[0]) == (verdict, False, "pass")
    assert [problem.blocks for problem in problems(report)] == [verdict == "fail"]
    assert "Messages that no test checks (1)" in screen(report)


@pytest.mark.parametrize(("line", "gaps"), [("_calling_thread.reset(token)", 1), ("return result", 2)])
def test_should_make_one_gap_of_the_same_survivor_when_its_line_was_copied(line, gaps):
    copies = [replace(mutant(f"m-{at}", at, unit=f"f{at}"), original=line, mutated="pass") for at in (3, 30)]
    found = problems(judged(mutants=tuple(copies)))

    assert (len(found), found[0].end_line, "`shop.py:30`" in found[0].message) == (gaps, 3, gaps == 1)


def test_should_make_one_finding_of_a_files_false_tests():
    replays = [Replay(f"t.py::test_{at}", Outcome.PASSED, Outcome.PASSED, "t.py", at, kills=False) for at in (3, 9)]
    (found,) = problems(judged(replace(RULES, fix=True), findings=false_tests(replays)))

    assert (len(found.members), "lines 9" in found.message) == (2, True)


def test_should_ask_for_missing_rows_once_when_several_items_want_them():
    rules = replace(RULES, mode=Mode.HARDENING)
    report = judged(rules, rows=(row("r-1", 2, kind=RowKind.ERROR, label="raise Refused"),))

    assert [item(report, name) for name in ("ledger", "error-contracts")] == [("fail", True)] * 2
    assert sum("each missing row" in line for line in screen(report)) == 1


@pytest.mark.parametrize(("later", "gaps"), [(UNREACHED, 1), (SURVIVED, 2)])
def test_should_make_one_gap_of_an_arm_not_taken_and_the_next_if_only_when_no_test_gets_there(later, gaps):
    mutants = (mutant("m1", 2, KILLED), mutant("m2", 3, KILLED), mutant("m3", 6, later))
    taken = row("r1", 2, "m1", "m2", tests=("t",), label="if a: true arm")
    rest = row("r3", 6, "m3", tests=("t",) * (later is SURVIVED), label="if b: true arm")
    assert (
        len(untested(judged(mutants=mutants, rows=(taken, row("r2", 2, "m1", label="if a: false arm"), rest)))) == gaps
    )


def test_should_keep_an_arm_not_taken_apart_from_a_later_error_when_only_its_message_lies_in_no_arm():
    mutants = (mutant("m1", 2, KILLED), mutant("m2", 6, UNREACHED, of_a_message=True), mutant("m3", 9, KILLED))
    rows = (row("r1", 2, "m1", label="if a: false arm"), row("r2", 6, kind=RowKind.ERROR, label="fail"))
    assert len(untested(judged(mutants=mutants, rows=rows))) == 2
