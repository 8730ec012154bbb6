"""A run of the gate as an entry of the chain."""

import json
import os
from collections import Counter
from dataclasses import dataclass, replace

from verifygate import __version__
from verifygate.change.git import Git
from verifygate.change.tree import working_paths
from verifygate.evidence.chain import Entry, append, sha256
from verifygate.evidence.freshness import Surroundings, save_tip
from verifygate.evidence.paste import figures
from verifygate.files import reader
from verifygate.lab.tree import file_digest
from verifygate.languages.paths import Roles
from verifygate.model.evidence import Failure, Outcome
from verifygate.model.report import Report
from verifygate.reports.json_report import render_json
from verifygate.reports.markdown import render_markdown
from verifygate.reports.problems import problems
from verifygate.reports.wording import clip
from verifygate.settings import Settings, read_settings

CHECK = "check"
MOST_KEPT = 100
LONGEST_OUTPUT = 8000

# Chains of the first release know nothing of these, so they count only where they are set.
_LATER_SETTINGS = ("self_waive", "workers", "isolation", "prepare_command", "reset_command", "rules")


@dataclass(frozen=True)
class Recorded:
    """`tree`, `tests`, `settings` and `report` are digests. `run` of `repeat` places it in a series."""

    verdict: str
    command: str
    base: str
    head: str
    tree: str
    tests: str
    settings: str
    report: str
    surroundings: Surroundings
    figures: tuple[str, ...]
    mutants: dict[str, int]
    failures: tuple[Failure, ...]
    red_on_parent: dict[str, str]
    blocking: tuple[str, ...]
    notes: tuple[str, ...]
    run: int
    repeat: int
    release: str


def report_digest(text: str) -> str:
    """Of a JSON report, however it is laid out."""
    return sha256(json.dumps(json.loads(text), sort_keys=True))


def inputs_digests(git: Git) -> tuple[str, str]:
    """Of the tests' bodies, and of the settings."""
    root, paths = git.root, working_paths(git)
    settings = read_settings(root)
    tests = filter(Roles(paths, reader(root), settings).is_test, paths)
    said = repr(settings)
    for name in _LATER_SETTINGS:
        said = said.replace(f", {name}={getattr(Settings(), name)!r}", "")
    return sha256(repr([(path, file_digest(os.path.join(root, path))) for path in tests])), sha256(said)


def _ends(output: str) -> str:
    half = LONGEST_OUTPUT // 2
    return output if len(output) <= LONGEST_OUTPUT else f"{output[:half]}\n[...]\n{output[-half:]}"


def record_run(git: Git, report: Report, before: Surroundings, run: int, repeat: int) -> Entry:
    tests, settings = inputs_digests(git)
    reds = [replay for replay in report.red_green if replay.parent is Outcome.FAILED]
    blocking = [problem for problem in problems(report) if problem.blocks]
    recorded = Recorded(
        verdict=report.verdict,
        command=report.command,
        base=report.base,
        head=report.head,
        tree=report.tree,
        tests=tests,
        settings=settings,
        report=report_digest(render_json(report)),
        surroundings=before,
        figures=figures(render_markdown(report)),
        mutants=dict(Counter(str(mutant.status) for mutant in report.mutants)),
        failures=tuple(replace(f, output=_ends(f.output)) for f in report.suite.failures[:MOST_KEPT]),
        red_on_parent={replay.test: _ends(replay.parent_output) for replay in reds[:MOST_KEPT]},
        blocking=tuple(f"{p.path}:{p.line} {p.title}: {clip(p.message, 500)}" for p in blocking[:MOST_KEPT]),
        notes=(*(gap.message for gap in report.gaps), *report.notes),
        run=run,
        repeat=repeat,
        release=__version__,
    )
    entry = append(git.root, CHECK, recorded)
    save_tip(git, entry.digest)
    return entry
