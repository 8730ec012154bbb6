"""Words and fragments that every format shares."""

from collections.abc import Iterator, Sequence

from verifygate.model.evidence import Failure, Finding, Mutant
from verifygate.model.quality import AddedWaiver
from verifygate.model.report import A_MODEL, Report

_CONTEXT = 32


def visible(text: str) -> str:
    """Control characters, direction overrides and broken surrogates, spelt out. No format can carry them safely."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() or c in "\n\t\xa0" else ascii(c)[1:-1] for c in text)
    )


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def a_few(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def is_open(mutant: Mutant) -> bool:
    return mutant.status.escaped and not mutant.reason


def edit_of(mutant: Mutant) -> tuple[int, int]:
    """How many characters at the start, and at the end, the mutant leaves as they were."""
    return _shared(mutant.original, mutant.mutated)


def _shared(old: str, new: str) -> tuple[int, int]:
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)

    def joined(text: str, at: int) -> bool:
        pair = text[max(at - 1, 0) : at + 1]
        return len(pair) == 2 and (pair.replace("_", "a").isalnum() or set(pair) <= set("<>=!+-*/&|"))

    # Whole words and operators read better than the letters that happen to differ.
    while head and (joined(old, head) or joined(new, head)):
        head -= 1
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    while tail and (joined(old, len(old) - tail) or joined(new, len(new) - tail)):
        tail -= 1
    return head, tail


def wording(finding: Finding) -> tuple[str, str]:
    """Its message and remedy, for a place that has no column for its subject or its id."""
    name = finding.subject.rpartition("::")[2]
    named = "" if name in finding.message or name == finding.path else f"`{name}`: "
    return named + finding.message, finding.remedy.replace("waive ID ", f"waive {finding.id} ")


def both_sides(mutant: Mutant, width: int = 60) -> tuple[str, str]:
    """On one line each. Where they are too long, a cut falls on what they share before it falls on what differs."""
    old, new = (" ".join(text.split()) for text in (mutant.original, mutant.mutated))
    if max(len(old), len(new)) <= width:
        return old, new or "(nothing)"
    head, tail = _shared(old, new)

    def side(text: str) -> str:
        before, own, after = text[:head], text[head : len(text) - tail], text[len(text) - tail :]
        own = own if len(own) <= width else f"{own[: width // 2]}…{own[-width // 2 :]}"
        before = before if len(before) <= _CONTEXT + 1 else f"…{before[-_CONTEXT:]}"
        return before + own + clip(after, _CONTEXT // 2)

    return side(old), side(new) or "(nothing)"


def cause_of(failure: Failure) -> str:
    lines = [line for line in failure.output.splitlines() if line.strip()] or [""]
    return next((line[1:] for line in lines if line.startswith("E ")), lines[-1]).strip()[:200]


def exemptions(report: Report) -> list[Finding]:
    """Those that have no reason on record. One that has is among the waivers."""
    return [finding for finding in report.findings if finding.rule == "exemption-added" and not finding.reason]


def repinned(report: Report) -> list[Finding]:
    """Baselines that the change raised, with a reason of its own."""
    waived = {waiver.id for waiver in report.added_waivers}
    return [f for f in report.findings if f.rule == "gate-loosened" and f.reason and f.id not in waived]


def by_reason(report: Report) -> dict[tuple[str, str], list[AddedWaiver]]:
    """The change's waivers, by kind and reason: a whole gap is waived with one."""
    found: dict[tuple[str, str], list[AddedWaiver]] = {}
    for waiver in report.added_waivers:
        found.setdefault((waiver.kind, waiver.reason), []).append(waiver)
    return found


def excuses(report: Report) -> str:
    """For the headline, such as `2 waivers and 1 exemption`."""
    counts = {"waiver": len(report.added_waivers) + len(repinned(report)), "exemption": len(exemptions(report))}
    return " and ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)


def why_hardening(report: Report) -> Iterator[str]:
    for word in dict.fromkeys(place.word for place in report.hardened):
        own = [place for place in report.hardened if place.word == word]
        places = ", ".join(f"{p.path}:{p.line}" + f"-{p.end_line}" * (p.end_line > p.line) for p in own[:3])
        more = f" and {len(own) - 3} more" if own[3:] else ""
        cause = word.capitalize() if word == A_MODEL else f"The word `{word}`"
        yield f"{cause} chose the hardening mode for {places}{more}. Its extra demands fall only there."
