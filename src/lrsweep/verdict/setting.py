"""A setting: trials that differ only in their seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from lrsweep.config import naming
from lrsweep.config.schema import Settings
from lrsweep.store.records import Record


@dataclass(frozen=True, eq=False)
class Setting:
    values: Settings  # without the seed
    records: Sequence[Record]  # by rising seed
    position: int  # among its study's settings, as they were listed; it breaks exact ties

    @property
    def family(self) -> str:
        return naming.family(self.values)

    @cached_property
    def by_seed(self) -> dict[int, Record]:
        """A trial that failed or was interrupted says nothing of the setting, and is left out."""
        return {record.settings["seed"]: record for record in self.records if record.has_result}

    @cached_property
    def scores(self) -> dict[int, float]:
        """Lower is better. A seed on which the objective is not a number is infinitely bad."""
        return {seed: record.score for seed, record in self.by_seed.items()}

    @cached_property
    def lost_seeds(self) -> int:
        return list(self.scores.values()).count(math.inf)

    @property
    def is_ranked(self) -> bool:
        """Not if it lost a seed: the others would flatter it."""
        return bool(self.scores) and not self.lost_seeds

    @cached_property
    def mean_score(self) -> float:
        return fmean(self.scores.values()) if self.scores else math.inf

    @property
    def objectives(self) -> list[float]:
        """In the metric's own sign."""
        return [self.records[0].objective.sign * score for score in self.scores.values()]

    @property
    def diverged(self) -> bool:
        return any(record.status == "diverged" for record in self.records)

    @property
    def finished(self) -> list[Record]:
        return [record for record in self.records if record.status == "finished"]

    def seeds_shared_with(self, other: "Setting") -> list[int]:
        return [seed for seed in self.scores if seed in other.scores]
