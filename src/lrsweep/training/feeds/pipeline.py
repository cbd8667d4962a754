"""Batches from a function of (seed, batch_size) that builds a `tf.data` pipeline."""

import itertools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from lrsweep.errors import InputError
from lrsweep.training.feeds.feed import Place
from lrsweep.training.feeds.iterated import IteratedFeed
from lrsweep.training.seeding import reseed


class PipelineFeed(IteratedFeed):
    """The pipeline is built afresh for each epoch, so any step is reached by replaying one."""

    def __init__(
        self, name: str, build: Callable[[int, int], Any], batch_size: int, threads: int = 1
    ) -> None:
        self.name, self.build, self.batch_size = name, build, batch_size
        super().__init__(name, self.dataset(0), batch_size, threads)

    def dataset(self, seed: int) -> Any:
        reseed(seed)
        dataset = self.build(seed, self.batch_size)
        if not isinstance(dataset, tf.data.Dataset):
            raise InputError(
                f"Task.{self.name} returned a {type(dataset).__name__}. Return a tf.data.Dataset."
            )
        return dataset

    def _position(self, place: Place) -> tuple[int, int]:
        """One that never ends goes on from epoch to epoch, as in `fit`."""
        if self.is_endless:
            return place.first_seed, place.step
        return place.seed, place.within

    def _start(self, seed: int, skipped: int) -> Any:
        iterator = self._iterate(self.dataset(seed))
        for _ in itertools.islice(iterator, skipped):  # so that random ops stand where they stood
            pass
        return iterator
