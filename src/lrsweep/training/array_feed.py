"""Batches from NumPy arrays."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lrsweep.digests import digest
from lrsweep.errors import InputError

_CHUNK_BYTES = 2_000_000


def _arrays(part: Any) -> Any:
    """NumPy arrays in the part's structure. A list of numbers or of rows is one array."""
    if isinstance(part, dict):
        return {key: _arrays(value) for key, value in part.items()}
    if isinstance(part, tuple) or (isinstance(part, list) and _several_inputs(part)):
        return tuple(map(_arrays, part))
    if hasattr(part, "toarray"):
        raise InputError("A split holds a sparse matrix. Pass .toarray(), or use a tf.data split.")
    array = np.asarray(part)
    if array.dtype == object and array.size and not isinstance(array.flat[0], str | bytes):
        return array.astype(keras.config.floatx())  # a DataFrame of numbers and booleans
    return array


def _several_inputs(parts: list[Any]) -> bool:
    return all(getattr(part, "ndim", 0) and len(part) > len(parts) for part in parts)


def _dtype(array: Any) -> Any:
    """Floats become Keras's own type, as in `fit`."""
    kinds = {"f": keras.config.floatx(), "O": tf.string, "U": tf.string, "S": tf.string}
    return tf.as_dtype(kinds.get(array.dtype.kind, array.dtype))


def _gather(array: Any, rows: Any) -> Any:
    """`take` is the faster, but would first copy the whole of an array that is not contiguous."""
    return array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]


class ArrayFeed:
    """The data stays in NumPy, perhaps memory-mapped; only a few megabytes are copied at a time."""

    def __init__(self, name: str, split: Any, batch_size: int) -> None:
        self._name, self._batch_size = name, batch_size
        self._arrays = tuple(_arrays(part) for part in split if part is not None)
        flat = tf.nest.flatten(self._arrays)
        lengths = [len(array) if array.ndim else 0 for array in flat]
        if len(set(lengths)) > 1 or not lengths[0]:
            raise InputError(
                f"Task.{name}: its arrays hold {', '.join(map(str, lengths))} examples. "
                "Give x and y the same number, at least 1."
            )
        self._examples = lengths[0]
        bases = [array.base for array in flat if isinstance(array.base, np.memmap)]
        self.mapped = [Path(base.filename) for base in bases if base.filename]
        self.steps = -(-self._examples // batch_size)
        batch_bytes = sum(array.nbytes for array in flat) / self._examples * batch_size
        self._chunk_steps = max(1, int(_CHUNK_BYTES / batch_bytes))
        self._seed: int | None = None
        self._order = np.arange(0)
        self.spec = self.chunk_spec = tf.nest.map_structure(
            lambda array: tf.TensorSpec((None, *array.shape[1:]), _dtype(array)), self._arrays
        )

    def _rows(self, rows: Any) -> Any:
        return tf.nest.map_structure(
            lambda array, spec: tf.constant(_gather(array, rows), spec.dtype),
            self._arrays,
            self.spec,
        )

    def seek(self, seed: int, step: int) -> None:
        if self._seed != seed:
            self._seed = seed
            self._order = np.random.default_rng(seed).permutation(self._examples)

    def lose_place(self) -> None:
        """Arrays have none to lose."""

    def chunk(self, seed: int, step: int, wanted: int) -> tuple[Any, int]:
        self.seek(seed, step)
        count, size = min(wanted, self._chunk_steps), self._batch_size
        return self._rows(self._order[step * size : (step + count) * size]), count

    def take(self, chunk: Any, index: Any) -> Any:
        rows = slice(index * self._batch_size, (index + 1) * self._batch_size)
        return tf.nest.map_structure(lambda tensor: tensor[rows], chunk)

    def batches(self, seed: int = 0) -> Iterator[Any]:
        for start in range(0, self._examples, self._batch_size):
            yield self._rows(np.arange(start, min(start + self._batch_size, self._examples)))

    def check(self) -> None:
        for array in tf.nest.flatten(self._arrays):
            if array.dtype.kind == "f" and np.isnan(array.min()):
                raise InputError(
                    f"Task.{self._name}: example {np.argwhere(np.isnan(array))[0, 0]} has a "
                    "missing value (NaN). Fill or remove such examples."
                )

    @cached_property
    def content(self) -> str:
        return digest(*tf.nest.flatten(self._arrays))
