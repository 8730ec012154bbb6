"""Break sampled lines, and compare the failures that `--affected` reports with those of the whole suite."""

import gzip
import json
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
from measure import GATE, heading, measure, row
from pairs import build_pair, call, load_pairs

from verifygate.files import reader
from verifygate.languages.base import Doubt
from verifygate.languages.python.affected.selection import Now, select
from verifygate.languages.python.affected.test_map import TestMap
from verifygate.languages.python.mutators.own import condition_edits, statement_edits
from verifygate.languages.python.mutators.table import table_edits
from verifygate.languages.python.source.codebase import Codebase
from verifygate.languages.python.source.file import read_source

_SECONDS = 600
_CASES = ("cachetools", "flask", "humanize", "marshmallow", "sqlparse")


def breaks(repo: Path, seed: int) -> Iterator[tuple[str, int, str]]:
    """A file, a line, and the file's text with one mutant on that line. Every statement is as likely as any other."""
    paths = call("git", "ls-files", "src/*.py", f"{repo.name}/*.py", cwd=repo).split()
    sources = [read_source(path, (repo / path).read_bytes()) for path in paths]
    places = [(source, one) for source in sources for top in source.statements for one in top.walk()]
    chance = random.Random(seed)
    for source, statement in chance.sample(places, len(places)):
        edits = [*statement_edits(source, statement), *condition_edits(source, statement.node)]
        edits += [edit for node in (statement.node, *statement.header_nodes()) for edit in table_edits(source, node)]
        if edits:
            edit = chance.choice(edits)
            yield source.path, statement.first_line, source.text[: edit.start] + edit.text + source.text[edit.end :]


def failing(repo: Path, without: Collection[str] = ()) -> set[str] | None:
    """By plain pytest. None if the suite does not end; a file that does not load is named as a test is."""
    with tempfile.NamedTemporaryFile() as log:
        command = "python -B -m pytest -q -rfE --tb=no --color=no --assert=plain --continue-on-collection-errors"
        options = [f"--deselect={test}" for test in without]
        status = measure(["sh", "-c", f'{command} "$@" > "$0"', log.name, *options], repo, 20).status
        names = set(re.findall(r"^(?:FAILED|ERROR) ([^\s\[]+)", Path(log.name).read_text(errors="replace"), re.M))
    return names if status in (0, 1) else None


def fail_on_their_own(repo: Path, missed: set[str], found: set[str]) -> set[str]:
    """A failing test may take a later one with it, as through a file that it leaves open."""
    if not found or any(name.startswith(tuple(found)) for name in missed):  # pytest deselects by prefix
        return missed
    still = failing(repo, without=found)
    return missed if still is None else missed & still


def reported(repo: Path) -> Any:
    (report := repo / ".verifygate/last.json").unlink(missing_ok=True)
    timing = measure([*GATE, "HEAD", "--affected", "--only", "ledger"], repo, _SECONDS)
    if timing.status is None or not report.exists():
        raise click.ClickException(f"verifygate gave no report on {repo.name} after {timing.seconds:.0f} s.")
    return json.loads(report.read_text())["suite"]


def runs_everything(repo: Path, known: TestMap, path: str, text: str) -> bool:
    """Then nothing can be missed, and the line is not worth two runs."""
    digests, read = {**known.tree.digests, path: ""}, reader(repo)
    code = Codebase(digests, lambda name: text.encode() if name == path else read(name))
    try:
        return not select(known, Now(code, digests, known.surroundings, [path], [], read)).spared
    except Doubt:
        return True


def count_misses(repo: Path, lines: int, seed: int) -> Counter[str]:
    shutil.rmtree(repo / ".verifygate", ignore_errors=True)
    reported(repo)
    packed = (file := repo / ".verifygate/map/root.json.gz").read_bytes()
    known = msgspec.json.decode(gzip.decompress(packed), type=TestMap)
    old, counts = failing(repo) or set(), Counter[str]()
    for path, line, text in breaks(repo, seed):
        counts.update(drawn=1, everything=(is_whole := runs_everything(repo, known, path, text)))
        try:
            (repo / path).write_text(text)
            if is_whole or not (broken := (failing(repo) or set()) - old):
                continue
            call("git", "checkout", ".", cwd=repo)  # broken code may have overwritten the tests' data
            (repo / path).write_text(text)
            suite = reported(repo)
            found = {failure["test"].partition("[")[0] for failure in suite["failures"]}
            missed = fail_on_their_own(repo, left, found) if (left := broken - found) else left
        finally:
            call("git", "checkout", ".", cwd=repo)
            file.write_bytes(packed)
        if left:
            print(
                f"{repo.name} {path}:{line} ({suite['scope']}): left out {sorted(missed or left)[:3]}", file=sys.stderr
            )
        ran = suite["passed"] + suite["failed"] + suite["skipped"]
        counts.update(
            lines=1, missed=bool(missed), dragged=bool(left and not missed), ran=ran, tests=ran + suite["left_out"]
        )
        if counts["lines"] == lines:
            break
    return counts


@click.command()
@click.argument("names", nargs=-1)
@click.option("--lines", default=20, show_default=True, help="To compare: they fail a test, and leave some out.")
@click.option("--seed", default=1, show_default=True)
@click.option("--into", type=click.Path(path_type=Path), default=Path(tempfile.gettempdir(), "verifygate-benchmarks"))
def main(names: tuple[str, ...], lines: int, seed: int, into: Path) -> None:
    """NAMES are cases of pairs.toml."""
    heading("case", "lines drawn", "run with every test", "compared", "tests run for those", "missed", "knock-on")
    for pair in load_pairs(Path(__file__).with_name("pairs.toml")):
        if pair.name in (names or _CASES):
            found = count_misses(build_pair(pair, into.resolve()), lines, seed)
            share = f"{found['ran'] / found['tests']:.0%}"
            row(
                pair.name, found["drawn"], found["everything"], found["lines"], share, found["missed"], found["dragged"]
            )


if __name__ == "__main__":
    main()
