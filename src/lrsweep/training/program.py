"""A Keras model with its optimizer and its traced steps. It holds no data, and serves any seed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.config.schema import Settings
from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training import compiled, steps
from lrsweep.training.evaluation import Evaluation
from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.identity import graphs
from lrsweep.training.identity.graphs import Graph
from lrsweep.training.runtime import Runtime, Xla
from lrsweep.training.seeding import random_state
from lrsweep.training.steps import Step
from lrsweep.training.trainer import State
from lrsweep.training.updating import Updating


class Program:
    def __init__(
        self, task: Task, feeds: Mapping[str, Feed], settings: Settings, runtime: Runtime
    ) -> None:
        self.model, self.runtime, self._class_weight = task.model, runtime, task.class_weight
        self._specs = {split: feed.spec for split, feed in feeds.items()}
        self.own_optimizer = compiled.own_optimizer(task.model)
        self.optimizer = compiled.prepare(task, self.own_optimizer, settings)
        self.has_own_step = steps.is_overridden(task.model, "train_step")
        before = random_state()
        self.steps = self._trace()
        self.drew = random_state() != before  # so that no other trace would be the same

        # The optimizer moves a weight that no step reads, too.
        own = [variable.value for variable in self.model.variables]
        touched = graphs.variables([step.function for step in self.steps.values()], own)
        of_optimizer = set(map(id, self.optimizer.variables))
        self.task_variables = [v for v in touched if id(v) not in of_optimizer]
        self.variables = [*self.task_variables, *self.optimizer.variables]
        self._check_optimizer(touched)

        xla = {split: self._xla(split, feed) for split, feed in feeds.items()}
        rate, train = self.optimizer.rate, self.steps["train"]
        self.update = Updating(train, feeds["train"], xla["train"], rate, not runtime.on_gpu)
        self.evaluations = {
            split: Evaluation(split, self.steps[split], feed, xla[split])
            for split, feed in feeds.items()
            if split != "train"
        }
        self.reset_metrics = tf.function(self._reset_metrics, autograph=False)

    @cached_property
    def graphs(self) -> dict[str, Graph]:
        """The steps as a CPU would trace them, so that a task is the same on every device."""
        traced = self.steps
        if self.runtime.on_gpu:
            with _gpus_hidden():
                traced = self._trace()
        distinct = {step: Graph(step.function, self.variables) for step in set(traced.values())}
        return {split: distinct[step] for split, step in traced.items()}

    def state(self) -> State:
        return [np.asarray(variable.numpy()) for variable in self.variables]

    def assign(self, state: Iterable[NDArray[Any]]) -> None:
        for variable, value in zip(self.variables, state, strict=True):
            # NumPy reads bfloat16 back from a file as bare bytes.
            is_bare = value.dtype.kind == "V"
            variable.assign(value.view(variable.dtype.as_numpy_dtype) if is_bare else value)

    def _trace(self) -> dict[str, Step]:
        """A trace that has to make variables is repeated, so they are made first where they can."""
        model, optimizer = self.model, self.optimizer
        held_out = {split: spec for split, spec in self._specs.items() if split != "train"}
        distinct = {repr(spec): spec for spec in held_out.values()}
        tests = {key: Step(model, "test_step", model.test_step, s) for key, s in distinct.items()}
        is_built = all(layer.built for layer in model._flatten_layers())
        if is_built and not self.has_own_step and not optimizer.keras.built:
            optimizer.build(model.trainable_weights)
        train = steps.train_step(model, self._specs["train"], self._class_weight)
        return {"train": train} | {split: tests[repr(spec)] for split, spec in held_out.items()}

    def _xla(self, split: str, feed: Feed) -> Xla:
        if split == "test":  # one pass would not repay its compilation
            return Xla.NONE
        is_stackable = isinstance(feed, ArrayFeed) and feed.is_stackable and not self.drew
        return self.runtime.xla(self.graphs[split].reading, self.model, is_stackable)

    def _check_optimizer(self, touched: list[Any]) -> None:
        if any(v.name.endswith("/iteration:0") for v in self.task_variables):
            raise compiled.several_optimizers(self.model)
        if not any(variable is self.optimizer.rate.value for variable in touched):
            raise InputError(
                "No rate would change this model: it has no trainable weights, or its train_step "
                "does not use its optimizer. Unfreeze a layer, or apply self.optimizer."
            )

    def _reset_metrics(self) -> None:
        self.model.reset_metrics()
        listed = {id(v.value) for metric in self.model.metrics for v in metric.variables}
        steps.zero([v for step in self.steps.values() for v in step.tallies if id(v) not in listed])


@contextmanager
def _gpus_hidden() -> Iterator[None]:
    """Keras asks for them while it traces, as for an LSTM's cuDNN kernel."""
    listed = tf.config.list_logical_devices
    tf.config.list_logical_devices = lambda device_type=None: [
        device for device in listed(device_type) if device.device_type != "GPU"
    ]
    try:
        yield
    finally:
        tf.config.list_logical_devices = listed
