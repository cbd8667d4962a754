"""A split's metrics, from the model's own `test_step`."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.training.feeds.arrays import ArrayFeed, examples_in, fold
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.looping import Call, Looping, Run, over_stack
from lrsweep.training.runtime import Xla
from lrsweep.training.steps import COMPUTED, Step

_PREFIXES = {"validation": "val", "test": "test"}


class Evaluation(Looping):
    """A running log counts as it stands after the last batch. Others are averaged by example."""

    def __init__(self, split: str, step: Step, feed: Feed, xla: Xla) -> None:
        self._logs = [step.loss, *sorted(step.shapes.keys() - {"loss", COMPUTED})]
        sizes = [1, *(step.shapes[key].num_elements() for key in self._logs[1:])]
        spelled: list[str] = []
        for key, size in zip(["loss", *self._logs[1:]], sizes, strict=True):
            spelled += [key] if size == 1 else [f"{key}_{at}" for at in range(size)]
        self.names = [f"{_PREFIXES[split]}_{name}" for name in _spelled_plainly(spelled)]
        self._is_running = np.repeat([key in step.running for key in self._logs], sizes)
        # The totals: a number for each name, and then the count of examples.
        super().__init__(step, feed, xla, tf.TensorSpec([len(self.names) + 1], tf.float64))

    def __call__(self, chunks: Iterable[Any]) -> dict[str, float]:
        """The metrics must have been reset."""
        totals = tf.constant(np.zeros(len(self.names) + 1))
        for chunk in chunks:
            totals = self._function(chunk, totals)
        sums, examples = totals.numpy()[:-1], totals.numpy()[-1]
        values = np.where(self._is_running, sums, (sums / examples).astype(np.float32))
        return dict(zip(self.names, values.tolist(), strict=True))

    def _plain(self, run: Run, chunk: Any, given: Any) -> Any:
        return self._feed.fold(chunk, partial(self._add, run), given)

    def _stacked(self, feed: ArrayFeed) -> Call:
        def on_full(batches: Any, totals: Any, count: Any) -> Any:
            add = partial(self._add, self.step.retraced)
            return fold(partial(feed.pick, batches), count, add, totals)

        compiled = over_stack(on_full, feed, self._spec)

        def loop(chunk: Any, given: Any) -> Any:
            batches, full = feed.stacked(chunk)
            totals = compiled(batches, given, tf.constant(full))
            if feed.are_full(chunk):
                return totals
            return self._uncompiled(feed.after(chunk, full), totals)

        return loop

    def _add(self, run: Run, totals: Any, batch: Any) -> Any:
        logs, size = run(batch), tf.cast(examples_in(batch), tf.float64)
        loss, *others = (logs[key] for key in self._logs)
        values = tf.concat([tf.reshape(v, [-1]) for v in (tf.reduce_mean(loss), *others)], 0)
        sums = tf.where(self._is_running, values, totals[:-1] + size * values)
        return tf.concat([sums, totals[-1:] + size], 0)


def _spelled_plainly(names: Iterable[str]) -> list[str]:
    """Distinct names that MLflow and an override accept. A plain one keeps its own."""
    names = list(names)
    given: dict[int, str] = {}
    for at in sorted(range(len(names)), key=lambda at: bool(re.search(r"\W", names[at]))):
        spellings = [re.sub(r"\W", "_", names[at]), re.sub(r"[^\w.-]", "_", names[at])]
        spellings += [f"{spellings[0]}_{count}" for count in range(2, len(names) + 2)]
        given[at] = next(name for name in spellings if name not in given.values())
    return [given[at] for at in range(len(names))]
