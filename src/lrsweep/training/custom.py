"""The user's own workload: calling the factory, checking its task, and fingerprinting it."""

import pickle
from pathlib import Path

import keras
import numpy as np
import psutil

from lrsweep import usercode
from lrsweep.errors import InputError
from lrsweep.identity import digest, digest_path
from lrsweep.settings import within
from lrsweep.task import Task
from lrsweep.training import defaults, feeds, graphs
from lrsweep.training.loop import KerasTrainer
from lrsweep.training.seeding import reseed
from lrsweep.training.watched import Watched
from lrsweep.trials import Probe, Recipe


class Custom:
    """One call of the factory."""

    def __init__(self, recipe: Recipe, imports: usercode.Imports) -> None:
        self._recipe = recipe
        self._task = _call(recipe, imports)
        listed = [recipe.home / file for file in self._task.files or ()]
        for missing in (path for path in listed if not path.exists()):
            raise InputError(f"Task.files lists {missing}, which does not exist.")
        self.trainer = KerasTrainer(self._task, recipe.settings)
        for function in self.trainer.functions.values():
            graphs.check(function)
        mapped = [file for feed in self.trainer.feeds.values() for file in feed.mapped]
        self.trainer.watched = Watched([*listed, *mapped])
        self._pipelines = [f for f in self.trainer.feeds.values() if isinstance(f, feeds.Pipeline)]
        contents = {feed: feed.content() for feed in self.trainer.feeds.values()}
        self._sources = imports.sources()  # last, for modules that are imported on first use
        meaning = list(map(graphs.meaning, self.trainer.functions.values()))
        # The version leaves out what depends on batch_size: a pipeline's batches, and a step that
        # was traced for batches of one size.
        specs = keras.tree.flatten([feed.spec for feed in self._pipelines])
        self._version = digest(
            sorted(map(digest_path, self._sources)),
            list(map(self.trainer.watched.content, listed)),
            [content for feed, content in contents.items() if feed not in self._pipelines],
            None if any(spec.shape.rank and spec.shape[0] for spec in specs) else meaning,
            self._task.steps_per_epoch,
            list(self.trainer.metrics("validation")),
            *(np.asarray(variable) for variable in self.trainer.task_variables),
        )
        self.fingerprint = digest(self._version, meaning, list(contents.values()))

    def probe(self) -> Probe:
        """Check what need not be checked again in every worker."""
        for feed in self.trainer.feeds.values():
            feed.check()
        train, steps = self.trainer.feeds["train"], self._task.steps_per_epoch
        if steps is not None and (train not in self._pipelines or steps < 1):
            raise InputError(
                f"Task.steps_per_epoch={steps}: it is the number of batches in a tf.data "
                "training split. Leave it out for arrays."
            )
        validated = "validation" in self.trainer.feeds
        return Probe(
            steps_per_epoch=steps or train.steps,
            fingerprint=self.fingerprint,
            version=self._version,
            memory=psutil.Process().memory_info().rss,
            metrics=tuple(self.trainer.metrics("validation")) if validated else (),
            sources=self._sources,
            unknown=self._unknown(),
        )

    def _unknown(self) -> str | None:
        if self._recipe.pickled:
            return "it is defined in a notebook or the running script, or was changed there"
        if self._pipelines and self._task.files is None:
            return "it uses tf.data and does not list its data in Task.files"
        return next(filter(None, map(graphs.opaque, self.trainer.functions.values())), None)


def _call(recipe: Recipe, imports: usercode.Imports) -> Task:
    reference = recipe.settings["workload.factory"]
    imports.reset(reference)
    defaults.for_factory()
    reseed(0)  # what a module draws on import is the same for every seed
    if recipe.pickled:
        factory = pickle.loads(recipe.pickled)
    else:
        factory = usercode.load("workload.factory", reference, recipe.code)
    reseed(recipe.settings["seed"])
    prefix = "workload.args."
    workload = within(recipe.settings, "workload").items()
    task = factory(**{k.removeprefix(prefix): v for k, v in workload if k.startswith(prefix)})

    if not isinstance(task, Task):
        raise InputError(
            f"workload.factory={reference} returned a {type(task).__name__}. "
            "Return lrsweep.Task(model=..., loss=..., train=...)."
        )
    if not isinstance(task.model, keras.Model):
        raise InputError(f"Task.model is a {type(task.model).__name__}. Pass a keras.Model.")
    if getattr(task.model.train_step, "__func__", None) is not keras.Model.train_step:
        raise InputError(
            f"{type(task.model).__name__} has its own train_step, which lrsweep's loop would skip. "
            "Move that logic into call(), compute_loss() or add_loss()."
        )
    if any(layer.compute_dtype == "float16" for layer in (task.model, *task.model.layers)):
        raise InputError("float16 needs loss scaling, which lrsweep lacks. Use mixed_bfloat16.")
    compiled = task.model.compiled and task.model.get_compile_config()
    if compiled and compiled.get("loss_weights") and task.loss_weights is None:
        raise InputError("lrsweep compiles the model anew. Pass its loss_weights to the Task.")
    if isinstance(task.files, str | Path):
        raise InputError(f"Task.files is one path. Pass a list: files=[{str(task.files)!r}].")
    return task
