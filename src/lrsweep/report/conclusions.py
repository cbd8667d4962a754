"""A whole sweep in a few lines, for Python's result, MLflow and `lrsweep list`."""

from collections import Counter
from collections.abc import Sequence

from lrsweep.prose import counted
from lrsweep.report import answers, sentences
from lrsweep.store.records import Record
from lrsweep.verdict.conclusion import Conclusion


def verdicts(conclusion: Conclusion) -> dict[str, str]:
    """By their studies' titles."""
    if answer := conclusion.answer:
        return {answer.study.title if answer.study else "": "\n".join(answers.lines(answer))}
    return {study.title: sentences.headline(study) for study in conclusion.shown}


def tally(records: Sequence[Record]) -> str:
    """Such as "8 trials (2 diverged)"."""
    statuses = Counter(record.status for record in records if record.status != "finished")
    others = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
    return counted(len(records), "trial") + (f" ({others})" if others else "")
