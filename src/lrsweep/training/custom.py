"""The user's own workload: one call of the factory, ready to train and to be probed."""

from collections.abc import Iterator

import numpy as np
import psutil
import tensorflow as tf

from lrsweep.config.naming import timestamp
from lrsweep.config.optimizers import resolved
from lrsweep.errors import InputError
from lrsweep.training import factory
from lrsweep.training.feeds import leaks, splits
from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.iterated import IteratedFeed
from lrsweep.training.feeds.pipeline import PipelineFeed
from lrsweep.training.feeds.stream import StreamFeed
from lrsweep.training.identity.task import Identity
from lrsweep.training.keras_trainer import KerasTrainer
from lrsweep.training.seeding import epoch_seed, reseed
from lrsweep.training.steps import COMPUTED
from lrsweep.trials.assigning import Assigner
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Probe, Recipe


class CustomTask:
    def __init__(
        self, recipe: Recipe, imports: Imports, steps_per_epoch: int | None = None
    ) -> None:
        self._settings, self._assigner = recipe.settings, Assigner(recipe.memory.values)
        self.task = factory.call(recipe, imports, self._assigner)
        batch_size = recipe.settings["batch_size"]
        self._feeds = splits.feeds_of(self.task, batch_size, batch_size)
        self._check_stateful()
        if any(isinstance(feed, PipelineFeed) for feed in self._feeds.values()):
            reseed(epoch_seed(recipe.settings["seed"], 0, "model"))  # they were built on seed 0
        self.trainer = KerasTrainer(self.task, self._feeds, recipe.settings, steps_per_epoch)
        is_compiled = self.trainer.own_optimizer is not None
        self.recipe = recipe.with_(optimizer=resolved(recipe.settings["optimizer"], is_compiled))
        self.identity = Identity(self.task, self._feeds, self.trainer, recipe.home)
        self.sources = imports.sources()  # last, for modules that are imported on first use

    def probe(self) -> Probe:
        """Check what need not be checked again in every worker. That uses up any hidden state."""
        trainer, train = self.trainer, self._feeds["train"]
        batches = {
            k: f.first_batches() for k, f in self._feeds.items() if isinstance(f, IteratedFeed)
        }
        unrepeatable = [
            feed
            for split, feed in self._feeds.items()
            if isinstance(feed, PipelineFeed) and feed.first_batches() != batches[split]
        ]
        own, uses_own = trainer.own_optimizer, self.recipe.settings["optimizer"] == "compiled"
        described = self.identity.describe(batches, unrepeatable, uses_own)
        self._check_missing()
        if self._settings["seed"] == 0:  # which every sweep probes
            self._check_leaks(unrepeatable)
        validation = trainer.evaluations.get("validation")
        changed = [file.stat().st_mtime for file in self.sources]
        return Probe(
            steps_per_epoch=trainer.steps_per_epoch,
            fingerprint=self.identity.fingerprint,
            version=described.version,
            parts=described.parts,
            memory=psutil.Process().memory_info().rss,
            metrics=tuple(validation.names) if validation else (),
            notes=tuple(self._notes()),
            sources=self.sources,
            code=self.identity.code(self.sources),
            code_date=timestamp(max(changed)) if changed else "",
            batches=batches["train"] if isinstance(train, IteratedFeed) else "",
            compiled=own.describe() if own else None,
            why_not_reusable=described.why_not_reusable,
            why_whole=described.why_whole,
        )

    def _notes(self) -> Iterator[str]:
        if isinstance(self._feeds["train"], StreamFeed):
            yield "Task.train brings its own batches, so batch_size has no effect on it."
        loss = self.trainer.steps["train"].loss
        if loss not in ("loss", COMPUTED):
            yield f'The train_step logs no "loss", so its {loss} stands for that.'
        if self.task.model.run_eagerly:
            yield "The steps are traced, despite run_eagerly: Python in them runs only once."
        if assigned := self._assigner.assigned:
            yield (
                "These differ from their files in the calling process, and are taken from there: "
                f"{', '.join(assigned)}. A printed command will not have them."
            )

    def _check_stateful(self) -> None:
        size = self._settings["batch_size"]
        layers = splits.stateful_layers(self.task.model)
        states = tf.nest.flatten([getattr(layer, "states", None) for layer in layers])
        wanted = next((state.shape[0] for state in states if state is not None), size)
        for split, feed in self._feeds.items():
            if layers and isinstance(feed, ArrayFeed) and (size != wanted or feed.examples % size):
                raise InputError(
                    f"The model's stateful layers take batches of exactly {wanted}. Set "
                    f"batch_size={wanted}, and give Task.{split} a multiple of that many examples."
                )

    def _check_missing(self) -> None:
        """A model may well mask them."""
        for split, feed in self._feeds.items():
            if isinstance(feed, ArrayFeed) and (missing := feed.first_missing()):
                example, batch = missing
                step = self.trainer.steps[split]
                if not np.isfinite(step(batch)[step.loss]).all():
                    raise InputError(
                        f"Task.{split}: example {example} has a missing value (NaN), and so has "
                        "its loss. Fill or remove such examples."
                    )

    def _check_leaks(self, unrepeatable: list[PipelineFeed]) -> None:
        train = self._feeds["train"]
        for split, feed in self._feeds.items():
            if feed is train:
                continue
            if isinstance(feed, PipelineFeed) and feed not in unrepeatable:
                leaks.check_held_out(feed)
            if isinstance(train, IteratedFeed):
                leaks.check_apart(train, split, feed)
