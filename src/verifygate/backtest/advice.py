"""Settings with which a team could make the gate required today."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from verifygate.backtest.results import PastChange, Suggestion
from verifygate.model.items import JUDGED
from verifygate.model.report import Verdict
from verifygate.settings import Settings

_OFTEN = 1 / 3
_SLOW_SECONDS = 600
# A failing suite and a weakened gate are never a matter of taste.
_ALWAYS_BLOCK = ("suite", "tamper")


def suggestions(changes: Sequence[PastChange], settings: Settings) -> Iterator[Suggestion]:
    judged = [change for change in changes if change.verdict is not Verdict.INCONCLUSIVE]
    blocked = Counter(item for change in judged for item in change.blocking if item not in _ALWAYS_BLOCK)
    if often := {item: times for item, times in blocked.most_common() if times > max(1, len(judged) * _OFTEN)}:
        counts = ", ".join(f"{item} {times}" for item, times in often.items())
        why = f"Of {len(judged)} changes these blocked over a third ({counts}). Let them warn until the tests catch up."
        yield Suggestion(_line("advisory", [*settings.advisory, *often]), why)
    hardened = (change for change in judged if change.blocking and set(change.blocking) <= set(JUDGED))
    for word, times in Counter(word for change in hardened for word in change.hardened_by).items():
        if times > 1:
            why = f"`{word}` hardened {times} changes that nothing else blocked. Drop it if it misleads."
            yield Suggestion(_line("hardening-words", [w for w in settings.hardening_words if w != word]), why)
    for folder in _untested_folders(judged):
        why = "No test ran any blocked code there, in several changes. Exclude it only if it is not meant to be tested."
        yield Suggestion(_line("exclude", [*settings.exclude, f"/{folder}/"]), why)
    if slow := [change for change in judged if change.seconds > _SLOW_SECONDS]:
        why = f"{len(slow)} of {len(judged)} changes took over {_SLOW_SECONDS // 60} minutes. Share out the mutants."
        yield Suggestion("check --shard I/N", why)


def _untested_folders(changes: Sequence[PastChange]) -> list[str]:
    """Those outside the folder in which most changes were blocked."""
    rules: dict[str, set[str]] = {}
    times: Counter[str] = Counter()
    for change in changes:
        for finding in change.findings:
            rules.setdefault(posixpath.dirname(finding.path), set()).add(finding.rule)
        times.update({posixpath.dirname(finding.path) for finding in change.findings})
    return [
        folder
        for folder, count in times.most_common()[1:]
        if folder and count > 1 and rules[folder] == {"missing-test"}
    ]


def _line(key: str, values: Sequence[str]) -> str:
    return f"{key} = {json.dumps(list(values), ensure_ascii=False)}"
