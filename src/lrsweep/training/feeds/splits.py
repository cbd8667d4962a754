"""Which feed a split gets."""

from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from lrsweep.errors import InputError
from lrsweep.task import Task
from lrsweep.training.feeds import python
from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.feeds.iterated import IteratedFeed
from lrsweep.training.feeds.pipeline import PipelineFeed
from lrsweep.training.feeds.stream import StreamFeed


def feeds_of(
    task: Task, batch_size: int, evaluation_batch_size: int, threads: int
) -> dict[str, Feed]:
    """A feed for each split that the task has."""
    shuffle = not stateful_layers(task.model) if task.shuffle is None else task.shuffle
    feeds = {"train": _feed("train", task.train, batch_size, threads, shuffle)}
    _check_length(feeds["train"], task.steps_per_epoch)
    for name, split in {"validation": task.validation, "test": task.test}.items():
        if split is not None:
            feeds[name] = _feed(name, split, evaluation_batch_size, threads, shuffle=False)
            if _is_endless(feeds[name]):
                raise InputError(
                    f"Task.{name} never ends, or can be read only once. Pass one pass of it: "
                    "arrays, or a Dataset that ends with .take(batches)."
                )
    return feeds


def stateful_layers(model: Any) -> list[Any]:
    return [layer for layer in model._flatten_layers() if getattr(layer, "stateful", False)]


def _feed(name: str, split: Any, batch_size: int, threads: int, shuffle: bool) -> Feed:
    if isinstance(split, keras.utils.PyDataset):
        split = python.of_py_dataset(name, split, shuffle)
    elif isinstance(split, Iterator):
        split = python.of_generator(name, split)
    if isinstance(split, tf.data.Dataset):
        return StreamFeed(name, split, batch_size, threads)
    if callable(split):
        return PipelineFeed(name, split, batch_size, threads)
    has_parts = isinstance(split, tuple | list) and 1 <= len(split) <= 3
    if has_parts or isinstance(split, dict) or hasattr(split, "shape"):
        return ArrayFeed(name, split, batch_size, shuffle)
    raise InputError(
        f"Task.{name} is a {type(split).__name__}. Pass x, (x, y) or (x, y, sample_weight) arrays, "
        "a Dataset, a PyDataset, or a function of (seed, batch_size) that returns a Dataset."
    )


def _is_endless(feed: Feed) -> bool:
    return isinstance(feed, IteratedFeed) and feed.is_endless


def _check_length(train: Feed, steps: int | None) -> None:
    if steps is None and _is_endless(train):
        raise InputError("Task.train never ends. Set Task.steps_per_epoch, as for `fit`.")
    if steps is not None and (isinstance(train, ArrayFeed) or steps < 1):
        raise InputError(
            f"Task.steps_per_epoch={steps}: it is the number of batches in an epoch of a Dataset. "
            "For arrays, leave it out or use the setting steps_per_epoch."
        )
