"""From a table's columns to the float32 matrix that a network trains on."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.data.columns import Categories, Column, LeftOut, Numbers
from lrsweep.data.description import UNKNOWN, Category, Encoding, Number
from lrsweep.data.words import MISSING_NUMBER, composed

MOST_CATEGORIES = 1000  # each is a row of the first layer's weights
_LARGEST_OFFSET = 1000  # in deviations; float32 then still has four digits for the differences
_SAFE_DEVIATIONS = (1e-6, 1e15)  # Keras floors a deviation at 1e-7, and squares it in float32


def fit(columns: list[Column], train: NDArray[Any]) -> Encoding:
    numbers = [_fit_number(column, train) for column in columns if isinstance(column, Numbers)]
    categories = [_fit_category(c, train) for c in columns if isinstance(c, Categories)]
    is_matrix = all(map(_is_numeric, columns))
    return Encoding(numbers, categories, [column.name for column in columns] if is_matrix else [])


def encode(columns: list[Column], encoding: Encoding, rows: NDArray[Any]) -> NDArray[np.float32]:
    indicators = [number for number in encoding.numbers if number.has_gaps]
    width = len(encoding.numbers) + len(indicators) + len(encoding.categories)
    matrix = np.empty((len(rows), width), np.float32)
    for at, values in enumerate(_encoded_columns(columns, encoding, rows)):
        matrix[:, at] = values
    return matrix


def needed_shift(values: NDArray[np.float64]) -> float:
    """What to take from values, such as timestamps, that float32 could not tell apart."""
    mean = float(values.mean())
    is_constant = values.min() == values.max()
    return 0.0 if is_constant or abs(mean) < _LARGEST_OFFSET * values.std() else mean


def _is_numeric(column: Column) -> bool:
    if isinstance(column, LeftOut):
        return column.is_numeric
    return isinstance(column, Numbers) and not column.is_date


def _fit_number(column: Numbers, train: NDArray[Any]) -> Number:
    values = column.at(train)
    known = values[~np.isnan(values)]
    if not len(known):
        return Number(column.name, column.form, fill=0, shift=0, scale=1, has_gaps=True)
    lowest, highest = _SAFE_DEVIATIONS
    deviation = float(known.std()) if known.min() < known.max() else 1.0
    return Number(
        column.name,
        column.form,
        fill=float(np.median(known)),
        shift=needed_shift(known),
        scale=1.0 if lowest < deviation < highest else deviation,
        has_gaps=len(known) < len(values),
    )


def _fit_category(column: Categories, train: NDArray[Any]) -> Category:
    counts: Counter[str] = Counter()
    by_spelling = np.bincount(column.codes[train], minlength=len(column.spellings))
    for spelling, count in zip(column.spellings, by_spelling.tolist(), strict=True):
        if count:
            counts[composed(spelling)] += count
    commonest = [name for name, _ in counts.most_common(MOST_CATEGORIES)]
    index_of = {name: index for index, name in enumerate(sorted(commonest))}

    # A saved model can only look text up, so it is told each way that a category may be spelt.
    indices: dict[str, int] = {}
    for spelling in column.spellings:
        if (name := composed(spelling)) in index_of:
            forms = [spelling, f" {spelling}", name, unicodedata.normalize("NFD", name)]
            indices |= dict.fromkeys(forms, index_of[name])
    gaps = [name for name in commonest if name.lower() in MISSING_NUMBER]
    if gaps and "" not in map(composed, column.spellings):  # pandas forgets how a gap was spelt
        indices[""] = index_of[gaps[0]]
    return Category(column.name, len(index_of), dict(sorted(indices.items())))


def _encoded_columns(
    columns: list[Column], encoding: Encoding, rows: NDArray[Any]
) -> Iterator[NDArray[Any]]:
    numeric = [column for column in columns if isinstance(column, Numbers)]
    textual = [column for column in columns if isinstance(column, Categories)]
    for column, number in zip(numeric, encoding.numbers, strict=True):
        values = column.at(rows)
        yield (np.where(np.isnan(values), number.fill, values) - number.shift) / number.scale
    for column, number in zip(numeric, encoding.numbers, strict=True):
        if number.has_gaps:
            yield np.isnan(column.at(rows))
    for text, category in zip(textual, encoding.categories, strict=True):
        indices = np.array([category.indices.get(cell, UNKNOWN) for cell in text.spellings])
        yield indices[text.codes[rows]]
