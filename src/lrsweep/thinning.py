"""Which steps of a long curve to draw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def thin(rates: NDArray[Any], evenly: int) -> NDArray[np.intp]:
    """About `evenly` steps spread over the run, and up to twice as many where the rate jumps."""
    if len(rates) <= 2 * evenly:
        return np.arange(len(rates))
    height = np.maximum(rates[:-2], rates[2:]) + np.finfo(np.float32).tiny
    bend = np.abs(np.diff(rates, 2)) / height
    corners = np.flatnonzero(bend > 1e-6)  # above float32's rounding
    sharpest = corners[np.argsort(-bend[corners], kind="stable")[: 2 * evenly]] + 1
    return np.union1d(np.linspace(0, len(rates) - 1, evenly).astype(np.intp), sharpest)
