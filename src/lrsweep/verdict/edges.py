"""Whether a setting's rate is known to be its best, or only the best of those that were tried."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from lrsweep.digests import digest
from lrsweep.verdict.setting import Setting

Edge = Literal["highest", "lowest", "only"]


class RateLines:
    """The settings that differ in nothing but `lr`."""

    def __init__(self, settings: Sequence[Setting]) -> None:
        self._lines: dict[str, list[Setting]] = defaultdict(list)
        tried = [setting for setting in settings if "lr" in setting.values and setting.scores]
        for setting in sorted(tried, key=lambda setting: setting.values["lr"]):
            self._lines[_line(setting)].append(setting)

    def through(self, setting: Setting) -> list[Setting]:
        """By rising rate. A rate that diverged is among them; one that has no result is not."""
        return self._lines[_line(setting)]

    def open_edge(self, setting: Setting) -> Edge | None:
        """Caveat: a rate with worse ones on both sides can still be a step away from the best."""
        rates = [other.values["lr"] for other in self.through(setting)]
        if not rates:  # the family reads no lr, or has no result
            return None
        if not setting.is_ranked:  # every rate has lost a seed, so the best lies below them
            return "lowest"
        if len(set(rates)) == 1:
            return "only"
        if setting.values["lr"] == rates[0]:
            return "lowest"
        return "highest" if setting.values["lr"] == rates[-1] else None


def _line(setting: Setting) -> str:
    if setting.records[0].searched:  # a sampler varies all its keys at once
        return digest(setting.family, setting.values["optimizer"])
    return digest({**setting.values, "lr": None})
