"""Machine instructions, counted by valgrind in a process of its own."""

import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

_SECONDS = 1800
# callgrind writes out and zeroes its counts on entering this function of libc, which Python never calls itself.
_FENCE = "getppid"
_CHILD = f"""
import collections, collections.abc, gc, os, pickle, random, sys
with open(sys.argv[1], "rb") as file:
    sys.path[:] = pickle.load(file)
    run, values = pickle.load(file)
gc.disable()
for value in values:
    random.seed(0)
    os.{_FENCE}()
    result = run(value)
    if isinstance(result, collections.abc.Iterator):
        collections.deque(result, maxlen=0)
    os.{_FENCE}()
    del result
os._exit(0)
"""


def count(run: Callable[[Any], object], values: Sequence[object]) -> list[int]:
    valgrind = shutil.which("valgrind")
    if valgrind is None:
        raise ValueError('counter="instructions" needs valgrind on PATH. Install it, or use the default counter.')
    try:
        job = pickle.dumps(sys.path) + pickle.dumps((run, values))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        remedy = "Pass a function that can be imported, and inputs that can be pickled."
        raise ValueError(f'counter="instructions" runs in another process ({error}). {remedy}') from None
    with tempfile.TemporaryDirectory(prefix="verifygate-") as folder:
        Path(folder, "job").write_bytes(job)
        options = ["-q", "--tool=callgrind", f"--dump-before={_FENCE}", f"--callgrind-out-file={folder}/out"]
        done = subprocess.run(
            [valgrind, *options, sys.executable, "-c", _CHILD, f"{folder}/job"],
            env={**os.environ, "PYTHONHASHSEED": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
        if done.returncode or len(list(Path(folder).glob("out.*"))) != 2 * len(values):
            raise ValueError(f"valgrind could not count the operation:\n{done.stderr.decode(errors='replace')[-2000:]}")
        dumps = [Path(folder, f"out.{2 * number}").read_bytes() for number in range(1, len(values) + 1)]
    return [int(re.findall(rb"^(?:summary|totals): (\d+)", dump, re.MULTILINE)[0]) for dump in dumps]
