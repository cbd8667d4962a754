"""Which of some settings is the best, where they need not have the same seeds."""

import math
from collections.abc import Sequence
from statistics import fmean

from lrsweep.verdict.setting import Setting


def deficit(setting: Setting, other: Setting) -> float:
    """How much worse one ranked setting is than another, on the seeds that they share.

    Caveat: with none in common, their means are all there is, and those carry the seeds' luck.
    """
    seeds = setting.seeds_shared_with(other)
    if not seeds:
        return setting.mean_score - other.mean_score
    return fmean([setting.scores[seed] - other.scores[seed] for seed in seeds])


def beats(setting: Setting, other: Setting) -> bool:
    return (deficit(setting, other), setting.position) < (0, other.position)


def best_of(settings: Sequence[Setting]) -> Setting:
    """The one that beats every other. If none is ranked, the one that lost the fewest seeds.

    Caveat: with ragged seeds, A can beat B, B beat C and C beat A. The best is then the member of
    that circle whose worst defeat is the mildest. Settings outside it have no say, so a hopeless
    one never changes the answer. (This is the Smith set of voting theory, with minimax.)
    """
    ranked = [setting for setting in settings if setting.is_ranked]
    if not ranked:
        return min(settings, key=_share_lost)
    circle = _top_circle(ranked)
    return min(circle, key=lambda a: (max(deficit(a, b) for b in circle), a.position))


def in_order(settings: Sequence[Setting], leader: Setting) -> list[Setting]:
    """The leader, the other ranked settings by their deficit, and then the rest."""
    others = [setting for setting in settings if setting is not leader]
    ranked = [setting for setting in others if setting.is_ranked]
    unranked = [setting for setting in others if not setting.is_ranked]
    ranked.sort(key=lambda setting: deficit(setting, leader))
    return [leader, *ranked, *sorted(unranked, key=_share_lost)]


def _top_circle(ranked: Sequence[Setting]) -> list[Setting]:
    """The survivor of a knock-out is always in it, and so is whatever beats a member."""
    survivor = ranked[0]
    for challenger in ranked[1:]:
        if beats(challenger, survivor):
            survivor = challenger
    circle = [survivor]
    for member in circle:  # it grows as it is read
        circle += [other for other in ranked if beats(other, member) and other not in circle]
    return circle


def _share_lost(setting: Setting) -> float:
    return setting.lost_seeds / len(setting.scores) if setting.scores else math.inf
