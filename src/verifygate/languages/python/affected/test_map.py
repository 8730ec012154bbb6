"""What each test of a whole run ran and read, in one file that holds nothing of the machine or the folder."""

import contextlib
import gzip
import json
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from verifygate.errors import VerifygateError
from verifygate.files import reader, state_folder, write_atomic
from verifygate.lab.cache import own_digest, short_digests, stable_variables, system_digest
from verifygate.languages.base import Doubt, Request
from verifygate.languages.python.affected.earlier_tree import EarlierTree
from verifygate.languages.python.coverage_map import CoverageMap
from verifygate.languages.python.runner.project import PytestProject
from verifygate.model.evidence import Outcome
from verifygate.model.ids import digest
from verifygate.probe.calls import UNFOLLOWED, Calls

_FOR_THE_RUNNER = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "DJANGO_SETTINGS_MODULE")


@dataclass(frozen=True)
class Family:
    """The cases of one test: their joined footprint, and how many there are and were skipped."""

    ran: str
    cases: int = 1
    skipped: int = 0
    failed: bool = False


@dataclass(frozen=True)
class Surroundings:
    """A map holds only while its `parts` do. A skipped test may run on another `system`."""

    parts: dict[str, str]
    system: str
    variables: dict[str, str]

    @classmethod
    def of(cls, request: Request, project: PytestProject) -> "Surroundings":
        variables = stable_variables(request.lab.environment)
        parts = {
            "Python or its packages": digest(sys.platform, project.interpreter.version[:2], list(_packages(project))),
            "the way to run the tests": digest(project.way, [variables.get(name) for name in _FOR_THE_RUNNER]),
            "verifygate itself": own_digest(),
        }
        system = digest(system_digest(variables), request.options.stage, request.options.no_network)
        return cls(parts, system, short_digests(variables))


@dataclass(frozen=True)
class TestMap:
    """`tests` are by file. The `unfollowed` modules were loaded before anything could follow them."""

    __test__ = False

    surroundings: Surroundings
    tree: EarlierTree
    calls: Calls
    tests: dict[str, dict[str, Family]]
    unfollowed: list[str]


def keys_in(footprint: str) -> set[str]:
    return {footprint[at : at + len(UNFOLLOWED)] for at in range(0, len(footprint), len(UNFOLLOWED))}


def _packages(project: PytestProject) -> Iterator[str]:
    """One that was installed from a folder may take its version from the commit."""
    for entry in (entry for entry in project.interpreter.installed if entry.suffix in (".dist-info", ".egg-info")):
        is_local = b'"dir_info"' in (reader(entry)("direct_url.json") or b"")
        yield entry.name.partition("-")[0] if is_local else entry.name


def _file(root: Path, project: PytestProject) -> Path:
    return root / ".verifygate" / "map" / f"{digest(project.folder) if project.folder else 'root'}.json.gz"


def load_map(request: Request, project: PytestProject) -> TestMap:
    if request.tracks_our_state:
        raise Doubt("git tracks .verifygate/, so the change could have brought its own map")
    try:
        return msgspec.convert(json.loads(gzip.decompress(_file(request.change.root, project).read_bytes())), TestMap)
    except FileNotFoundError:
        raise Doubt("no earlier run has left a map") from None
    except (OSError, EOFError, ValueError, zlib.error, msgspec.ValidationError):
        raise Doubt("the map is damaged, or of another release") from None


def why_no_map(coverage: CoverageMap) -> str:
    """Empty if a run of the whole suite shows what each test ran."""
    run = coverage.baseline.run
    if not run.finished or run.errors or run.foreign:
        return "the suite did not load and run as a whole"
    if coverage.at_import.executes:
        return "another Python ran while the tests were loaded"
    return "" if coverage.calls else "the tests' calls could not be followed"


def save_map(request: Request, project: PytestProject, coverage: CoverageMap) -> None:
    if (calls := coverage.calls) is None or why_no_map(coverage) or request.tracks_our_state:
        return
    grouped = defaultdict(list)
    for item in coverage.collected.items:
        grouped[item.file, item.family].append(item)
    tests: dict[str, dict[str, Family]] = defaultdict(dict)
    for (file, family), items in grouped.items():
        cases = [coverage.results.get(item.id) for item in items]
        footprints = {one.reached.ran if one and one.observed else UNFOLLOWED for one in cases}
        footprints.update(calls.teardowns.get(name, "") for name in items[0].fixtures)
        skipped = sum(one.outcome is Outcome.SKIPPED for one in cases if one)
        failed = any(one.failed or one.id in coverage.baseline.doubts.flaky for one in cases if one)
        tests[file][family] = Family("".join(sorted(keys_in("".join(footprints)))), len(cases), skipped, failed)
    unfollowed = sorted(set(coverage.provenance.loaded).difference(calls.modules))
    made = TestMap(Surroundings.of(request, project), EarlierTree.of(request), calls, tests, unfollowed)
    with contextlib.suppress(VerifygateError):  # a full disk costs only the next run's time
        state_folder(request.change.root)
        packed = gzip.compress(json.dumps(msgspec.to_builtins(made)).encode(), compresslevel=3, mtime=0)
        write_atomic(_file(request.change.root, project), packed)
