"""A trial's rates as straight lines between knots, which fit a run of any length."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lrsweep.schedules.families import Vector
from lrsweep.schedules.rates import Rates

_OF_THE_PEAK = 0.0009  # how far a line may stray. The rest of 0.1% is for rounding.
_OF_THE_RATE = 0.05  # where that is less, as in a long tail,
_NEGLIGIBLE = 1e-7  # down to this share of the peak


@dataclass(frozen=True)
class Outline:
    steps: NDArray[np.intp]  # rising; a step stands twice where the rate jumps
    rates: Vector
    length: int

    @classmethod
    def whole(cls, rates: Rates) -> "Outline":
        """With a knot at every step."""
        steps = np.arange(len(rates))
        changes = np.diff(rates) != 0
        jumps = np.flatnonzero(changes[1:-1] & ~changes[:-2] & ~changes[2:]) + 2
        before = rates[jumps - 1]
        levels = np.insert(rates, jumps, before).astype(np.float64)
        return cls(np.insert(steps, jumps, jumps), levels, len(rates))

    def stretched(self, length: int) -> Rates:
        """A step has the rate that the trial had at the same share of its run."""
        places = np.arange(length) * self.length / length
        return np.interp(places, self.steps, self.rates).astype(np.float32)

    def simplified(self) -> "Outline":
        """With few knots: each line is split at its worst point, after Douglas and Peucker."""
        peak = self.rates.max() or 1.0
        allowed = np.clip(_OF_THE_RATE * self.rates, _NEGLIGIBLE * peak, _OF_THE_PEAK * peak)
        jumps = np.flatnonzero(np.diff(self.steps) == 0)
        kept = {0, len(self.steps) - 1, *jumps.tolist(), *(jumps + 1).tolist()}
        lines = list(pairwise(sorted(kept)))
        while lines:
            first, last = lines.pop()
            ends, inner = [first, last], slice(first + 1, last)
            line = np.interp(self.steps[inner], self.steps[ends], self.rates[ends])
            errors = abs(line - self.rates[inner])
            is_too_far = errors > allowed[inner]
            if is_too_far.any():
                worst = first + 1 + int(errors.argmax())
                kept.add(worst)
                lines += [(first, worst), (worst, last)]
        knots = sorted(kept)
        return Outline(self.steps[knots], self.rates[knots], self.length)
