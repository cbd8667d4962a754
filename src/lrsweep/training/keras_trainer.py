"""The trainer of Keras models. Their own steps are traced once, and the rates are an input."""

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
from lrsweep.training import compiled, steps
from lrsweep.training.evaluation import Evaluation
from lrsweep.training.feeds.feed import Feed, Place
from lrsweep.training.identity import graphs
from lrsweep.training.seeding import epoch_seed
from lrsweep.training.steps import Step
from lrsweep.training.trainer import State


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
        self._model, self._feed = task.model, feeds["train"]
        self._weights_for, self._for_saving = weights_for, for_saving
        self._known_steps = steps_per_epoch or task.steps_per_epoch
        self.own_optimizer = compiled.own_optimizer(task.model)
        self._optimizer = compiled.prepare(task, self.own_optimizer, settings)
        self._has_own_step = steps.is_overridden(task.model, "train_step")
        if not (self._model.built or self._has_own_step):
            self._build_model()

        self.evaluations = self._trace_evaluations(feeds)
        self._step = self._trace_training(task)
        self.steps = {"train": self._step} | {k: e.step for k, e in self.evaluations.items()}
        self._reset_metrics = tf.function(self._reset, autograph=False)

        # The optimizer moves a weight that no step reads, too.
        own = [variable.value for variable in self._model.variables]
        touched = graphs.variables([step.function for step in self.steps.values()], own)
        of_optimizer = set(map(id, self._optimizer.variables))
        self.task_variables = [v for v in touched if id(v) not in of_optimizer]
        self._check_optimizer(touched)
        self._variables = [*self.task_variables, *self._optimizer.variables]
        self._initial = self.state()
        self._seed = 0

    @cached_property
    def steps_per_epoch(self) -> int:
        """Not before it is needed, since a pipeline may have to be counted."""
        return self._known_steps or self._feed.steps

    def _build_model(self) -> None:
        """Outside a trace, where a layer such as `Normalization` would keep tensors of it."""
        try:
            batch = self._feed.take(next(self._feed.chunks(0)), 0)
        except tf.errors.OutOfRangeError:
            raise InputError("Task.train yields no batches.") from None
        with keras.StatelessScope():
            self._model(keras.utils.unpack_x_y_sample_weight(batch)[0])

    def _trace_evaluations(self, feeds: Mapping[str, Feed]) -> dict[str, Evaluation]:
        by_spec: dict[str, Step] = {}
        evaluations = {}
        for split in (split for split in feeds if split != "train"):
            spec = feeds[split].spec
            if repr(spec) not in by_spec:
                by_spec[repr(spec)] = Step(self._model, "test_step", self._model.test_step, spec)
            evaluations[split] = Evaluation(split, by_spec[repr(spec)], feeds[split])
        return evaluations

    def _trace_training(self, task: Task) -> Step:
        """A trace that has to make variables is repeated, so they are made first where they can."""
        model, optimizer = self._model, self._optimizer
        is_built = all(layer.built for layer in model._flatten_layers())
        if is_built and not self._has_own_step and not optimizer.keras.built:
            optimizer.build(model.trainable_weights)
        return steps.train_step(model, self._feed.spec, task.class_weight)

    def _check_optimizer(self, touched: list[Any]) -> None:
        if any(v.name.endswith("/iteration:0") for v in self.task_variables):
            raise compiled.several_optimizers(self._model)
        if not any(variable is self._optimizer.rate.value for variable in touched):
            raise InputError(
                "No rate would change this model: it has no trainable weights, or its train_step "
                "does not use its optimizer. Unfreeze a layer, or apply self.optimizer."
            )

    def _reset(self) -> None:
        self._model.reset_metrics()
        listed = {id(v.value) for metric in self._model.metrics for v in metric.variables}
        _zero([v for step in self.steps.values() for v in step.tallies if id(v) not in listed])

    @cached_property
    def _train_chunk(self) -> Any:
        function = tf.function(self._train, autograph=False)
        return function.get_concrete_function(self._feed.chunk_spec, tf.TensorSpec([None]))

    def _train(self, chunk: Any, rates: Any) -> Any:
        def step(index: Any, _: Any, losses: Any) -> Any:
            self._optimizer.rate.assign(rates[index])
            _zero(self._step.running.get(self._step.loss, []))  # for the loss of this batch alone
            logs = self._step(self._feed.take(chunk, index))
            loss = tf.cast(tf.reduce_mean(logs[self._step.loss]), tf.float32)
            return index + 1, loss, losses.write(index, loss)

        def go_on(index: Any, loss: Any, _: Any) -> Any:
            return (index < tf.size(rates)) & tf.math.is_finite(loss)

        losses = tf.TensorArray(tf.float32, tf.size(rates), element_shape=())
        return tf.while_loop(go_on, step, (0, 0.0, losses), parallel_iterations=1)[2].stack()

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        self._seed = seed
        for variable, value in zip(self._variables, state or self._initial, strict=True):
            # NumPy reads bfloat16 back from a file as bare bytes.
            is_bare = value.dtype.kind == "V"
            variable.assign(value.view(variable.dtype.as_numpy_dtype) if is_bare else value)
        if state is None and self._weights_for:
            self._model.set_weights(self._weights_for(seed))
            self._optimizer.start_from_weights()
        self._feed.seek(self._place(step))

    def _place(self, step: int) -> Place:
        epoch, within = divmod(step, self.steps_per_epoch)
        return Place(step, within, epoch_seed(self._seed, epoch), epoch_seed(self._seed, 0))

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        losses = np.full(len(rates), np.nan, np.float32)
        at = 0
        while at < len(rates):
            place = self._place(step + at)
            if self._has_own_step and not place.within:  # which may read its metrics
                self._reset_metrics()
            wanted = min(len(rates) - at, self.steps_per_epoch - place.within)
            chunk, count = self._feed.chunk(place, wanted)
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
        if split not in self.evaluations:
            return {}
        self._reset_metrics()
        with self._optimizer.averaged():
            return self.evaluations[split](epoch_seed(self._seed, step, split))

    def state(self) -> State:
        return [np.asarray(variable.numpy()) for variable in self._variables]

    def save(self, path: Path) -> None:
        with self._optimizer.averaged(), compiled.uncompiled(self._model):
            self._for_saving(self._model).save(path)


def _zero(variables: list[Any]) -> None:
    for variable in variables:
        variable.assign(tf.zeros(variable.shape, variable.dtype))
