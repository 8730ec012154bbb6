"""Measure `suggest` and `net pin` on real repositories, and check their claims by another route.

Usage: python benchmarks/close_gaps.py suggest|net BASE REPOSITORY...

Each repository needs a `.venv` with its tests' dependencies. It is copied, never changed. For `suggest`, the survivors
are counted by `verifygate check` before and after `--write`. For `net`, the tests are deleted first, and each gutted
body and a sample of the killed mutants is written into its file and run under plain pytest.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from verifygate.model.evidence import Mutant
from verifygate.testgen.net.gutting import gutted
from verifygate.testgen.net.pin import unit_mutants
from verifygate.testgen.search.source import Subject

MUTANT_SECONDS = 20
KILLS_TO_CONFIRM = 20


def verifygate(root: Path, python: Path, *args: str) -> dict:
    command = [sys.executable, "-m", "verifygate", *args, "--python", str(python), "--json", "-"]
    return json.loads(subprocess.run(command, cwd=root, capture_output=True).stdout)


def passes(root: Path, python: Path, *args: str, seconds: float | None = None) -> bool:
    env = {**os.environ, "PYTHONPATH": f"{root / 'src'}{os.pathsep}{root}", "PYTHONDONTWRITEBYTECODE": "1"}
    command = ["sh", "-c", 'ulimit -d 2000000; exec "$@"', "sh", python, "-m", "pytest", "-qx", *args]
    try:
        return not subprocess.run(command, cwd=root, env=env, capture_output=True, timeout=seconds).returncode
    except subprocess.TimeoutExpired:
        return False


def suggest(root: Path, python: Path, base: str) -> str:
    before = {finding["id"] for finding in verifygate(root, python, "check", base)["findings"]}
    claim = verifygate(root, python, "suggest", base, "--write")
    report = verifygate(root, python, "check", base)
    left = sum(mutant["status"] in ("survived", "no-coverage") for mutant in report["mutants"])
    faults = [f"{one['rule']} {one['path']}" for one in report["findings"] if one["id"] not in before]
    alone = sum("_suggested" in test["test"].partition("::")[0] for test in claim["tests"])
    return (
        f"{claim['survivors']} survivors; {len(claim['tests'])} tests ({alone} in a new file) claim {claim['killed']}; "
        f"check then finds {left} survivors, {report['suite']['failed']} failing tests, and new: {faults or 'nothing'}"
    )


def net(root: Path, python: Path, base: str) -> str:
    shutil.rmtree(root / "tests", ignore_errors=True)
    proved = verifygate(root, python, "net", "pin", "--yes")["proved"]
    green, guts, kills = passes(root, python), [], []
    for each in proved:
        unit, survivors = each["unit"], {mutant["id"] for mutant in each["survivors"]}
        source = Subject(unit["path"], (root / unit["path"]).read_bytes(), ())
        guts += [(source, mutant, each["tests"]) for mutant in gutted(source, source.at(unit["line"]))]
        mutants = unit_mutants(source, unit["line"], unit["end_line"])
        kills += [(source, mutant, each["tests"]) for mutant in mutants if mutant.id not in survivors]

    def is_red(source: Subject, mutant: Mutant, tests: list[str]) -> bool:
        (root / source.path).write_bytes(source.with_mutant(mutant))
        red = not passes(root, python, *tests, seconds=MUTANT_SECONDS)
        (root / source.path).write_bytes(source.content)
        return red

    sample = random.Random(0).sample(kills, min(len(kills), KILLS_TO_CONFIRM))
    killed, mutants = (sum(each[key] for each in proved) for key in ("killed", "mutants"))
    return (
        f"{len(proved)} units, {sum(len(each['tests']) for each in proved)} tests; green: {green}; "
        f"{killed} of {mutants} killed; plain pytest is red on {sum(is_red(*one) for one in guts)} of {len(guts)} "
        f"gutted bodies and {sum(is_red(*one) for one in sample)} of {len(sample)} sampled kills"
    )


def main() -> None:
    measure, base = {"suggest": suggest, "net": net}[sys.argv[1]], sys.argv[2]
    for repository in (Path(name).resolve() for name in sys.argv[3:]):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, repository.name)
            shutil.copytree(repository, root, ignore=shutil.ignore_patterns(".venv", "__pycache__"), symlinks=True)
            print(f"{repository.name}: {measure(root, repository / '.venv/bin/python', base)}", flush=True)


if __name__ == "__main__":
    main()
