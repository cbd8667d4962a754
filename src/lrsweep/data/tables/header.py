"""Whether a table's first row names its columns, and which column a setting means."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lrsweep.data.problems import Problems, listed, quoted
from lrsweep.data.tables.rows import Row, reach
from lrsweep.data.words import is_value, is_word, plain

UNNAMED = "unnamed"
_MOST_NAMES = 30


def is_header(sample: list[Row], label: str | None, problems: Problems) -> bool:
    first, *body = sample
    names = [cell.strip() for cell in first.cells[: reach(first.cells)]]
    below = [[row.cells[at].strip() for row in body] for at in range(len(names))]
    comes_again = [name in cells for name, cells in zip(names, below, strict=True) if name]
    if not body or (_counts_columns(names) and not all(comes_again)):
        return True
    is_position = label is not None and _position(label, len(names)) is not None
    if label is not None and not is_position:
        others = [row.cells for row in body if row.cells != first.cells]  # a header may be repeated
        for at, name in enumerate(names):
            if _key(name) == _key(label) and all(cells[at].strip() != name for cells in others):
                return True

    above_values = [name for name, cells in zip(names, below, strict=True) if _are_values(cells)]
    words = [name for name in above_values if is_word(name)]
    values = [name for name in above_values if is_value(name)]
    if words and values and is_position:
        raise problems.refusal(
            f"line {first.line} could be a header or a row, since it has {quoted(words[0])} and "
            f"{quoted(values[0])} above numbers. If it is a header, give data.label a name from "
            "it. If not, correct or delete the line."
        )
    if words or values:
        return bool(words)
    # In a table of text alone, a name stands out by not coming again in its column.
    return not any(comes_again)


def _counts_columns(names: list[str]) -> bool:
    """Columns can be named 0, 1, 2, as pandas does, or by year or wavelength: 1960, 1961, 1962."""
    numerals = [name for name in names if is_value(name)]
    if len(numerals) < 3 or not all(map(str.isdecimal, numerals)):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numerals)}
    if numerals[0] == "0":
        return steps == {1}
    return int(numerals[0]) >= 100 and len(steps) == 1 and 0 not in steps


def _are_values(cells: list[str]) -> bool:
    return len([*filter(is_value, cells)]) > len([*filter(is_word, cells)])


def _key(name: str) -> str:
    return plain(name).removeprefix("#").strip(" '") or name.strip()


def _position(name: str, width: int) -> int | None:
    if re.fullmatch(r"-?\d+", name) and -width <= int(name) < width:
        return int(name) % width
    return None


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(map(plain, names)).items() if count > 1]


def locate(wanted: str, names: Sequence[str]) -> int | None:
    """A name comes before a position, for a header that holds numbers."""
    for spell in (plain, _key):
        spelt = [spell(name) for name in names]
        if spell(wanted) in spelt:
            return spelt.index(spell(wanted))
    return _position(wanted, len(names))


def choices(names: Sequence[str], has_header: bool) -> str:
    if has_header:
        return listed(names, len(names), _MOST_NAMES)
    return f"there is no header, so give a position from 0 to {len(names) - 1}, or -1 for the last"
