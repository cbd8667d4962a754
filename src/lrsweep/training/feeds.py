"""Batches from a split, in an order that depends only on the seed and the epoch.

A feed hands the training loop a *source* that holds many batches, and `take` gets one out of it
inside the graph.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lrsweep.errors import InputError
from lrsweep.identity import digest
from lrsweep.training.seeding import reseed

_SOURCE_BYTES = 2_000_000
_COUNTING_SECONDS = 60
_FORMS = "(x, y) or (x, y, sample_weight)"


def feed(name: str, split: Any, batch_size: int) -> "Arrays | Pipeline":
    if isinstance(split, tf.data.Dataset):
        raise InputError(
            f"Task.{name} is a bare Dataset, which cannot be seeded or resumed. Pass a function "
            "of (seed, batch_size) that builds it and returns one epoch of batches."
        )
    if callable(split):
        return Pipeline(name, split, batch_size)
    if not isinstance(split, tuple | list) or len(split) not in (2, 3):
        raise InputError(
            f"Task.{name} is a {type(split).__name__}. Pass {_FORMS} arrays, or a function of "
            "(seed, batch_size) that returns a tf.data.Dataset."
        )
    return Arrays(name, split, batch_size)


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


class Arrays:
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
        self._source_steps = max(1, int(_SOURCE_BYTES / batch_bytes))
        self._order: tuple[int, Any] = (-1, None)
        self.spec = self.source_spec = tf.nest.map_structure(
            lambda array: tf.TensorSpec((None, *array.shape[1:]), _dtype(array)), self._arrays
        )

    def _rows(self, rows: Any) -> Any:
        return tf.nest.map_structure(
            lambda array, spec: tf.constant(_gather(array, rows), spec.dtype),
            self._arrays,
            self.spec,
        )

    def seek(self, seed: int, step: int) -> None:
        if self._order[0] != seed:
            self._order = seed, np.random.default_rng(seed).permutation(self._examples)

    def source(self, seed: int, step: int, wanted: int) -> tuple[Any, int]:
        """A source for an epoch's batches from `step` on, and how many of `wanted` it holds."""
        self.seek(seed, step)
        count, size = min(wanted, self._source_steps), self._batch_size
        return self._rows(self._order[1][step * size : (step + count) * size]), count

    def take(self, source: Any, index: Any) -> Any:
        rows = slice(index * self._batch_size, (index + 1) * self._batch_size)
        return tf.nest.map_structure(lambda tensor: tensor[rows], source)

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

    def content(self) -> str:
        return digest(*tf.nest.flatten(self._arrays))


def _unpadded(values: Any) -> Any:
    """Without the zeros that a batch of longer examples may have added."""
    values = np.ravel(values)
    return values[values.astype(bool)]


class Pipeline:
    """A `tf.data` pipeline, built afresh for each epoch."""

    def __init__(self, name: str, build: Callable[[int, int], Any], batch_size: int) -> None:
        self._name, self._build, self._batch_size = name, build, batch_size
        dataset = self._dataset(0)
        if not isinstance(dataset, tf.data.Dataset):
            raise InputError(
                f"Task.{name} returned a {type(dataset).__name__}. Return a tf.data.Dataset."
            )
        self.spec = dataset.element_spec
        self._cardinality = int(dataset.cardinality())
        if self._cardinality == tf.data.INFINITE_CARDINALITY:
            raise InputError(f"Task.{name} never ends. Return one epoch: leave out .repeat().")
        if not isinstance(self.spec, tuple) or len(self.spec) not in (2, 3):
            raise InputError(f"Task.{name} yields {self.spec}. Yield batches of {_FORMS}.")
        if any(spec.shape.rank == 0 for spec in tf.nest.flatten(self.spec)):
            raise InputError(f"Task.{name} yields single examples. Add .batch(batch_size).")
        self.source_spec = tf.data.IteratorSpec(self.spec)
        self.mapped: list[Path] = []
        self._iterator: Any = None
        self._position: tuple[int, int] | None = None

    def _dataset(self, seed: int) -> Any:
        reseed(seed)
        return self._build(seed, self._batch_size)

    @cached_property
    def steps(self) -> int:
        if self._cardinality != tf.data.UNKNOWN_CARDINALITY:
            return self._cardinality
        count, deadline = 0, time.monotonic() + _COUNTING_SECONDS
        for _ in self.batches():
            count += 1
            if time.monotonic() > deadline:
                raise InputError(
                    f"Task.{self._name} had not ended after {count:,} batches and a minute. Return "
                    "one epoch, and if it is that long, end with .apply("
                    "tf.data.experimental.assert_cardinality(n)) or set Task.steps_per_epoch."
                )
        return count

    def seek(self, seed: int, step: int) -> None:
        """Replay the epoch's earlier batches, so that random ops stand where they stood."""
        if self._position != (seed, step):
            # Tuning starts over with each epoch's pipeline, and ending one would wait for it.
            untuned = tf.data.Options()
            untuned.autotune.enabled = False
            self._iterator = iter(self._dataset(seed).with_options(untuned))
            for _ in itertools.islice(self._iterator, step):
                pass
            self._position = seed, step

    def source(self, seed: int, step: int, wanted: int) -> tuple[Any, int]:
        self.seek(seed, step)
        self._position = seed, step + wanted
        return self._iterator, wanted

    def forget(self) -> None:
        """The last source was not used up, so where the iterator stands is unknown."""
        self._position = None

    def take(self, source: Any, index: Any) -> Any:
        return source.get_next()

    def batches(self, seed: int = 0) -> Iterator[Any]:
        yield from self._dataset(seed)

    def check(self) -> None:
        first = self.content()
        if self.content() != first:
            raise InputError(
                f"Task.{self._name} gave other batches when it was built twice with one seed. "
                "Create the dataset, and any random layer or generator, inside the function."
            )
        held_out = self._name != "train"
        if held_out and self.content(1) != first and self._examples(0) != self._examples(1):
            raise InputError(
                f"Task.{self._name} holds other examples for another seed, and the seed changes "
                "every epoch. If it draws the split, as in validation_split, the model trains on "
                "these examples: give both splits one fixed seed, and only shuffle with lrsweep's."
            )

    def _examples(self, seed: int) -> list[str]:
        """Hashes of the examples, whatever their order."""
        hashes = []
        for batch in self.batches(seed):
            parts = [part.numpy() for part in tf.nest.flatten(batch) if isinstance(part, tf.Tensor)]
            hashes += [digest(*map(_unpadded, example)) for example in zip(*parts, strict=True)]
        return sorted(hashes)

    def content(self, seed: int = 0) -> str:
        """The first batches stand in for the data, which `Task.files` covers."""
        first = list(itertools.islice(self.batches(seed), 2))
        if not first:
            raise InputError(f"Task.{self._name} yields no batches.")
        tensors = tf.nest.flatten(first, expand_composites=True)
        return digest(*(np.asarray(tensor) for tensor in tensors))
