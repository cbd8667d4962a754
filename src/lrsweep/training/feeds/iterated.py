"""What the feeds on `tf.data` share: their chunk is an iterator."""

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import tensorflow as tf

from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.training.feeds.feed import Place, Totals
from lrsweep.training.identity import datasets, graphs

_COUNTING_SECONDS = 60


class IteratedFeed(ABC):
    def __init__(self, name: str, dataset: Any, batch_size: int, threads: int) -> None:
        self.name, self.spec, self.batch_size = name, dataset.element_spec, batch_size
        self.shapes, self.threads = repr(self.spec), threads
        if isinstance(self.spec, tuple) and len(self.spec) > 3:
            raise InputError(
                f"Task.{name} yields {len(self.spec)} parts. Yield x, (x, y) or "
                "(x, y, sample_weight), with several inputs as one tuple or dict."
            )
        shapes = [spec.shape for spec in tf.nest.flatten(self.spec) if hasattr(spec, "shape")]
        if any(shape.rank == 0 for shape in shapes):
            raise InputError(f"Task.{name} yields single examples. Add .batch(batch_size).")
        self.chunk_spec = tf.data.IteratorSpec(self.spec)
        self.reading = datasets.read(dataset)
        self._cardinality = int(dataset.cardinality())
        self.is_endless = self._cardinality == tf.data.INFINITE_CARDINALITY
        self._iterator: Any = None
        self._next: tuple[int, int] | None = None  # the `_position` of the iterator's next batch

    @abstractmethod
    def dataset(self, seed: int) -> Any:
        """One pass."""

    @abstractmethod
    def _position(self, place: Place) -> tuple[int, int]:
        """The seed of the iterator that serves that place, and its batches before it."""

    @abstractmethod
    def _start(self, seed: int, skipped: int) -> Any:
        """That iterator."""

    @cached_property
    def steps(self) -> int:
        if self._cardinality >= 0:
            return self._cardinality
        count, deadline = 0, time.monotonic() + _COUNTING_SECONDS
        for _ in self.dataset(0):
            count += 1
            if time.monotonic() > deadline:
                raise InputError(
                    f"Task.{self.name} had not ended after {count:,} batches and a minute. "
                    "Set Task.steps_per_epoch."
                )
        return count

    def seek(self, place: Place) -> None:
        position = self._position(place)
        if self._next != position:
            self._iterator, self._next = self._start(*position), position

    def chunk(self, place: Place, wanted: int) -> tuple[Any, int]:
        self.seek(place)
        seed, skipped = self._position(place)
        self._next = seed, skipped + wanted
        return self._iterator, wanted

    def take(self, chunk: Any, index: Any) -> Any:
        return chunk.get_next()

    def lose_place(self) -> None:
        self._next = None

    def chunks(self, seed: int) -> Iterator[Any]:
        yield self._iterate(self.dataset(seed))

    def fold(self, chunk: Any, add: Callable[[Totals, Any], Totals], start: Totals) -> Totals:
        def step(totals: Totals, batch: Any) -> tuple[Totals, Any]:
            return add(totals, batch.get_value()), chunk.get_next_as_optional()

        totals: Totals = tf.while_loop(
            lambda _, batch: batch.has_value(),
            step,
            (start, chunk.get_next_as_optional()),
            parallel_iterations=1,
        )[0]
        return totals

    def _iterate(self, dataset: Any) -> Any:
        """On the trial's own threads. With one, the tuner would have nothing to share out."""
        options = tf.data.Options()
        options.threading.private_threadpool_size = options.autotune.cpu_budget = self.threads
        # It would also run Python ahead of time, in a race for the random numbers.
        options.autotune.enabled = self.threads > 1 and not self.reading.callbacks
        return iter(dataset.with_options(options))

    def first_batches(self, seed: int = 0) -> str:
        """A hash of them."""
        first = list(itertools.islice(self.dataset(seed), 2))
        if not first:
            raise InputError(f"Task.{self.name} yields no batches.")
        return digest([graphs.contents(p) for p in tf.nest.flatten(first) if p is not None])
