"""Whether labels are classes or amounts, and the array that a network is to predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.errors import InputError

_MOST_CLASSES = 100
_FEWEST_EXAMPLES = 3  # of an average class


@dataclass(frozen=True)
class Target:
    y: NDArray[Any]  # each example's class, or its amount
    classes: list[str]  # none for an amount


def of(labels: NDArray[Any], codes: NDArray[Any], asked: str | None) -> Target:
    """Example i has the label `labels[codes[i]]`. `asked` is the value of data.target."""
    distinct, indices = np.unique(labels, return_inverse=True)
    if labels.dtype.kind in "OSU":
        if asked == "number":
            raise InputError(
                f"data.target=number: the labels are text, such as {str(labels[0])!r}."
            )
        if labels.dtype == object:  # a table's classes are sorted without regard to case
            order = np.argsort([name.casefold() for name in distinct])
            distinct, indices = distinct[order], np.argsort(order)[indices]
        names = [str(name) for name in distinct]
    elif (asked or _guess(distinct, len(codes))) == "number":
        return Target(labels.astype(np.float64)[codes], [])
    else:
        names = [f"{number:.15g}" for number in distinct]
    if not 2 <= len(names) <= len(codes) / 2:
        raise InputError(
            f"{len(names)} classes among {len(codes)} examples. "
            "Check data.label, or set data.target=number."
        )
    return Target(indices.astype(np.int32)[codes], names)


def are_whole(labels: NDArray[Any]) -> bool:
    return labels.dtype.kind in "biu" or (labels.dtype.kind == "f" and not (labels % 1).any())


def _guess(distinct: NDArray[Any], examples: int) -> str:
    if np.isin(distinct, (0, 1)).all():
        return "class"
    if not are_whole(distinct) or len(distinct) > min(_MOST_CLASSES, examples / _FEWEST_EXAMPLES):
        return "number"
    raise InputError(
        f"the labels are whole numbers from {distinct[0]:g} to {distinct[-1]:g}, which could be "
        "classes or amounts. Set data.target=class or data.target=number."
    )
