"""Seeding Python, NumPy, Keras and TensorFlow, as often as once an epoch."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, wraps
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework import random_seed

_STREAMS = ("train", "validation", "test", "model")
_drawn_from: set[int | str] = set()  # the seeds that have a random kernel
_IN_A_GRAPH = "traced"  # stands there for the kernels of a traced function, whose seeds are fixed


def epoch_seed(seed: int, epoch: int, split: str = "train") -> int:
    entropy = [seed, epoch, _STREAMS.index(split)]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)


def random_state() -> object:
    """Python's and NumPy's, to see whether something has drawn from them."""
    _, keys, *position = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), position


def reseed(seed: int) -> None:
    """`keras.utils.set_random_seed`, without its cost where that can be spared.

    TensorFlow rewinds its random kernels by dropping all kernels, and then optimises the training
    graph anew. But a random kernel belongs to one seed, and few seeds have ever had one.
    """
    _note_draws()
    if seed in _drawn_from:
        _drawn_from.intersection_update([_IN_A_GRAPH])
        keras.utils.set_random_seed(seed)
    else:
        with _kernels_kept():
            keras.utils.set_random_seed(seed)


def clear_session() -> None:
    """Keras's, which drops all kernels too. That is spared unless a graph has random ones."""
    _note_draws()
    with nullcontext() if _IN_A_GRAPH in _drawn_from else _kernels_kept():
        keras.backend.clear_session(free_memory=False)


@cache
def _note_draws() -> None:
    """Every random op asks for its seeds. A pipeline's start afresh with each iterator anyway."""
    get_seed = random_seed.get_seed

    def noting(op_seed: int | None) -> Any:
        caller = sys._getframe(1).f_globals["__name__"]
        if not caller.startswith("tensorflow.python.data"):
            _drawn_from.add(context.global_seed() if tf.executing_eagerly() else _IN_A_GRAPH)
        return get_seed(op_seed)

    random_seed.get_seed = noting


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
