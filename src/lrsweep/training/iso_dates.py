"""Reading "2026-12-31 23:59:59.5" inside a model, with Keras's own layers and operations."""

from typing import Any

import numpy as np
from keras import layers, ops

_TEMPLATE = "YYYY-MM-DD hh:mm:ss.ffffff"
_FIRST_DIGIT = 2  # the tokens 0 and 1 stand for padding and for any other character


def seconds(text: Any) -> Any:
    """Seconds since 1970, or NaN for text that does not start with a year, a month and a day."""
    tokens = layers.TextVectorization(
        standardize=None,
        split="character",
        vocabulary=list("0123456789"),
        output_sequence_length=len(_TEMPLATE),
    )(text)
    digits = ops.cast(ops.maximum(tokens - _FIRST_DIGIT, 0), "float64")

    def field(letter: str) -> Any:
        places = np.zeros(len(_TEMPLATE))
        positions = _positions(letter)
        places[positions] = 10.0 ** np.arange(len(positions))[::-1]
        return ops.sum(ops.multiply(digits, places), axis=1)

    days = _days_since_1970(field("Y"), field("M"), field("D"))
    total = ((days * 24 + field("h")) * 60 + field("m")) * 60 + field("s") + field("f") / 10**6
    is_date = ops.all(ops.take(tokens, _positions("YMD"), axis=1) >= _FIRST_DIGIT, axis=1)
    return ops.where(is_date, total, np.array([np.nan]))


def _positions(letters: str) -> Any:
    return np.flatnonzero([letter in letters for letter in _TEMPLATE])


def _days_since_1970(year: Any, month: Any, day: Any) -> Any:
    """Years are counted from March, which puts a leap day at the end of its year."""
    months = year * 12 + month - 3
    years = months // 12
    leap_days = years // 4 - years // 100 + years // 400
    days_before_month = ((months % 12) * 153 + 2) // 5  # five months from March have 153 days
    days_before_1970 = 719_469
    return years * 365 + leap_days + days_before_month + day - days_before_1970
