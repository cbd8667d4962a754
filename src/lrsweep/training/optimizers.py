"""Keras's own optimizers, made from the settings."""

from collections.abc import Sequence
from typing import Any

import keras

from lrsweep.config.naming import show
from lrsweep.config.optimizers import OPTIMIZERS, arguments
from lrsweep.config.schema import Settings
from lrsweep.errors import InputError


def build(settings: Settings, variables: Sequence[Any]) -> Any:
    """The rate is left at 0: every step assigns its own."""
    keras_class = getattr(keras.optimizers, OPTIMIZERS[settings["optimizer"]].keras_class)
    optimizer = keras_class(learning_rate=0.0, **arguments(settings))
    exclude = settings.get("optimizer.exclude")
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
