"""Seeding Python, NumPy, Keras and TensorFlow, as often as once an epoch."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
from tensorflow.python import pywrap_tfe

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
    if seed in _used:
        _used.clear()
        keras.utils.set_random_seed(seed)
    else:
        with _kernels_kept():
            keras.utils.set_random_seed(seed)
    _used.add(seed)


@contextmanager
def _kernels_kept() -> Iterator[None]:
    drop = pywrap_tfe.TFE_ContextClearCaches
    pywrap_tfe.TFE_ContextClearCaches = lambda context: None
    try:
        yield
    finally:
        pywrap_tfe.TFE_ContextClearCaches = drop
