"""Training steps on a chunk of batches, each at its own rate."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.looping import Call, Looping, Run, Take, over_stack
from lrsweep.training.runtime import Xla
from lrsweep.training.steps import Step, zero


class Updating(Looping):
    def __init__(self, step: Step, feed: Feed, xla: Xla, rate: Any, stops_early: bool) -> None:
        """To stop at a loss that is not finite, a GPU would have to wait for the host each step."""
        super().__init__(step, feed, xla, tf.TensorSpec([None], tf.float32))
        self._rate, self._stops_early = rate, stops_early

    def __call__(self, chunk: Any, rates: Any) -> Any:
        """The loss before each update. Those after one that is not finite mean nothing."""
        return self._function(chunk, tf.constant(rates))

    def _plain(self, run: Run, chunk: Any, given: Any) -> Any:
        return self._loop(run, lambda index: self._feed.take(chunk, index), given, tf.size(given))

    def _stacked(self, feed: ArrayFeed) -> Call:
        def on_full(batches: Any, rates: Any, count: Any) -> Any:
            return self._loop(self.step.retraced, partial(feed.pick, batches), rates, count)

        compiled = over_stack(on_full, feed, tf.TensorSpec([feed.stack_size], tf.float32))

        def loop(chunk: Any, given: Any) -> Any:
            (batches, full), rates = feed.stacked(chunk), np.asarray(given)
            padded = tf.constant(np.pad(rates[:full], (0, feed.stack_size - full)))
            losses = compiled(batches, padded, tf.constant(full)).numpy()[:full]
            if feed.are_full(chunk):
                return losses
            short = self._uncompiled(feed.after(chunk, full), tf.constant(rates[full:]))
            return np.concatenate([losses, short])

        return loop

    def _loop(self, run: Run, take: Take, rates: Any, count: Any) -> Any:
        def step(index: Any, _: Any, losses: Any) -> Any:
            self._rate.assign(rates[index])
            zero(self.step.running.get(self.step.loss, []))  # for the loss of this batch alone
            loss = tf.cast(tf.reduce_mean(run(take(index))[self.step.loss]), tf.float32)
            return index + 1, loss, losses.write(index, loss)

        def go_on(index: Any, loss: Any, _: Any) -> Any:
            return (index < count) & tf.math.is_finite(loss) if self._stops_early else index < count

        losses = tf.TensorArray(tf.float32, tf.size(rates), element_shape=())
        return tf.while_loop(go_on, step, (0, 0.0, losses), parallel_iterations=1)[2].stack()
