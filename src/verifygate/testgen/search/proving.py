"""The proofs that a drafted test must pass before anybody sees it."""

import functools
import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from verifygate.model.evidence import Mutant
from verifygate.testgen.search.bench import PACKAGE, Searcher
from verifygate.testgen.search.inside.guard import CLOCK_SHIFT
from verifygate.testgen.search.outcome import GuardedRun, GuardStop
from verifygate.testgen.search.writing import Files, NewTest

# The order of a set of two strings is the same under all of these once in 256 times.
_HASH_SEEDS = range(1, 9)
ZONES = ("UTC0", "AAA-13", "BBB11", "CCC-5:30")
_ONE_TEST_SECONDS = 60
_RUNS_TO_CLEAR = 3
_ELSEWHERE = {
    "USER": "other",
    "LOGNAME": "other",
    "TZ": "DDD-9",
    "PYTHONHASHSEED": "99",
    "COLUMNS": "57",
    "TERM": "dumb",
}
_ELSEWHERE |= {"LC_ALL": "C", "LANG": "de_DE", "LANGUAGE": "de", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@dataclass(frozen=True)
class Refusal:
    test: NewTest
    reason: str
    trip: GuardStop | None = None


class Prover:
    """Each proof returns the tests that passed it; the others are added to `refused`.

    `options` go to pytest in the runs under the guard.
    """

    def __init__(self, bench: Searcher, files: Files, options: Sequence[str] = ()) -> None:
        self.bench = bench
        self.files = files
        self.options = options
        self.refused: list[Refusal] = []

    def _lay(self, tests: Sequence[NewTest], wrong: bool = False) -> None:
        self.bench.snapshot.restore()
        for path, content in self.files.contents(tests, wrong).items():
            self.bench.snapshot.write(path, content)

    def _guarded(self, tests: Sequence[NewTest], wrong: bool, reason: str) -> list[NewTest]:
        kept = set()
        for allow in dict.fromkeys(test.target.allow for test in tests):
            batch = [test for test in tests if test.target.allow == allow]
            self._lay(batch, wrong)
            run = self.bench.pytest([*self.options, *(test.id for test in batch)], allow, confined=True)
            for test in batch:
                refusal = _judge(run, test, "failed" if wrong else "passed", reason)
                if refusal:
                    self.refused.append(refusal)
                else:
                    kept.add(test)
        return [test for test in tests if test in kept]

    def red_when_wrong(self, tests: Sequence[NewTest]) -> list[NewTest]:
        return self._guarded(tests, True, "it passes with a wrong expected value")

    def green(self, tests: Sequence[NewTest]) -> list[NewTest]:
        return self._guarded(tests, False, "it does not pass under pytest")

    def red_on(self, mutant: Mutant, *tests: NewTest) -> bool:
        """One of them, with the mutant written into its file. A trip or a hang is not a red."""
        self._lay(tests)
        test = tests[0]
        self.bench.snapshot.write(mutant.path, test.target.source.with_mutant(mutant))
        run = self.bench.pytest(
            [*self.options, *(one.id for one in tests)], test.target.allow, seconds=_ONE_TEST_SECONDS, confined=True
        )
        return run.armed and not run.trips and (bool(run.unbuilt) or any(r.outcome == "failed" for r in run.results))

    def elsewhere(self, tests: Sequence[NewTest], other: Searcher) -> list[NewTest]:
        """With no guard, in another folder, and as another user with another home, language and terminal."""
        if not tests:
            return []
        other.snapshot.write_all(self.files.contents(tests))
        run = other.pytest([*self.options, *(test.id for test in tests)], None, env=_ELSEWHERE, confined=True)
        passed = {result.name for result in run.results if result.outcome == "passed"} - {r.name for r in run.failures}
        reason = "its result depends on the folder, the home, the user, the locale or the terminal"
        self.refused += [Refusal(test, reason) for test in tests if test.name not in passed]
        return [test for test in tests if test.name in passed]

    def stable(self, tests: Sequence[NewTest]) -> list[NewTest]:
        """In fresh processes with other hash seeds, time zones and dates, forwards and backwards."""
        self.bench.snapshot.restore()
        kept = list(tests)
        for seed in _HASH_SEEDS if kept else ():
            order, out = kept[:: 1 if seed % 2 else -1], self.bench.new_path()
            job = {
                "replay": [{"imports": test.draft.imports, "body": test.draft.body} for test in order],
                "allow": sorted({group for test in order for group in test.target.allow}),
                "clock_shift": seed * CLOCK_SHIFT,
                "scratch": str(self.bench.new_path()),
                "out": str(out),
            }
            env = {"PYTHONHASHSEED": str(seed), "TZ": ZONES[seed % len(ZONES)]}
            self.bench.python(["-m", f"{PACKAGE}.explorer", str(self.bench.job(job))], env)
            passed = dict(zip(order, json.loads(out.read_text()) if out.exists() else (), strict=False))
            reason = "its result depends on the hash seed, the date, the time zone or the order of tests"
            self.refused += [Refusal(test, reason) for test in kept if not passed.get(test)]
            kept = [test for test in kept if passed.get(test)]
        return kept

    def harmless(self, tests: Sequence[NewTest], suite: Sequence[str], allow: Sequence[str] | None) -> list[NewTest]:
        """Run before the tests that `suite` selects, they pass, and so does each of those that passes without them."""

        def run(these: Sequence[NewTest], selection: Sequence[str]) -> GuardedRun:
            self._lay(these)
            return self.bench.pytest(selection, allow, first={test.path for test in these}, confined=allow is not None)

        def broken(done: GuardedRun) -> set[str]:
            return {result.test for result in done.failures} | (
                {"the run"} if done.unbuilt or not done.finished else set()
            )

        def failures(these: Sequence[NewTest]) -> set[str]:
            return broken(run(these, suite))

        def sift(these: list[NewTest]) -> list[NewTest]:
            files = sorted({victim.partition("::")[0] for victim in victims} | {test.path for test in these})
            selection = suite if "the run" in victims else files
            if not broken(run(these, selection)) & victims:
                return these
            if len(these) == 1:
                self.refused.append(Refusal(these[0], f"it leaves state behind that breaks {min(victims)}"))
                return []
            return sift(these[: len(these) // 2]) + sift(these[len(these) // 2 :])

        kept = list(tests)
        already: set[str] | None = None
        while kept:
            done = run(kept, suite)
            failed = {result.name for result in done.failures} & {test.name for test in kept}
            victims = {test for test in broken(done) if test.rpartition("::")[2] not in failed}
            if victims and already is None:
                laid = {test.path for test in kept if not (self.bench.lab.tree.root / test.path).exists()}
                already = broken(run([], [word for word in suite if word not in laid]))
            victims = repeated(victims - (already or set()), functools.partial(failures, kept))
            passed = {result.name for result in done.results if result.outcome == "passed"} - failed
            fewer = sift(kept) if victims else [test for test in kept if test.name in passed]
            if not victims and len(fewer) == len(kept):
                break
            if not victims or len(fewer) == len(kept):
                fewer = [] if victims else fewer
                self.refused += [Refusal(t, "the project's tests do not pass with it") for t in kept if t not in fewer]
            kept = fewer
        return kept


def repeated(failed: set[str], again: Callable[[], set[str]], edited: Collection[str] = ()) -> set[str]:
    """A test that fails once and then keeps passing is flaky by itself, unless it is one that was `edited`."""
    blamed = {name for name in failed if any(name.partition("[")[0] in test for test in edited)}
    for _ in range(_RUNS_TO_CLEAR):
        blamed |= failed & again() if failed - blamed else set()
    return blamed


def _judge(run: GuardedRun, test: NewTest, wanted: str, reason: str) -> Refusal | None:
    trip = next((trip for trip in run.trips if not trip.test or trip.test.endswith(f"::{test.name}")), None)
    outcomes = [result.outcome for result in run.results if result.name == test.name]
    if trip:
        return Refusal(test, f"the guard tripped on {trip}", trip)
    if not run.armed or not outcomes:
        said = (run.unbuilt or [run.output])[0].strip().rpartition("\n")[2]
        return Refusal(test, f"pytest did not run it{'' if run.armed else ' under the guard'}: {said}")
    errors = re.findall(r"(?m)^E +(.{1,120})", "\n".join(r.output for r in run.results if r.name == test.name))
    return None if outcomes == [wanted] else Refusal(test, reason + "".join(f" ({error})" for error in errors[:1]))
