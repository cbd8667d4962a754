"""Refusing pipelines whose training and validation examples change places from epoch to epoch."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.feeds.iterated import IteratedFeed
from lrsweep.training.feeds.pipeline import PipelineFeed

_SAMPLE_EXAMPLES = 2000
_SAMPLE_BYTES = 50_000_000
_LEAST_CHANGE = 0.1  # of the shared examples. Dropping a last batch changes a few, too.


def check_held_out(feed: PipelineFeed) -> None:
    if feed.first_batches(1) == feed.first_batches(0):
        return
    if sorted(_examples(feed.dataset(0))) != sorted(_examples(feed.dataset(1))):
        raise InputError(
            f"Task.{feed.name} holds other examples for another seed, and the seed changes "
            "every epoch. If it draws the split, as in validation_split, the model trains on "
            "these examples: give both splits one fixed seed, and only shuffle with lrsweep's."
        )


def check_apart(train: IteratedFeed, name: str, held_out: Feed) -> None:
    """Examples that both always hold may be true duplicates. Those that come and go are not.

    Caveat: an example that was augmented is not recognised.
    """
    batches = held_out.dataset(0) if isinstance(held_out, IteratedFeed) else held_out.chunks(0)
    kept = set(_sample(batches))
    if train.is_endless or kept.isdisjoint(_sample(train.dataset(0))):
        return
    first, second = (kept.intersection(_examples(train.dataset(seed))) for seed in (0, 1))
    if len(first ^ second) > _LEAST_CHANGE * len(first | second):
        raise InputError(
            f"Task.train draws other examples in each epoch, and at least {len(first | second):,} "
            f"of them are in Task.{name}. Split the data once, before shuffling: with a fixed "
            "seed, and not with .take() or .skip() after a .shuffle()."
        )


def _sample(batches: Iterable[Any]) -> list[str]:
    found: list[str] = []
    size = 0
    for batch in batches:
        found += _examples([batch])
        size += sum(part.nbytes for part in _parts(batch))
        if len(found) >= _SAMPLE_EXAMPLES or size >= _SAMPLE_BYTES:
            break
    return found


def _examples(batches: Iterable[Any]) -> Iterator[str]:
    """Their hashes."""
    for batch in batches:
        for example in zip(*_parts(batch), strict=False):
            yield digest(*map(_comparable, example))


def _parts(batch: Any) -> list[Any]:
    flat = tf.nest.flatten(batch)
    dense = (part.to_tensor() if isinstance(part, tf.RaggedTensor) else part for part in flat)
    return [part.numpy() for part in dense if isinstance(part, tf.Tensor)]


def _comparable(values: Any) -> Any:
    """In one type of number, and without the zeros that a batch of longer examples has added."""
    values = np.ravel(values)
    values = values[values.astype(bool)]
    return values if values.dtype.kind in "OS" else values.astype(np.float32)
