"""The built-in networks. Each takes raw inputs and, for a number, predicts in its own units."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from lrsweep.data import splits
from lrsweep.settings import Settings
from lrsweep.task import Task
from lrsweep.training.loop import KerasTrainer
from lrsweep.training.trainer import State

_EVALUATION_BATCH = 500


def trainer(settings: Settings, folder: Path) -> KerasTrainer:
    data = splits.Description.load(folder)

    @lru_cache(maxsize=1)
    def weights_for(seed: int) -> State:
        return list(network(settings, data, seed).get_weights())

    def standardised_mse(y: Any, predicted: Any) -> Any:
        return keras.losses.mean_squared_error(y, predicted) / data.y_scale**2

    loss: Any = standardised_mse
    metrics = [keras.metrics.MeanAbsoluteError("mae"), keras.metrics.RootMeanSquaredError("rmse")]
    if data.classes:
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        metrics = [keras.metrics.SparseCategoricalAccuracy("accuracy")]
    arrays: dict[str, Any] = {name: splits.load(folder, name) for name in data.sizes}
    task = Task(model=network(settings, data, 0), loss=loss, metrics=metrics, **arrays)
    return KerasTrainer(task, settings, weights_for, _EVALUATION_BATCH)


def network(settings: Settings, data: splits.Description, seed: int) -> Any:
    seeds = np.random.default_rng(seed)
    activation, l2 = settings["workload.activation"], settings["workload.l2"]

    def kernel() -> dict[str, Any]:
        return {
            "kernel_initializer": keras.initializers.GlorotUniform(int(seeds.integers(2**31))),
            "kernel_regularizer": keras.regularizers.L2(l2) if l2 else None,
        }

    inputs = keras.Input(data.shape)
    if len(data.shape) == 1:
        x = layers.Normalization(mean=data.x_offset, variance=np.square(data.x_scale))(inputs)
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
