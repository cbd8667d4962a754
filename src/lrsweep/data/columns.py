"""A table's columns once their cells are understood."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Form = Literal["number", "text", "date text"]
"""How a saved model is given a column."""


@dataclass(frozen=True)
class Numbers:
    name: str
    values: NDArray[Any]  # NaN for a gap
    codes: NDArray[Any] | None = None  # each row's index into the values; None if they are by row
    form: Form = "number"
    is_date: bool = False

    def at(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        chosen = rows if self.codes is None else self.codes[rows]
        return np.asarray(self.values[chosen], np.float64)


@dataclass(frozen=True)
class Categories:
    name: str
    spellings: list[str]
    codes: NDArray[Any]  # each row's index into the spellings


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str
    is_numeric: bool


Column = Numbers | Categories | LeftOut
