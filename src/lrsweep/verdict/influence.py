"""How much each swept key matters: its best value against its worst, each at its best otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass

from lrsweep.config import choices
from lrsweep.schedules import durations
from lrsweep.verdict import contenders, ranking
from lrsweep.verdict.comparison import Judge
from lrsweep.verdict.contenders import Contender
from lrsweep.verdict.edges import Edge, RateLines
from lrsweep.verdict.setting import Setting


@dataclass(frozen=True)
class Influence:
    key: str
    within: str | None  # the one family or optimizer that it was measured in, of several
    best: Contender
    worst: Contender  # of those that are ranked, if any is
    edge: Edge | None  # of the key's own range, where its best value lies


def of(key: str, settings: Sequence[Setting], judge: Judge, lines: RateLines) -> Influence | None:
    """Caveat: this is the key's effect at the best of the others, and over the range tried."""
    readers = [setting for setting in settings if choices.reads(setting.values, key)]
    if not any(setting.is_ranked for setting in readers):
        return None
    leader = ranking.best_of(readers)
    # A family's key means something else in another family, and so does a rate for an optimizer.
    group = "decay" if key.startswith("decay.") else "optimizer" if key == "lr" else None
    within = None
    if group and len({setting.values[group] for setting in readers}) > 1:
        within = leader.values[group]
        readers = [setting for setting in readers if setting.values[group] == within]
    best, *others = contenders.along([key], readers, leader, judge, lines)
    if not others:
        return None
    worst = [other for other in others if other.best.is_ranked] or others
    values = [other.best.values.get(key) for other in others]
    edge = best.edge if key == "lr" else _edge(leader.values.get(key), values)
    return Influence(key, within, best, worst[-1], edge)


def _edge(best: object, others: Sequence[object]) -> Edge | None:
    """0 belongs to a range in any unit, and is an end that cannot be passed."""
    here = _amount(best)
    if here is None or here[0] == 0:
        return None
    amounts = filter(None, map(_amount, others))
    numbers = [number for number, unit in amounts if unit == here[1] or number == 0]
    if numbers and here[0] > max(numbers):
        return "highest"
    return "lowest" if numbers and here[0] < min(numbers) else None


def _amount(value: object) -> tuple[float, str] | None:
    """A number and its unit."""
    if quantity := durations.quantity(value):
        return float(quantity[0]), quantity[1]
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return (float(str(value)), "") if is_number else None
