"""The front of a saved model, which encodes raw columns as the driver did for training.

It holds only Keras's own layers and operations, so that the model loads without lrsweep.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from lrsweep.data.description import UNKNOWN, Category, Description, Encoding, Number
from lrsweep.training import iso_dates

_NOT_A_CELL = "\0unknown"  # in place of Keras's [UNK], which a file could hold


def wrap(network: Any, data: Description) -> Any:
    encoding = data.encoding
    if encoding.changes_nothing:
        if not data.y_shift:
            return network
        inputs = keras.Input(data.shape)
        return keras.Model(inputs, _predict(network, inputs, data))
    if encoding.matrix:
        inputs = keras.Input([len(encoding.matrix)], dtype="float64")
        position = {name: at for at, name in enumerate(encoding.matrix)}
        used = np.array([position[number.name] for number in encoding.numbers])
        encoded = _numbers(ops.take(inputs, used, axis=1), encoding.numbers)
        return keras.Model(inputs, _predict(network, encoded, data))

    dtypes = {n.name: "float64" if n.form == "number" else "string" for n in encoding.numbers}
    dtypes |= {category.name: "string" for category in encoding.categories}
    # Names must be unique within a model, so the columns' are kept apart from the layers'.
    nameless = {name: keras.Input((), dtype=dtype) for name, dtype in dtypes.items()}
    predictions = _predict(network, _columns(nameless, encoding), data)
    inner = keras.Model(list(nameless.values()), predictions, name="encode_and_predict")
    named = {
        name: keras.Input((), dtype=dtype, name=name.replace("/", "\N{DIVISION SLASH}"))
        for name, dtype in dtypes.items()
    }
    return keras.Model(named, inner(list(named.values())))


def _predict(network: Any, encoded: Any, data: Description) -> Any:
    predictions = network(encoded)
    if data.y_shift:
        return ops.add(ops.cast(predictions, "float64"), np.array([data.y_shift]))
    return predictions


def _columns(inputs: dict[str, Any], encoding: Encoding) -> Any:
    parts = []
    if encoding.numbers:
        raw = [
            inputs[number.name]
            if number.form == "number"
            else iso_dates.seconds(inputs[number.name])
            for number in encoding.numbers
        ]
        parts.append(_numbers(ops.stack(raw, axis=1), encoding.numbers))
    if encoding.categories:
        indices = [_index(inputs[category.name], category) for category in encoding.categories]
        parts.append(ops.stack(indices, axis=1))
    return ops.concatenate(parts, axis=1)


def _numbers(raw: Any, numbers: list[Number]) -> Any:
    """In float64 until the shift is taken, so that timestamps keep their differences."""
    is_gap = ops.isnan(raw)
    values = ops.where(is_gap, np.array([number.fill for number in numbers], np.float64), raw)
    values = ops.subtract(values, np.array([number.shift for number in numbers], np.float64))
    values = ops.divide(values, np.array([number.scale for number in numbers], np.float64))
    values = ops.cast(values, "float32")
    indicated = np.flatnonzero([number.has_gaps for number in numbers])
    if not len(indicated):
        return values
    indicators = ops.take(ops.cast(is_gap, "float32"), indicated, axis=1)
    return ops.concatenate([values, indicators], axis=1)


def _index(text: Any, category: Category) -> Any:
    spelling = layers.StringLookup(vocabulary=list(category.indices), oov_token=_NOT_A_CELL)(text)
    return ops.take(np.array([UNKNOWN, *category.indices.values()], np.float32), spelling)
