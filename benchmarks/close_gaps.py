"""Measure `suggest` and `net pin` on real repositories, and check their claims by another route.

Usage: python benchmarks/close_gaps.py suggest|net BASE REPOSITORY...

Each repository needs a `.venv` with its tests' dependencies. It is copied, never changed. For `suggest`, the survivors
are counted by `verifygate check` before and after `--write`. For `net`, the tests are deleted first, and each mutant
that the report counts as killed is written into its file and run under plain pytest.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from verifygate.testgen.net.pin import unit_mutants
from verifygate.testgen.search.source import Subject

MUTANT_SECONDS = 20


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
    def survivors() -> tuple[int, int]:
        report = verifygate(root, python, "check", base, "--only", "ledger,mutation")
        return sum(m["status"] in ("survived", "no-coverage") for m in report["mutants"]), report["suite"]["failed"]

    claim = verifygate(root, python, "suggest", base, "--write")
    left, failed = survivors()
    return (
        f"{claim['survivors']} survivors; {len(claim['tests'])} tests claim {claim['killed']}; "
        f"check then finds {left} survivors and {failed} failing tests"
    )


def net(root: Path, python: Path, base: str) -> str:
    shutil.rmtree(root / "tests")
    proved = verifygate(root, python, "net", "pin", "--yes")["proved"]
    green, confirmed = passes(root, python), 0
    for each in proved:
        file = root / each["unit"]["path"]
        source = Subject(each["unit"]["path"], file.read_bytes(), ())
        survivors = {mutant["id"] for mutant in each["survivors"]}
        for mutant in unit_mutants(source, each["unit"]["line"], each["unit"]["end_line"]):
            if mutant.id not in survivors:
                file.write_bytes(source.with_mutant(mutant))
                confirmed += not passes(root, python, *each["tests"], seconds=MUTANT_SECONDS)
        file.write_bytes(source.content)
    killed, mutants = (sum(each[key] for each in proved) for key in ("killed", "mutants"))
    return f"{len(proved)} units; green: {green}; {killed} of {mutants} killed; plain pytest confirms {confirmed}"


def main() -> None:
    measure, base = {"suggest": suggest, "net": net}[sys.argv[1]], sys.argv[2]
    for repository in (Path(name).resolve() for name in sys.argv[3:]):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, repository.name)
            shutil.copytree(repository, root, ignore=shutil.ignore_patterns(".venv", "__pycache__"), symlinks=True)
            print(f"{repository.name}: {measure(root, repository / '.venv/bin/python', base)}", flush=True)


if __name__ == "__main__":
    main()
