"""The tests that a change can reach: through what it edits, and through all that has changed since the map was made."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from verifygate.files import Read
from verifygate.languages.base import Doubt
from verifygate.languages.paths import PROSE, PYTEST_SETTINGS
from verifygate.languages.python.affected.mentions import module_name
from verifygate.languages.python.affected.spread import Spread
from verifygate.languages.python.affected.test_map import Family, Surroundings, TestMap, keys_in
from verifygate.languages.python.source.changed_code import ChangedCode
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.ignored_code import quiet_reason
from verifygate.probe.calls import DATA, UNFOLLOWED, key_of
from verifygate.probe.messages import LeftOut


@dataclass(frozen=True)
class Now:
    """Today's tree. `edited` are the change's files and `codes` its statements. `then` reads the map's tree."""

    code: Codebase
    digests: Mapping[str, str]
    surroundings: Surroundings
    edited: Sequence[str]
    codes: Sequence[ChangedCode]
    then: Read


@dataclass(frozen=True)
class Affected:
    """`chosen` are the map's tests that run, and `spared` counts the cases of the others."""

    left_out: LeftOut
    chosen: Mapping[str, Family]
    spared: int


def select(known: TestMap, now: Now) -> Affected:
    """Raises `Doubt` where every test must run."""
    for part, value in now.surroundings.parts.items():
        if known.surroundings.parts.get(part) != value:
            raise Doubt(f"this has changed since the map was made: {part}")
    since = known.tree.differing(now.digests)
    spread = Spread(known, now.code, [path for path in since if path not in known.tree.digests])
    for path in dict.fromkeys((*since, *now.edited)):
        if posixpath.basename(path) == "conftest.py" or path in known.unfollowed:
            raise Doubt(f"{path} has changed")
        spread.function(f"{path}:{DATA}")
        if path in known.tests or (path.endswith(".py") and now.code.roles.is_test_module(path)):
            spread.files.add(path)
    _since_the_map(known, now, since, spread)
    _of_the_change(now.codes, spread)
    variables = known.surroundings.variables.items() ^ now.surroundings.variables.items()
    spread.name((name for name, _ in variables), "environ")
    spread.name((name for name, _ in variables), "getenv")
    spread.settle()
    return _affected(known, now, spread, [path for path in since if path in known.calls.modules])


def _since_the_map(known: TestMap, now: Now, since: Sequence[str], spread: Spread) -> None:
    edited = set(since)
    then = Codebase(known.tree.digests, lambda path: (now.then if path in edited else now.code.read)(path))
    data = [name.removesuffix(f":{DATA}") for name in known.calls.callers if name.endswith(DATA)]
    for path in since:
        is_there, was_there = path in now.digests, path in known.tree.digests
        # Whoever reads the files of a folder may list it.
        kin = [other for other in data if _kind(other) == _kind(path)] if is_there != was_there else []
        for other in kin:
            spread.function(f"{other}:{DATA}")
        if path.endswith(".py"):
            _python_file(path, then, now, known, since, spread)
        elif posixpath.basename(path) in PYTEST_SETTINGS:
            raise Doubt(f"{path} has changed")
        elif not (kin or path in data or path in known.tests or (is_there and _is_for_people(path, now.code))):
            raise Doubt(f"{path} has changed, and no test was seen to read it")


def _python_file(path: str, then: Codebase, now: Now, known: TestMap, since: Sequence[str], spread: Spread) -> None:
    """One that no test loaded counts only if it is new."""
    is_new, code = path not in then, now.code
    if code.roles.is_test_module(path) if is_new else path not in known.calls.modules:
        return
    importers = (other for other in since if other != path and other.endswith(".py"))
    if is_new and not any(module_name(path).encode() in (code.read(other) or b"") for other in importers):
        if code.roles.aside_by_place(path) and _kind(path) not in map(_kind, known.calls.modules):
            return
        raise Doubt(f"nothing imports the new {path} by name")
    old, new = then.module(path), code.module(path)
    if (old is None and not is_new) or (new is None and path in code):
        raise Doubt(f"{path} does not parse")
    if new is None:
        spread.unimportable(path)
    spread.edit(old, new)


def _kind(path: str) -> tuple[str, str]:
    return path.rpartition("/")[0].partition("/")[0], posixpath.splitext(path)[1]


def _is_for_people(path: str, code: Codebase) -> bool:
    is_a_notice = posixpath.basename(path).partition(".")[0].isupper()  # LICENSE, CHANGES.txt
    is_aside = not code.roles.is_test(path) and bool(code.roles.aside_by_place(path))
    return path.endswith(PROSE) or is_a_notice or is_aside or posixpath.basename(path).startswith(".git")


def _of_the_change(codes: Sequence[ChangedCode], spread: Spread) -> None:
    """Its rows and mutants need their tests, even where the map's run has seen this very code."""
    for code in codes:
        for function in code.functions:
            spread.body(code.source, function.unit)
        for side, statements in ((code.new, code.statements), (code.old, code.removed)):
            for one in statements if side else ():
                assert side is not None
                if one.function in (None, one) and not quiet_reason(side.source, one):
                    spread.statement(side.source, one)


def _affected(known: TestMap, now: Now, spread: Spread, edited_modules: Sequence[str]) -> Affected:
    keys, is_elsewhere = (
        {UNFOLLOWED, *map(key_of, spread.functions)},
        known.surroundings.system != now.surroundings.system,
    )
    present = {file: tests for file, tests in known.tests.items() if file in now.digests}
    families = {name: family for tests in present.values() for name, family in tests.items()}
    whole = {name for file in spread.files for name in present.get(file, ())}
    chosen = set(whole)
    for name, family in families.items():
        if family.failed or (family.skipped and is_elsewhere) or not keys.isdisjoint(keys_in(family.ran)):
            chosen.add(name)
    # An edited file may have lost the tests that the map knows of.
    steady = {name: family for name, family in families.items() if name not in whole}
    chosen.update(_witnesses(known, steady or families, chosen, edited_modules))
    unneeded = (file for file, tests in present.items() if chosen.isdisjoint(tests) and file not in spread.files)
    files = [] if spread.loads_everything else list(unneeded)
    others = sorted(name for file in present.keys() - files for name in present[file] if name not in chosen)
    spared = sum(family.cases for name, family in families.items() if name not in chosen)
    return Affected(LeftOut(tuple(files), tuple(others)), {name: families[name] for name in chosen}, spared)


def _witnesses(
    known: TestMap, families: Mapping[str, Family], chosen: set[str], edited_modules: Sequence[str]
) -> Iterator[str]:
    """Some test must show that each edited module still loads, and one that the suite still starts."""
    passing = [name for name, family in families.items() if not (family.skipped or family.failed)]
    for path in (path for path in edited_modules if path not in known.tests):
        keys = [key_of(name) for name in known.calls.callers if name.startswith(f"{path}:")]
        users = (name for name in sorted(passing, key=lambda name: name not in chosen))
        if witness := next((name for name in users if any(key in families[name].ran for key in keys)), None):
            yield witness
        elif not chosen:
            raise Doubt(f"{path} has changed, and the map does not say which tests load it")
    if chosen.isdisjoint(passing):
        yield from passing[:1]
