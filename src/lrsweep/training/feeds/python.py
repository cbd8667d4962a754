"""A `PyDataset` or a generator, as a `Dataset`."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lrsweep.errors import InputError


def of_py_dataset(name: str, source: Any, shuffle: bool) -> Any:
    """It is read one batch at a time, whatever its `workers`, so that its draws repeat."""
    count = source.num_batches  # None if it never ends
    shuffler = random.Random(random.random())

    def one_pass() -> Iterator[Any]:
        source.on_epoch_begin()
        order: Any = itertools.count() if count is None else range(count)
        if shuffle and count:
            order = shuffler.sample(order, count)
        for index in order:
            yield source[index]
        source.on_epoch_end()

    samples = [source[index] for index in range(2 if count is None else min(count, 2))]
    dataset = _dataset(name, one_pass, samples)
    if count is None:
        return dataset.repeat()
    return dataset.apply(tf.data.experimental.assert_cardinality(count))


def of_generator(name: str, batches: Iterator[Any]) -> Any:
    """It can be read only once, so it must last for the whole trial."""
    samples = list(itertools.islice(batches, 2))
    whole = itertools.chain(samples, batches)
    return _dataset(name, lambda: whole, samples).repeat()


def _dataset(name: str, batches: Callable[[], Iterator[Any]], samples: Sequence[Any]) -> Any:
    if not samples:
        raise InputError(f"Task.{name} yields no batches.")
    signature = tf.nest.map_structure(_spec, *map(_as_tuples, samples))
    return tf.data.Dataset.from_generator(
        lambda: map(_as_tuples, batches()), output_signature=signature
    )


def _as_tuples(batch: Any) -> Any:
    """`tf.data` takes no lists."""
    return keras.tree.lists_to_tuples(batch)


def _spec(*samples: Any) -> Any:
    """As in `fit`, a dimension is fixed if the samples agree on it."""
    first = samples[0]
    if isinstance(first, tf.RaggedTensor):
        shape = None, *first.shape[1:]
        return tf.RaggedTensorSpec(shape, first.dtype, first.ragged_rank, first.row_splits.dtype)
    sizes = zip(*map(np.shape, samples), strict=True)
    shape = tuple(each[0] if at and len(set(each)) == 1 else None for at, each in enumerate(sizes))
    dtype = tf.convert_to_tensor(first).dtype
    return tf.TensorSpec(shape, keras.config.floatx() if dtype == tf.float64 else dtype)
