"""Carrying on from a grid: the rates that would close its open edges."""

from lrsweep.search.space import LADDER
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_STEP = 3.0  # where a contender has only one rate
_SMALLEST_STEP, _LARGEST_STEP = 1.5, 10.0


def beyond(study: Study) -> list[tuple[Setting, float]]:
    """Each with the setting that it extends, the leader's first."""
    bests = [contender.best for contender in study.contenders if contender.edge]
    if study.leader is None:  # everything diverged
        bests = list(
            {study.rate_lines.through(s)[0]: None for s in study.competing if s.lost_seeds}
        )
    found = ((best, rate) for best in bests for rate in _next_rates(best, study))
    return [(best, float(f"{rate:.2g}")) for best, rate in found if LADDER[0] <= rate <= LADDER[-1]]


def _next_rates(best: Setting, study: Study) -> list[float]:
    rates = sorted({setting.values["lr"] for setting in study.rate_lines.through(best)})
    if not best.is_ranked:
        return [rates[0] / _LARGEST_STEP]
    edge = study.rate_lines.open_edge(best)
    if edge == "only":
        return [rates[0] * _STEP, rates[0] / _STEP]
    if edge == "lowest":
        return [rates[0] / _grid_step(rates[0], rates[1])]
    return [rates[-1] * _grid_step(rates[-2], rates[-1])]


def _grid_step(lower: float, higher: float) -> float:
    return min(max(higher / lower, _SMALLEST_STEP), _LARGEST_STEP)
