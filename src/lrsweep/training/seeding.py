"""Seeding Python, NumPy, Keras and TensorFlow, as often as once an epoch."""

from contextlib import nullcontext
from unittest import mock

import keras
import numpy as np

_STREAMS = ("train", "validation", "test")
_used: set[int] = set()


def epoch_seed(seed: int, epoch: int, split: str = "train") -> int:
    entropy = [seed, epoch, _STREAMS.index(split)]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)


def reseed(seed: int) -> None:
    """`keras.utils.set_random_seed`, without its cost where that can be spared.

    TensorFlow rewinds its random kernels by dropping all kernels, and then optimises the training
    graph anew. But a random kernel belongs to one seed, so a new seed has none to rewind.
    """
    if again := seed in _used:
        _used.clear()
    _used.add(seed)
    drop_kernels = "tensorflow.python.pywrap_tfe.TFE_ContextClearCaches"
    with nullcontext() if again else mock.patch(drop_kernels, lambda _: None):
        keras.utils.set_random_seed(seed)
