"""The latency proof."""

import hashlib
import math
import os
import platform
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from verifygate.proofs.driving import finish
from verifygate.proofs.outcome import Result, at_least, begin, conclude

_SHARES = {"median": 0.5, "p95": 0.95, "p99": 0.99}


def latency(
    benchmark: Any, run: Callable[[], object], *, warmup: int = 20, samples: int = 100, batches: int = 5
) -> dict[str, Any]:
    """Time `run()` with pytest-benchmark's `benchmark` fixture, and hold it to 1.5 times its baseline.

    The median, p95 and p99 are taken in each of `batches` batches; the median batch's are reported.
    """
    __tracebackhide__ = True
    begin("latency")
    at_least("warmup", warmup, 0)
    at_least("samples", samples, 20)
    at_least("batches", batches, 3)
    if not hasattr(benchmark, "pedantic"):
        raise TypeError("Pass pytest-benchmark's `benchmark` fixture first. It comes with verifygate's `proofs` extra.")
    before = _pace()
    benchmark.pedantic(lambda: finish(run()), iterations=1, rounds=samples * batches, warmup_rounds=warmup)
    if benchmark.disabled or not benchmark.stats:
        why = "pytest-benchmark is switched off, as it is under xdist, so nothing was timed. Run with -n0."
        return conclude(Result("latency", True, why, unknown=True))
    data = list(benchmark.stats.stats.data)
    ordered = [sorted(data[start : start + samples]) for start in range(0, len(data), samples)]
    figures = {name: [batch[math.ceil(share * len(batch)) - 1] for batch in ordered] for name, share in _SHARES.items()}
    counters = {name: _rounded(median(values)) for name, values in figures.items()}
    message = ", ".join(f"{name} {seconds * 1000:.3g} ms" for name, seconds in counters.items())
    measurements = {
        "best": {name: _rounded(min(values)) for name, values in figures.items()},
        "pace": _rounded(max(before, _pace())),
    }
    return conclude(Result("latency", True, f"{message}.", measurements, "seconds", counters, _machine()))


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.3g}")


def _pace() -> float:
    """Seconds for a fixed job, long enough to be interrupted: it shows a machine that is busier than it was."""
    times = []
    for _ in range(7):
        start = time.perf_counter()
        sum(number * number for number in range(200_000))
        times.append(time.perf_counter() - start)
    return median(times)


def _machine() -> str:
    """A digest, so that no host's name ends up in a repository."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text(errors="replace").splitlines() if info.exists() else []
    model = next((line for line in lines if line.startswith("model name")), platform.processor())
    facts = platform.node(), platform.system(), platform.machine(), model, os.cpu_count(), platform.python_build()
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
