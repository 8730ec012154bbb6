"""What has been edited since the last check, and which tests that leaves worth running."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from verifygate.files import Read
from verifygate.lab.tree import is_record
from verifygate.languages.paths import PROSE, Roles
from verifygate.languages.suffixes import is_code


@dataclass(frozen=True)
class Edits:
    """`records` are waivers and the like, and `source` is what the verdicts rest on. A test may read the `others`."""

    tests: tuple[str, ...] = ()
    records: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


def edits_between(then: Mapping[str, str], now: Mapping[str, str], roles: Roles, loose: Collection[str]) -> Edits:
    """Prose is not source, and nor is a `loose` file that is not code: that is where reports get saved."""
    paths = sorted(path for path in {*then, *now} if then.get(path) != now.get(path))
    records = [path for path in paths if is_record(path)]
    tests = [path for path in paths if roles.is_test(path)]
    rest = [path for path in paths if path not in records and path not in tests]
    source = [path for path in rest if not path.endswith(PROSE) and (is_code(path) or path not in loose)]
    return Edits(tuple(tests), tuple(records), tuple(source), tuple(path for path in rest if path not in source))


def needless(edited: Sequence[str], paths: Sequence[str], roles: Roles, read: Read) -> tuple[str, ...]:
    """The Python test files that can catch nothing new. None, if a fixture, a helper or data was edited.

    One that names an edited file may inherit from it, and one of the same name may clash with it.
    """
    if not edited or not all(map(roles.is_test_module, edited)):
        return ()
    stems = [PurePosixPath(path).stem.encode(errors="replace") for path in edited]
    names = {PurePosixPath(path).name for path in edited}
    others = (path for path in paths if roles.is_test_module(path) and PurePosixPath(path).name not in names)
    return tuple(path for path in others if not any(stem in (read(path) or b"") for stem in stems))
