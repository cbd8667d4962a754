"""The end of a search: its choice, and how much of the budget is kept to confirm it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lrsweep.search.response import Response
from lrsweep.search.space import Candidate, Scores, Space

FEWEST_SEEDS = 3  # with two, the interval is thirteen standard errors wide
MOST_SEEDS = 30
_CONFIRMED = 3  # the choice, its rival and the baseline
_SMALLEST_CONFIRMING_BUDGET = 15  # below it, nothing would be left to search with


@dataclass(frozen=True)
class Choice:
    best: Candidate
    rival: Candidate | None
    response: Response

    def good_rates(self, margin: float) -> tuple[float, float] | None:
        """Around the best, the rates that the model puts within `margin` of it.

        None if no other rate was tried. The range ends where the tried rates do.
        """
        shape, rate = self.best.shape, self.best.rate
        tried = self.response.rates_tried(shape.arm)
        if len(tried) < 2:
            return None
        limit = self.response.predict([self.best])[0] + margin

        def furthest(end: float) -> float:
            rates = np.geomspace(rate, end, 50)
            worse = self.response.predict([Candidate(shape, each) for each in rates]) > limit
            return float(rates[max(worse.argmax() - 1, 0)]) if worse.any() else end

        return furthest(tried[0]), furthest(tried[-1])


def choose(space: Space, scores: Scores) -> Choice | None:
    """Of those trained at full length, the one that the model thinks best: not the luckiest."""
    full = {point: score for point, score in scores.items() if point.steps is None}
    if not any(map(math.isfinite, full.values())):
        return None
    response = Response(space, full)
    candidates = response.candidates()
    if not candidates:
        return None
    ranked = [candidates[at] for at in np.argsort(response.predict(candidates), kind="stable")]
    trained = {point.candidate for point in full}
    best = next((candidate for candidate in ranked if candidate in trained), None)
    return Choice(best, _rival(best, ranked), response) if best else None


def _rival(best: Candidate, ranked: Sequence[Candidate]) -> Candidate | None:
    """The best of another arm; else of another family; else of another shape; else the next."""
    others = [other for other in ranked if other != best]
    kinds = (
        [other for other in others if other.shape.arm != best.shape.arm],
        [other for other in others if other.shape.family != best.shape.family],
        [other for other in others if other.shape is not best.shape],
        others,
    )
    return next((kind[0] for kind in kinds if kind), None)


def seeds_to_confirm(budget: float) -> int:
    """For a budget of so many trials. About three eighths of it go to the confirmation."""
    if budget < _SMALLEST_CONFIRMING_BUDGET:
        return 0
    return max(FEWEST_SEEDS, round(min(budget / 8, MOST_SEEDS)))


def kept_to_confirm(budget: float) -> int:
    return _CONFIRMED * seeds_to_confirm(budget)
