"""One setting against a better one, seed by seed, and the word for the result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from lrsweep.config.question import Tolerance
from lrsweep.verdict import intervals
from lrsweep.verdict.intervals import Estimate
from lrsweep.verdict.setting import Setting

Place = Literal["behind", "equivalent", "undecided"]


@dataclass(frozen=True)
class Comparison:
    place: Place
    gap: Estimate | None = None  # how much worse, in the metric's units
    size: float = 0  # of the other's objective on the same seeds, which percentages refer to
    is_held_open: bool = False  # it would be behind, but for another of its contender's settings

    @property
    def percent(self) -> float | None:
        return 100 * self.gap.mean / self.size if self.gap and self.size else None


@dataclass(frozen=True)
class Judge:
    """`chances` is how many settings could have come out on top. They divide the risk among them.

    Caveat: the risk holds for seeds that were fixed beforehand. Each further look, after adding
    seeds, takes it again.
    """

    chances: int
    tolerance: Tolerance

    def compare(self, setting: Setting, leader: Setting) -> Comparison:
        seeds = setting.seeds_shared_with(leader)
        kept = [seed for seed in seeds if math.isfinite(setting.scores[seed])]
        if not kept:
            return Comparison("behind" if len(seeds) > 1 else "undecided")

        differences = [setting.scores[seed] - leader.scores[seed] for seed in kept]
        # A lost seed has no size. It counts as a defeat as large as any difference that has one.
        differences += [max(map(abs, differences))] * (len(seeds) - len(kept))
        values = [each.scores[seed] for each in (setting, leader) for seed in kept]
        gap = intervals.of_difference(differences, values, intervals.RISK / max(self.chances, 2))
        if len(seeds) > 1 and _trained_alike(setting, leader, seeds):
            gap = Estimate(0.0, 0.0)
        size = abs(fmean(leader.scores[seed] for seed in seeds))
        return Comparison(self._place(gap, size, setting), gap, size)

    def _place(self, gap: Estimate, size: float, setting: Setting) -> Place:
        if gap.margin is None:
            return "undecided"
        if gap.mean > gap.margin:
            return "behind"
        is_within = abs(gap.mean) + gap.margin <= self.tolerance.of(size)
        return "equivalent" if is_within and setting.is_ranked else "undecided"


def _trained_alike(setting: Setting, other: Setting, seeds: Sequence[int]) -> bool:
    """Equal counts can be chance. An equal last loss on every seed is the same computation."""
    pairs = [(setting.by_seed[seed], other.by_seed[seed]) for seed in seeds]
    return all(
        a.value == b.value and a.metrics.get("train_loss", math.nan) == b.metrics.get("train_loss")
        for a, b in pairs
    )
