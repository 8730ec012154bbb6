"""`python -m _verifygate_witness.explorer JOB`: search for tests of some units of one module, under the guard.

The job's targets each have a `name`, the `span` of their lines, the `entries` that lead to them, their `constants`
and those that are `compared`, `hints` for each parameter with the `imports` that those need, `mutants`, and the spans
to `cover`. One line of JSON is written for each. A job with tests to `replay` runs only those.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import json
import os
import sys
import tokenize
import warnings
from typing import Any

from . import forks
from .cases import STANDARD_IMPORTS, Scenario
from .choose import choose
from .confine import confine
from .examples import documented_cases
from .guard import Guard
from .hooks import arm
from .mutants import LoadedProject
from .observe import PASSED, Describer
from .search import Search, observe_all

_ZONES = ("/usr/share/zoneinfo", "/etc/localtime", "/etc/timezone")
_TELLING_LENGTH = 6  # a shorter value of a variable may be in a result by chance


def _load(job: dict[str, Any], observer: Describer, project: LoadedProject) -> dict[str, Any]:
    """Empty if the module has loaded, and otherwise what stands in the way."""
    problem = ""
    try:
        with project.importing():
            loaded = importlib.import_module(job["module"]).__file__ or ""
        if os.path.realpath(loaded) != job["file"]:
            problem = f"the name {job['module']} leads to another file, {loaded}"
    except BaseException as error:
        problem = f"importing {job['module']} fails with {type(error).__name__}: {error}"
    if observer.trips:
        return {"trips": {group: f"{what}, at import" for group, what in reversed(observer.trips)}}
    return {"problem": problem} if problem else {}


def _preload(cases: list[Scenario], observer: Describer, project: LoadedProject) -> list[Scenario]:
    """Import once what every child would. A case whose imports fail or trip is left out."""
    broken = set()
    for statement in sorted({line for case in cases for line in case.imports}):
        try:
            with project.importing():
                exec(statement, {})
        except BaseException:
            broken.add(statement)
        if observer.trips:
            broken.add(statement)
            observer.trips.clear()
    return [case for case in cases if broken.isdisjoint(case.imports)]


def _lines(targets: list[dict[str, Any]]) -> set[int] | None:
    spans = [target["span"] for target in targets]
    return {line for first, last in spans for line in range(first, last + 1)} if all(spans) else None


def _explore(job: dict[str, Any], observer: Describer, project: LoadedProject) -> None:
    def write(facts: dict[str, Any]) -> None:
        with open(job["out"], "a", encoding="utf-8") as out:
            out.write(json.dumps(facts) + "\n")

    obstacle = _load(job, observer, project)
    if obstacle:
        for target in job["targets"]:
            write({"name": target["name"], **obstacle})
        return
    with tokenize.open(job["file"]) as file:
        tree = ast.parse(file.read())
    words = {entry[1].split(".")[0] for target in job["targets"] for entry in target["entries"]}
    shown = documented_cases(sys.modules[job["module"]], tree)
    cases = [case for case in shown if any(word in case.text for word in words)]
    recorded, modes = ([Scenario(tuple(one[0]), tuple(one[1])) for one in job[kind]] for kind in ("seeds", "modes"))
    cases, modes = (_preload(list(dict.fromkeys(own)), observer, project) for own in ([*cases, *recorded], modes))
    for target in job["targets"]:
        wanted = [Scenario((line,), ()) for line in target["imports"]]
        target["imports"] = [case.imports[0] for case in _preload(wanted, observer, project)]
    observer.places += tuple(value for value in observer.guard.imported_values if len(value) >= _TELLING_LENGTH)
    project.index([job["file"]])
    observer.wanted = _lines(job["targets"])
    seeds = observe_all(observer, cases)
    for target in job["targets"]:
        target.update(file=job["file"], module=job["module"], smallest=job["smallest"])
        observer.wanted = _lines([target])
        search = Search(observer, project, target, job["seconds"])
        search.variations.modes = modes
        search.run(seeds, job["inputs"], stop_on_trip=not job["smallest"])
        late = search.elapsed() > search.deadline
        misused = sorted(key for key, (pin, _) in search.killers.items() if pin.misuse)
        search.killers = {key: killer for key, killer in search.killers.items() if key not in misused}
        tests = choose(search, job["smallest"]) if job["smallest"] or not search.trips_itself else []
        reason = search.reasons.most_common(1)[0][0] if search.reasons else ""
        facts = {"inputs": search.inputs, "tried": search.tried, "trips": search.trips, "declined": reason}
        # A path that only some inputs lead to is of the search's own making.
        facts["stray"] = next((path for path, count in search.strays.items() if 2 * count > search.inputs), "")
        write({"name": target["name"], "tests": tests, "late": late, "misused": misused, **facts})


def _replay(job: dict[str, Any], observer: Describer) -> None:
    tests = [(tuple(test["imports"]), tuple(test["body"])) for test in job["replay"]]
    for statement in sorted({line for imports, _ in tests for line in imports}):
        with contextlib.suppress(BaseException):
            exec(statement, {})
    outcomes = forks.each(lambda test: observer.run(*test), tests, observer.enter, cpu=2.0)
    with open(job["out"], "w", encoding="utf-8") as out:
        json.dump([outcome == PASSED for outcome in outcomes], out)


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        job = json.load(file)
    exec("\n".join(STANDARD_IMPORTS), {})
    warnings.simplefilter("ignore")
    guard = Guard(job["root"], job["allow"], lambda group, what, place: None)
    libraries = (sys.prefix, sys.base_prefix, *(path for path in sys.path if path.endswith("-packages")))
    guard.readable = tuple(os.path.join(os.path.realpath(path), "") for path in (*libraries, *_ZONES))
    guard.fence, guard.at_import = guard.root, tuple(job["confined"])
    confine(job["confined"])
    observer = Describer(guard, [job.get("file", "")], job["scratch"])
    unguarded = arm(guard)
    if unguarded:
        sys.exit(f"the guard could not be armed for: {', '.join(unguarded)}")
    guard.clock_shift = job.get("clock_shift", 0)
    if "replay" in job:
        _replay(job, observer)
    else:
        _explore(job, observer, LoadedProject(guard))
    os._exit(0)  # threads that the project started at import may never end


if __name__ == "__main__":
    main()
