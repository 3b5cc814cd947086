"""From a pilot's few images to the whole run: which to pick, and what their totals imply."""

import itertools
import math
from collections.abc import Sequence

from verimill.schemas.plan import Range

_GOLDEN = (math.sqrt(5) - 1) / 2


def spread(count: int, among: int) -> set[int]:
    """Positions that cover the whole list evenly, fall in step with no period in it, and stay when `count` rises."""
    picked: set[int] = set()
    for step in itertools.count():
        if len(picked) >= min(count, among):
            break
        picked.add(int((0.5 + step * _GOLDEN) % 1 * among))
    return picked


def total(values: Sequence[float], sizes: Sequence[float], whole: float, tried: float = 1) -> Range:
    """A ratio estimate with its 95% interval: `values` were seen for `sizes`, out of a total size of `whole`.

    `tried` is below 1 if the values were themselves scaled up from that share of `sizes`.
    """
    from scipy.special import stdtrit

    count, seen, covered = len(values), sum(values), sum(sizes)
    rate, left = seen / covered, 1 - tried * covered / whole
    if left <= 0:
        return Range(expected=rate * whole, low=rate * whole, high=rate * whole)
    # One further image, off by a whole mean, stands for what a small pilot does not meet. Without it, a pilot in
    # which nothing is accepted would claim to be certain of that.
    unmet = seen / count or 1
    squares = sum((value - rate * size) ** 2 for value, size in zip(values, sizes, strict=True)) + unmet**2
    freedom = max(1, count - 1)
    margin = float(stdtrit(freedom, 0.975)) * math.sqrt(left * count * squares / freedom) * whole / covered
    return Range(expected=rate * whole, low=max(tried * seen, rate * whole - margin), high=rate * whole + margin)
