"""Time a check of the current checkout against the project's own tests, and against Stryker on the same lines.

    python benchmarks/stacks.py BASE "OWN TEST COMMAND" [--stryker NODE_MODULES] [--confirm N]

Changed sources get a comment before each of the project's own runs, so that it builds what an edit would.
`--stryker` names a folder of packages that has Stryker's vitest runner beside the project's own.
`--confirm` writes that many mutants into a copy of the checkout, and compares the project's own command's verdict.
"""

import argparse
import json
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_BYTES, MOST_SECONDS = 4 << 30, 900


def timed(command: list[str], cwd: Path = Path(), seconds: float = MOST_SECONDS) -> tuple[float, int]:
    started = time.monotonic()
    done = subprocess.run(["timeout", "-k", "1", str(seconds), *command], cwd=cwd, capture_output=True, check=False)
    return time.monotonic() - started, done.returncode


def checked(base: str, report: Path, *options: str) -> tuple[float, list[dict]]:
    command = [sys.executable, "-m", "verifygate", "check", base, "--no-cache", "--json", str(report), *options]
    return timed(command)[0], json.loads(report.read_text())["mutants"]


def changed_ranges(base: str, path: str) -> list[str]:
    diff = subprocess.run(["git", "diff", "-U0", base, "--", path], capture_output=True, text=True, check=True).stdout
    hunks = ((int(first), int(count or 1)) for first, count in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff))
    return [f"{path}:{first}-{first + count - 1}" for first, count in hunks if count]


def under_stryker(copy: Path, modules: Path, ranges: list[str]) -> tuple[float, int]:
    (copy / "node_modules").symlink_to(modules.resolve())
    settings = {"testRunner": "vitest", "mutate": ranges, "reporters": ["json"], "concurrency": 2}
    (copy / "stryker.conf.json").write_text(json.dumps(settings))
    seconds = timed(["node_modules/.bin/stryker", "run"], copy)[0]
    files = json.loads((copy / "reports/mutation/mutation.json").read_text())["files"]
    return seconds, sum(len(file["mutants"]) for file in files.values())


def agrees(copy: Path, mutant: dict, own: str, seconds: float) -> bool:
    file = copy / mutant["path"]
    lines = (original := file.read_text()).split("\n")
    file.write_text("\n".join([*lines[: mutant["line"] - 1], mutant["mutated"], *lines[mutant["end_line"] :]]))
    failed = timed(["sh", "-c", own], copy, seconds)[1] != 0
    file.write_text(original)
    return failed == (mutant["status"] in ("killed", "timeout"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("own")
    parser.add_argument("--stryker", type=Path)
    parser.add_argument("--confirm", type=int, default=0)
    asked = parser.parse_args()
    if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        whole, mutants = checked(asked.base, scratch / "report.json")
        paths, times = sorted({mutant["path"] for mutant in mutants}), []
        copy = Path(shutil.copytree(".", scratch / "copy", symlinks=True, ignore=shutil.ignore_patterns(".verifygate")))
        for turn in range(4):  # Go goes by content, and the first run fills the cache
            for path in paths:
                (copy / path).write_text(f"{Path(path).read_text()}// {turn} {time.time()}\n")
            seconds, status = timed(["sh", "-c", asked.own], copy)
            assert status == 0, f"`{asked.own}` fails"
            times.append(seconds)
        own = statistics.median(times[1:])
        print(f"own tests {own:.1f} s; check {whole:.1f} s, {whole / own:.1f}x, with {len(mutants)} mutants")
        if asked.confirm:
            mixed = random.Random(1).sample(mutants, len(mutants))
            escaped = [one for one in mixed if one["status"] in ("survived", "no-coverage")][: asked.confirm // 2]
            sample = [*escaped, *(one for one in mixed if one["status"] in ("killed", "timeout"))][: asked.confirm]
            wrong = [one["id"] for one in sample if not agrees(copy, one, asked.own, 10 + 5 * own)]
            print(
                f"{len(sample) - len(wrong)} of {len(sample)} verdicts confirmed, {len(escaped)} of them escapes",
                *wrong,
            )
        if asked.stryker:
            shutil.rmtree(copy / "node_modules")
            ours, mutants = checked(asked.base, scratch / "report.json", "--only", "mutation", "--no-fix")
            theirs, count = under_stryker(
                copy, asked.stryker, [r for path in paths for r in changed_ranges(asked.base, path)]
            )
            print(f"--only mutation {ours:.1f} s for {len(mutants)} mutants; Stryker {theirs:.1f} s for {count}")


if __name__ == "__main__":
    main()
