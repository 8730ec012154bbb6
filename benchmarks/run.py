"""Time plain pytest, verifygate and its peers side by side, and print Markdown tables."""

import ast
import contextlib
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from measure import GATE, Timing, heading, measure, row
from pairs import Pair, build_generated, build_pair, install, load_pairs
from peers import PEERS, clone_for, version_of

from verifygate.lab.shelf import shelf_of

_SECONDS = 1800
_TABLES = ("check", "peers", "affected", "workers", "scale")
_TOOLS = (*PEERS, "testmon")
# The small change to networkx: the same behaviour, by another condition.
_SMALL_CHANGE = (
    "networkx/algorithms/bridges.py",
    "if (u, v) not in chain_edges and (v, u) not in chain_edges:",
    "if chain_edges.isdisjoint([(u, v), (v, u)]):",
)


def gate(repo: Path, workers: int, *args: str, base: str = "base") -> tuple[Timing, Any]:
    """The timing, and the report."""
    timing = measure([*GATE, base, "--workers", str(workers), *args], repo, _SECONDS)
    if timing.status not in (0, 1):
        sys.exit(f"verifygate gave no verdict on {repo.name} (status {timing.status}).")
    return timing, json.loads((repo / ".verifygate/last.json").read_text())


def cold(repo: Path, workers: int, *args: str, base: str = "base") -> tuple[Timing, Any]:
    shutil.rmtree(repo / ".verifygate", ignore_errors=True)
    shutil.rmtree(shelf_of(repo), ignore_errors=True)
    return gate(repo, workers, *args, base=base)


