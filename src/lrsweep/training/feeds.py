"""Batches from a split, in an order that depends only on the seed and the epoch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import tensorflow as tf

from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training.array_feed import ArrayFeed
from lrsweep.training.pipeline_feed import FORMS, PipelineFeed


class Feed(Protocol):
    """It hands the graph a *chunk* that holds many batches, and `take` gets one out in there."""

    spec: Any  # of a batch
    chunk_spec: Any
    mapped: list[Path]  # the files that its arrays are mapped from

    @property
    def steps(self) -> int:
        """The batches of an epoch."""

    @property
    def content(self) -> str:
        """A hash of the data."""

    def check(self) -> None:
        """Raise InputError for data that cannot be trained on faithfully."""

    def seek(self, seed: int, step: int) -> None:
        """Get ready for the batches of the epoch with that seed, from `step` on."""

    def chunk(self, seed: int, step: int, wanted: int) -> tuple[Any, int]:
        """A chunk that starts at `step`, and how many of the wanted batches it holds."""

    def take(self, chunk: Any, index: Any) -> Any: ...

    def lose_place(self) -> None:
        """The last chunk was not used up."""

    def batches(self, seed: int = 0) -> Iterator[Any]:
        """One pass, outside the graph."""


def of(task: Task, batch_size: int, evaluation_batch_size: int) -> dict[str, Feed]:
    """A feed for each split that the task has."""
    feeds = {"train": _feed("train", task.train, batch_size)}
    for name, split in {"validation": task.validation, "test": task.test}.items():
        if split is not None:
            feeds[name] = _feed(name, split, evaluation_batch_size)
    return feeds


def _feed(name: str, split: Any, batch_size: int) -> Feed:
    if isinstance(split, tf.data.Dataset):
        raise InputError(
            f"Task.{name} is a bare Dataset, which cannot be seeded or resumed. Pass a function "
            "of (seed, batch_size) that builds it and returns one epoch of batches."
        )
    if callable(split):
        return PipelineFeed(name, split, batch_size)
    if not isinstance(split, tuple | list) or len(split) not in (2, 3):
        raise InputError(
            f"Task.{name} is a {type(split).__name__}. Pass {FORMS} arrays, or a function of "
            "(seed, batch_size) that returns a tf.data.Dataset."
        )
    return ArrayFeed(name, split, batch_size)
