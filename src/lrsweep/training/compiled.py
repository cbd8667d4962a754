"""What a model was compiled with, and giving it the task's loss and the trial's optimizer."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lrsweep.config import rules
from lrsweep.config.optimizers import AVERAGING, resolved
from lrsweep.config.schema import Settings
from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.schedules.rates import Rates
from lrsweep.task import Task
from lrsweep.training import optimizers
from lrsweep.training.optimizers import Optimizer
from lrsweep.training.steps import is_overridden
from lrsweep.trials.trial import Compiled

_STEPS_TO_FIND_A_PEAK = np.unique(np.geomspace(1, 1e6, 200).astype(int)) - 1


class OwnOptimizer:
    """The optimizer that the user compiled, as it was before lrsweep took over its rate."""

    def __init__(self, optimizer: Any) -> None:
        self.keras, plain = optimizer, optimizers.inner(optimizer)
        self._name, self._first_step = type(plain).__name__, int(plain._iterations)
        self._rate = plain._learning_rate
        self._schedule = self._rate if hasattr(self._rate, "get_config") else None
        self._constant = None if self._schedule else np.float32(plain.learning_rate)
        plain_values = {
            key: value
            for key, value in vars(plain).items()
            if isinstance(value, int | float | str)
            and key[0] != "_"
            and key not in ("name", "built")
        }
        self.digest = digest(self._name, plain_values)  # without the rate
        idle = () if plain.use_ema else AVERAGING
        self._arguments = tuple(
            (key, value)
            for key, value in plain_values.items()
            if key not in idle and not isinstance(value, str)
        )

    @cached_property
    def described(self) -> Compiled:
        peak = self.rates_at(_STEPS_TO_FIND_A_PEAK).max()
        if self._schedule is None:
            return Compiled(self._name, float(str(peak)), None, self._arguments)
        schedule = type(self._schedule).__name__
        return Compiled(self._name, float(f"{peak:.2g}"), schedule, self._arguments)

    def rates_at(self, steps: Any) -> Rates:
        if self._schedule is None:
            return np.full(len(steps), self._constant, np.float32)

        def rate(step: Any) -> Any:
            return tf.cast(self._rate(step), tf.float32)

        @tf.function(autograph=False)  # type: ignore[untyped-decorator]
        def each(steps: Any) -> Any:
            return tf.map_fn(rate, steps, fn_output_signature=tf.float32)

        return np.asarray(each(tf.constant(steps + self._first_step, tf.int64)))


def own_optimizer(model: Any) -> OwnOptimizer | None:
    found = _holders(model)
    distinct = {id(optimizer): optimizer for optimizer in found.values()}
    if len(distinct) > 1 or any(hasattr(each, "optimizers") for each in distinct.values()):
        raise several_optimizers(model)
    return OwnOptimizer(*distinct.values()) if distinct else None


def several_optimizers(model: Any) -> InputError:
    return InputError(
        f"{type(model).__name__} trains with several optimizers, and a trial has one rate. "
        "Give it one, as model.optimizer."
    )


def prepare(task: Task, own: OwnOptimizer | None, settings: Settings) -> Optimizer:
    """Compile the model as the task says, with the optimizer that the settings name."""
    model = task.model
    holders = list(_holders(model)) or ["optimizer"]
    name = resolved(settings["optimizer"], is_compiled=own is not None)
    if name != "compiled":
        chosen = _scaled_like(own, model, optimizers.named({**settings, "optimizer": name}))
    elif own:
        chosen = own.keras
    else:
        raise rules.uncompiled("optimizer")
    if not model.compiled or (task.loss, task.loss_weights, task.metrics or None) != (None,) * 3:
        _compile(task, chosen)
    for holder in holders:
        setattr(model, holder, chosen)
    optimizer = Optimizer(chosen, settings)
    if own and own.keras.built and not chosen.built and is_overridden(model, "train_step"):
        optimizer.build(model.trainable_weights)  # the step may apply it to some at a time
    return optimizer


@contextmanager
def uncompiled(model: Any) -> Iterator[None]:
    """To save it so that loading needs neither the loss, the metrics nor the optimizer."""
    held = {key: value for key, value in vars(model).items() if _is_optimizer(value)}
    vars(model).update(dict.fromkeys(held), compiled=False)
    try:
        yield
    finally:
        vars(model).update(held, compiled=True)


def _holders(model: Any) -> dict[str, Any]:
    """The attributes that hold the optimizer.

    A `compile` that keeps it under a name of its own leaves Keras's default in `optimizer`.
    """
    found = {key: value for key, value in vars(model).items() if _is_optimizer(value)}
    if any(each is not found.get("optimizer") for each in found.values()):
        found.pop("optimizer", None)
    return found


def _is_optimizer(value: object) -> bool:
    return isinstance(value, keras.optimizers.Optimizer)


def _scaled_like(own: OwnOptimizer | None, model: Any, optimizer: Any) -> Any:
    """With the loss scaling that the model has, or that `compile` would give it."""
    scaling = keras.optimizers.LossScaleOptimizer
    if own and isinstance(own.keras, scaling):
        return scaling(optimizer, own.keras.initial_scale, own.keras.dynamic_growth_steps)
    if not own and model.dtype_policy.name == "mixed_float16":
        return scaling(optimizer)
    return optimizer


def _compile(task: Task, optimizer: Any) -> None:
    """What the task leaves out stays as it was compiled."""
    model = task.model
    given = {"loss": task.loss, "loss_weights": task.loss_weights, "metrics": task.metrics or None}
    given = {key: value for key, value in given.items() if value is not None}
    if model.compiled:
        before = model._compile_config.config
        kept = {
            key: before[key]
            for key in ("loss", "loss_weights", "metrics", "weighted_metrics", "jit_compile")
        }
        keras.Model.compile(model, before["optimizer"], **kept | given)
        return
    try:
        inspect.signature(model.compile).bind(optimizer=optimizer, **given)
    except TypeError as error:
        raise InputError(
            f"{type(model).__name__} has its own compile ({error}). Call it in the factory."
        ) from None
    model.compile(optimizer=optimizer, **given)
