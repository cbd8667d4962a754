"""A study: trials that are ranked together, and what can be said of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lrsweep.config import naming
from lrsweep.config.schema import DEFAULTS, TRAINING
from lrsweep.config.settings import is_under
from lrsweep.store.records import Record
from lrsweep.trials.objective import Objective
from lrsweep.verdict import contenders, influence, ranking
from lrsweep.verdict.comparison import Comparison, Judge
from lrsweep.verdict.contenders import Contender
from lrsweep.verdict.edges import RateLines
from lrsweep.verdict.influence import Influence
from lrsweep.verdict.setting import Setting

_ALWAYS_SHOWN = ("decay", "lr", "decay.rate", "decay.cooldown")


@dataclass(frozen=True)
class Study:
    title: str
    objective: Objective
    competing: Sequence[Setting]
    others: Sequence[Setting]  # trained only as a baseline
    baseline: Setting | None
    asked: Sequence[str]  # the keys of `compare`, if it was given
    judge: Judge
    ignores_batch_size: bool = False

    @cached_property
    def keys(self) -> list[str]:
        """Those that vary among the competing settings."""
        return naming.varying([setting.values for setting in self.competing])

    @cached_property
    def compared(self) -> Sequence[str]:
        return self.asked or contenders.default_keys(self.keys)

    @cached_property
    def leader(self) -> Setting | None:
        best = ranking.best_of(self.competing) if self.competing else None
        return best if best and best.is_ranked else None

    @cached_property
    def settings(self) -> list[Setting]:
        """All of them, best first."""
        every = [*self.competing, *self.others]
        return ranking.in_order(every, self.recommended or ranking.best_of(every))

    @property
    def records(self) -> list[Record]:
        return [record for setting in self.settings for record in setting.records]

    @cached_property
    def rate_lines(self) -> RateLines:
        return RateLines(self.competing)

    @cached_property
    def contenders(self) -> list[Contender]:
        """The leader's first. None if no setting is ranked."""
        if self.leader is None:
            return []
        return contenders.along(
            self.compared, self.competing, self.leader, self.judge, self.rate_lines
        )

    @property
    def is_won(self) -> bool:
        places = [each.comparison.place for each in self.contenders if each.comparison]
        return set(places) == {"behind"} and not any(each.edge for each in self.contenders)

    @cached_property
    def against_baseline(self) -> Comparison | None:
        if self.leader is None or self.baseline in (None, self.leader):
            return None
        return self.judge.compare(self.baseline, self.leader) if self.baseline else None

    @cached_property
    def recommended(self) -> Setting | None:
        """The leader, unless the baseline is as good."""
        baseline, leader = self.baseline, self.leader
        if baseline is None or not baseline.is_ranked:
            return leader
        if leader is None or ranking.deficit(baseline, leader) <= 0:
            return baseline
        is_equivalent = self.against_baseline and self.against_baseline.place == "equivalent"
        return baseline if is_equivalent else leader

    @property
    def best_trial(self) -> Record | None:
        """The recommended setting's trial of the lowest seed: its luckiest would overstate it."""
        return self.recommended.finished[0] if self.recommended else None

    @cached_property
    def influences(self) -> list[Influence]:
        """One for each key, where several are swept."""
        if len(self.keys) < 2:
            return []
        found = (
            influence.of(key, self.competing, self.judge, self.rate_lines) for key in self.keys
        )
        return list(filter(None, found))

    def label(self, setting: Setting) -> str:
        """Enough to tell it from the others in a table."""
        if setting in self.others or setting.records[0].purpose == "confirm":
            label = self.definition(setting)
        else:
            label = naming.describe(setting.values, self.keys or ["lr"])
        return f"{label} (baseline)" if setting is self.baseline else label

    def definition(self, setting: Setting) -> str:
        """All that defines it within the study, as overrides."""
        values = setting.values
        unusual = [k for k in values if is_under(k, TRAINING) and values[k] != DEFAULTS.get(k)]
        shown = {*_ALWAYS_SHOWN, *self.keys, *self.asked, *unusual}
        if self.baseline and self.baseline.values["optimizer"] != values["optimizer"]:
            shown.add("optimizer")
        return " ".join(f"{k}={naming.show(value)}" for k, value in values.items() if k in shown)
