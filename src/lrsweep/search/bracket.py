"""Finding the best rate of one shape: try a few, and walk on while the best lies at an edge."""

import math
from collections.abc import Mapping

from lrsweep.search.space import Space

_MOST_ON_A_PLAIN = 7  # rates, while all of them score the same


def best_rate(tried: Mapping[float, float]) -> float:
    """Of rates that score the same, the middle one."""
    lowest = min(tried.values())
    level = sorted(rate for rate, score in tried.items() if score == lowest)
    return level[(len(level) - 1) // 2]


def next_rates(tried: Mapping[float, float], start: float, space: Space) -> list[float]:
    """The most useful first. None are left once the best has its two neighbours beside it."""
    if not tried:
        centre = space.nearest(start)
        return space.rates_at([centre, centre - 1, centre + 1])

    lowest, highest = space.nearest(min(tried)), space.nearest(max(tried))
    best, scores = space.nearest(best_rate(tried)), set(tried.values())
    if scores == {math.inf}:
        wanted = [lowest - 2, lowest - 5]
    elif len(scores) == 1 and 1 < len(tried) < _MOST_ON_A_PLAIN:
        wanted = [lowest - 3, highest + 3]
    elif best == lowest and best != highest:
        wanted = [best - 1, best - 3]  # further than upwards: too high is the usual mistake
    elif best == highest and best != lowest:
        wanted = [best + 1, best + 2]
    else:
        wanted = [best - 1, best + 1]
    return [rate for rate in space.rates_at(wanted) if rate not in tried]
