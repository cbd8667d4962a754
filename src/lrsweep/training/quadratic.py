"""The classic study: a matrix of huge random weights under the loss sum(w^2) / 2.

Stepping the whole matrix is bound by memory. But the loss is a sum over weights and most optimizers
work weight by weight, so a tile that fits the CPU's cache can take many steps before the next tile
takes its first. Every weight still gets every update, from Keras's own optimizer.

Steps are unrolled in groups, and XLA may round a loss by its place in the group. So the groups
always start at multiples of their length: the state stands at the last such step, with the rates
that have been applied since.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from lrsweep.config.optimizers import is_elementwise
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
        size = settings["workload.size"]
        self._settings, self._count = settings, size**2
        is_tiled = is_elementwise(settings) and self._count >= _TILE and not on_gpu
        self._unroll = _UNROLL if is_tiled else 1
        self._tile = keras.Variable("zeros", (_TILE,) if is_tiled else (size, size), name="weights")
        self._optimizer = optimizers.Optimizer(optimizers.named(settings), settings)
        self._optimizer.build([self._tile])
        own = [self._tile.value, *self._optimizer.variables]
        self._tiled = [variable for variable in own if variable.shape == self._tile.shape]
        self._shared = [variable for variable in own if variable.shape != self._tile.shape]
        self._shared_at_first = [variable.numpy() for variable in self._shared]
        self._slots_at_first = [np.ravel(variable)[0] for variable in self._tiled[1:]]

        # Zeros fill the last block. They add nothing to the loss and no optimizer moves them.
        tile = int(np.prod(self._tile.shape))
        blocks = -(-self._count // (tile * _TILES_PER_CALL))
        self._shape = (blocks, -(-self._count // (tile * blocks)), *self._tile.shape)
        self._initial = np.zeros(self._shape, np.float32)
        self._seed: int | None = None
        self._matrices: State = [np.empty(self._shape, np.float32) for _ in self._tiled]
        self._counters: State = self._shared_at_first
        self._pending = np.empty(0, np.float32)
        self._train_block = tf.function(self._block, jit_compile=True, autograph=False)
        self.first_stride = max(_UNROLL, int(5e10 / self._count))

    def prepare(self) -> None:
        """It is compiled by its first steps."""

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        if state is not None:
            self._matrices.clear()  # free the old before reading the new
            self._matrices += [next(state) for _ in self._tiled]
            *self._counters, self._pending = state
            return
        if seed != self._seed:
            initial_weights(self._settings, seed, self._initial.reshape(-1)[: self._count])
            self._seed = seed
        copies = {id(copy.value) for copy in self._optimizer.weight_copies}
        weights, *slots = self._matrices
        weights[:] = self._initial
        for slot, variable, first in zip(slots, self._tiled[1:], self._slots_at_first, strict=True):
            slot[:] = self._initial if id(variable) in copies else first
        self._counters, self._pending = self._shared_at_first, np.empty(0, np.float32)

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        repeated, rates = len(self._pending), np.concatenate([self._pending, rates])
        self._pending = rates[len(rates) - len(rates) % self._unroll :]
        losses = np.zeros(len(rates) + _STEPS_PER_CALL)
        padded = np.pad(rates, (0, _STEPS_PER_CALL))
        for at in range(0, len(rates), _STEPS_PER_CALL):
            call = slice(at, at + _STEPS_PER_CALL)
            count = min(_STEPS_PER_CALL, len(rates) - at)
            stretch = list(map(tf.constant, self._counters)), padded[call], tf.constant(count)
            for block in zip(*self._matrices, strict=True):
                trained, counters, block_losses = self._train_block(block, *stretch)
                for array, values in zip(block, trained, strict=True):
                    array[:] = memoryview(values)
                losses[call] += block_losses.numpy()
            self._counters = list(map(np.asarray, counters))
            if not np.isfinite(losses[at : at + count]).all():
                break
        with np.errstate(over="ignore"):
            return losses[repeated : len(rates)].astype(np.float32)

    def _block(self, block: Any, counters: Any, rates: Any, count: Any) -> Any:
        """Take each tile through the whole groups of `count` steps, and look ahead at the rest."""
        whole = count - count % self._unroll

        def train_tile(turn: Any, block: Any, reached: Any, total: Any) -> Any:
            """Each tile has two turns, so that both go through the one compiled loop."""
            index, looks_ahead = turn // 2, turn % 2 == 1
            before = [array[index] for array in block]
            _assign(self._tiled, before)
            _assign(self._shared, _either(looks_ahead, reached, counters))
            losses = self._loop(rates, *_either(looks_ahead, [whole, count], [0, whole]))
            kept = _either(looks_ahead, before, self._tiled)
            block = tuple(
                tf.tensor_scatter_nd_update(array, [[index]], tile[None])
                for array, tile in zip(block, kept, strict=True)
            )
            reached = _either(looks_ahead, reached, self._shared)
            return turn + 1, block, reached, total + tf.cast(losses, tf.float64)

        start = 0, block, counters, tf.zeros(_STEPS_PER_CALL, tf.float64)
        return tf.while_loop(lambda turn, *_: turn < 2 * self._shape[1], train_tile, start)[1:]

    def _loop(self, rates: Any, start: Any, stop: Any) -> Any:
        def group(at: Any, losses: Any) -> Any:
            new = [self._step(rate) for rate in tf.unstack(tf.slice(rates, [at], [self._unroll]))]
            where = at + tf.range(self._unroll)[:, None]
            return at + self._unroll, tf.tensor_scatter_nd_update(losses, where, tf.stack(new))

        return tf.while_loop(lambda at, _: at < stop, group, (start, tf.zeros_like(rates)))[1]

    def _step(self, rate: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.nn.l2_loss(self._tile.value)
            scaled = self._optimizer.keras.scale_loss(loss)
        self._optimizer.rate.assign(rate)
        self._optimizer.keras.apply([tape.gradient(scaled, self._tile.value)], [self._tile])
        return loss

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        return {}

    def state(self) -> State:
        return [*self._matrices, *self._counters, self._pending]

    def save(self, path: Path) -> None:
        raise TypeError("the quadratic is no Keras model")


def _assign(variables: list[Any], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _either(condition: Any, if_so: list[Any], otherwise: list[Any]) -> list[Any]:
    return [tf.where(condition, a, b) for a, b in zip(if_so, otherwise, strict=True)]
