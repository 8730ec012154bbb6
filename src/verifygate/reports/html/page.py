"""The page, from its verdict down."""

from collections.abc import Iterator, Sequence
from importlib import resources

from verifygate import __version__
from verifygate.model.change import FileChange
from verifygate.model.evidence import Outcome, Replay, RowStatus
from verifygate.model.report import Item, ItemStatus, Report, Verdict
from verifygate.reports.html.diff import anchor, render_diff
from verifygate.reports.html.markup import Content, Markup, badge, fold, output, prose, table, tag, tone_of
from verifygate.reports.html.proofs import render_proof
from verifygate.reports.problems import Problem, problems, spread
from verifygate.reports.wording import excuses, why_hardening

MOST_LINKS = 6
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_OPEN = (ItemStatus.FAIL, ItemStatus.INCONCLUSIVE)
_IDLE = (ItemStatus.NOT_APPLICABLE, ItemStatus.SKIPPED)


def _headline(report: Report) -> str:
    if report.verdict is Verdict.FAIL:
        blocking = [item.id for item in report.checklist if item.blocking and item.status is ItemStatus.FAIL]
        return (f"Fail: blocked by {', '.join(blocking)}" if blocking else "Fail") + (
            excuses(report) and f", with {excuses(report)}"
        )
    if report.verdict is Verdict.INCONCLUSIVE:
        return "Inconclusive: the run was interrupted" if report.interrupted else "Inconclusive: evidence is missing"
    if excused := excuses(report):
        return f"Pass, with {excused} to review"
    return "Pass: done" if report.done else "Pass: nothing blocks, but not every item holds"


def _tiles(report: Report) -> Iterator[Markup]:
    suite, mutants = report.suite, report.mutants
    items = [item for item in report.checklist if item.status not in _IDLE]
    figures = (
        (suite.passed, suite.passed + suite.failed, "tests pass"),
        (sum(row.status is not RowStatus.MISSING for row in report.ledger), len(report.ledger), "ledger rows resolved"),
        (sum(mutant.status.caught for mutant in mutants), len(mutants), "mutants killed"),
        (
            sum(replay.parent is Outcome.FAILED for replay in report.red_green),
            len(report.red_green),
            "tests red on the parent",
        ),
        (sum(item.status not in _OPEN for item in items), len(items), "applicable items hold"),
    )
    for part, whole, words in figures:
        if whole:
            yield tag("li", tag("strong", f"{part:,}"), f" of {whole:,}", tag("div", words, class_="aside"))


def _link(problem: Problem) -> Markup:
    place = f"{problem.path}:{problem.line}" if problem.path else problem.id
    target = {"test-fails": "suite", "proof-fails": "proofs"}.get(problem.rule, anchor((*problem.members, "")[0]))
    said = prose(problem.message.partition("\n")[0])
    return tag("li", tag("a", place, href=f"#{target}"), f" {problem.title}. ", said)


def _next(report: Report) -> list[Content]:
    found = spread(problems(report), lambda problem: (problem.path, problem.rule))
    gaps = [tag("li", prose(f"{gap.message} {gap.remedy}")) for gap in report.gaps]
    if not found and not gaps:
        return []
    more = f"And {len(found) - MOST_LINKS:,} more, each at its line in the diff." if len(found) > MOST_LINKS else ""
    return [tag("ol", gaps, map(_link, found[:MOST_LINKS])), more and tag("p", more, class_="aside")]


def _item(item: Item) -> list[Content]:
    advisory = item.status in _OPEN and not item.blocking
    action = tag("div", prose(item.action), class_="aside") if item.status in _OPEN and item.action else None
    status = badge(f"{item.status}, advisory", "unsure") if advisory else badge(item.status)
    return [tag("span", item.id, class_="name"), status, [prose(item.evidence), action]]


def _checklist(report: Report) -> Iterator[Content]:
    """Only what blocks starts unfolded. Each fold's summary names its items."""
    groups: dict[str, list[Item]] = {"Blocking": [], "Open, not blocking": [], "Holding": [], "Not judged": []}
    for item in report.checklist:
        if item.status in _OPEN:
            groups["Blocking" if item.blocking else "Open, not blocking"].append(item)
        else:
            groups["Not judged" if item.status in _IDLE else "Holding"].append(item)
    for title, items in groups.items():
        if items:
            names = tag("span", ", ".join(item.id for item in items), class_="aside")
            listed = tag("div", table(title, ("Item", "Status", "Evidence"), map(_item, items)), class_="inset")
            yield fold(
                [tag("strong", f"{title} ({len(items)})"), names], listed, class_="card", open=title == "Blocking"
            )


