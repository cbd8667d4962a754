"""The user's own workload: calling the factory, checking its task, and fingerprinting it."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import psutil

from lrsweep.config.naming import timestamp
from lrsweep.config.settings import ARGUMENTS
from lrsweep.digests import digest, digest_path
from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training import defaults, feeds
from lrsweep.training.graphs import StepGraph
from lrsweep.training.keras_trainer import KerasTrainer
from lrsweep.training.pipeline_feed import PipelineFeed
from lrsweep.training.seeding import reseed
from lrsweep.training.watched import Watched
from lrsweep.trials import usercode
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Probe, Recipe


class CustomTask:
    """One call of the factory."""

    def __init__(
        self, recipe: Recipe, imports: Imports, steps_per_epoch: int | None = None
    ) -> None:
        self._recipe, self._task = recipe, _call(recipe, imports)
        listed = _listed_files(self._task, recipe.home)
        batch_size = recipe.settings["batch_size"]
        self._feeds = feeds.of(self._task, batch_size, batch_size)
        self._pipelines = [feed for feed in self._feeds.values() if isinstance(feed, PipelineFeed)]
        self.trainer = KerasTrainer(self._task, self._feeds, recipe.settings, steps_per_epoch)
        self._graphs = list(map(StepGraph, self.trainer.functions.values()))
        for graph in self._graphs:
            graph.check()
        mapped = [file for feed in self._feeds.values() for file in feed.mapped]
        self.watched = Watched([*listed, *mapped])

        contents = [feed.content for feed in self._feeds.values()]
        steps = [graph.digest() for graph in self._graphs]
        self._sources = imports.sources()  # last, for modules that are imported on first use
        self._version = self._version_of(listed, steps)
        self.fingerprint = digest(self._version, steps, contents)

    def _version_of(self, listed: Sequence[Path], steps: Sequence[str]) -> str:
        """Without what depends on batch_size: a pipeline's batches, and steps for one size."""
        specs = keras.tree.flatten([feed.spec for feed in self._pipelines])
        has_fixed_batch_size = any(spec.shape.rank and spec.shape[0] for spec in specs)
        return digest(
            sorted(map(digest_path, self._sources)),
            list(map(self.watched.content, listed)),
            [feed.content for feed in self._feeds.values() if feed not in self._pipelines],
            None if has_fixed_batch_size else steps,
            self._task.steps_per_epoch,
            list(self.trainer.metrics("validation")),
            *map(np.asarray, self.trainer.task_variables),
        )

    def probe(self) -> Probe:
        """Check what need not be checked again in every worker."""
        for feed in self._feeds.values():
            feed.check()
        train, steps = self._feeds["train"], self._task.steps_per_epoch
        if steps is not None and (train not in self._pipelines or steps < 1):
            raise InputError(
                f"Task.steps_per_epoch={steps}: it is the number of batches in a tf.data "
                "training split. Leave it out for arrays."
            )
        validated = "validation" in self._feeds
        changed = [file.stat().st_mtime for file in self._sources]
        return Probe(
            steps_per_epoch=self.trainer.steps_per_epoch,
            fingerprint=self.fingerprint,
            version=self._version,
            memory=psutil.Process().memory_info().rss,
            metrics=tuple(self.trainer.metrics("validation")) if validated else (),
            sources=self._sources,
            code_date=timestamp(max(changed)) if changed else "",
            batches=train.content if train in self._pipelines else "",
            why_not_reusable=self._why_not_reusable(),
        )

    def _why_not_reusable(self) -> str | None:
        if self._recipe.pickled:
            return "it is defined in a notebook or the running script, or was changed there"
        if self._pipelines and self._task.files is None:
            return "it uses tf.data and does not list its data in Task.files"
        blind_spots = (graph.blind_spot() for graph in self._graphs)
        return next(filter(None, blind_spots), None)


def _listed_files(task: Task, home: Path) -> list[Path]:
    listed = [home / file for file in task.files or ()]
    if missing := [path for path in listed if not path.exists()]:
        raise InputError(f"Task.files lists {missing[0]}, which does not exist.")
    return listed


def _call(recipe: Recipe, imports: Imports) -> Task:
    reference = recipe.settings["workload.factory"]
    imports.reset(reference)
    defaults.for_factory()
    reseed(0)  # what a module draws on import is the same for every seed
    if recipe.pickled:
        factory = pickle.loads(recipe.pickled)
    else:
        factory = usercode.load("workload.factory", reference, recipe.code)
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
