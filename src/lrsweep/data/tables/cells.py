"""A table's cells as text, by column. Every line is kept, noted as skipped, or refused."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lrsweep.data.problems import Problems, listed, on_lines
from lrsweep.data.tables import layout, rows
from lrsweep.data.tables.header import UNNAMED
from lrsweep.data.tables.rows import Row
from lrsweep.data.words import is_value

END_OF_CELL = "\0"
_SAMPLE_LINES = 200
_CELLS_AT_ONCE = 20_000  # few enough to stay in the processor's cache
_FOOTER_ROWS = 20
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Cells:
    names: list[str]
    has_header: bool
    delimiter: str
    # One UTF-8 buffer a column is as small as the file. Python's strings would be ten times that.
    buffers: list[bytearray]
    lines: NDArray[np.uint32]  # where each row starts
    notes: list[str]
    skipped: list[str]


def read(path: Path, label: str | None, problems: Problems) -> Cells:
    with rows.open_text(path) as text:
        found = layout.find(list(islice(text, _SAMPLE_LINES)), label, problems)
        text.seek(0)
        collector = _Collector(found)
        try:
            for row in rows.parse(text, found.delimiter):
                collector.add(row)
        except rows.OpenQuote as error:
            problems.add(
                f'line {error} opens a quote (") that swallows the lines after it. '
                "Close it or remove it."
            )
        collector.finish(problems)
        is_unicode = text.encoding.lower().startswith(("utf", "ascii"))
        notes = [] if is_unicode else [f"decoded as {text.encoding}"]

    names, buffers = _named_columns(found.header, collector.buffers)
    if collector.spanning:
        notes.append(f"quoted line breaks on {on_lines(collector.spanning)}")
    skipped = [f"{on_lines(lines)} ({what})" for what, lines in collector.skipped.items()]
    lines = np.array(collector.lines, np.uint32)
    return Cells(names, bool(found.header), found.delimiter, buffers, lines, notes, skipped)


def _named_columns(
    header: list[str] | None, buffers: list[bytearray]
) -> tuple[list[str], list[bytearray]]:
    """The columns, without those that are only a stray delimiter."""
    filled = {at for at, buffer in enumerate(buffers) if re.search(rb"[^\0\s]", buffer)}
    if header is None:  # an empty column before the last keeps its place, as positions name them
        count = max(filled, default=0) + 1
        return [str(at) for at in range(count)], buffers[:count]
    kept = [at for at, name in enumerate(header) if name.strip() or at in filled]
    names = [header[at].strip() or f"{UNNAMED}{position}" for position, at in enumerate(kept)]
    return names, [buffers[at] for at in kept]


class _Collector:
    def __init__(self, found: layout.Layout) -> None:
        self._layout = found
        self._waiting: list[Row] = []
        self._rows_at_once = max(_CELLS_AT_ONCE // found.width, 10) + _FOOTER_ROWS
        self._misfits: list[int] = []
        self._misfit_widths: set[int] = set()
        self._damaged: list[int] = []
        self.buffers = [bytearray() for _ in range(found.width)]
        self.lines = array("I")
        self.spanning: list[int] = []
        self.skipped: dict[str, list[int]] = defaultdict(list)

    def add(self, row: Row) -> None:
        if row.line < self._layout.first_line:
            self.skipped["title"].append(row.line)
        elif row.line > self._layout.first_line or not self._layout.header:
            self._waiting.append(row)
        if len(self._waiting) == self._rows_at_once:
            self._store(self._waiting[:-_FOOTER_ROWS])
            del self._waiting[:-_FOOTER_ROWS]

    def finish(self, problems: Problems) -> None:
        while self._waiting and self._is_footer(self._waiting[-1]):
            self.skipped["footer"].insert(0, self._waiting.pop().line)
        self._store(self._waiting)
        if self._misfits:
            counts = listed(sorted(self._misfit_widths), len(self._misfit_widths))
            problems.add(
                f"{on_lines(self._misfits)}: the number of cells is {counts}, where line "
                f"{self._layout.sample[0].line} has {self._layout.width}. Keep one table in the "
                "file, with as many cells in every row."
            )
        if self._damaged:
            raise problems.refusal(f"{on_lines(self._damaged)}: zero bytes. Export the file again.")

    def _is_footer(self, last: Row) -> bool:
        first, *others = rows.filled(last.cells)
        above = (row for row in self._layout.sample if row.line < last.line)
        if any(first in rows.filled(row.cells) for row in above):
            return False
        if others:
            return bool(_TOTAL.fullmatch(first))
        is_padded = len(last.cells) >= self._layout.width
        return not is_value(first) and (" " in first or not is_padded)

    def _store(self, waiting: list[Row]) -> None:
        kept = [row for row in waiting if self._admit(row)]
        self.lines.extend(row.line for row in kept)
        self.spanning += [row.line for row in kept if row.line_count > 1]
        columns = zip(*(row.cells for row in kept), strict=False)
        for buffer, column in zip(self.buffers, columns, strict=False):
            joined = END_OF_CELL.join(column) + END_OF_CELL
            if joined.count(END_OF_CELL) > len(column):
                self._damaged = [row.line for row in kept if END_OF_CELL in "".join(row.cells)]
            buffer += joined.encode()

    def _admit(self, row: Row) -> bool:
        width = self._layout.width
        if len(row.cells) != width and not layout.fits(row.cells, width):
            if layout.is_comment(row.cells) and not any(map(is_value, row.cells[1:])):
                self.skipped["comment"].append(row.line)
            else:
                self._misfits.append(row.line)
                self._misfit_widths.add(len(row.cells))
            return False
        if row.cells == self._layout.header:
            self.skipped["the header again"].append(row.line)
            return False
        return True
