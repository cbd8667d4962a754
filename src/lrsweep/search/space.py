"""What is searched: shapes of schedule, their peak rates, and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lrsweep.config import naming
from lrsweep.config.jobs import Job
from lrsweep.schedules.rates import Rates

LADDER = tuple(float(f"{digit}e{power}") for power in range(-8, 3) for digit in (1, 2, 5))
"""The rates that are tried. Neighbours are close enough, and searches share their trials."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A job whose rate and seed are still to be chosen."""

    job: Job
    arm: str  # its settings other than the schedule's. Each arm has a best rate of its own.
    rates: Rates  # at the job's own lr

    @property
    def family(self) -> str:
        return naming.family(self.job.settings)

    @property
    def steps(self) -> int:
        return len(self.rates)

    @cached_property
    def curve(self) -> Rates:
        """As a share of the peak."""
        return np.asarray(self.rates / (self.rates.max() or 1), np.float32)

    @cached_property
    def area(self) -> float:
        return float(self.curve.mean())

    @cached_property
    def rise(self) -> float:
        """The share of the run before the peak."""
        return float(self.curve.argmax() / len(self.curve))

    @cached_property
    def end(self) -> float:
        """Where it is heading, one step past its last: so a fall to 0 ends at 0 in any length."""
        last, before = self.curve[-1], self.curve[-2:][0]
        return float(np.clip(2 * last - before, 0, 1))


@dataclass(frozen=True)
class Candidate:
    shape: Shape
    rate: float


@dataclass(frozen=True)
class Point:
    """One trial of a candidate."""

    candidate: Candidate
    seed: int
    steps: int | None = None  # of a short run

    @property
    def shape(self) -> Shape:
        return self.candidate.shape

    @property
    def rate(self) -> float:
        return self.candidate.rate


@dataclass(frozen=True)
class Space:
    shapes: Sequence[Shape]
    rates: Sequence[float]  # rising
    seeds: Sequence[int]

    @cached_property
    def arms(self) -> dict[str, list[Shape]]:
        names = dict.fromkeys(shape.arm for shape in self.shapes)
        return {name: [shape for shape in self.shapes if shape.arm == name] for name in names}

    def nearest(self, rate: float) -> int:
        """The index of that rate."""
        return int(np.abs(np.log(np.array(self.rates) / rate)).argmin())

    def rates_at(self, indices: Sequence[int]) -> list[float]:
        """An index past either end stands for that end."""
        inside = (min(max(index, 0), len(self.rates) - 1) for index in indices)
        return [self.rates[index] for index in dict.fromkeys(inside)]


Scores = dict[Point, float]
"""The objective of each trial so far, signed so that lower is better. Infinite if it was lost."""
