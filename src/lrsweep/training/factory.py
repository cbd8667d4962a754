"""Calling the user's factory as a fresh process would, and checking what it returns."""

import pickle
from pathlib import Path

import keras

from lrsweep.config.settings import ARGUMENTS
from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training import defaults
from lrsweep.training.seeding import reseed, seed_unseeded_ops
from lrsweep.trials import usercode
from lrsweep.trials.assigning import Assigner
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Recipe


def call(recipe: Recipe, imports: Imports, assigner: Assigner) -> Task:
    reference, memory = recipe.settings["workload.factory"], recipe.memory
    imports.reset(reference)
    defaults.for_factory()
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
