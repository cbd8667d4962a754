"""The reader of CSV files. DuckDB finds the dialect; this decides what the cells mean."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lrsweep.data.arrays import Arrays
from lrsweep.errors import InputError

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "?", "-"]
_UNNAMED = "unnamed"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def read(path: Path, label: str | None, drop: Sequence[str]) -> Arrays:
    cells, delimiter = _cells(path)
    names = ", ".join(cells.columns)

    def column(key: str, name: str) -> str:
        found = [c for c in cells.columns if _plain(c) == _plain(name)]
        if len(found) != 1:
            raise InputError(f"{key}={name}: name one of the columns of {path.name}: {names}.")
        return str(found[0])

    numerals = sum(bool(re.fullmatch(r"[-+.,\de]*\d", name)) for name in cells)
    if numerals >= cells.shape[1] - 1 and _plain(label or "") not in map(_plain, cells):
        raise InputError(
            f"{path.name}: the row {names} was taken as the header, but holds numbers. "
            "Start with a row of column names, and give every row as many cells."
        )
    if len(set(map(_plain, cells.columns))) < cells.shape[1]:
        raise InputError(f"{path.name} repeats a column name in {names}. Rename one.")
    if label is None:
        raise InputError(f"Set data.label to the column of {path.name} to predict: {names}.")
    label = column("data.label", label)
    cells = cells.drop(columns={column("data.drop", name) for name in drop} - {label})
    if len(cells.columns) < 2:
        raise InputError(f"{path.name} has no column to learn from besides {label}.")
    for name, texts in cells.items():
        if re.fullmatch(rf"{_UNNAMED}\d+", name):  # in a sorted file, it gives the label away
            raise InputError(
                f"{path.name} has a column without a name, perhaps of row numbers. "
                f"Name it, or use data.drop=[{name}]."
            )
        if (missing := texts.str.lower().isin(_MISSING)).any():
            raise InputError(
                f"{_cell(path, texts, missing)} is a missing value ({missing.sum()} in that "
                f"column). Fill or remove those rows, or use data.drop=[{name}]."
            )

    numbers = _numbers(path, cells, delimiter)
    y = _labels(path, cells.pop(label), numbers.pop(label))
    for name, values in numbers.items():
        if (bad := ~np.isfinite(values)).any():
            raise InputError(
                f"{_cell(path, cells[name], bad)} is not a plain number. Make the column "
                f"numeric, or leave it out with data.drop=[{name}]."
            )
    return {"x_train": numbers.to_numpy(np.float64), "y_train": y}


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def _cell(path: Path, texts: Any, where: Any) -> str:
    row = int(np.argmax(where))
    return f"{path.name}, data row {row + 1}, column {texts.name}: {texts.iloc[row]!r}"


def _cells(path: Path) -> tuple[Any, str]:
    """Every cell as trimmed text, without empty rows and columns, and the delimiter."""
    source = "($1, header = false, all_varchar = true, comment = '')"
    try:
        with (
            path.open(encoding="utf-8") as lines,
            tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as copy,
            duckdb.connect(config={"autoinstall_known_extensions": False}) as database,
        ):
            copy.writelines(filter(str.strip, lines))  # one kind of line end, and no blank lines
            copy.flush()
            [(delimiter,)] = database.execute(
                f"SELECT Delimiter FROM sniff_csv{source}", [copy.name]
            ).fetchall()
            table = database.execute(f"FROM read_csv{source}", [copy.name]).df()
    except (duckdb.Error, UnicodeError) as error:
        cause = " ".join(str(error).partition("Possible")[0].split())[:200]
        raise InputError(
            f"{path.name} cannot be read as a table. Save it as a UTF-8 CSV with the same number "
            f"of cells in every row. ({cause})"
        ) from None
    table = table.fillna("").apply(lambda texts: texts.astype(str).str.strip())
    filled = table != ""
    table = table.loc[filled.any(axis=1), filled.any(axis=0)]
    # A spreadsheet pads a title to the table's width, so a title is a row with one filled cell.
    table = table[((table != "").sum(axis=1) > 1).cummax()]
    if len(table) < 2:
        raise InputError(
            f"{path.name} is not a table: it needs a header, then rows with as many cells."
        )
    header = [name or f"{_UNNAMED}{at}" for at, name in enumerate(table.iloc[0])]
    return table.iloc[1:].set_axis(header, axis=1).reset_index(drop=True), delimiter


def _numbers(path: Path, cells: Any, delimiter: str) -> Any:
    """The cells as numbers, NaN where they are none. A file has one decimal mark."""
    texts = pd.Series(cells.to_numpy().ravel(), dtype=str)
    numeric = texts[texts.str.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")]
    commas = numeric.str.contains(",")
    if commas.any() and not commas.all():
        raise InputError(
            f"{path.name} has both {numeric[commas].iloc[0]} and {numeric[~commas].iloc[0]}. "
            "Save it with one decimal mark and no thousands separators."
        )
    if len(numeric) and (commas.any() or delimiter == ";"):
        if numeric.str.fullmatch(_THOUSANDS).all():
            raise InputError(
                f"{path.name}: {numeric.iloc[0]} could be a decimal or a number of thousands. "
                "Save it with commas between cells, decimal points and no thousands separators."
            )
        cells = cells.apply(lambda column: column.str.replace(",", "."))
    truths = cells.apply(lambda column: column.str.lower().map({"false": 0, "true": 1}))
    return cells.apply(pd.to_numeric, errors="coerce").fillna(truths)


def _labels(path: Path, texts: Any, numbers: Any) -> NDArray[Any]:
    numeric = np.isfinite(numbers)
    if numeric.all():
        return np.asarray(numbers, np.float64)
    if numeric.mean() > 0.5:
        raise InputError(f"{_cell(path, texts, ~numeric)} is text among numbers. Correct it.")
    spelling: dict[str, str] = {}
    for text in texts.unique():
        if (other := spelling.setdefault(_plain(text), text)) != text:
            raise InputError(
                f"{path.name}: the labels {other!r} and {text!r} could be one class or two. "
                "Spell them alike, or further apart."
            )
    return np.asarray(texts.map(_plain), str)
