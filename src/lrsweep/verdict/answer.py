"""What `tune` concludes. Only the trials on fresh seeds testify."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

from lrsweep.config.question import Question
from lrsweep.store.records import Record
from lrsweep.store.tuning import Tuning
from lrsweep.verdict import ranking
from lrsweep.verdict.analysis import analyse
from lrsweep.verdict.comparison import Comparison, Judge
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_BLOW_UP = 100  # times a usual loss
_FEWEST_CHANCES = 3  # which makes a two-sided interval cover 96.7%, and leaves room for counts


def blow_up_limit(usual: float) -> float:
    """From this score on, a trial is as good as diverged, though still finite."""
    return _BLOW_UP * usual if usual > 0 else math.inf


@dataclass(frozen=True)
class Answer:
    tuning: Tuning
    search: Study | None  # the full-length trials that led to the choice
    confirmation: Study | None

    @classmethod
    def of(
        cls,
        tuning: Tuning,
        own: Sequence[Record],
        earlier: Sequence[Record] = (),
        question: Question | None = None,
    ) -> "Answer":
        """`earlier` has the trials of the study that was carried on from."""
        fresh = [record for record in own if record.purpose == "confirm"]
        led = [*earlier, *(record for record in own if record.purpose == "search")]
        question = question or Question.of(own[0].config)
        search, confirmation = (
            analyse(part, question)[0] if part else None for part in (led, fresh)
        )
        return cls(tuning, search, confirmation)

    @property
    def study(self) -> Study | None:
        return self.confirmation or self.search

    @cached_property
    def frozen(self) -> Setting | None:
        """The search's choice."""
        for setting in self.study.settings if self.study else ():
            if any(record.trial == self.tuning.choice for record in setting.records):
                return setting
        return None

    @cached_property
    def choice(self) -> Setting | None:
        """The frozen one, unless the fresh seeds rule it out in favour of a rival."""
        frozen = self.frozen
        if frozen is None or self.confirmation is None:
            return frozen
        rivals = [each for each in self.confirmation.competing if self.holds(each)]
        if self.holds(frozen):
            rivals = [rival for rival in rivals if self._displaces(rival, frozen)] or [frozen]
        return ranking.best_of(rivals) if rivals else None

    def _displaces(self, rival: Setting, frozen: Setting) -> bool:
        """It beats it, or it is better and beats the baseline where the frozen one does not."""
        if self._beats(rival, frozen):
            return True
        baseline = self.baseline
        if baseline is None or self._beats(frozen, baseline):
            return False
        return self._beats(rival, baseline) and ranking.beats(rival, frozen)

    def _beats(self, setting: Setting, other: Setting) -> bool:
        return self.compare(other, setting).place == "behind"

    @property
    def baseline(self) -> Setting | None:
        return self.confirmation.baseline if self.confirmation else None

    @property
    def rivals(self) -> list[Setting]:
        confirmed = self.confirmation.settings if self.confirmation else []
        return [setting for setting in confirmed if setting not in (self.choice, self.baseline)]

    @cached_property
    def gain(self) -> Comparison | None:
        """How much worse the baseline is than the choice."""
        if self.choice is None or self.baseline is None or self.baseline is self.choice:
            return None
        return self.compare(self.baseline, self.choice)

    @property
    def recommended(self) -> Setting | None:
        """A baseline that works is kept unless it is beaten."""
        is_beaten = self.gain is not None and self.gain.place == "behind"
        if self.baseline and self.holds(self.baseline) and not is_beaten:
            return self.baseline
        return self.choice

    @property
    def best_trial(self) -> Record | None:
        return self.recommended.finished[0] if self.recommended else None

    def bad_seeds(self, setting: Setting) -> int:
        """The fresh ones on which it diverged or blew up. One of those would drown a t-test."""
        assert self.confirmation
        scores = [score for each in self.confirmation.settings for score in each.scores.values()]
        limit = blow_up_limit(median_low(scores) if scores else 0)
        return len([score for score in setting.scores.values() if score >= limit])

    def holds(self, setting: Setting) -> bool:
        return setting.is_ranked and not self.bad_seeds(setting)

    def compare(self, setting: Setting, other: Setting) -> Comparison:
        assert self.confirmation
        chances = max(len(self.confirmation.settings), _FEWEST_CHANCES)
        return Judge(chances, self.confirmation.judge.tolerance).compare(setting, other)
