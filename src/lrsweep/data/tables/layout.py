"""How a table is laid out, judged from its first lines: delimiter, titles, width and header."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile

from lrsweep.data.problems import Problems
from lrsweep.data.tables import rows
from lrsweep.data.tables.header import is_header
from lrsweep.data.tables.rows import Row
from lrsweep.data.words import is_value, is_word

_DELIMITERS = ("\t", ";", "|", ",", rows.WHITESPACE)  # the least likely to be in a cell first
NOT_A_TABLE = "this is not a table: it needs rows of two or more cells."


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    sample: list[Row]  # the first rows of that width, from the header on
    first_line: int  # what is above it is a title
    header: list[str] | None


def find(lines: list[str], label: str | None, problems: Problems) -> Layout:
    samples = {delimiter: _sample(lines, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(samples, key=lambda candidate: _regularity(samples[candidate]))
    sample = samples[delimiter]
    width = _usual_width(sample)
    if not width:
        raise problems.refusal(NOT_A_TABLE)

    needed = max(rows.reach(row.cells) for row in sample if len(row.cells) == width)
    sample = _without_titles(sample, width, needed)
    if not sample:
        raise problems.refusal(NOT_A_TABLE)
    first = sample[0]
    if delimiter == rows.WHITESPACE and _has_row_names(sample, width):
        return Layout(delimiter, width, sample[1:], first.line, ["", *first.cells])
    if needed <= len(first.cells) < width:  # only the rows below end in a delimiter
        width = len(first.cells)
    regular = [row for row in sample if fits(row.cells, width)]
    has_header = first in regular[:1] and is_header(regular, label, problems)
    header = first.cells[:width] if has_header else None
    return Layout(delimiter, width, regular, first.line, header)


def fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not rows.filled(cells[width:])


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#")


def _sample(lines: list[str], delimiter: str) -> list[Row]:
    sample: list[Row] = []
    # The sample can end inside a quoted cell. A real fault is met again when all is read.
    with suppress(rows.OpenQuote):
        sample.extend(rows.parse(lines, delimiter))
    return sample


def _usual_width(sample: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
    return max(widths, key=widths.__getitem__, default=0)


def _regularity(sample: list[Row]) -> tuple[int, float]:
    """The right delimiter gives the most rows of one width, and then the most unbroken numbers."""
    width = _usual_width(sample)
    regular = [row.cells for row in sample if len(row.cells) == width]
    if not regular:
        return 0, 0
    fitting_lines = sum(row.line_count for row in sample if fits(row.cells, width))
    last = rows.filled(regular[-1])
    values = [cell for cell in last if is_value(cell)]
    return fitting_lines, len(values) / len(last)


def _has_row_names(sample: list[Row], width: int) -> bool:
    """R and pandas print a name or a number before each row, and nothing above those."""
    first, *body = sample
    if len(first.cells) != width - 1 or not all(map(is_word, first.cells)):
        return False
    names = {row.cells[0] for row in body if len(row.cells) == width}
    return len(names) == len(body) and all(is_word(name) or name.isdecimal() for name in names)


def _without_titles(sample: list[Row], width: int, needed: int) -> list[Row]:
    def is_title(row: Row) -> bool:
        filled = rows.filled(row.cells)
        is_lone_text = len(filled) == 1 and not is_value(filled[0])
        return is_lone_text or (is_comment(row.cells) and len(row.cells) != width)

    def could_be_title(row: Row) -> bool:
        """Such as "Pets, by weight" or "Exported:,2026-01-01"."""
        filled = rows.filled(row.cells)
        if is_title(row) or is_comment(row.cells):
            return True
        if rows.reach(row.cells) >= needed or is_value(filled[0]):
            return False
        return len(filled) == 2 or not any(map(is_value, filled))

    rest = list(dropwhile(could_be_title, sample))
    starts_with_names = rest and not any(map(is_value, rest[0].cells))
    if starts_with_names and any(map(is_value, rest[-1].cells)):
        return rest
    return list(dropwhile(is_title, sample))
