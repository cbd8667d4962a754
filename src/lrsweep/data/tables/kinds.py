"""What a column holds: numbers, dates, categories, or nothing to learn from."""

import re

import numpy as np
from numpy.typing import NDArray

from lrsweep.data.columns import Categories, Column, LeftOut, Numbers
from lrsweep.data.problems import Problems
from lrsweep.data.tables import dates, numerals
from lrsweep.data.tables.header import UNNAMED
from lrsweep.data.tables.texts import Mask, Texts

_FEW_TYPOS = 3
_FEW_WORDS = 10
_FEW_LEVELS = 20
_RECURRING = 5
_LARGEST = float(np.finfo(np.float32).max)
_IDENTIFIER = re.compile(
    rf"(?i:(.*[-_. ])?id|id[-_. ].*|identifier|index|idx|obs|no\.?|#|row[-_. ]?(id|names?|number)?"
    rf"|{UNNAMED}:? ?\d+)|.*[a-z]I[Dd]"
)


def interpret(texts: Texts, mark: str, problems: Problems) -> Column:
    if not texts.present.any():
        return LeftOut(texts.name, "empty", is_numeric=True)
    remedy = f"Correct or empty such cells, or use data.drop=[{texts.name}]."

    numbers = as_numbers(texts, mark, remedy, problems)
    if numbers is not None:
        if _numbers_rows(texts, numbers):
            return LeftOut(texts.name, "identifier", is_numeric=True)
        return Numbers(texts.name, numbers, texts.codes)

    if are_meant(texts, dates.recognise(texts)):
        seconds = dates.parse(texts, problems)
        if (wrong := np.isnan(seconds) & texts.present).any():
            problems.add(f"{texts.cite(wrong)}: not a date like the others. {remedy}")
        if dates.are_iso(texts):
            return Numbers(texts.name, seconds, texts.codes, "date text", is_date=True)
        return Numbers(texts.name, seconds, texts.codes, is_date=True)

    distinct = np.count_nonzero(texts.present)
    is_mostly_distinct = distinct > max(texts.rows(texts.present) / 2, _RECURRING)
    has_many_values = distinct > _FEW_LEVELS or is_mostly_distinct
    if has_many_values and (wrong := _spoilt_numbers(texts, mark)).any():
        problems.add(f"{texts.cite(wrong)}: not a plain number. {remedy}")
    if is_mostly_distinct:
        is_prose = texts.share(texts.matching(r"(?s:.*\s.*)")) > 0.5
        return LeftOut(texts.name, "free text" if is_prose else "identifier", is_numeric=False)
    return Categories(texts.name, texts.spellings.to_pylist(), texts.codes)


def as_numbers(
    texts: Texts, mark: str, remedy: str, problems: Problems
) -> NDArray[np.float64] | None:
    """The value of each distinct text, if the column is meant to hold numbers."""
    values = numerals.parse(texts, mark)
    is_number = ~np.isnan(values)
    if not are_meant(texts, is_number):
        return None
    faults = {
        "not a number like the others": texts.present & ~is_number,
        "infinite or too large": np.abs(values) > _LARGEST,
        "not in the unit of the others": numerals.odd_units(texts, is_number),
    }
    for fault, wrong in faults.items():
        if wrong.any():
            problems.add(f"{texts.cite(wrong)}: {fault}. {remedy}")
    return values


def are_meant(texts: Texts, readable: Mask) -> bool:
    """Whether the column is meant to hold only such values, so that any others are mistakes."""
    others = texts.present & ~readable
    share = texts.share(readable)
    if share > 0.5 and texts.rows(others) <= _FEW_TYPOS:
        return True
    if np.count_nonzero(readable) > _FEW_LEVELS:  # measurements, with words such as "unknown"
        return share >= 0.9 or bool(np.count_nonzero(others) <= _FEW_WORDS)
    # Among a few levels, a text that keeps coming is one of them: 0, 1, 2, 3+.
    return share >= 0.9 and bool(texts.counts[others].min() < _RECURRING)


def _spoilt_numbers(texts: Texts, mark: str) -> Mask:
    """The cells that keep a column of measurements from being read. It is no identifier."""
    has_fractions = texts.share(texts.matching(r"[-+]?\d*[.,]\d+")) > 0.25
    if has_fractions or texts.share(numerals.with_trimmings(texts)) > 0.9:
        return texts.present & np.isnan(numerals.parse(texts, mark))
    return np.zeros_like(texts.present)


def _numbers_rows(texts: Texts, values: NDArray[np.float64]) -> bool:
    """In a sorted file, such a column gives the label away."""
    if len(values) < len(texts.codes) or not (values == np.round(values)).all():
        return False
    if texts.name == "0":  # no header says what the first column is, so it has to count the rows
        return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
    return bool(_IDENTIFIER.fullmatch(texts.name))
