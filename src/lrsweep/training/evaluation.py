"""A split's metrics, from the model's own `test_step`."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.training.feeds.arrays import examples_in
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.steps import COMPUTED, Step

_PREFIXES = {"validation": "val", "test": "test"}


class Evaluation:
    """A running log counts as it stands after the last batch. Others are averaged by example."""

    def __init__(self, split: str, step: Step, feed: Feed) -> None:
        self.step, self._feed = step, feed
        self._logs = [step.loss, *sorted(step.shapes.keys() - {"loss", COMPUTED})]
        self._sizes = [1, *(step.shapes[key].num_elements() for key in self._logs[1:])]
        spelled: list[str] = []
        for key, size in zip(["loss", *self._logs[1:]], self._sizes, strict=True):
            spelled += [key] if size == 1 else [f"{key}_{at}" for at in range(size)]
        self.names = [f"{_PREFIXES[split]}_{name}" for name in _plain(spelled)]
        self._is_running = np.repeat([key in step.running for key in self._logs], self._sizes)

    def __call__(self, seed: int) -> dict[str, float]:
        """The metrics must have been reset."""
        totals = tf.zeros(len(self.names), tf.float64), tf.constant(0, tf.float64)
        for chunk in self._feed.chunks(seed):
            totals = self._add_chunk(chunk, totals)
        sums, examples = map(np.asarray, totals)
        values = np.where(self._is_running, sums, (sums / examples).astype(np.float32))
        return dict(zip(self.names, values.tolist(), strict=True))

    @cached_property
    def _add_chunk(self) -> Any:
        def add_chunk(chunk: Any, totals: Any) -> Any:
            return self._feed.fold(chunk, self._add, totals)

        totals = tf.TensorSpec([len(self.names)], tf.float64), tf.TensorSpec([], tf.float64)
        function = tf.function(add_chunk, autograph=False)
        return function.get_concrete_function(self._feed.chunk_spec, totals)

    def _add(self, totals: Any, batch: Any) -> Any:
        sums, examples = totals
        logs, size = self.step(batch), tf.cast(examples_in(batch), tf.float64)
        loss, *others = (logs[key] for key in self._logs)
        values = tf.concat([tf.reshape(v, [-1]) for v in (tf.reduce_mean(loss), *others)], 0)
        return tf.where(self._is_running, values, sums + size * values), examples + size


def _plain(names: Iterable[str]) -> list[str]:
    """Distinct names that MLflow and an override accept. A plain one keeps its own."""
    names = list(names)
    given: dict[int, str] = {}
    for at in sorted(range(len(names)), key=lambda at: bool(re.search(r"\W", names[at]))):
        spellings = [re.sub(r"\W", "_", names[at]), re.sub(r"[^\w.-]", "_", names[at])]
        spellings += [f"{spellings[0]}_{count}" for count in range(2, len(names) + 2)]
        given[at] = next(name for name in spellings if name not in given.values())
    return [given[at] for at in range(len(names))]
