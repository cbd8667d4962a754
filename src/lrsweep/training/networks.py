"""The built-in networks. Each scales its inputs and, for a number, predicts in its own units."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from lrsweep.config.schema import Settings
from lrsweep.data import splits
from lrsweep.data.description import Description
from lrsweep.task import Task
from lrsweep.training import raw_inputs
from lrsweep.training.feeds.splits import feeds_of
from lrsweep.training.keras_trainer import KerasTrainer
from lrsweep.training.program import Program
from lrsweep.training.runtime import Runtime
from lrsweep.training.trainer import State

_EVALUATION_BATCH = 500


def trainer(settings: Settings, folder: Path, runtime: Runtime) -> KerasTrainer:
    data = Description.load(folder)

    def standardised_mse(y: Any, predicted: Any) -> Any:
        return keras.losses.mean_squared_error(y, predicted) / data.y_scale**2

    loss: Any = standardised_mse
    metrics = [keras.metrics.MeanAbsoluteError("mae"), keras.metrics.RootMeanSquaredError("rmse")]
    if data.classes:
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        metrics = [keras.metrics.SparseCategoricalAccuracy("accuracy")]
    arrays: dict[str, Any] = {name: splits.load(folder, name) for name in data.sizes}
    task = Task(model=network(settings, data, 0), loss=loss, metrics=metrics, **arrays)
    feeds = feeds_of(task, settings["batch_size"], _EVALUATION_BATCH, runtime.threads)
    program = Program(task, feeds, settings, runtime)
    traced = program.state()

    @lru_cache(maxsize=1)
    def initial(seed: int) -> State:
        program.assign(traced)
        program.model.set_weights(network(settings, data, seed).get_weights())
        program.optimizer.start_from_weights()
        return program.state()

    return KerasTrainer(program, feeds, initial, for_saving=partial(raw_inputs.wrap, data=data))


def network(settings: Settings, data: Description, seed: int) -> Any:
    seeds = np.random.default_rng(seed)
    activation, l2 = settings["workload.activation"], settings["workload.l2"]

    def kernel() -> dict[str, Any]:
        return {
            "kernel_initializer": keras.initializers.GlorotUniform(int(seeds.integers(2**31))),
            "kernel_regularizer": keras.regularizers.L2(l2) if l2 else None,
        }

    inputs = keras.Input(data.shape)
    if len(data.shape) == 1:
        x = _table_features(inputs, data)
    else:
        x = layers.Rescaling(1 / data.x_scale[0])(inputs)
    for filters in settings.get("workload.filters", []):
        size = settings["workload.kernel"]
        padding = "valid" if min(x.shape[1:3]) >= 2 * size else "same"
        x = layers.Conv2D(filters, size, padding=padding, **kernel())(x)
        stages = [layers.Activation(activation), layers.MaxPool2D(min(2, *x.shape[1:3]))]
        # ReLU and max-pooling commute, and after pooling ReLU has a quarter of the values to do.
        for stage in reversed(stages) if activation == "relu" else stages:
            x = stage(x)
    x = layers.Flatten()(x)
    for units in settings.get("workload.dense", []):
        x = layers.Dense(units, activation, **kernel())(x)
    x = layers.Dense(data.classes or 1, **kernel())(x)
    if not data.classes:
        x = layers.Rescaling(data.y_scale, data.y_offset)(x)
    return keras.Model(inputs, x)


def _table_features(inputs: Any, data: Description) -> Any:
    """Categories stay indices until here, since one-hot rows would multiply the data's size."""
    count, categories = len(data.x_offset), data.encoding.categories
    parts = []
    if count:
        standardise = layers.Normalization(mean=data.x_offset, variance=np.square(data.x_scale))
        parts.append(standardise(inputs[:, :count] if categories else inputs))
    for at, category in enumerate(categories, start=count):
        # An unknown category, whose index is negative, becomes all zeros.
        parts.append(ops.one_hot(ops.cast(inputs[:, at], "int32"), category.size))
    return ops.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
