"""The engine's requests as the probe's jobs, by what the watched run showed of each case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from verifygate.engine.baseline import LOOKS_AT_STATE
from verifygate.engine.runner import Mutation, Parent, RunRequest, Seconds
from verifygate.languages.python.runner.prerequisites import Prerequisites
from verifygate.languages.python.runner.results import PytestRun
from verifygate.probe.messages import Added, Item, Job, Swap


class Jobs:
    """The ids of the cases that are `unsteady` differ in every process."""

    def __init__(self, watched: PytestRun) -> None:
        self.watched, self.prerequisites = watched, Prerequisites(watched)
        self.items: dict[str, Item] = {}
        self.unsteady: set[str] = set()
        self._places: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for item in watched.collected.items if watched.collected else ():
            self.items.setdefault(item.id, item)
            self._places.setdefault(item.id, seen[item.family])
            seen[item.family] += 1

    def job(self, request: RunRequest, blank: Job, added: Added) -> Job:
        bounds, edit, tests = request.bounds, request.edit, request.tests
        swap = edit.swap if isinstance(edit, Mutation) and request.route.preloaded else None
        job = replace(
            blank,
            loading=bounds.loading if bounds else blank.loading,
            limits=dict(bounds.tests) if bounds else {},
            memory=bounds.memory_mb << 20 if bounds else None,
            tests=None if tests is None else [(name, self._places.get(name, -1)) for name in tests],
            skip=sorted(request.skip),
            files=request.files or (),
            swap=swap if isinstance(swap, Swap) else None,
            shuffle=request.shuffle,
            functions=self._functions(tests) if tests and request.files else (),
            arrange=tests is not None and not self.prerequisites.any_order,
            chance=request.chance,
            checkpoints=request.checkpoints,
            looks=LOOKS_AT_STATE if request.watch else 0,
            stop_at_failure=request.stop_at_failure,
            watch=request.watch,
            describe=request.describe,
            explain=request.explain,
            until=sorted(request.until),
            follow=blank.follow if request.watch or isinstance(edit, Mutation) or (bounds and not edit) else 0,
        )
        if edit is not Parent.WITH_NEW_TESTS:
            return job
        items = [self.items[name] for name in tests or ()]
        doctests = {item.id: item.doctest for item in items if item.doctest is not None}
        # On the parent, another case in the same place is another case, unless its id says nothing.
        places = {name: self._places[name] for name in self.unsteady}
        cases = [(item.id, places.get(item.id, -1)) for item in items if item.doctest is None]
        return replace(job, added=added, doctests=doctests, tests=cases)

    def with_prerequisites(self, request: RunRequest) -> RunRequest:
        """Those known so far."""
        tests = self.prerequisites.before(request.tests or ())
        if tests == (request.tests or ()):
            return request
        more = set(tests).difference(request.tests or ())
        took = (result for result in self.watched.results if result.id in more)
        limits = tuple((one.id, Seconds(5 + 10 * one.took.cpu, 10 + 10 * one.took.wall)) for one in took)
        return replace(
            request,
            tests=tests,
            files=request.files and tuple(sorted({*request.files, *(self.items[name].file for name in more)})),
            bounds=request.bounds and replace(request.bounds, tests=request.bounds.tests + limits),
            checkpoints=request.checkpoints and (*request.checkpoints, len(tests) - 1),
        )

    def _functions(self, tests: Sequence[str]) -> list[str]:
        """The names to collect; none, and so all, if a plugin makes these tests of something else than a function."""
        items = [self.items[name] for name in tests if name in self.items]
        names = [item.family.rpartition("::")[2] for item in items]
        is_plain = all(item.function.rpartition(".")[2] == name for item, name in zip(items, names, strict=True))
        nested = any("<locals>" in item.function for item in items)
        return sorted(set(names)) if is_plain and not nested and len(items) == len(tests) else []
