"""One column's cells as its distinct texts, so that each text is interpreted only once."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lrsweep.data.problems import listed, quoted
from lrsweep.data.tables.cells import END_OF_CELL
from lrsweep.data.words import MISSING_NUMBER

Mask = NDArray[np.bool_]
"""A choice among a column's distinct texts."""

_POOL = pa.system_memory_pool()  # Arrow's default keeps hundreds of megabytes that it has freed


@dataclass(frozen=True)
class Texts:
    name: str
    spellings: Any  # the distinct cells as the file has them, in an Arrow array
    codes: NDArray[Any]  # for each row, the index of its cell among those
    lines: NDArray[np.uint32]

    @classmethod
    def of(cls, name: str, buffer: bytearray, lines: NDArray[np.uint32], kept: Any) -> "Texts":
        """`kept` says of each row whether to take it; None takes all."""
        pa.default_memory_pool().release_unused()  # what the column before this one needed
        ends = pa.py_buffer(np.array([0, len(buffer)], np.int64))
        whole = pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(buffer))  # not a copy
        cells = pc.split_pattern(whole, END_OF_CELL, memory_pool=_POOL).flatten()[:-1]
        if kept is not None:
            cells, lines = pc.filter(cells, kept, memory_pool=_POOL), lines[kept]
        encoded = pc.dictionary_encode(cells, memory_pool=_POOL)
        codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
        return cls(name, encoded.dictionary, codes, lines)

    @cached_property
    def trimmed(self) -> Any:
        return pc.utf8_trim_whitespace(self.spellings, memory_pool=_POOL)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.spellings))

    @cached_property
    def present(self) -> Mask:
        return ~self.among(MISSING_NUMBER)

    def among(self, words: tuple[str, ...]) -> Mask:
        return self.matching(f"(?i:{'|'.join(map(re.escape, words))})")

    def matching(self, pattern: str) -> Mask:
        return np.asarray(pc.match_substring_regex(self.trimmed, f"^(?:{pattern})$"))

    def rows(self, chosen: Mask) -> int:
        return int(self.counts[chosen].sum())

    def share(self, chosen: Mask) -> float:
        """Of the rows that have a value, the share that has one of these."""
        return self.rows(chosen & self.present) / max(self.rows(self.present), 1)

    def cite(self, chosen: Mask, most: int = 3) -> str:
        """Where those texts are: "column age, line 7 ('4o'), line 9 ('x') and 2 more"."""
        found = np.flatnonzero(chosen[self.codes])
        cells = (
            f"line {self.lines[row]} ({quoted(self.trimmed[self.codes[row]].as_py())})"
            for row in found
        )
        return f"column {self.name}, {listed(cells, len(found), most)}"
