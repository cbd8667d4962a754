"""The classic study: a matrix of huge random weights under the loss sum(w^2) / 2.

Stepping the whole matrix is bound by memory. But the loss is a sum over weights and the optimizers
work weight by weight, so a tile that fits the CPU's cache can take many steps before the next tile
takes its first. Every weight still gets every update, from Keras's own optimizer.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.config.schema import Settings
from lrsweep.schedules.rates import Rates
from lrsweep.training import optimizers
from lrsweep.training.trainer import State

_TILE = 32_768  # weights
_TILES_PER_CALL = 32
_STEPS_PER_CALL = 512  # XLA needs fixed shapes, so rates are padded to this
_UNROLL = 8


def initial_weights(settings: Settings, seed: int, out: NDArray[np.float32]) -> None:
    np.random.Generator(np.random.SFC64(seed)).standard_normal(dtype=np.float32, out=out)
    out *= np.float32(settings["workload.stddev"])


class QuadraticTrainer:
    def __init__(self, settings: Settings, on_gpu: bool) -> None:
        self._settings, self._count = settings, settings["workload.size"] ** 2
        whole = on_gpu or "optimizer.global_clipnorm" in settings
        tile = self._count if whole else min(self._count, _TILE)
        self._unroll = _UNROLL if tile == _TILE else 1
        self._tile = keras.Variable("zeros", (tile,), name="weights")
        self._optimizer = optimizers.build(settings, [self._tile])
        self._variables = [self._tile, *(v for v in self._optimizer.variables if v.ndim)]
        # Zeros fill the last block. They add nothing to the loss and no optimizer moves them.
        blocks = -(-self._count // (tile * _TILES_PER_CALL))
        self._shape = (blocks, -(-self._count // (tile * blocks)), tile)
        self._initial = np.zeros(self._shape, np.float32)
        self._seed: int | None = None
        self._state: State = [np.empty(self._shape, np.float32) for _ in self._variables]
        self._train_block = tf.function(self._block, jit_compile=True, autograph=False)
        self.first_stride = max(_UNROLL, int(5e10 / self._count))

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        if state is not None:
            self._state.clear()  # free the old before reading the new
            self._state += state
            return
        if seed != self._seed:
            initial_weights(self._settings, seed, self._initial.reshape(-1)[: self._count])
            self._seed = seed
        weights, *slots = self._state
        weights[:] = self._initial
        for slot in slots:
            slot[:] = 0

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        losses = np.zeros(len(rates) + _STEPS_PER_CALL)
        padded = np.pad(rates, (0, _STEPS_PER_CALL))
        for at in range(0, len(rates), _STEPS_PER_CALL):
            call = slice(at, at + _STEPS_PER_CALL)
            count = min(_STEPS_PER_CALL, len(rates) - at)
            stretch = tf.constant(padded[call]), tf.constant(step + at), tf.constant(count)
            for block in zip(*self._state, strict=True):
                trained, block_losses = self._train_block(block, *stretch)
                for array, values in zip(block, trained, strict=True):
                    array[:] = memoryview(values)
                losses[call] += block_losses.numpy()
            if not np.isfinite(losses[call]).all():
                break
        with np.errstate(over="ignore"):
            return losses[: len(rates)].astype(np.float32)

    def _block(self, block: Any, rates: Any, first: Any, count: Any) -> Any:
        """Take each tile of the block through `count` steps."""

        def train_tile(index: Any, block: Any, total: Any) -> Any:
            for variable, array in zip(self._variables, block, strict=True):
                variable.assign(array[index])
            self._optimizer.iterations.assign(first)
            at, losses = self._loop(rates, 0, count, tf.zeros_like(rates), self._unroll)
            if self._unroll > 1:
                at, losses = self._loop(rates, at, count, losses, 1)
            block = tuple(
                tf.tensor_scatter_nd_update(array, [[index]], variable.value[None])
                for variable, array in zip(self._variables, block, strict=True)
            )
            return index + 1, block, total + tf.cast(losses, tf.float64)

        start = 0, block, tf.zeros(_STEPS_PER_CALL, tf.float64)
        return tf.while_loop(lambda index, *_: index < self._shape[1], train_tile, start)[1:]

    def _loop(self, rates: Any, start: Any, stop: Any, losses: Any, unroll: int) -> Any:
        def steps(at: Any, losses: Any) -> Any:
            new = [self._step(rate) for rate in tf.unstack(tf.slice(rates, [at], [unroll]))]
            where = at + tf.range(unroll)[:, None]
            return at + unroll, tf.tensor_scatter_nd_update(losses, where, tf.stack(new))

        return tf.while_loop(lambda at, _: at + unroll <= stop, steps, (start, losses))

    def _step(self, rate: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.nn.l2_loss(self._tile.value)
        self._optimizer.learning_rate.assign(rate)
        self._optimizer.apply([tape.gradient(loss, self._tile.value)], [self._tile])
        return loss

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        return {}

    def state(self) -> State:
        return self._state

    def save(self, path: Path) -> None:
        raise TypeError("the quadratic is no Keras model")
