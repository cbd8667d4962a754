"""From a file's bytes to its rows, each with the number of the line on which it starts."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import chardet

from lrsweep.errors import InputError

WHITESPACE = " "
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_LONGEST_CELL = 2**31 - 1


class Row(NamedTuple):
    line: int
    cells: list[str]
    line_count: int  # more than 1 where a quoted cell holds a line break


class OpenQuote(Exception):
    """A quote has swallowed the lines after it. The argument is the line that it is on."""


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    encoding = chardet.detect(
        path.read_bytes(), max_bytes=path.stat().st_size + 1, include_encodings=_ENCODINGS
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{path.name} is not a text file. Unpack it, or export it as CSV from its program."
        )
    usual_limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding=encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        raise InputError(f"{path.name} is damaged ({error}). Save it again as UTF-8.") from None
    finally:
        csv.field_size_limit(usual_limit)


def parse(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not blank. Only a double quote quotes: an apostrophe is text."""
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    line_number = 1
    for cells in csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True):
        if len(consumed) > 1 and not _is_well_quoted(consumed, delimiter):
            raise OpenQuote(line_number)
        if any(map(str.strip, cells)):
            yield Row(line_number, cells, len(consumed))
        line_number += len(consumed)
        consumed.clear()


def _is_well_quoted(lines: list[str], delimiter: str) -> bool:
    """Loose quoting is harmless within one line, but across lines it loses rows."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def reach(cells: list[str]) -> int:
    """The number of cells, without the blank ones at the end."""
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)
