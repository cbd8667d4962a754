"""Batches from arrays."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.training.feeds.columns import Column, columns
from lrsweep.training.feeds.feed import Place, Totals
from lrsweep.training.identity.reading import Reading

_CHUNK_BYTES = 2_000_000


def _each(function: Callable[[Any], Any], structure: Any) -> Any:
    """A split may have weights and no y."""
    return tf.nest.map_structure(lambda part: None if part is None else function(part), structure)


class ArrayFeed:
    """Only a few megabytes are copied at a time."""

    def __init__(self, name: str, split: Any, batch_size: int, shuffle: bool) -> None:
        self.batch_size, self._shuffle = batch_size, shuffle
        parts = map(columns, split if isinstance(split, tuple | list) else [split])
        self._structure = keras.utils.pack_x_y_sample_weight(*parts)
        self._columns: list[Column] = list(filter(None, tf.nest.flatten(self._structure)))
        counts = [column.examples for column in self._columns]
        if len(set(counts)) != 1 or not counts[0]:
            raise InputError(
                f"Task.{name}: its arrays hold {', '.join(map(str, counts)) or 'no'} examples. "
                "Give x and y the same number, at least 1."
            )
        self.examples = counts[0]
        self.steps = -(-self.examples // batch_size)
        batch_bytes = sum(column.bytes for column in self._columns) / self.examples * batch_size
        self._chunk_steps = max(1, int(_CHUNK_BYTES / batch_bytes))
        self.stack_size = min(self._chunk_steps, self.examples // batch_size)
        self.has_short_batch = self.examples % batch_size > 0
        self._seed: int | None = None
        self._order = np.arange(self.examples)
        size = None if self.has_short_batch else batch_size
        self.spec = _each(lambda column: column.spec(size), self._structure)
        self.chunk_spec = _each(lambda column: column.spec(None), self._structure)

    @cached_property
    def reading(self) -> Reading:
        arrays = (array for column in self._columns for array in column.arrays)
        return Reading(digest(self._shuffle, *arrays))

    @property
    def shapes(self) -> str:
        return repr((self.spec, self.batch_size, self.stack_size))

    @property
    def is_stackable(self) -> bool:
        specs = filter(None, tf.nest.flatten(self.spec))
        are_numbers = all(isinstance(s, tf.TensorSpec) and s.dtype != tf.string for s in specs)
        return are_numbers and self.stack_size > 0

    @property
    def mapped(self) -> list[Path]:
        """The files that its arrays are mapped from."""
        bases = [column.arrays[0].base for column in self._columns]
        return [Path(b.filename) for b in bases if isinstance(b, np.memmap) and b.filename]

    def rows(self, rows: NDArray[np.intp]) -> Any:
        return _each(lambda column: column.take(rows), self._structure)

    def seek(self, place: Place) -> None:
        if self._shuffle and self._seed != place.seed:
            self._seed = place.seed
            self._order = np.random.default_rng(place.seed).permutation(self.examples)

    def chunk(self, place: Place, wanted: int) -> tuple[Any, int]:
        self.seek(place)
        first, count, size = place.within, min(wanted, self._chunk_steps), self.batch_size
        return self.rows(self._order[first * size : (first + count) * size]), count

    def take(self, chunk: Any, index: Any) -> Any:
        rows = slice(index * self.batch_size, (index + 1) * self.batch_size)
        return _each(lambda tensor: tensor[rows], chunk)

    def lose_place(self) -> None:
        """Arrays have none to lose."""

    def chunks(self, seed: int) -> Iterator[Any]:
        size = self._chunk_steps * self.batch_size
        for start in range(0, self.examples, size):
            yield self.rows(np.arange(start, min(start + size, self.examples)))

    def fold(self, chunk: Any, add: Callable[[Totals, Any], Totals], start: Totals) -> Totals:
        count = -(-examples_in(chunk) // self.batch_size)
        return fold(lambda index: self.take(chunk, index), count, add, start)

    def stacked(self, chunk: Any) -> tuple[Any, int]:
        """A chunk's full batches, padded to the fixed number that XLA needs, and their count."""
        size, full = self.batch_size, len(_first(chunk)) // self.batch_size

        def stack(tensor: Any) -> Any:
            rows = np.asarray(tensor)[: full * size]
            batches = np.zeros((self.stack_size, size, *rows.shape[1:]), rows.dtype)
            batches[:full] = rows.reshape(full, *batches.shape[1:])
            return tf.constant(batches)

        return _each(stack, chunk), full

    def are_full(self, chunk: Any) -> bool:
        """Its batches."""
        return len(_first(chunk)) % self.batch_size == 0

    def pick(self, stacked: Any, index: Any) -> Any:
        return _each(lambda tensor: tensor[index], stacked)

    def after(self, chunk: Any, batches: Any) -> Any:
        return _each(lambda tensor: tensor[batches * self.batch_size :], chunk)

    def extremes(self) -> Iterator[Any]:
        """Batches with the lowest and highest values: if any index is out of range, these are."""
        rows = np.unique(np.concatenate([column.extreme_rows() for column in self._columns]))
        for start in range(0, len(rows), self.batch_size):
            yield self.rows(np.resize(rows[start:], self.batch_size))

    def first_missing(self) -> tuple[int, Any] | None:
        """An example that holds a NaN, and its batch."""
        missing = (column.first_missing() for column in self._columns)
        example = next((at for at in missing if at is not None), None)
        if example is None:
            return None
        start = example - example % self.batch_size
        return example, self.rows(np.arange(start, min(start + self.batch_size, self.examples)))


def fold(
    take: Callable[[Any], Any], count: Any, add: Callable[[Totals, Any], Totals], start: Totals
) -> Totals:
    totals: Totals = tf.while_loop(
        lambda index, _: index < count,
        lambda index, totals: (index + 1, add(totals, take(index))),
        (0, start),
        parallel_iterations=1,
    )[1]
    return totals


def examples_in(batch: Any) -> Any:
    first = _first(batch)
    return first.nrows(tf.int32) if isinstance(first, tf.RaggedTensor) else tf.shape(first)[0]


def _first(batch: Any) -> Any:
    return next(part for part in tf.nest.flatten(batch) if part is not None)
