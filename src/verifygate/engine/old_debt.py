"""Old debt: what the change did not edit, and what fails on the parent in the same way.

The parent runs its suite, as far as those tests, by the project's own command.
A test that fails there only alone is no excuse.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from verifygate.engine.baseline import Baseline
from verifygate.engine.pool import Pool
from verifygate.engine.runner import Parent, RunRequest, RunResult
from verifygate.model.evidence import Failure
from verifygate.model.ids import digest

TRIES = 8
# More failures than this are not all chance, and are not worth repeating.
MOST_REPEATED = 3
_ERROR = re.compile(r"^E +(\S.*)", re.MULTILINE)
_STATEMENT = re.compile(r"^\S+:\d+: in \S+\n +(\S.*)", re.MULTILINE)
# Addresses, times taken, line numbers, and the folders of a path.
_INCIDENTAL = re.compile(r"0x[0-9a-f]{6,}|\b\d+(?:\.\d+)? ?m?s\b|(?<=\w):\d+\b|(?<=line )\d+|(?<!\w)/[^\s'\"]*/")


def way_of_failing(output: str) -> tuple[str, ...]:
    """The words of what was raised and of the test's statement that met it; unmarked, those of all the output."""
    marked = [*_ERROR.findall(output), *_STATEMENT.findall(output)[:1]]
    return tuple(re.findall(r"\w+|\S", _INCIDENTAL.sub("", "\n".join(marked) or output)))


def old_debt(pool: Pool, baseline: Baseline, edited: Collection[str]) -> frozenset[str]:
    """Of the failing tests, and of the files that do not load. `edited` names tests and files."""
    paths = {error.test: error.path for error in baseline.run.errors}
    today = {name: way for name, way in _failures(baseline.run).items() if paths.get(name, name) not in edited}
    if not today or _is_still_failing(pool, baseline, today):
        return frozenset(today)
    until = frozenset(today if today.keys() <= baseline.results.keys() else ())
    whole = RunRequest(baseline.routes[-1], edit=Parent.AS_IT_WAS, explain=True, until=until)
    then = _failures(pool.run_to_the_end(whole))
    old = {name for name in today if then.get(name) == today[name]}
    pool.old_failures.update(digest(name, today[name]) for name in old)
    tests = [name for name in today if name in baseline.results and name not in old]
    # The same kind of error in other words: they may name a time, a port or a worker.
    reworded = [name for name in tests if name in then and then[name][:1] == today[name][:1]]
    old.update(_same_but_for_noise(pool, baseline, reworded) if reworded else ())
    passed = [name for name in tests if name not in then]
    old.update(name for name in passed if len(passed) <= MOST_REPEATED and _is_old_and_flaky(pool, baseline, name))
    return frozenset(old)


def _is_still_failing(pool: Pool, baseline: Baseline, today: Mapping[str, tuple[str, ...]]) -> bool:
    """Whether the parent's suite is known to fail so, and these tests alone show that no cause outside has gone."""
    if not pool.old_failures.issuperset(digest(*failure) for failure in today.items()):
        return False
    request = replace(baseline.request(baseline.routes[-1], today), edit=Parent.AS_IT_WAS, explain=True)
    return today.keys() <= baseline.results.keys() and _failures(pool.run_to_the_end(request)) == today


def is_as_it_was(pool: Pool, debt: Sequence[Failure]) -> bool:
    """Whether the old debt of an earlier check fails in the same way, today and on the parent.

    Its cause may lie outside the repository, and be gone.
    """
    known = {failure.test: way_of_failing(failure.output) for failure in debt}
    files = tuple(sorted({failure.path for failure in debt}))
    today = RunRequest(pool.runner.routes[-1], tuple(known), files=files, explain=True)
    runs = [pool.submit(pool.run_to_the_end, request) for request in (today, replace(today, edit=Parent.AS_IT_WAS))]
    return all(_failures(run.result()) == known for run in runs)


def flaky_on_the_parent(pool: Pool, baseline: Baseline, test: str) -> bool:
    return _wavers(pool, replace(baseline.request(baseline.routes[-1], [test]), edit=Parent.AS_IT_WAS), test)


def _is_old_and_flaky(pool: Pool, baseline: Baseline, test: str) -> bool:
    request = baseline.request(baseline.routes[-1], [test])
    return _wavers(pool, request, test) and flaky_on_the_parent(pool, baseline, test)


def _wavers(pool: Pool, request: RunRequest, test: str) -> bool:
    seen = set()
    for seed in range(TRIES):
        seen.add(pool.run(replace(request, chance=seed), alone=True).failed(test))
        if len(seen) > 1:
            return True
    return False


def _failures(run: RunResult) -> dict[str, tuple[str, ...]]:
    """A run that loaded code from outside its snapshot shows nothing."""
    outputs = {result.id: result.output for result in run.results if result.failed}
    outputs |= {error.test: error.output for error in run.errors}
    return {} if run.foreign else {name: way_of_failing(output) for name, output in outputs.items()}


def _same_but_for_noise(pool: Pool, baseline: Baseline, tests: Sequence[str]) -> Iterator[str]:
    """Noise is what differs between two runs on the parent. Today's goes between them, so a clock is noise too."""
    control = replace(baseline.request(baseline.routes[-1], tests), explain=True)
    trial = replace(control, edit=Parent.AS_IT_WAS)
    before, today, after = (_failures(pool.run_to_the_end(request)) for request in (trial, control, trial))
    for name in before.keys() & today.keys() & after.keys():
        first, now, last = before[name], today[name], after[name]
        is_aligned = len(first) == len(now) == len(last)
        if is_aligned and all(word == now[at] or word != last[at] for at, word in enumerate(first)):
            yield name
