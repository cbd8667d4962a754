"""The optimizer of a trial: one of Keras's, made from the settings, or the model's own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from lrsweep.config.naming import show
from lrsweep.config.optimizers import OPTIMIZERS, arguments
from lrsweep.config.schema import Settings
from lrsweep.errors import InputError

SCOPE = "lrsweep_update"  # of the ops that apply the gradients


def lacking() -> tuple[str, ...]:
    """The names of those that the installed Keras does not have."""
    return tuple(n for n, o in OPTIMIZERS.items() if not hasattr(keras.optimizers, o.keras_class))


def named(settings: Settings) -> Any:
    name = settings["optimizer"]
    if name in lacking():
        raise InputError(OPTIMIZERS[name].missing(name))
    try:
        return getattr(keras.optimizers, OPTIMIZERS[name].keras_class)(0.0, **arguments(settings))
    except ValueError as error:
        raise InputError(f"optimizer={name}: Keras {keras.__version__} says: {error}") from None


def inner(optimizer: Any) -> Any:
    """Without the loss scaling around it."""
    return getattr(optimizer, "inner_optimizer", optimizer)


class Optimizer:
    """A Keras optimizer that reads its rate from `rate`, which every step assigns."""

    def __init__(self, optimizer: Any, settings: Settings) -> None:
        self.keras, self._inner = optimizer, inner(optimizer)
        self._exclude = settings.get("optimizer.exclude")
        self.rate = keras.Variable(0.0, dtype=keras.config.floatx(), trainable=False, name="rate")
        self._inner.learning_rate = lambda: self.rate
        apply = optimizer.apply

        def apply_in_scope(gradients: Any, trainable_variables: Any = None) -> Any:
            """As in `fit`, it is built on the weights that the step first hands it."""
            if not optimizer.built:
                with tf.init_scope():
                    self.build(list(trainable_variables))
            with tf.name_scope(SCOPE):
                return apply(gradients, trainable_variables)

        vars(optimizer)["apply"] = apply_in_scope

    def build(self, weights: Sequence[Any]) -> None:
        if self._exclude:
            self._inner.exclude_from_weight_decay(var_list=_spared(weights, self._exclude))
        self.keras.build(weights)
        self.keras.built = True

    @property
    def variables(self) -> list[Any]:
        return [variable.value for variable in (self.rate, *self.keras.variables)]

    @property
    def weight_copies(self) -> list[Any]:
        """The state that starts as a copy of each weight: schedule-free's fast sequence, z."""
        is_schedule_free = isinstance(
            self._inner, getattr(keras.optimizers, "ScheduleFreeAdamW", ())
        )
        return list(self._inner._momentums) if is_schedule_free else []

    def start_from_weights(self) -> None:
        """After other initial weights have been set."""
        for copy, weight in zip(self.weight_copies, self._weights, strict=False):
            copy.assign(weight)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """With the weights that the optimizer means to be used, where it averages them."""
        if not (self._inner.use_ema or self.weight_copies):
            yield
            return
        trained = [tf.identity(weight.value) for weight in self._weights]
        self._inner.finalize_variable_values(self._weights)
        # Schedule-free trains at y = (1 - beta_1) z + beta_1 x, and its answer is x.
        for z, y in zip(self.weight_copies, self._weights, strict=False):
            y.assign((y - (1 - self._inner.beta_1) * z) / self._inner.beta_1)
        try:
            yield
        finally:
            for weight, value in zip(self._weights, trained, strict=True):
                weight.assign(value)

    @property
    def _weights(self) -> list[Any]:
        return list(self._inner._trainable_variables)


def _spared(weights: Sequence[Any], exclude: Sequence[str]) -> list[Any]:
    spared = [weight for weight in weights if set(exclude) & set(weight.path.split("/"))]
    if not spared:
        raise InputError(
            f"optimizer.exclude={show(exclude)}: no trainable variable or its layer has such "
            f"a name. They are named like {', '.join(weight.path for weight in weights[:4])}."
        )
    return spared
