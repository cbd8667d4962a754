"""A model of how the objective depends on the rate and the shape: a Gaussian process.

Seeds move the objective about as much as good shapes differ, so the luckiest trial is a poor
choice. The model lets neighbouring rates and similar shapes vouch for each other. Its constants
are in units of `Response`'s own scale, and were set on the benchmark's first five tables.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from lrsweep.schedules.families import Vector
from lrsweep.search.space import Candidate, Scores, Shape, Space
from lrsweep.verdict.answer import blow_up_limit

_NOISE = 0.15  # the deviation of one trial,
_LUCK = 0.15  # and of what a seed does to all its trials alike
_PESSIMISM = 0.3  # far from every trial, a candidate is this much worse than their average
_WORST = 2.5  # how bad a failure is does not matter
_AREA_POWER = 0.8  # a shape with less area wants a higher peak


def expected_loss(shape: Shape) -> float:
    """What is known before any trial: a short warm-up, a long stable phase, and a fall to 0."""
    return 0.8 * shape.end + 1.5 * (shape.area - 0.7) ** 2 + 1.0 * (shape.rise - 0.1) ** 2


def _kernel() -> Any:
    """Its features are the height, area, rise, end, arm and seed."""
    from sklearn.gaussian_process.kernels import RBF, Matern

    ignored, unrelated = 1e6, 0.01  # as length scales
    of_rate = Matern([1.0, ignored, ignored, ignored, unrelated, ignored], nu=2.5)
    of_shape = Matern([1.5, 0.25, 0.3, 0.8, unrelated, ignored], nu=2.5)
    of_seed = RBF([ignored] * 5 + [unrelated])
    return of_rate + 0.7**2 * of_shape + _LUCK**2 * of_seed


@cache
def _thread_pools() -> Any:
    """Those of the libraries that are loaded by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _on_one_thread() -> Any:
    """The matrices are small, and BLAS's other threads would spin on the workers' cores."""
    return _thread_pools().limit(limits=1)


class Response:
    """Fitted to full-length trials, of which at least one is finite."""

    noise = _NOISE**2

    def __init__(self, space: Space, scores: Scores) -> None:
        from sklearn.gaussian_process import GaussianProcessRegressor

        self._space, self._scores = space, scores
        self._arms = list(space.arms)
        # The scale is the logarithm of the distance from the best, in typical such distances.
        # So it serves any metric, and a hopeless rate does not drown the good ones.
        self._lowest = min(scores.values())
        excess = np.array(list(scores.values())) - self._lowest
        typical = excess[np.isfinite(excess) & (excess > 0)]
        self._unit = float(np.median(typical)) if typical.size else 1.0
        scaled = np.minimum(np.log1p(excess / self._unit), _WORST)

        surprise = scaled - [expected_loss(point.shape) for point in scores]
        self._level = float(surprise.mean()) + _PESSIMISM
        self._model = GaussianProcessRegressor(_kernel(), alpha=self.noise, optimizer=None)
        features = [self._features(point.candidate, point.seed) for point in scores]
        with _on_one_thread():
            self._model.fit(features, surprise - self._level)

    def rates_tried(self, arm: str) -> list[float]:
        return sorted({point.rate for point in self._scores if point.shape.arm == arm})

    def candidates(self) -> list[Candidate]:
        """Each shape at the rates that its arm has reached, below any that has lost a seed."""
        found = []
        for arm, shapes in self._space.arms.items():
            found += [Candidate(shape, rate) for rate in self._rates(arm) for shape in shapes]
        return found

    def belief(self, candidates: Sequence[Candidate]) -> tuple[Vector, Vector]:
        """The means and their covariance on the model's scale, over all seeds."""
        features = [self._features(candidate, seed=-1) for candidate in candidates]
        with _on_one_thread():
            surprise, covariance = self._model.predict(features, return_cov=True)
        expected = np.array([expected_loss(candidate.shape) for candidate in candidates])
        return surprise + expected + self._level, covariance - _LUCK**2

    def predict(self, candidates: Sequence[Candidate]) -> Vector:
        """The scores to expect."""
        return self._lowest + self._unit * np.expm1(self.belief(candidates)[0])

    def _rates(self, arm: str) -> list[float]:
        own = {point: score for point, score in self._scores.items() if point.shape.arm == arm}
        finite = [point.rate for point, score in own.items() if math.isfinite(score)]
        if not finite:
            return []
        # A loss that blows up has not always overflowed by the last step.
        at_lowest = min(score for point, score in own.items() if point.rate == min(finite))
        limit = blow_up_limit(at_lowest)
        lost = [point.rate for point, score in own.items() if score >= limit]
        lowest, highest = self._space.nearest(min(finite)), self._space.nearest(max(finite))
        best = self._space.nearest(min(own, key=own.__getitem__).rate)
        # One step further where the best trial lies at the end, or where the lowest rate is unsafe.
        first = min(lowest, best - 1, *(self._space.nearest(rate) - 1 for rate in lost))
        reached = self._space.rates_at(range(first, max(highest, best + 1) + 1))
        return [rate for rate in reached if rate < min(lost, default=math.inf)]

    def _features(self, candidate: Candidate, seed: int) -> list[float]:
        shape = candidate.shape
        height = math.log(candidate.rate) + _AREA_POWER * math.log(shape.area or 1)
        return [height, shape.area, shape.rise, shape.end, self._arms.index(shape.arm), seed]
