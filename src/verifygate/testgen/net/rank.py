"""Ranks a repository's units by what a change would risk: their churn, branches and references."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from verifygate.change.git import Git
from verifygate.change.tree import working_paths
from verifygate.files import reader
from verifygate.languages.paths import Roles
from verifygate.languages.suffixes import UNREAD, language_of
from verifygate.model.change import FileChange
from verifygate.settings import Settings, matcher
from verifygate.testgen.net.churn import MAX_COMMITS, count_churn
from verifygate.testgen.net.model import OVERRIDDEN, SCHEMA, Discovery, Promotion, Ranking, Stack, Tier, Unit, Unread
from verifygate.testgen.net.other_syntax import has_grammar
from verifygate.testgen.net.other_units import other_units
from verifygate.testgen.net.python_units import python_units
from verifygate.testgen.net.records import TIERS, load_attempts, load_overrides
from verifygate.testgen.search.source import MAX_SOURCE_BYTES

MANIFESTS = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"),
    "node": ("package.json", "tsconfig.json"),
    "go": ("go.mod",),
    "rust": ("Cargo.toml",),
}


def discover(git: Git, settings: Settings) -> tuple[list[Stack], list[Unit], list[Unread]]:
    paths = working_paths(git)
    excluded, roles = matcher(settings.exclude), Roles(paths, reader(git.root, MAX_SOURCE_BYTES), settings)
    sources: dict[str, dict[str, bytes]] = defaultdict(dict)
    tests: dict[str, dict[str, bytes]] = defaultdict(dict)
    unread: list[Unread] = []
    foreign: dict[str, str] = {}
    for path in paths:
        language = "python" if path.endswith(".py") else language_of(FileChange(path, path, None, b""))
        if not language or (git.root / path).is_symlink():
            continue
        with (git.root / path).open("rb") as file:
            content = file.read(MAX_SOURCE_BYTES + 1)
        if roles.is_test(path):
            tests[language][path] = content
        elif excluded(path) or roles.why_not_judged(path):
            continue
        elif language not in MANIFESTS:
            foreign.setdefault(language, path)
        elif len(content) > MAX_SOURCE_BYTES:
            unread.append(Unread(path, f"it is larger than {MAX_SOURCE_BYTES >> 20} MiB"))
        else:
            sources[language][path] = content
    unread += [
        Unread(path, f"no {name if name in UNREAD else name.title()} file is ranked") for name, path in foreign.items()
    ]
    stacks, units = [], []
    for language, files in sorted(sources.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        precise = language == "python" or has_grammar(language)
        if language == "python":
            found, broken = python_units(files, tests[language], frozenset(paths))
        else:
            found, broken = other_units(language, files, tests[language], precise), []
        units += found
        unread += broken
        manifests = [path for path in paths if posixpath.basename(path) in MANIFESTS[language]][:3]
        counts = f"{_files(len(files), 'source')}, {_files(len(tests[language]), 'test')}"
        note = "" if precise else "Functions were found by pattern. Install the `stacks` extra to parse them."
        stacks.append(
            Stack(language, (*manifests, counts), Discovery.PRECISE if precise else Discovery.HEURISTIC, note)
        )
    return stacks, units, unread


def _files(count: int, kind: str) -> str:
    return f"{count} {kind} file{'s' * (count != 1)}"


def rank(
    git: Git,
    settings: Settings,
    since: str,
    top: int,
    retry: bool = False,
    declines: Callable[[Unit], str] = lambda unit: "",
) -> Ranking:
    """`retry` forgets earlier failures to pin. A unit that gets a reason from `declines` gives way to the next."""
    stacks, found, unread = discover(git, settings)
    churn, commits = count_churn(git, found, since)
    overrides, attempts = load_overrides(git.root), {} if retry else load_attempts(git.root)
    units, promotions, unproved = [], [], set()
    for unit in found:
        unit = replace(unit, churn=churn[unit.id])
        unit = replace(unit, score=unit.risk)
        if override := overrides.get(unit.id):
            promotions.append(Promotion(unit.id, unit.tier, override.tier, override.reason))
            unit = replace(unit, tier=override.tier, groups=override.allow, reason=OVERRIDDEN + override.reason)
        if (attempt := attempts.get(unit.id)) and attempt.digest == unit.digest:
            unit = replace(unit, tier=attempt.tier, groups=attempt.groups, reason=attempt.reason, seam=attempt.seam)
            unproved.add(unit.id)
        units.append(unit)
    units.sort(key=lambda unit: (-unit.score, -unit.churn, unit.line - unit.end_line, unit.id))
    open_units = [unit for unit in units if not unit.covered_by]
    waiting = [unit for unit in open_units if unit.tier <= Tier.BOUNDARY and unit.id not in unproved]
    ranked: list[Unit] = []
    for unit in list(waiting):
        if len(ranked) < top and (why := declines(unit)):
            waiting.remove(unit)
            open_units[open_units.index(unit)] = replace(unit, reason=f"could not be proved: {why}")
        elif len(ranked) < top:
            ranked.append(unit)
    notes = [f"{TIERS} names {key}, which is no unit." for key in sorted(overrides.keys() - {u.id for u in units})]
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        notes.append("The clone is shallow, so churn is too low. Run `git fetch --unshallow`.")
    if commits == MAX_COMMITS:
        notes.append(f"Churn counts only the newest {MAX_COMMITS} commits.")
    guessed = any(stack.discovery is Discovery.HEURISTIC for stack in stacks)
    return Ranking(
        *(SCHEMA, tuple(stacks), Discovery.HEURISTIC if guessed else Discovery.PRECISE, since, commits),
        ranked=tuple(ranked),
        remainder=_without(waiting, ranked),
        not_netted=_without(open_units, waiting),
        covered=_without(units, open_units),
        promotions=tuple(promotions),
        unread=tuple(unread),
        notes=tuple(notes),
    )


def _without(units: Iterable[Unit], others: Iterable[Unit]) -> tuple[Unit, ...]:
    taken = {unit.id for unit in others}
    return tuple(unit for unit in units if unit.id not in taken)
