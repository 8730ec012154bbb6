"""Time plain pytest, verifygate and its peers side by side, and print Markdown tables."""

import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import click
from measure import Timing, measure
from pairs import Pair, build_generated, build_pair, load_pairs
from peers import PEERS, clone_for

_GATE = [sys.executable, "-P", "-m", "verifygate", "check", "base"]
_GATE_SECONDS = 1800


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def gate(repo: Path, workers: int, *args: str) -> tuple[Timing, int]:
    """The timing, and the number of mutants."""
    timing = measure([*_GATE, "--workers", str(workers), *args], repo, _GATE_SECONDS)
    if timing.status not in (0, 1):
        sys.exit(f"verifygate gave no verdict on {repo.name} (status {timing.status}).")
    return timing, len(json.loads((repo / ".verifygate/last.json").read_text())["mutants"])


def plain(repo: Path) -> float:
    """The median of three runs, or one run of a slow suite."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 10:
        timing = measure(["python", "-m", "pytest", "-q"], repo, _GATE_SECONDS)
        if timing.status:
            sys.exit(f"Plain pytest fails on {repo.name}.")
        times.append(timing.seconds)
    return statistics.median(times)


def mutation_cell(timing: Timing, mutants: int, pytest: float) -> str:
    if timing.status is None:
        return f"unfinished at {timing.seconds / pytest:.1f}x"
    if not mutants:
        return "no verdicts"
    return f"{timing.seconds / pytest:.1f}x, {mutants} at {1000 * timing.seconds / mutants:.0f} ms, {timing.own_mb} MB"


def compare(pairs: Iterable[Pair], peers: Iterable[str], folder: Path, workers: int, cap: float) -> None:
    heading("case", "plain pytest", "check, cold", "rerun", "--only mutation", *peers)
    ratios = []
    for pair in pairs:
        repo = build_pair(pair, folder)
        pytest = plain(repo)
        shutil.rmtree(repo / ".verifygate", ignore_errors=True)
        cold, rerun = gate(repo, workers)[0], gate(repo, workers)[0]
        alone, mutants = gate(repo, workers, "--only", "mutation", "--no-cache")
        cells = [mutation_cell(alone, mutants, pytest)]
        for peer in (PEERS[name] for name in peers):
            clone = clone_for(peer, pair, repo)
            source = "src" if (clone / "src").is_dir() else pair.name.replace("-", "_")
            timing = measure(peer.command(clone, source, workers, round(3 + 3 * pytest)), clone, cap * alone.seconds)
            cells.append(mutation_cell(timing, peer.count(clone), pytest))
        ratios.append([timing.seconds / pytest for timing in (cold, rerun, alone)])
        row(pair.name, f"{pytest:.1f} s", f"{ratios[-1][0]:.1f}x, {cold.own_mb} MB", f"{ratios[-1][1]:.2f}x", *cells)
    means = [f"{statistics.geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True)]
    row("geometric mean", "", *means, *("" for _ in peers))


def scale(folder: Path, workers: int) -> None:
    heading("changed functions", "other tests", "mutants", "time", "own memory")
    first = None
    for functions, tests in ((5, 300), (50, 300), (5, 3000)):
        timing, mutants = gate(build_generated(folder, functions, tests), workers)
        first = first or timing
        row(functions, tests, mutants, f"{timing.seconds / first.seconds:.1f}x", f"{timing.own_mb} MB")


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--pairs", "file", type=click.Path(exists=True, path_type=Path), default=Path(__file__).with_name("pairs.toml")
)
@click.option("--peer", "peers", multiple=True, type=click.Choice(list(PEERS)), default=list(PEERS), show_default=True)
@click.option("--no-peers", is_flag=True)
@click.option("--scaling/--no-scaling", default=True, help="Also grow a generated diff and suite tenfold.")
@click.option("--workers", default=2, show_default=True)
@click.option("--cap", default=2.5, show_default=True, help="Stop a peer at this multiple of our own time.")
@click.option("--into", type=click.Path(path_type=Path), default=Path(tempfile.gettempdir(), "verifygate-benchmarks"))
def main(
    names: tuple[str, ...],
    file: Path,
    peers: tuple[str, ...],
    no_peers: bool,
    scaling: bool,
    workers: int,
    cap: float,
    into: Path,
) -> None:
    """NAMES are cases of the pairs file; by default all."""
    pairs = [pair for pair in load_pairs(file) if pair.name in names or not names]
    if pairs:
        compare(pairs, () if no_peers else peers, into.resolve(), workers, cap)
    if scaling:
        scale(into.resolve(), workers)


if __name__ == "__main__":
    main()
