"""Seeding Python, NumPy, Keras and TensorFlow, as often as once an epoch."""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe

_STREAMS = ("train", "validation", "test", "model")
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


@cache
def seed_unseeded_ops() -> None:
    """These ignore the global seed unless they have one too, which op determinism refuses."""
    for module, name in (
        (tf.image, "sample_distorted_bounding_box"),
        (tf.nn, "fractional_max_pool"),
        (tf.nn, "fractional_avg_pool"),
    ):
        setattr(module, name, _seeded(getattr(module, name)))


def _seeded(op: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(op)
    def seeded(*arguments: Any, **keywords: Any) -> Any:
        given = inspect.signature(op).bind(*arguments, **keywords).arguments
        return op(**{**given, "seed": given.get("seed") or random.randrange(1, 2**31)})

    return seeded


@contextmanager
def _kernels_kept() -> Iterator[None]:
    drop = pywrap_tfe.TFE_ContextClearCaches
    pywrap_tfe.TFE_ContextClearCaches = lambda context: None
    try:
        yield
    finally:
        pywrap_tfe.TFE_ContextClearCaches = drop
