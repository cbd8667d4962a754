"""Contenders: each value of the compared keys, at its own best other settings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lrsweep.config.naming import show
from lrsweep.config.settings import UNSAID
from lrsweep.verdict import ranking
from lrsweep.verdict.comparison import Comparison, Judge
from lrsweep.verdict.edges import Edge, RateLines
from lrsweep.verdict.setting import Setting

_CHOICES = ("optimizer", "decay")  # their values are names in their own right


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    settings: Sequence[Setting]
    best: Setting
    comparison: Comparison | None  # with the leader; None for the leader itself
    edge: Edge | None  # the open edge that its best rate lies at


def default_keys(varying: Sequence[str]) -> list[str]:
    chosen = ["decay" if key == "decay.function" else key for key in varying]
    if choices := [key for key in _CHOICES if key in chosen]:
        return choices
    others = [key for key in varying if key != "lr"]
    if len(others) == 1 or (others and "lr" not in varying):
        return others
    return ["lr"]


def name(setting: Setting, keys: Sequence[str]) -> str:
    """Such as "cosine", "adam with cosine" or "warmup=10%"."""
    values = {**setting.values, "decay": setting.family}
    choices = " with ".join(values[key] for key in _CHOICES if key in keys)
    others = (key for key in keys if key not in _CHOICES)
    pairs = [f"{key}={show(values.get(key, UNSAID.get(key)))}" for key in others]
    return " ".join(filter(None, [choices, *pairs]))


def along(
    keys: Sequence[str],
    settings: Sequence[Setting],
    leader: Setting,
    judge: Judge,
    lines: RateLines,
) -> list[Contender]:
    """The leader's contender first, then the others from best to worst."""
    by_name: dict[str, list[Setting]] = defaultdict(list)
    for setting in settings:
        by_name[name(setting, keys)].append(setting)
    by_best = {}
    for label, own in by_name.items():
        best = leader if leader in own else ranking.best_of(own)
        comparison = None if best is leader else _against(leader, best, own, judge)
        # Where the rates themselves compete, only the leader's can be said to lie at an edge.
        edge = lines.open_edge(best) if best is leader or "lr" not in keys else None
        by_best[best] = Contender(label, own, best, comparison, edge)
    return [by_best[best] for best in ranking.in_order(list(by_best), leader)]


def _against(leader: Setting, best: Setting, own: Sequence[Setting], judge: Judge) -> Comparison:
    """A rival is not behind while any of its settings might be the better one.

    Caveat: only its best is tested. Another that is worse on average, but very noisy, is not.
    """
    comparison = judge.compare(best, leader)
    if comparison.place == "behind" and any(_threatens(other, leader, judge) for other in own):
        return replace(comparison, place="undecided", is_held_open=True)
    return comparison


def _threatens(setting: Setting, leader: Setting, judge: Judge) -> bool:
    if not setting.scores:  # it failed, or was interrupted
        return True
    if setting.is_ranked:
        return ranking.deficit(setting, leader) <= 0
    gap = judge.compare(setting, leader).gap
    return gap is not None and gap.mean <= 0
