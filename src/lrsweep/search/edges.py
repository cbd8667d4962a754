"""Carrying on from a grid: the rates that would close its open edges."""

import math

from lrsweep.search.space import LADDER
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_STEP = 3.0  # where a contender has only one rate
_WIDEST_GAP = 4.0
_SMALLEST_STEP, _LARGEST_STEP = 1.5, 10.0


def beyond(study: Study) -> list[tuple[Setting, float]]:
    """Each with the setting that it extends, the leader's first."""
    bests = [contender.best for contender in study.contenders]
    if "lr" in study.compared:
        bests = bests[:1]
    if study.leader is None:  # everything diverged
        lines = (study.rate_lines.through(setting) for setting in study.competing)
        bests = list(dict.fromkeys(line[0] for line in lines if line))
    found = ((best, rate) for best in bests for rate in _next_rates(best, study))
    return [(best, float(f"{rate:.2g}")) for best, rate in found if LADDER[0] <= rate <= LADDER[-1]]


def _next_rates(best: Setting, study: Study) -> list[float]:
    rates = sorted({setting.values["lr"] for setting in study.rate_lines.through(best)})
    if not rates:
        return []
    if not best.is_ranked:
        return [rates[0] / _LARGEST_STEP]
    if len(rates) == 1:
        return [rates[0] * _STEP, rates[0] / _STEP]
    rate, at = best.values["lr"], rates.index(best.values["lr"])
    if at == 0:
        return [rate / _grid_step(rate, rates[1])]
    if at == len(rates) - 1:
        return [rate * _grid_step(rates[-2], rate)]
    # A neighbour that is far away closes an edge in name only.
    distant = (n for n in (rates[at - 1], rates[at + 1]) if max(n / rate, rate / n) > _WIDEST_GAP)
    return [math.sqrt(rate * neighbour) for neighbour in distant]


def _grid_step(lower: float, higher: float) -> float:
    return min(max(higher / lower, _SMALLEST_STEP), _LARGEST_STEP)
