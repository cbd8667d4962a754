"""All that a sweep's records say: its studies and, for a search, its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lrsweep.config.question import Question
from lrsweep.store.records import Record
from lrsweep.store.tuning import Tuning
from lrsweep.verdict.analysis import analyse
from lrsweep.verdict.answer import Answer
from lrsweep.verdict.study import Study


@dataclass(frozen=True)
class Conclusion:
    studies: Sequence[Study] = ()
    answer: Answer | None = None

    @classmethod
    def of(
        cls, folder: Path, records: Sequence[Record], question: Question | None = None
    ) -> "Conclusion":
        """Without a `question`, the records' own is answered."""
        tuning = Tuning.load(folder)
        if tuning is None:
            return cls(analyse(records, question))
        earlier = tuning.earlier_records(folder)
        studies = analyse([*earlier, *records], question)
        return cls(studies, Answer.of(tuning, records, earlier, question))

    @property
    def shown(self) -> Sequence[Study]:
        """A search's short runs are no studies of their own."""
        return [s for s in self.studies if s.records[0].purpose != "range"] or self.studies

    @property
    def best_trials(self) -> list[Record]:
        """One for the answer, or else for each study that has a leader."""
        verdicts: Sequence[Answer | Study] = [self.answer] if self.answer else self.shown
        return [verdict.best_trial for verdict in verdicts if verdict.best_trial]
