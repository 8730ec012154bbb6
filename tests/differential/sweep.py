"""Compare the gate's verdicts with plain pytest's on generated projects, seed after seed. Exits 1 if any differ."""

import argparse
import itertools
import os
import shutil
import subprocess
import tempfile
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from differential.compare import Verdict, compare
from support import Repo


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def executable(text: str) -> str:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is no program")
    return os.path.abspath(found)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/differential", description=__doc__)
    parser.add_argument("--verdicts", type=positive, default=1000, help="compare at least this many (default 1000)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first seed (default 0)")
    parser.add_argument("--jobs", type=positive, default=2, help="projects at a time (default 2)")
    parser.add_argument("--verifygate", type=executable, metavar="PROGRAM", help="default: this checkout's")
    return parser.parse_args()


def try_seed(seed: int, program: str | None) -> tuple[list[Verdict], str]:
    """The verdicts, or why there are none. A project with anything wrong is kept, to be looked into."""
    folder = Path(tempfile.mkdtemp(prefix=f"differential-{seed}-"))
    try:
        verdicts = compare(seed, Repo(folder / "shop"), program)
    except (AssertionError, subprocess.SubprocessError) as error:
        return [], f"seed {seed}: nothing was compared: {error}\nseed {seed}: kept in {folder}/shop"
    if wrong := [str(verdict) for verdict in verdicts if not verdict.agrees]:
        return verdicts, "\n".join([*wrong, f"seed {seed}: kept in {folder}/shop"])
    shutil.rmtree(folder)
    return verdicts, ""


def main() -> int:
    options = read_options()
    seeds = itertools.count(options.seed)
    verdicts: list[Verdict] = []
    projects = broken = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        running = deque(pool.submit(try_seed, next(seeds), options.verifygate) for _ in range(options.jobs))
        while running:
            found, trouble = running.popleft().result()
            verdicts += found
            projects += 1
            broken += not found
            if trouble:
                print(trouble, flush=True)
            # A gate that cannot judge anything would otherwise be given seeds for ever.
            if len(verdicts) < options.verdicts and broken < 3:
                running.append(pool.submit(try_seed, next(seeds), options.verifygate))
    wrong = sum(not verdict.agrees for verdict in verdicts)
    statuses = ", ".join(f"{n} {status}" for status, n in Counter(v.mutant["status"] for v in verdicts).most_common())
    print(f"Seeds {options.seed} to {options.seed + projects - 1}: {len(verdicts)} verdicts ({statuses or 'none'}).")
    print(f"Disagreements: {wrong}. Projects that could not be compared: {broken}.")
    return int(bool(wrong or broken))
