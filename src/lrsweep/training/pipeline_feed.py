"""Batches from a `tf.data` pipeline."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.training.seeding import reseed

FORMS = "(x, y) or (x, y, sample_weight)"
_COUNTING_SECONDS = 60


def _unpadded(values: Any) -> Any:
    """Without the zeros that a batch of longer examples may have added."""
    values = np.ravel(values)
    return values[values.astype(bool)]


class PipelineFeed:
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
            raise InputError(f"Task.{name} yields {self.spec}. Yield batches of {FORMS}.")
        if any(spec.shape.rank == 0 for spec in tf.nest.flatten(self.spec)):
            raise InputError(f"Task.{name} yields single examples. Add .batch(batch_size).")
        self.chunk_spec = tf.data.IteratorSpec(self.spec)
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

    def chunk(self, seed: int, step: int, wanted: int) -> tuple[Any, int]:
        self.seek(seed, step)
        self._position = seed, step + wanted
        return self._iterator, wanted

    def lose_place(self) -> None:
        self._position = None

    def take(self, chunk: Any, index: Any) -> Any:
        return chunk.get_next()

    def batches(self, seed: int = 0) -> Iterator[Any]:
        yield from self._dataset(seed)

    def check(self) -> None:
        if self._first_batches(0) != self.content:
            raise InputError(
                f"Task.{self._name} gave other batches when it was built twice with one seed. "
                "Create the dataset, and any random layer or generator, inside the function."
            )
        follows_seed = self._name != "train" and self._first_batches(1) != self.content
        if follows_seed and self._examples(0) != self._examples(1):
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

    @cached_property
    def content(self) -> str:
        """The first batches stand in for the data, which `Task.files` covers."""
        return self._first_batches(0)

    def _first_batches(self, seed: int) -> str:
        first = list(itertools.islice(self.batches(seed), 2))
        if not first:
            raise InputError(f"Task.{self._name} yields no batches.")
        tensors = tf.nest.flatten(first, expand_composites=True)
        return digest(*(np.asarray(tensor) for tensor in tensors))
