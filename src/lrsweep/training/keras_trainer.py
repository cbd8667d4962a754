"""The trainer of Keras models. Its steps are traced once, and the rates are an input."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.config.schema import Settings
from lrsweep.errors import InputError
from lrsweep.schedules.rates import Rates
from lrsweep.task import Task
from lrsweep.training import graphs, optimizers
from lrsweep.training.feeds import Feed
from lrsweep.training.seeding import epoch_seed
from lrsweep.training.trainer import State

_PREFIXES = {"validation": "val", "test": "test"}


class KerasTrainer:
    first_stride = 4

    def __init__(
        self,
        task: Task,
        feeds: Mapping[str, Feed],
        settings: Settings,
        steps_per_epoch: int | None = None,
        weights_for: Callable[[int], State] | None = None,
        for_saving: Callable[[Any], Any] = lambda model: model,
    ) -> None:
        """With `weights_for`, a seed changes only those weights, so one trace serves all seeds."""
        self._task, self._model, self._feeds = task, task.model, feeds
        self._weights_for, self._for_saving = weights_for, for_saving
        self._known_steps = steps_per_epoch or task.steps_per_epoch
        self._feed = self._feeds["train"]
        if task.class_weight and len(self._feed.spec) == 3:
            raise InputError("The task has both class_weight and sample weights. Keep one.")

        self._model.compile(
            optimizer=None,
            loss=task.loss,
            loss_weights=task.loss_weights,
            metrics=task.metrics or None,
        )
        if not self._model.built:
            self._model(self._first_batch()[0])
        if not self._model.trainable_variables:
            raise InputError("The model has no trainable weights. Unfreeze a layer.")
        self._optimizer = optimizers.build(settings, self._model.trainable_variables)

        gradients = tf.function(self._gradients, autograph=False)
        test_step = tf.function(self._test_step, autograph=False)
        # What the task computes on a batch of each split. The optimizer is no part of these.
        self.functions = {
            name: (test_step if name in _PREFIXES else gradients).get_concrete_function(feed.spec)
            for name, feed in self._feeds.items()
        }
        self._train_chunk = tf.function(
            self._steps,
            input_signature=[self._feed.chunk_spec, tf.TensorSpec([None], tf.float32)],
            autograph=False,
        )
        self._reset_metrics = tf.function(self._model.reset_metrics, autograph=False)
        self._read_metrics = tf.function(self._model.get_metrics_result, autograph=False)
        # The optimizer moves a weight that no step reads, too.
        own = [variable.value for variable in self._model.variables]
        self.task_variables = graphs.variables(self.functions.values(), own)
        self._variables = [*self.task_variables, *self._optimizer.variables]
        self._initial = self.state()
        self._seed = 0

    @cached_property
    def steps_per_epoch(self) -> int:
        """Not before it is needed, since a pipeline may have to be counted."""
        return self._known_steps or self._feed.steps

    def _first_batch(self) -> Any:
        batch = next(self._feed.batches(), None)
        if batch is None:
            raise InputError("Task.train yields no batches.")
        return batch

    def _gradients(self, batch: Any) -> Any:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
        if self._task.class_weight:
            weights = _class_weights(y, dict(self._task.class_weight))
        with tf.GradientTape() as tape:
            predicted = self._model(x, training=True)
            loss = self._model.compute_loss(x, y, predicted, weights)
        return tf.cast(loss, tf.float32), tape.gradient(loss, self._model.trainable_variables)

    def _test_step(self, batch: Any) -> None:
        self._model.test_step(batch)

    def _steps(self, chunk: Any, rates: Any) -> Any:
        def step(index: Any, _: Any, losses: Any) -> Any:
            loss, gradients = self.functions["train"](self._feed.take(chunk, index))
            self._optimizer.learning_rate.assign(rates[index])
            self._optimizer.apply(gradients, self._model.trainable_variables)
            return index + 1, loss, losses.write(index, loss)

        def go_on(index: Any, loss: Any, _: Any) -> Any:
            return (index < tf.size(rates)) & tf.math.is_finite(loss)

        losses = tf.TensorArray(tf.float32, tf.size(rates), element_shape=())
        return tf.while_loop(go_on, step, (0, 0.0, losses), parallel_iterations=1)[2].stack()

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        self._seed = seed
        for variable, value in zip(self._variables, state or self._initial, strict=True):
            variable.assign(value)
        if state is None and self._weights_for:
            self._model.set_weights(self._weights_for(seed))
        self._feed.seek(*self._locate(step))

    def _locate(self, step: int) -> tuple[int, int]:
        epoch, within = divmod(step, self.steps_per_epoch)
        return epoch_seed(self._seed, epoch), within

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        losses = np.full(len(rates), np.nan, np.float32)
        at = 0
        while at < len(rates):
            seed, within = self._locate(step + at)
            wanted = min(len(rates) - at, self.steps_per_epoch - within)
            chunk, count = self._feed.chunk(seed, within, wanted)
            try:
                losses[at : at + count] = self._train_chunk(chunk, rates[at : at + count])
            except tf.errors.OutOfRangeError:
                raise InputError(
                    f"Task.train ended before its {self.steps_per_epoch} batches. Make every "
                    "epoch that long, or lower Task.steps_per_epoch."
                ) from None
            if not np.isfinite(losses[at : at + count]).all():
                self._feed.lose_place()
                break
            at += count
        return losses

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        if split not in self._feeds:
            return {}
        self._reset_metrics()
        seed = epoch_seed(self._seed, step // self.steps_per_epoch, split)
        for batch in self._feeds[split].batches(seed):
            self.functions[split](batch)
        return self.metrics(split)

    def metrics(self, split: str) -> dict[str, float]:
        """The metrics as they stand, under names that MLflow accepts."""
        values = self._read_metrics()
        found: dict[str, float] = {}
        for name in sorted(values, key=lambda name: name != "loss"):
            key = re.sub(r"\W", "_", f"{_PREFIXES[split]}_{name}")
            numbers = np.ravel(values[name]).tolist()
            if len(numbers) == 1:
                found[key] = numbers[0]
            else:  # a score for each class
                found |= {f"{key}_{at}": number for at, number in enumerate(numbers)}
        return found

    def state(self) -> State:
        return [variable.numpy() for variable in self._variables]

    def save(self, path: Path) -> None:
        self._model.compiled = False  # so that loading needs neither the loss nor the metrics
        try:
            self._for_saving(self._model).save(path)
        finally:
            self._model.compiled = True


def _class_weights(y: Any, by_class: dict[int, float]) -> Any:
    """As in `fit`: labels may be indices or one-hot, and an unlisted class weighs 1."""
    if tf.nest.is_nested(y):
        raise InputError("class_weight needs a model with one output. Use sample weights.")
    if y.shape.rank > 1:
        y = y[..., 0] if y.shape[-1] == 1 else tf.argmax(y, axis=-1)
    table = [float(by_class.get(label, 1)) for label in range(int(max(by_class)) + 2)]
    labels = tf.cast(tf.round(tf.cast(y, tf.float32)), tf.int32)
    return tf.gather(table, tf.minimum(labels, len(table) - 1))
