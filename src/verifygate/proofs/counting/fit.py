"""Name the growth of counts taken at n, 2n, 4n and 8n."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

CLASSES = ("1", "log n", "n", "n log n", "n^2", "n^3")
BEYOND = "worse than n^3"
_NAMES = (*CLASSES, BEYOND)
_CONSTANT, _LOG, _LINEAR, _LINEARITHMIC, _QUADRATIC = range(5)


def rank(name: str) -> int:
    return _NAMES.index(name)


def fit(n: int, totals: Sequence[float], parts: Iterable[Sequence[float]] = ()) -> str:
    """`parts` are single lines' counts. One that grows cleanly shows through a large, slower remainder."""
    return _NAMES[max([_rank(n, totals), *(_clean_rank(n, part) for part in parts)])]


def _rank(n: int, counts: Sequence[float]) -> int:
    """The lower of two readings, since each can only be fooled upwards.

    The ratio of the ends is fooled by an offset (n - 50), and the ratio of the increments by noise.
    """
    first, second, third, last = counts
    if last - first <= max(2, first * 0.05):
        return _CONSTANT
    logs = math.log(8 * n) / math.log(n)
    ends = last / first if first else math.inf
    increments = (last - third) / (second - first) if second > first else math.inf
    by_ends = sum(ends > limit for limit in (logs**2, 8 * logs**0.25, 8 * logs**1.8, 64 * logs**1.3, 512 * logs**1.3))
    by_increments = sum(increments > limit for limit in (1.5, 4.25, 6.5, 24, 96))
    found = _LOG + min(by_ends, by_increments)
    if found == _LOG and increments > 3 and last - third >= n and third - second > 1.5 * (second - first):
        return _LINEAR  # a linear part under a large constant
    if found >= _LINEARITHMIC and not all(after > 2.04 * before for before, after in pairwise(counts)):
        # Steps and noise: only a last doubling that clearly more than doubles is believed.
        return _QUADRATIC if third and last > 3.4 * third and third > 2.4 * second and last > 8 * n else _LINEAR
    return found


def _clean_rank(n: int, counts: Sequence[float]) -> int:
    top = 8 * n
    least = {_LINEAR: top / 8, _LINEARITHMIC: top * math.log2(top) / 3, _QUADRATIC: top * top / 256}
    found = _rank(n, counts) if counts[0] else _CONSTANT
    return found if found >= _LINEAR and counts[-1] >= least[min(found, _QUADRATIC)] else _CONSTANT
