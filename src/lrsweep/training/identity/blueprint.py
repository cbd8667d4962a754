"""Telling, without a trace, that two calls of a factory differ only in their variables' values.

A trace is decided by the objects that it runs on. So two that are alike in every attribute,
constant and function trace alike. Whatever cannot be compared counts as different, and is traced.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.ops.node import Node

from lrsweep.digests import digest
from lrsweep.task import Task
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.identity.objects import Unreadable, Walk

# Keras's and TensorFlow's bookkeeping, which repeats other attributes or holds addresses.
_SKIPPED = (
    *("_tracker", "_self_", "_auto_config", "_inbound_nodes", "_outbound_nodes", "_loss_ids"),
    *("_operation_mapping", "_trainable_variables_indices", "_weight_decay_by_var_key"),
    *("_distribution_strategy", "_compiled_trainable_state", "_call_signature"),
)
_KERAS_S = keras.Operation, keras.Metric, keras.Optimizer, keras.Loss


@dataclass(frozen=True)
class Blueprint:
    digest: str
    variables: list[Any]  # in an order that is the same for all with that digest

    @classmethod
    def of(cls, task: Task, feeds: Mapping[str, Feed]) -> "Blueprint | None":
        """None if it cannot be read, or if a pipeline uses the model, and so needs its own."""
        parts = task.model, task.loss, task.loss_weights, task.metrics, task.class_weight
        walk, of_feeds = _Walk(), _Walk()
        try:
            described = walk.describe(parts)
            for feed in feeds.values():
                of_feeds.describe((feed.reading.callbacks, getattr(feed, "build", None)))
        except (Unreadable, RecursionError):
            return None
        used = {id(variable) for variable in of_feeds.variables}
        used = used.union(*(feed.reading.variables for feed in feeds.values()))
        if not used.isdisjoint(map(id, walk.variables)):
            return None
        shapes = {split: feed.shapes for split, feed in feeds.items()}
        return cls(digest(described, shapes, keras.config.floatx()), walk.variables)


class _Walk(Walk):
    def __init__(self) -> None:
        super().__init__()
        self.variables: list[Any] = []

    def _describe_new(self, value: Any) -> object:
        match value:
            case keras.Variable():
                facts = value.value, value.path, value.trainable, value.constraint
                return self.describe((*facts, value.regularizer))
            case tf.Variable():
                self.variables.append(value)
                return [repr(value.shape), value.dtype.name, value.trainable]
            case keras.Initializer():  # what it drew is in a variable
                return None
            case keras.random.SeedGenerator():
                return self.describe(value.state)
            case keras.KerasTensor():
                return repr((value.shape, value.dtype))
            case Node():
                given = value.arguments.args, value.arguments.kwargs
                return self.describe((value.operation, given, value.outputs))
            case tf.lookup.StaticHashTable():
                keys, values = map(np.asarray, value.export())
                return digest(
                    np.sort(keys), values[np.argsort(keys)], np.asarray(value.default_value)
                )
            case Mapping():
                return self.describe(tuple(value.items()))
            case list():
                return self.describe(tuple(value))
        if not isinstance(value, _KERAS_S):
            return super()._describe_new(value)
        own = {k: v for k, v in vars(value).items() if not k.startswith(_SKIPPED) and k != "_nodes"}
        return self.describe((type(value), own))
