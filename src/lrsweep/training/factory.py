"""Calling the user's factory as a fresh process would, and checking what it returns."""

import gc
import pickle
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from lrsweep.config.settings import ARGUMENTS
from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training import defaults
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.seeding import reseed, seed_unseeded_ops
from lrsweep.training.steps import is_overridden
from lrsweep.trials import usercode
from lrsweep.trials.assigning import Assigner
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Recipe


def call(recipe: Recipe, imports: Imports, assigner: Assigner) -> Task:
    reference, memory = recipe.settings["workload.factory"], recipe.memory
    imports.reset(reference)
    defaults.for_factory()
    gc.collect()  # the last call's modules and model lie in cycles, perhaps with all its data
    seed_unseeded_ops()
    reseed(0)  # what a module draws on import is the same for every seed
    if memory.factory:
        factory = pickle.loads(memory.factory)
    else:
        factory = usercode.load("workload.factory", reference, recipe.code)
    assigner.install()
    reseed(recipe.settings["seed"])
    arguments = {
        key.removeprefix(ARGUMENTS): value
        for key, value in recipe.settings.items()
        if key.startswith(ARGUMENTS)
    }
    return _checked(factory(**arguments), reference)


def build_model(model: Any, train: Feed) -> None:
    """Outside a trace, where a layer such as `Normalization` would keep tensors of it."""
    if model.built or is_overridden(model, "train_step"):
        return
    try:
        batch = train.take(next(train.chunks(0)), 0)
    except tf.errors.OutOfRangeError:
        raise InputError("Task.train yields no batches.") from None
    with keras.StatelessScope():
        model(keras.utils.unpack_x_y_sample_weight(batch)[0])


def _checked(task: object, reference: str) -> Task:
    if not isinstance(task, Task):
        raise InputError(
            f"workload.factory={reference} returned a {type(task).__name__}. "
            "Return lrsweep.Task(model=..., train=..., validation=...)."
        )
    if not isinstance(task.model, keras.Model):
        raise InputError(f"Task.model is a {type(task.model).__name__}. Pass a keras.Model.")
    if isinstance(task.files, str | Path):
        raise InputError(f"Task.files is one path. Pass a list: files=[{str(task.files)!r}].")
    return task