def _figures(report: Report) -> list[Content]:
    def share(part: int, whole: int) -> str:
        return f"{100 * part // whole}% ({part} of {whole})" if whole else "none"

    rows = [(f.name, share(*f.before), share(*f.after), f"{f.target}%") for f in report.figures]
    return [table("Coverage", ("Changed code", "Before", "After", "Target"), rows)] if rows else []


def _waivers(report: Report) -> list[Content]:
    rows = [(tag("code", w.id), w.kind, tag("code", w.subject), w.reason) for w in report.added_waivers]
    return [table("Waivers", ("Id", "As", "For", "Reason"), rows)] if rows else []


def _replay(replay: Replay) -> Markup:
    # Red is what a test should be on the parent, so the colours there say whether it was.
    tone = {Outcome.FAILED: "good", Outcome.PASSED: "quiet"}.get(replay.parent, "unsure")
    title = [
        badge(f"parent: {replay.parent}", tone),
        badge(f"now: {replay.head}", tone_of(replay.head)),
        tag("code", replay.test),
    ]
    runs = (
        ("On the parent", replay.parent, replay.parent_output),
        ("With the change", replay.head, replay.head_output),
    )
    sides = [tag("div", tag("h3", f"{name}: {outcome}"), output(text)) for name, outcome, text in runs]
    return fold(title, tag("div", sides, class_="pair inset"), class_="card")


def _about(report: Report) -> list[Content]:
    suite = report.suite
    facts = {
        "Command": tag("code", report.command),
        "Suite": [
            tag("code", suite.command),
            f" {suite.passed} passed, {suite.failed} failed, {suite.skipped} skipped",
        ],
        "Tree": tag("code", report.tree),
        "Made by": f"verifygate {__version__}, in {report.seconds:.1f} s",
    }
    listed = tag("dl", [[tag("dt", name), tag("dd", value)] for name, value in facts.items()])
    notes = [*why_hardening(report), *report.notes]
    return [listed, tag("ul", [tag("li", prose(note)) for note in notes]) if notes else None]


def render_html(report: Report, files: Sequence[FileChange]) -> str:
    diff = render_diff(report, files)
    only = tag("label", tag("input", type="checkbox", id="only"), " Show only lines with something open")
    failures = [
        fold(
            [tag("code", f.test), badge("as on the parent", "quiet") if f.old else None],
            output(f.output),
            class_="card",
            open=not f.old,
        )
        for f in report.suite.failures
    ]
    sections: list[tuple[str, str, Sequence[Content]]] = [
        ("next", "What to do next", _next(report)),
        ("suite", "Failing tests", failures),
        ("checklist", "Checklist", list(_checklist(report))),
        ("waivers", "Waivers added", _waivers(report)),
        ("diff", "Diff", [only, diff] if diff else []),
        ("coverage", "Coverage", _figures(report)),
        ("red-green", "Red-green", [_replay(replay) for replay in report.red_green]),
        ("proofs", "Proofs", [render_proof(proof) for proof in report.proofs]),
        ("about", "This run", _about(report)),
    ]
    present = [section for section in sections if section[2]]
    span = f"{report.head[:10]} against {report.base_name} ({report.base[:10]})"
    header = tag(
        "header",
        tag("p", f"verifygate · {span} · {report.mode}{' · a fix' if report.fix else ''}", class_="aside"),
        tag("h1", _headline(report), class_=tone_of(report.verdict)),
        tag("ul", _tiles(report), class_="tiles"),
    )
    navigation = tag("nav", [tag("a", title, href=f"#{name}") for name, title, _ in present], aria_label="Sections")
    main = tag("main", [tag("section", tag("h2", title), body, id=name) for name, title, body in present])
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"verifygate: {_headline(report)}"),
        tag("style", Markup(resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8"))),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', header, navigation, main), lang='en')}\n"
