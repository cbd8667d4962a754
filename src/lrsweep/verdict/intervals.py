"""Means over seeds, with their margins.

Student's t is exact for Gaussian noise, and errs on the safe side for heavy tails that both sides
share. Caveat: nothing can tell from a few seeds that a setting has rare, very bad ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np

RISK = 0.05
_SAME = 1e-6  # relative: metrics are float32
_SEEDS_TO_TRUST_EQUALITY = 6


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None  # half the interval; None where the seeds cannot give one


def of_mean(values: Sequence[float]) -> Estimate:
    """With a 95% interval."""
    if len(values) < 2:
        return Estimate(values[0], None)
    return Estimate(fmean(values), _margin(float(np.std(values, ddof=1)), len(values), RISK / 2))


def of_difference(differences: Sequence[float], values: Sequence[float], tail: float) -> Estimate:
    """A paired interval that misses on either side with the probability `tail`.

    `values` are the numbers that the differences were taken between.
    """
    mean, seeds = fmean(differences), len(differences)
    shows_no_step = len(set(values)) == 1  # so nothing tells how coarse the metric is
    if seeds < 2 or (shows_no_step and seeds < _SEEDS_TO_TRUST_EQUALITY):
        return Estimate(mean, None)
    deviation = max(float(np.std(differences, ddof=1)), _grain(differences, values))
    return Estimate(mean, _margin(deviation, seeds, tail))


def _grain(differences: Sequence[float], values: Sequence[float]) -> float:
    """The least spread to believe in: the smallest step that the metric is seen to take.

    A count such as accuracy can differ by the same amount on every seed, by chance. Only a metric
    that repeats a value or a difference is taken for a count, so a loss loses no power.
    """
    noise = _SAME * max(map(abs, values))
    steps = np.diff(np.sort(values))
    repeats = steps.min() <= noise or np.diff(np.sort(differences)).min() <= noise
    real_steps = steps[steps > noise]
    if not real_steps.size:  # they differ by rounding alone
        return noise
    return float(real_steps.min()) if repeats else 0.0


def _margin(deviation: float, seeds: int, tail: float) -> float:
    return _student(seeds - 1, tail) * deviation / math.sqrt(seeds)


@cache
def _student(freedom: int, tail: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail))
