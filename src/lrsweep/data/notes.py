"""The few lines that tell the user what was read."""

import numpy as np

from lrsweep.data.columns import Categories, Column, LeftOut, Numbers
from lrsweep.data.examples import Examples
from lrsweep.data.features import MOST_CATEGORIES
from lrsweep.data.problems import listed, shortened
from lrsweep.prose import counted

_MOST_NAMES = 6


def write(examples: Examples, sizes: dict[str, int]) -> list[str]:
    splits = ", ".join(f"{size:,} {name}" for name, size in sizes.items())
    classes = examples.target.classes
    target = f"{len(classes):,} classes ({_names(classes)})" if classes else "a number to predict"
    columns = examples.x if isinstance(examples.x, list) else []
    if isinstance(examples.x, list):
        rows, features = counted(len(examples.target.y), "row"), _features(columns)
    else:
        rows = counted(len(examples.target.y), "example")
        features = f"{'x'.join(map(str, examples.x.shape[1:]))} values each"
    read = "; ".join([f"Read {rows} ({splits})", features, target, *examples.notes])

    changes = _changes(columns)
    left_out = [*examples.skipped, *_left_out(columns)]
    lines = [read, "; ".join(changes), f"Left out {'; '.join(left_out)}" if left_out else ""]
    return [f"{line[0].upper()}{line[1:]}." for line in lines if line]


def _names(names: list[str]) -> str:
    return listed(map(shortened, names), len(names), _MOST_NAMES)


def _features(columns: list[Column]) -> str:
    return counted(len([c for c in columns if not isinstance(c, LeftOut)]), "feature")


def _changes(columns: list[Column]) -> list[str]:
    numbers = [column for column in columns if isinstance(column, Numbers)]
    categories = [column for column in columns if isinstance(column, Categories)]
    large = [column for column in categories if len(column.spellings) > MOST_CATEGORIES]
    gaps = {column.name: _gaps(column) for column in numbers}
    names_by_change = {
        "categories:": [column.name for column in categories],
        f"only the {MOST_CATEGORIES:,} commonest values of": [column.name for column in large],
        "dates:": [column.name for column in numbers if column.is_date],
        f"{counted(sum(gaps.values()), 'gap')} filled in": [name for name in gaps if gaps[name]],
    }
    return [f"{change} {_names(names)}" for change, names in names_by_change.items() if names]


def _left_out(columns: list[Column]) -> list[str]:
    names_by_reason: dict[str, list[str]] = {}
    for column in columns:
        if isinstance(column, LeftOut):
            names_by_reason.setdefault(column.reason, []).append(column.name)
    return [f"{_names(names)} ({reason})" for reason, names in names_by_reason.items()]


def _gaps(column: Numbers) -> int:
    is_gap = np.isnan(column.values)
    return int(np.count_nonzero(is_gap if column.codes is None else is_gap[column.codes]))