def plain(repo: Path, *args: str) -> float:
    """The median of three runs, or one run of a slow suite."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 8:
        timing = measure(["python", "-m", "pytest", "-q", *args], repo, _SECONDS)
        if timing.status not in (0, 1):
            sys.exit(f"Plain pytest does not run on {repo.name}.")
        times.append(timing.seconds)
    return statistics.median(times)


@contextlib.contextmanager
def edited(file: Path, text: str) -> Iterator[None]:
    original = file.read_bytes()
    try:
        file.write_text(text)
        yield
    finally:
        file.write_bytes(original)


def last_function(report: Any) -> Any:
    return [one for one in report["ledger"] if one["kind"] == "function"][-1]


def with_one_function_edited(repo: Path, report: Any) -> contextlib.AbstractContextManager[None]:
    """The last of the change's functions gains a statement that does nothing."""
    function = last_function(report)
    text = (file := repo / function["path"]).read_text()
    definitions = (
        node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    last = min(definitions, key=lambda node: abs(node.lineno - function["line"])).body[-1]
    lines = text.split("\n")
    lines.insert(
        min(one.lineno for one in (last, *getattr(last, "decorator_list", ()))) - 1, " " * last.col_offset + "pass"
    )
    return edited(file, "\n".join(lines))


def check(pairs: Sequence[Pair], folder: Path, workers: int) -> None:
    after_the_edit = ("one function edited", "tests that run it", "verdicts kept", "tests spared")
    heading("case", "plain pytest", "mutants", "cold", "rerun", *after_the_edit)
    for kind in ("library", "application"):
        ratios = []
        for pair in (pair for pair in pairs if pair.kind == kind):
            pytest = plain(repo := build_pair(pair, folder))
            (first, report), (rerun, _) = cold(repo, workers), gate(repo, workers)
            with with_one_function_edited(repo, report):
                again, later = gate(repo, workers)
            ratios.append([timing.seconds / pytest for timing in (first, rerun, again)])
            cells = (f"{ratio:.2f}x" for ratio in ratios[-1])
            row(
                pair.name,
                f"{pytest:.1f} s",
                len(report["mutants"]),
                *cells,
                f"{len(last_function(report)['tests']) / report['suite']['passed']:.0%}",
                *(later["cache"][0][key] for key in ("mutants", "tests")),
            )
        if ratios:
            row(
                "geometric mean",
                "",
                "",
                *(f"{statistics.geometric_mean(one):.2f}x" for one in zip(*ratios, strict=True)),
                *[""] * 3,
            )


def peers(pairs: Sequence[Pair], names: Sequence[str], folder: Path, workers: int, cap: float) -> None:
    heading("case", "tool", "time", "mutants run")
    for pair in (pair for pair in pairs if pair.peers):
        pytest = plain(repo := build_pair(pair, folder))
        ours, report = cold(repo, workers, "--only", "mutation", "--no-cache")
        row(pair.name, "verifygate", f"{ours.seconds / pytest:.1f}x", len(report["mutants"]))
        for name in names:
            clone, peer = clone_for(PEERS[name], pair, repo), PEERS[name]
            source = "src" if (clone / "src").is_dir() else pair.name.replace("-", "_")
            timing = measure(peer.command(clone, source, workers, round(3 + 3 * pytest)), clone, cap * ours.seconds)
            time = f"{'stopped at ' * (timing.status is None)}{timing.seconds / pytest:.1f}x"
            row("", f"{name} {version_of(name, clone)}", time, peer.count(clone))


def affected(pair: Pair, folder: Path, workers: int, beside_testmon: bool) -> None:
    heading(f"a small change to {pair.name}", "time", "tests run")
    install(repo := build_pair(pair, folder), ["pytest-testmon"])
    pytest, (path, old, new) = plain(repo), _SMALL_CHANGE
    row("plain pytest", f"{pytest:.0f} s", "all")
    row(
        "verifygate, making its map",
        f"{cold(repo, workers, '--affected', base='HEAD')[0].seconds / pytest:.2f}x",
        "all",
    )
    with tempfile.TemporaryDirectory() as data:
        os.environ["TESTMON_DATAFILE"] = f"{data}/map"
        if beside_testmon:
            making = f"testmon {version_of('pytest-testmon', repo)}, making its own"
            row(making, f"{plain(repo, '--testmon') / pytest:.2f}x", "all")
        with edited(repo / path, (repo / path).read_text().replace(old, new)):
            timing, report = gate(repo, workers, "--affected", base="HEAD")
            row(
                f"`--affected`, with {len(report['mutants'])} mutants",
                f"{timing.seconds / pytest:.3f}x",
                report["suite"]["passed"],
            )
            if not beside_testmon:
                return
            testmon = measure(["python", "-m", "pytest", "--testmon", f"--junitxml={data}/ran"], repo, _SECONDS)
            row(
                "testmon, which only runs tests",
                f"{testmon.seconds / pytest:.3f}x",
                Path(data, "ran").read_text().count("<testcase"),
            )


def by_workers(pairs: Sequence[Pair], folder: Path, workers: int) -> None:
    """No number of workers ends a check before its baseline and its longest later job, with the work around them."""
    heading("case", *(f"{count} worker{'s' * (count > 1)}" for count in range(1, workers + 1)), "critical path")
    for pair in (pair for pair in pairs if pair.peers):
        repo = build_pair(pair, folder)
        with tempfile.NamedTemporaryFile("r") as trace:
            times = [cold(repo, count)[0].seconds for count in range(1, workers)]
            os.environ["VERIFYGATE_TRACE"] = trace.name
            times.append(cold(repo, workers)[0].seconds)
            del os.environ["VERIFYGATE_TRACE"]
            jobs = [(float(start), float(seconds), kind) for start, seconds, _, _, kind, *_ in map(str.split, trace)]
        begun = max(start + seconds for start, seconds, kind in jobs if kind == "baseline")
        shared = max(start + seconds for start, seconds, _ in jobs) - begun
        longest = max(seconds for start, seconds, _ in jobs if start >= begun)
        row(pair.name, *(f"{one / times[0]:.2f}" for one in (*times, times[-1] - shared + longest)))


def scale(folder: Path, workers: int) -> None:
    heading("changed functions", "other tests", "other files", "plain pytest", "run", "time", "own CPU", "own memory")
    first = None
    for size in ((5, 300, 0), (50, 300, 0), (5, 20_000, 0), (5, 300, 50_000)):
        pytest = plain(repo := build_generated(folder, *size))
        runs = {"cold": (made := cold(repo, workers))[0]}
        with with_one_function_edited(repo, made[1]):
            runs["after an edit"] = gate(repo, workers)[0]
        first = first or made[0]
        for name, timing in runs.items():
            ratios = f"{timing.seconds / first.seconds:.1f}x", f"{timing.own_cpu / first.own_cpu:.1f}x"
            row(*size, f"{pytest:.1f} s", name, *ratios, f"{timing.own_mb} MB")


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--pairs", "file", type=click.Path(exists=True, path_type=Path), default=Path(__file__).with_name("pairs.toml")
)
@click.option("--table", "tables", multiple=True, type=click.Choice(_TABLES), default=_TABLES, show_default=True)
@click.option("--peer", "tools", multiple=True, type=click.Choice(_TOOLS), default=_TOOLS, show_default=True)
@click.option("--workers", default=2, show_default=True)
@click.option("--cap", default=2.0, show_default=True, help="Stop a peer at this multiple of our own time.")
@click.option("--into", type=click.Path(path_type=Path), default=Path(tempfile.gettempdir(), "verifygate-benchmarks"))
def main(
    names: tuple[str, ...],
    file: Path,
    tables: tuple[str, ...],
    tools: tuple[str, ...],
    workers: int,
    cap: float,
    into: Path,
) -> None:
    """NAMES are cases of the pairs file; by default all."""
    pairs, folder = [pair for pair in load_pairs(file) if pair.name in names or not names], into.resolve()
    if "check" in tables:
        check(pairs, folder, workers)
    if "peers" in tables:
        peers(pairs, [name for name in tools if name in PEERS], folder, workers, cap)
    for pair in (pair for pair in pairs if pair.kind == "slow" and "affected" in tables):
        affected(pair, folder, workers, "testmon" in tools)
    if "workers" in tables:
        by_workers(pairs, folder, workers)
    if "scale" in tables:
        scale(folder, workers)


if __name__ == "__main__":
    main()
