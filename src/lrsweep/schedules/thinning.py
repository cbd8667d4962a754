"""Which steps of a long curve to draw. The choice among the first steps ignores the later ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 1e-6  # of float32


def thin(rates: NDArray[Any], steps: int, evenly: int) -> NDArray[np.intp]:
    """`evenly` steps spread over a run of `steps`, and between each two the two sharpest corners.

    `rates` are those so far. The result ends at the last of the even steps that they reach.
    """
    if steps <= 2 * evenly:
        return np.arange(len(rates))
    even = np.linspace(0, steps - 1, evenly).astype(np.intp)
    even = even[even < len(rates)]
    rates = rates[: even.max(initial=0) + 1]

    height = np.maximum(rates[:-2], rates[2:]) + np.finfo(np.float32).tiny
    bend = np.abs(np.diff(rates, 2)) / height
    corners = np.flatnonzero(bend > _ROUNDING)
    stretch = np.searchsorted(even, corners + 1, side="right")
    sharpest_first = np.lexsort((-bend[corners], stretch))
    place_in_stretch = np.arange(len(corners)) - np.searchsorted(stretch, stretch)
    return np.union1d(even, corners[sharpest_first][place_in_stretch < 2] + 1)
