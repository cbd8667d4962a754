"""The one training loop for Keras models. It is traced once; the rates are an input."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.errors import InputError
from lrsweep.schedules import Rates
from lrsweep.settings import Settings
from lrsweep.task import Task
from lrsweep.training import feeds, graphs, optimizers
from lrsweep.training.seeding import epoch_seed
from lrsweep.training.trainer import State
from lrsweep.training.watched import Watched

_PREFIXES = {"validation": "val", "test": "test"}


class KerasTrainer:
    def __init__(
        self,
        task: Task,
        settings: Settings,
        weights_for: Callable[[int], State] | None = None,
        evaluation_batch: int | None = None,
        for_saving: Callable[[Any], Any] = lambda model: model,
    ) -> None:
        """With `weights_for`, a seed changes only those weights, so one trace serves all seeds."""
        self._for_saving = for_saving
        self._task, self._model, self._weights_for = task, task.model, weights_for
        sizes = dict.fromkeys(_PREFIXES, evaluation_batch or settings["batch_size"])
        self.feeds = {
            name: feeds.feed(name, split, size)
            for name, size in ({"train": settings["batch_size"]} | sizes).items()
            if (split := getattr(task, name)) is not None or name == "train"
        }
        self._feed = self.feeds["train"]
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
            for name, feed in self.feeds.items()
        }
        self._loop = tf.function(
            self._steps,
            input_signature=[self._feed.source_spec, tf.TensorSpec([None], tf.float32)],
            autograph=False,
        )
        self._reset_metrics = tf.function(self._model.reset_metrics, autograph=False)
        self._read_metrics = tf.function(self._model.get_metrics_result, autograph=False)
        # The optimizer moves a weight that no step reads, too.
        own = [variable.value for variable in self._model.variables]
        self.task_variables = graphs.variables(self.functions.values(), own)
        self._variables = [*self.task_variables, *self._optimizer.variables]
        self._initial = self.state()
        self.watched = Watched([])
        self._seed = self.steps_per_epoch = 0
        self.stride = 4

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

    def _steps(self, source: Any, rates: Any) -> Any:
        def step(index: Any, _: Any, losses: Any) -> Any:
            loss, gradients = self.functions["train"](self._feed.take(source, index))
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
            source, count = self._feed.source(seed, within, wanted)
            try:
                losses[at : at + count] = self._loop(source, rates[at : at + count])
            except tf.errors.OutOfRangeError:
                raise InputError(
                    f"Task.train ended before its {self.steps_per_epoch} batches. Make every "
                    "epoch that long, or lower Task.steps_per_epoch."
                ) from None
            if not np.isfinite(losses[at : at + count]).all():
                if isinstance(self._feed, feeds.Pipeline):
                    self._feed.forget()
                break
            at += count
        return losses

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        if split not in self.feeds:
            return {}
        self._reset_metrics()
        seed = epoch_seed(self._seed, step // self.steps_per_epoch, split)
        for batch in self.feeds[split].batches(seed):
            self.functions[split](batch)
        return self.metrics(split)

    def metrics(self, split: str) -> dict[str, float]:
        """The metrics as they stand, under names that MLflow accepts."""
        found: dict[str, float] = {}
        for name, value in sorted(self._read_metrics().items(), key=lambda m: m[0] != "loss"):
            key = re.sub(r"\W", "_", f"{_PREFIXES[split]}_{name}")
            numbers = np.ravel(value).tolist()  # a per-class score is several
            found |= {f"{key}_{i}" if len(numbers) > 1 else key: n for i, n in enumerate(numbers)}
        return found

    def verify(self) -> None:
        self.watched.verify()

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
