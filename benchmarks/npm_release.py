"""Judge the change between two releases of an npm package, then confirm each verdict with the package's own tests.

Usage: python benchmarks/npm_release.py [PACKAGE OLD NEW [TEST COMMAND...]]

The package must ship its tests. Each mutant is written into the file and the plain test command is run:
it must fail for a mutant reported as caught, and pass for any other.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from pathlib import Path

DEFAULT = ["@fastify/error", "4.1.0", "4.2.0"]


def git(repo: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=release", "-c", "user.email=release@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=repo, check=True, capture_output=True)


def commit_release(repo: Path, release: str) -> None:
    archive = subprocess.check_output(["npm", "pack", "--silent", release], cwd=repo.parent, text=True).strip()
    git(repo, "rm", "-rq", "--ignore-unmatch", ".")
    with tarfile.open(repo.parent / archive) as contents:
        contents.extractall(repo.parent, filter="data")  # everything in it is under package/
    (repo / ".gitignore").write_text("node_modules/\n")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", f"Release {release}")


def tests_fail(repo: Path, mutant: dict, command: list[str]) -> bool:
    file = repo / mutant["path"]
    original = file.read_text()
    lines = original.split("\n")
    lines[mutant["line"] - 1 : mutant["end_line"]] = [mutant["mutated"]]
    file.write_text("\n".join(lines))
    try:
        return subprocess.run(["timeout", "120", *command], cwd=repo, capture_output=True).returncode != 0
    finally:
        file.write_text(original)


def main() -> int:
    package, old, new, *command = sys.argv[1:] or DEFAULT
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "package")
        repo.mkdir()
        git(repo, "init", "-qb", "base")
        commit_release(repo, f"{package}@{old}")
        git(repo, "checkout", "-qb", "change")
        commit_release(repo, f"{package}@{new}")
        subprocess.run(["npm", "install", "--silent", "--no-save", "--ignore-scripts"], cwd=repo, check=True)
        started = time.monotonic()
        check = [sys.executable, "-m", "verifygate", "check", "base", "--json", f"{folder}/report.json"]
        subprocess.run(check, cwd=repo, capture_output=True)
        seconds = time.monotonic() - started
        report = json.loads(Path(folder, "report.json").read_text())
        mutants, plain = report["mutants"], command or ["node", "--test"]
        wrong = [m["id"] for m in mutants if tests_fail(repo, m, plain) != (m["status"] in ("killed", "timeout"))]
    print(f"{package} {old} to {new}: {report['verdict']} in {seconds:.0f} s; {report['suite']['passed']} tests")
    print(f"{len(report['ledger'])} rows; mutants: {dict(Counter(m['status'] for m in mutants))}")
    print(f"{len(mutants) - len(wrong)} of {len(mutants)} verdicts confirmed", *wrong)
    return int(bool(wrong) or not mutants)


if __name__ == "__main__":
    sys.exit(main())
