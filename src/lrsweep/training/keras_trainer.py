"""The trainer of Keras models: a program, the data, and the state that each seed starts from."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.errors import InputError
from lrsweep.schedules.rates import Rates
from lrsweep.training import compiled
from lrsweep.training.feeds.feed import Feed, Place
from lrsweep.training.program import Program
from lrsweep.training.seeding import epoch_seed
from lrsweep.training.trainer import State


class KerasTrainer:
    first_stride = 4

    def __init__(
        self,
        program: Program,
        feeds: Mapping[str, Feed],
        initial: Callable[[int], State],
        steps_per_epoch: int | None = None,
        for_saving: Callable[[Any], Any] = lambda model: model,
    ) -> None:
        self.program, self._feeds, self._feed = program, feeds, feeds["train"]
        self._initial, self._for_saving = initial, for_saving
        self._known_steps = steps_per_epoch
        self._seed = 0

    @cached_property
    def steps_per_epoch(self) -> int:
        """Not before it is needed, since a pipeline may have to be counted."""
        return self._known_steps or self._feed.steps

    def prepare(self) -> None:
        for looping in (self.program.update, *self.program.evaluations.values()):
            looping.prepare()

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        self.prepare()
        self._seed = seed
        self.program.assign(state or self._initial(seed))
        self._feed.seek(self._place(step))

    def _place(self, step: int) -> Place:
        epoch, within = divmod(step, self.steps_per_epoch)
        return Place(step, within, epoch_seed(self._seed, epoch), epoch_seed(self._seed, 0))

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        """A GPU's losses are read only at the end, so that it works while a chunk is made."""
        parts, at = [], 0
        while at < len(rates):
            parts.append(self._update(step + at, rates[at:]))
            at += len(parts[-1])
            if not self.program.runtime.on_gpu and not np.isfinite(parts[-1]).all():
                self._feed.lose_place()
                break
        return np.concatenate([*parts, np.full(len(rates) - at, np.nan, np.float32)])

    def _update(self, step: int, rates: Rates) -> Any:
        """The losses of as many of these steps as one chunk holds."""
        place = self._place(step)
        if self.program.has_own_step and not place.within:  # which may read its metrics
            self.program.reset_metrics()
        chunk, count = self._feed.chunk(place, min(len(rates), self.steps_per_epoch - place.within))
        try:
            return self.program.update(chunk, rates[:count])
        except tf.errors.OutOfRangeError:
            raise InputError(
                f"Task.train ended before its {self.steps_per_epoch} batches. Make every "
                "epoch that long, or lower Task.steps_per_epoch."
            ) from None

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        if split not in self._feeds:
            return {}
        self.program.reset_metrics()
        chunks = self._feeds[split].chunks(epoch_seed(self._seed, step, split))
        with self.program.optimizer.averaged():
            return self.program.evaluations[split](chunks)

    def state(self) -> State:
        return self.program.state()

    def save(self, path: Path) -> None:
        model = self.program.model
        with self.program.optimizer.averaged(), compiled.uncompiled(model):
            self._for_saving(model).save(path)
