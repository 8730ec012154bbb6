"""Class the functions of known complexity many times over, each time in a new process with another hash seed.

Usage: python benchmarks/complexity_table.py RUNS PYTHON...
"""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    runs, faults = int(sys.argv[1]), 0
    for python in sys.argv[2:]:
        tables = []
        for seed in range(runs):
            env = {**os.environ, "PYTHONPATH": str(ROOT / "src"), "PYTHONHASHSEED": str(seed)}
            output = subprocess.check_output([python, ROOT / "tests/proofs/known_growth.py"], env=env)
            tables.append(json.loads(output))
        wrong = sorted({name for table in tables for name, (known, fitted, _) in table.items() if known != fitted})
        unsteady = sorted({name for table in tables for name in table if table[name] != tables[0][name]})
        print(f"{python}: {len(tables[0])} functions, {runs} runs; wrong: {wrong}; counts that varied: {unsteady}")
        faults += len(wrong) + len(unsteady)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
