"""What a project's results depend on, the reuse of a whole unchanged run, and why one was not reused."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verifygate.lab.cache import Cache, own_digest, short_digests, stable_variables, system_digest
from verifygate.lab.tree import Tree, file_digest, is_record
from verifygate.languages.base import Request
from verifygate.model.evidence import CacheUse, Evidence, Failure, in_shard
from verifygate.model.ids import digest
from verifygate.reports.wording import a_few

FLAKY = "a test was flaky"


@dataclass(frozen=True)
class _Run:
    evidence: Evidence
    outside: dict[str, str]


@dataclass(frozen=True)
class _Latest:
    """What the last key was made of."""

    parts: dict[str, str]
    files: dict[str, str]
    variables: dict[str, str]
    not_kept: str


class RunCache(ABC):
    """The mutants that other projects have `caught` are not run in this one."""

    # Whether `recall` is given a way to ask if old debt still fails.
    keeps_old_debt = False

    def __init__(self, request: Request, language: str, folder: str, caught: frozenset[str] = frozenset()) -> None:
        self._request, self.use, self._caught = request, CacheUse(folder, language=language), caught
        self._variables = stable_variables(request.lab.environment)
        self._off = self._missed = "" if request.options.cache else "the cache was switched off"
        if request.tracks_our_state:
            self._off = self._missed = "git tracks .verifygate/, so the change could have brought its own verdicts"
        self.cache = None if self._off else Cache(request.change.root)

    @abstractmethod
    def _tools(self) -> tuple[str, str]:
        """Digests of what is installed to run the tests, and of how they are run."""

    @cached_property
    def surroundings(self) -> dict[str, str]:
        """All that any result depends on, besides the repository's files."""
        (installed, way), options = self._tools(), self._request.options
        how = (self.use, way, options.isolation, options.no_network)
        return {
            "the interpreter or its packages": installed,
            "the settings or the way to run the tests": digest(self._request.settings, how),
            "the environment": digest(sorted(self._variables.items())),
            "the system's libraries or programs": system_digest(self._variables),
            "verifygate itself": own_digest(),
        }

    def outside(self, paths: Iterable[str]) -> dict[str, str]:
        """Digests of the files beyond the snapshot that a run read."""
        return {path: file_digest(path) for path in paths}

    def recall(self, still_fails: Callable[[Sequence[Failure]], bool] = lambda debt: False) -> Evidence | None:
        """By the checkout as it is now, which saves making a snapshot unless the run had old debt."""
        if self.cache is None:
            return None
        if (latest := self.cache.get(self._latest, _Latest)) is None:
            self._missed = "no earlier run is on record"
            return None
        now = self._made_of(self._request.lab.as_it_is, "")
        run = self.cache.get(_name(now), _Run)
        if run and (differing := _differing(run.outside, self.outside(run.outside))):
            self._missed = f"{differing} changed, outside the repository"
        elif run and (debt := run.evidence.suite.failures) and not still_fails(debt):
            self._missed = "the tests that failed on both sides now end otherwise, when run by themselves"
        elif run:
            use = replace(self.use, whole=True, mutants=len(run.evidence.mutants))
            return replace(run.evidence, cache=(use,))
        else:
            self._missed = _why_missed(latest, now)
        return None

    def remember(
        self, evidence: Evidence, unrepeatable: str, outside: Iterable[str] = (), use: CacheUse | None = None
    ) -> Evidence:
        """By the snapshot that was judged, whatever has become of the checkout. Adds what the cache did to `use`."""
        not_kept = unrepeatable or self._why_unfinished(evidence)
        if self.cache:
            made_of = self._made_of(self._request.lab.copied, not_kept)
            self.cache.put(self._latest, made_of)
            if not not_kept:
                self.cache.put(_name(made_of), _Run(evidence, self.outside(outside)))
        use = replace(use or self.use, missed=self._missed, not_kept=self._off or not_kept)
        return replace(evidence, cache=(use,))

    def _why_unfinished(self, evidence: Evidence) -> str:
        """A test that failed may have lacked a service that is there next time."""
        if evidence.suite.newly_failed if self.keeps_old_debt else evidence.suite.failed:
            return "the suite failed"
        ours = (mutant for mutant in evidence.mutants if in_shard(mutant, self._request.options.shard))
        is_unjudged = any(mutant.status.unknown and not mutant.by_chance for mutant in ours)
        return "some evidence is missing" if evidence.gaps or is_unjudged else ""

    @cached_property
    def name(self) -> str:
        """That of a whole run of the snapshot."""
        return _name(self._made_of(self._request.lab.copied, ""))

    @property
    def _latest(self) -> str:
        return f"latest-{digest(self.use)}"

    def _made_of(self, tree: Tree, not_kept: str) -> _Latest:
        request, change = self._request, self._request.change
        options = replace(request.options, workers=None, budget=None, scheduler=None, steps=frozenset(), base=None)
        options = replace(options, fail_fast=False)
        records = (p for p in change.paths if is_record(p) and not p.startswith("ledgers/waivers/"))
        files = {**tree.digests, **{p: file_digest(tree.root / p) for p in records if not p.endswith(".jsonl")}}
        parts = {
            **self.surroundings,
            "the options": digest(options, sorted(request.options.steps), request.mode, request.fix, request.hardened),
            "what other projects' tests kill": digest(sorted(self._caught)),
            "the base or the last commit": digest(change.base, change.head),
            "the diff": digest([(file.path, file.hunks) for file in change.files if not is_record(file.path)]),
            "the date": str(datetime.date.today()),  # tests may read the calendar
        }
        return _Latest(parts, files, short_digests(self._variables), not_kept)


def _name(made_of: _Latest) -> str:
    return f"run-{digest(made_of.parts, made_of.files)}"


def _differing(then: Mapping[str, str], now: Mapping[str, str]) -> str:
    return a_few(sorted(name for name in {*then, *now} if then.get(name) != now.get(name)))


def _why_missed(then: _Latest, now: _Latest) -> str:
    changes = [_differing(then.files, now.files)]
    for name, value in now.parts.items():
        if then.parts.get(name) != value and not (name == "the diff" and changes[0]):
            variables = _differing(then.variables, now.variables) if name == "the environment" else ""
            changes.append(f"{name} ({variables})" if variables else name)
    if any(changes):
        return f"since the last run, this changed: {'; '.join(filter(None, changes))}"
    return f"the last run was not kept: {then.not_kept}" if then.not_kept else "its entry is gone from the cache"
