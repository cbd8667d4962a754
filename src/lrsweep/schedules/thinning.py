"""Which steps of a long curve to draw. The choice among the first steps ignores the later ones."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 1e-6  # of float32
_UNSEEN = 0.002  # a share of the rate, so also on a log axis
_LONGEST_LINE = 0.05  # of the run, so that a live curve keeps up


def evenly(reached: int, steps: int, count: int) -> NDArray[np.intp]:
    """Of `count` steps spread over a run, those that it has reached."""
    spread = np.unique(np.linspace(0, steps - 1, count).astype(np.intp))
    return spread[spread < reached]


def thin(rates: NDArray[Any], steps: int, count: int) -> NDArray[np.intp]:
    """`count` steps spread over a run of `steps`, and between each two the two sharpest corners.

    `rates` are those so far. The result ends at the last of the even steps that they reach.
    """
    if steps <= 2 * count:
        return np.arange(len(rates))
    even = evenly(len(rates), steps, count)
    rates = rates[: even.max(initial=0) + 1]

    height = np.maximum(rates[:-2], rates[2:]) + np.finfo(np.float32).tiny
    bend = np.abs(np.diff(rates, 2)) / height
    corners = np.flatnonzero(bend > _ROUNDING)
    stretch = np.searchsorted(even, corners + 1, side="right")
    sharpest_first = np.lexsort((-bend[corners], stretch))
    place_in_stretch = np.arange(len(corners)) - np.searchsorted(stretch, stretch)
    return np.union1d(even, corners[sharpest_first][place_in_stretch < 2] + 1)


def knots(rates: NDArray[Any], steps: int, count: int) -> list[int]:
    """Of `thin`'s steps, those without which a line through the others would look different."""
    candidates = thin(rates, steps, count).tolist()
    values = dict(zip(candidates, rates[candidates].tolist(), strict=True))
    kept = candidates[:1]
    lowest, highest = -math.inf, math.inf  # the slopes from the last knot that pass all since
    for step, following in pairwise(candidates[1:]):
        start, span = values[kept[-1]], step - kept[-1]
        lowest = max(lowest, (values[step] * (1 - _UNSEEN) - start) / span)
        highest = min(highest, (values[step] * (1 + _UNSEEN) - start) / span)
        slope = (values[following] - start) / (following - kept[-1])
        if not lowest <= slope <= highest or span >= _LONGEST_LINE * steps:
            kept.append(step)
            lowest, highest = -math.inf, math.inf
    return [*kept, steps - 1] if len(rates) == steps > 1 else kept
