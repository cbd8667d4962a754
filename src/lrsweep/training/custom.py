"""The user's own workload: one call of the factory, ready to train and to be probed."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import psutil
import tensorflow as tf

from lrsweep.config.naming import timestamp
from lrsweep.config.optimizers import resolved
from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training import factory
from lrsweep.training.feeds import leaks, splits
from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.feeds.iterated import IteratedFeed
from lrsweep.training.feeds.pipeline import PipelineFeed
from lrsweep.training.feeds.stream import StreamFeed
from lrsweep.training.identity.blueprint import Blueprint
from lrsweep.training.identity.task import Identity
from lrsweep.training.keras_trainer import KerasTrainer
from lrsweep.training.looping import Looping
from lrsweep.training.runtime import Runtime, Xla
from lrsweep.training.seeding import epoch_seed, reseed
from lrsweep.training.sharing import Traced
from lrsweep.training.steps import COMPUTED
from lrsweep.trials.assigning import Assigner
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Probe, Recipe

_CHECKS_INDICES = re.compile("Gather|SparseSoftmax|Assert")


class CustomTask:
    def __init__(
        self,
        recipe: Recipe,
        imports: Imports,
        runtime: Runtime,
        steps_per_epoch: int | None = None,
        like: "CustomTask | None" = None,
        lender: "CustomTask | None" = None,
    ) -> None:
        """The trace of `like` and the arrays of `lender` serve, if this call's are the same."""
        self.asked, self._settings = recipe, recipe.settings
        self._assigner = Assigner(recipe.memory.values)
        task = factory.call(recipe, imports, self._assigner)
        size = recipe.settings["batch_size"]
        feeds = splits.feeds_of(task, size, size, runtime.threads)
        _check_stateful(task, feeds, size)
        if any(isinstance(feed, PipelineFeed) for feed in feeds.values()):
            reseed(epoch_seed(recipe.settings["seed"], 0, "model"))  # they were built on seed 0
        factory.build_model(task.model, feeds["train"])

        lent = lender.feeds if lender else {}
        feeds = {split: _either(lent.get(split), feed) for split, feed in feeds.items()}
        self.feeds: dict[str, Feed] = feeds
        self._lent = [feed for feed in feeds.values() if feed in lent.values()]

        blueprint = Blueprint.of(task, feeds)
        initial = like._traced.initial_for(blueprint) if like else None
        if like and initial:
            self._traced: Traced = like._traced
        else:
            self._traced = Traced(task, feeds, recipe.settings, runtime, blueprint)
        self.program, self.initial = self._traced.program, initial or self._traced.initial

        is_compiled = self.program.own_optimizer is not None
        self.recipe = recipe.with_(optimizer=resolved(recipe.settings["optimizer"], is_compiled))
        steps = steps_per_epoch or task.steps_per_epoch
        self.trainer = KerasTrainer(self.program, feeds, lambda _: self.initial, steps)
        self.identity = Identity(task, feeds, self.program, self.initial, recipe.home)
        self.sources = imports.sources()  # last, for modules that are imported on first use

    def probe(self) -> Probe:
        """Check what need not be checked again in every worker. That uses up any hidden state."""
        trainer, train = self.trainer, self.feeds["train"]
        batches = {
            k: f.first_batches() for k, f in self.feeds.items() if isinstance(f, IteratedFeed)
        }
        unrepeatable = [
            feed
            for split, feed in self.feeds.items()
            if isinstance(feed, PipelineFeed) and feed.first_batches() != batches[split]
        ]
        own, uses_own = self.program.own_optimizer, self.recipe.settings["optimizer"] == "compiled"
        described = self.identity.describe(batches, unrepeatable, uses_own)
        self._check_missing()
        self._check_indices()
        if self._settings["seed"] == 0:  # which every sweep probes
            self._check_leaks(unrepeatable)
        validation = self.program.evaluations.get("validation")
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
            compiled=own.described if own else None,
            why_not_reusable=described.why_not_reusable,
            why_whole=described.why_whole,
        )

    def _notes(self) -> Iterator[str]:
        if isinstance(self.feeds["train"], StreamFeed):
            yield "Task.train brings its own batches, so batch_size has no effect on it."
        loss = self.program.steps["train"].loss
        if loss not in ("loss", COMPUTED):
            yield f'The train_step logs no "loss", so its {loss} stands for that.'
        if self.program.model.run_eagerly:
            yield "The steps are traced, despite run_eagerly: Python in them runs only once."
        if assigned := self._assigner.assigned:
            yield (
                "These differ from their files in the calling process, and are taken from there: "
                f"{', '.join(assigned)}. A printed command will not have them."
            )

    def _check_missing(self) -> None:
        """A model may well mask them."""
        for split, feed in self.feeds.items():
            if isinstance(feed, ArrayFeed) and (missing := feed.first_missing()):
                example, batch = missing
                step = self.program.steps[split]
                if not np.isfinite(step(batch)[step.loss]).all():
                    raise InputError(
                        f"Task.{split}: example {example} has a missing value (NaN), and so has "
                        "its loss. Fill or remove such examples."
                    )

    def _check_indices(self) -> None:
        """Compiled for a CPU, a step does not check them, as `fit`'s does there."""
        program = self.program
        loopings: dict[str, Looping] = {"train": program.update, **program.evaluations}
        for split, feed in self.feeds.items():
            checks = any(map(_CHECKS_INDICES.search, program.graphs[split].reading.ops))
            is_checked = feed in self._lent and self._settings["seed"] != 0
            if (
                checks
                and not is_checked
                and isinstance(feed, ArrayFeed)
                and loopings[split].xla is Xla.LOOP
            ):
                # Op by op where that will do, which spares optimising a graph for one call.
                run = program.steps[split] if program.has_own_step else program.model.test_step
                for batch in feed.extremes():
                    run(batch)

    def _check_leaks(self, unrepeatable: list[PipelineFeed]) -> None:
        train = self.feeds["train"]
        for split, feed in self.feeds.items():
            if feed is train:
                continue
            if isinstance(feed, PipelineFeed) and feed not in unrepeatable:
                leaks.check_held_out(feed)
            if isinstance(train, IteratedFeed):
                leaks.check_apart(train, split, feed)


def _either(known: Feed | None, new: Feed) -> Feed:
    """The known arrays if they are the same, so that the new copy can be freed."""
    if isinstance(known, ArrayFeed) and isinstance(new, ArrayFeed):
        return known if (known.reading, known.shapes) == (new.reading, new.shapes) else new
    return new


def _check_stateful(task: Task, feeds: Mapping[str, Feed], size: int) -> None:
    layers = splits.stateful_layers(task.model)
    states = tf.nest.flatten([getattr(layer, "states", None) for layer in layers])
    wanted = next((state.shape[0] for state in states if state is not None), size)
    for split, feed in feeds.items():
        if layers and isinstance(feed, ArrayFeed) and (size != wanted or feed.has_short_batch):
            raise InputError(
                f"The model's stateful layers take batches of exactly {wanted}. Set "
                f"batch_size={wanted}, and give Task.{split} a multiple of that many examples."
            )
