"""What makes a net worthless before it has run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from verifygate.playbook.area import Area
from verifygate.playbook.book import Check, Playbook

FEWEST, MOST = 3, 6
SHORTEST_MARKER = 6

# Products filter, and runners notice, data that looks made up.
_PLACEHOLDER_WORDS = re.compile(
    r"(?:test(?:ing)?|foo|bar|baz|foobar|qux|lorem|ipsum|dummy|sample|placeholder|marker|canary|sentinel|fake|todo|tbd"
    r"|changeme|asdf\w*|qwerty|abc(?:def?)?|xyz|x{3,})"
)
_PLACEHOLDER_SHAPES = re.compile(r"^[<{\[$%].*[>}\]%]$|12345|^(.{1,2})\1{2,}$|\b(?:john|jane)\W?doe\b", re.I)
_TELLS = re.compile(
    r"\b(?:(?:must|should|shall|ought to)(?:n['’]t| not| never)? (?:\w+ )?"
    r"(?:appear|contain|show|include|see|leak|hold|list|mention|present|absent|visible|missing)\w*"
    r"|(?:check|verify|confirm|ensure|assert|make sure) (?:that|whether|if)|expect(?:ed|s)?"
    r"|(?:does not|doesn['’]t|never) appears?|markers?|sealed|planted|W-\d+)\b",
    re.I,
)
_PARTS = {"precondition": r"preconditions?", "list of what to capture": r"captures?"}


@dataclass(frozen=True)
class Lint:
    refusals: tuple[str, ...]
    notes: tuple[str, ...]


def looks_made_up(marker: str) -> bool:
    """An address under a reserved domain (`.test`) is judged by its local part."""
    own = marker.partition("@")[0]
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", own).lower())
    shaped = _PLACEHOLDER_SHAPES.search(marker)
    return len(marker) < SHORTEST_MARKER or bool(shaped) or any(map(_PLACEHOLDER_WORDS.fullmatch, words))


def _about_steps(book: Playbook) -> Iterator[str]:
    for line in book.steps.split("\n"):
        bare = line
        for check in book.checks:
            bare = bare.replace(check.marker, " ")
        # A precondition may well say what the start state must hold.
        if (tell := _TELLS.search(bare)) and not re.match(r"\W*precondition", line, re.I):
            yield f'the steps give the checks away with "{tell[0]}". Say only what to do and capture: {line.strip()}'
    for part, pattern in _PARTS.items():
        if not re.search(rf"\b{pattern}\b", book.steps, re.I):
            yield f"the steps have no {part}."
    if not book.triggers:
        yield "the steps name no trigger. Add a line such as `Triggers: web, cron`."
    for sink in book.sinks:
        if sink.casefold() not in book.steps.casefold():
            yield f"the steps never ask for the capture `{sink}`."


def _about_check(area: Area, book: Playbook, check: Check) -> Iterator[str]:
    if looks_made_up(check.marker):
        yield f"looks like a placeholder. Use what a real user would type, of {SHORTEST_MARKER} characters or more."
    if any(other is not check and check.marker.casefold() in other.marker.casefold() for other in book.checks):
        yield "is part of another marker, so a capture cannot tell them apart."
    if both := {sink.casefold() for sink in check.must} & {sink.casefold() for sink in check.must_not}:
        yield f"both must and must not appear in {min(both)}."
    if not check.covers:
        yield "covers no weakness."
    if len(channels := area.channels(check)) > 1:
        yield f"rides {' and '.join(sorted(channels))}. Plant each marker in one channel."
    watched = {sink.casefold() for sink in (*check.must, *check.must_not)}
    for name in check.covers:
        if not (weakness := area.weakness(name)):
            yield f"covers {name}, which is not in the weakness list."
        elif watched.isdisjoint(sink.casefold() for sink in weakness.sinks):
            yield f"covers {name}, but is not looked for where that shows ({', '.join(weakness.sinks) or 'nowhere'})."


def lint(area: Area) -> Lint:
    refusals, notes = [], []
    if len(area.books) > MOST:
        refusals.append(f"There are {len(area.books)} playbooks. Keep the {MOST} that matter most, or split the area.")
    elif not area.books:
        refusals.append("There is no playbook.")
    elif len(area.books) < FEWEST:
        notes.append(f"An area usually needs {FEWEST} to {MOST} playbooks; this one has {len(area.books)}.")
    for book in area.books:
        refusals += [f"{book.name}.md: {problem}" for problem in _about_steps(book)]
        for check in book.checks:
            where = f'{book.name}.md:{check.line}: the marker "{check.marker}"'
            refusals += [f"{where} {problem}" for problem in _about_check(area, book, check)]
    for weakness in area.weaknesses:
        if not weakness.sinks:
            notes.append(f"{weakness.id} is UNTESTABLE, as it shows in no sink: {weakness.harm}")
        elif not area.covering(weakness):
            notes.append(f"{weakness.id} is uncovered: {weakness.harm}")
    return Lint(tuple(refusals), tuple(notes))
