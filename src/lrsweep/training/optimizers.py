"""Keras's own optimizers, made from the settings."""

from collections.abc import Sequence
from typing import Any

import keras

from lrsweep.errors import InputError
from lrsweep.settings import Settings, show, within

_CLASSES = {
    "sgd": keras.optimizers.SGD,
    "momentum": keras.optimizers.SGD,
    "adam": keras.optimizers.Adam,
    "adamw": keras.optimizers.AdamW,
}


def build(settings: Settings, variables: Sequence[Any]) -> Any:
    """The rate is left at 0: every step assigns its own."""
    options = {key.partition(".")[2]: value for key, value in within(settings, "optimizer").items()}
    name, exclude = options.pop(""), options.pop("exclude", [])
    optimizer = _CLASSES[name](learning_rate=0.0, **options)
    if exclude:
        spared = [v for v in variables if set(exclude) & set(v.path.split("/"))]
        if not spared:
            raise InputError(
                f"optimizer.exclude={show(exclude)}: no trainable variable or its layer has such "
                f"a name. They are named like {', '.join(v.path for v in variables[:4])}."
            )
        optimizer.exclude_from_weight_decay(var_list=spared)
    optimizer.build(variables)
    return optimizer
