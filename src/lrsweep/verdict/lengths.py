"""How the best rate moves with the length of training, in a grid over `epochs`."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import linear_regression

from lrsweep.config.schema import Settings
from lrsweep.digests import digest
from lrsweep.verdict import ranking
from lrsweep.verdict.edges import Edge
from lrsweep.verdict.study import Study


@dataclass(frozen=True)
class BestAtLength:
    epochs: int
    rate: float
    edge: Edge | None


@dataclass(frozen=True)
class Trend:
    family: str
    bests: Sequence[BestAtLength]  # by rising length

    @property
    def power(self) -> float | None:
        """The rate goes as length to this power. Caveat: it is as coarse as the grid of rates."""
        if any(best.edge for best in self.bests):
            return None
        lengths = [math.log(best.epochs) for best in self.bests]
        rates = [math.log(best.rate) for best in self.bests]
        return linear_regression(lengths, rates).slope


def trends(studies: Sequence[Study]) -> list[Trend]:
    """For each task, the trend of the setting that leads at the greatest length."""
    by_task = defaultdict(list)
    for study in studies:
        if study.leader and "lr" in study.keys:
            first = study.leader.records[0]
            by_task[first.task_version, first.settings["workload"], study.objective].append(study)
    found = (_trend(same) for same in by_task.values())
    return [trend for trend in found if len(trend.bests) > 1]


def _trend(studies: Sequence[Study]) -> Trend:
    ranked = [(study, s) for study in studies for s in study.competing if s.is_ranked]
    longest = max(setting.values["epochs"] for _, setting in ranked)
    leader = ranking.best_of([s for _, s in ranked if s.values["epochs"] == longest])
    lines = defaultdict(list)
    for study, setting in ranked:
        if "lr" in setting.values and _rest(setting.values) == _rest(leader.values):
            lines[setting.values["epochs"]].append((study, setting))
    bests = []
    for epochs, line in sorted(lines.items()):
        best = ranking.best_of([setting for _, setting in line])
        bests.append(BestAtLength(epochs, best.values["lr"], line[0][0].rate_lines.open_edge(best)))
    return Trend(leader.family, bests)


def _rest(values: Settings) -> str:
    return digest({**values, "lr": None, "epochs": None})
