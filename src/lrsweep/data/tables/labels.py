"""The column to predict: which rows have a label, and what the labels are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.data.problems import Problems
from lrsweep.data.tables import dates, kinds
from lrsweep.data.tables.texts import Mask, Texts
from lrsweep.data.words import MISSING, composed, plain

_COMMON = 0.1


def missing(texts: Texts, problems: Problems) -> Mask:
    """The texts that mean "no label". Some of the usual ones can also be a class."""
    if texts.share(texts.matching(r"[-+$€£¥]?[.,]?\d[-+\d.,eE %]*")) > 0.5:
        return ~texts.present
    absent = texts.among(MISSING)
    if texts.matching(r"\+").any():
        absent &= ~texts.matching("-")

    # NA is also North America, Namibia and sodium.
    code = texts.matching("N[Aa]")
    others = ~absent
    is_among_codes = texts.matching("[A-Z][A-Za-z]")[others].all()
    if others.any() and (is_among_codes or np.count_nonzero(others) == 1):
        return absent & ~code
    is_common = texts.rows(code) >= _COMMON * len(texts.codes)
    if is_common and texts.matching("[A-Z]+")[others].all():
        problems.add(
            f"{texts.cite(code, most=1)} could be a class or a missing label. "
            "Rename the class, or empty those cells."
        )
    return absent


def values(texts: Texts, mark: str, target: str | None, problems: Problems) -> NDArray[Any]:
    """For each distinct text, a number or the name of a class."""
    numbers = kinds.as_numbers(texts, mark, "Correct or empty such labels.", problems)
    if numbers is not None:
        return numbers
    if target != "class" and texts.share(is_date := dates.recognise(texts)) > 0.5:
        problems.add(
            f"{texts.cite(is_date, most=1)}: the labels are dates. Turn them into numbers, such "
            "as days since a start, or set data.target=class."
        )
    cells = texts.trimmed.to_pylist()
    first_of_class: dict[str, int] = {}
    for at, cell in enumerate(cells):
        first = first_of_class.setdefault(plain(cell).removesuffix("."), at)
        if composed(cells[first]) != composed(cell):
            problems.add(
                f"{texts.cite(np.arange(len(cells)) == at, most=1)}: the labels {cells[first]!r} "
                f"and {cell!r} could be one class or two. Spell them alike, or further apart."
            )
    return np.array([composed(cell) for cell in cells], object)
