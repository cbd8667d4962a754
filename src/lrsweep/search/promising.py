"""Which candidates are worth a trial: those with the most expected improvement for their cost."""

import math
from collections import Counter

import numpy as np

from lrsweep.engine.tree import FORK_STEPS
from lrsweep.schedules.families import Vector
from lrsweep.search.response import Response
from lrsweep.search.space import Candidate, Point, Scores, Space

_CHEAPEST = 0.05  # of a trial: even one that shares all its steps is validated and tracked


def points(space: Space, scores: Scores, width: float) -> list[Point]:
    """A round of about `width` trials' steps. It has one seed, so that stable phases are shared."""
    response = Response(space, scores)
    candidates = response.candidates()
    if not candidates:
        return []
    uses = Counter(point.seed for point in scores)
    seed = min(space.seeds[: len(uses) + 1], key=lambda seed: uses[seed])
    mean, covariance = response.belief(candidates)
    costs = np.array([math.inf if Point(each, seed) in scores else 1.0 for each in candidates])

    chosen: list[Point] = []
    while (affordable := costs <= width + 1e-9).any():
        # How each candidate's mean would move with a trial of each other one, per deviation.
        moves = covariance / np.sqrt(np.diag(covariance) + response.noise)
        worth = _expected_improvement(mean, np.diag(moves)) / np.maximum(costs, _CHEAPEST)
        best = int(np.where(affordable, worth, -1).argmax())
        chosen.append(Point(candidates[best], seed))
        width -= costs[best]
        covariance = covariance - np.outer(moves[:, best], moves[:, best])
        beside_it = [_unshared(each, candidates[best]) for each in candidates]
        costs = np.where(np.isfinite(costs), np.minimum(costs, beside_it), math.inf)
        costs[best] = math.inf
    return chosen


def _expected_improvement(mean: Vector, deviation: Vector) -> Vector:
    from scipy.special import ndtr

    deviation = np.maximum(deviation, 1e-12)
    z = (mean.min() - mean) / deviation
    return np.asarray(deviation * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi)))


def _unshared(candidate: Candidate, other: Candidate) -> float:
    """The share of its steps that it has to train itself, beside the other."""
    if (candidate.rate, candidate.shape.arm) != (other.rate, other.shape.arm):
        return 1.0
    differ = candidate.shape.rates != other.shape.rates
    shared = int(differ.argmax()) if differ.any() else len(differ)
    return 1 - shared / len(differ) if shared >= FORK_STEPS else 1.0
