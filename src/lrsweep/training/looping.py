"""Running a traced step over a chunk of batches, in one call of a graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import tensorflow as tf

from lrsweep.training.feeds.arrays import ArrayFeed
from lrsweep.training.feeds.feed import Feed
from lrsweep.training.runtime import Xla
from lrsweep.training.steps import Step

Run = Callable[[Any], dict[str, Any]]  # from a batch to its logs
Take = Callable[[Any], Any]  # from an index to its batch
Call = Callable[[Any, Any], Any]  # from a chunk, and what is given with it, to the result


class Looping(ABC):
    """It serves any feed of the same shapes as the one that it was traced for."""

    def __init__(self, step: Step, feed: Feed, xla: Xla, spec: Any) -> None:
        """`spec` is that of what a call takes besides the chunk."""
        self.step, self.xla, self._feed, self._spec = step, xla, feed, spec
        self._function: Any = None

    def prepare(self) -> None:
        """Trace and compile, unless that has been done. Any variable may be changed by it."""
        if self._function is None and self.xla is not Xla.NONE:
            with suppress(tf.errors.OpError):  # what XLA cannot compile runs without it
                self._function = self._compiled()
        if self._function is None:
            self.xla, self._function = Xla.NONE, self._uncompiled

    @abstractmethod
    def _plain(self, run: Run, chunk: Any, given: Any) -> Any:
        """With a loop that TensorFlow's executor runs."""

    @abstractmethod
    def _stacked(self, feed: ArrayFeed) -> Call:
        """With the full batches in one compiled loop.

        Python calls it, since TensorFlow would optimise a graph around it for nothing. A short
        last batch always runs without XLA: another shape would be another compilation.
        """

    @cached_property
    def _uncompiled(self) -> Call:
        return self._trace(self.step)

    def _compiled(self) -> Call:
        feed = self._feed
        if self.xla is Xla.LOOP and isinstance(feed, ArrayFeed):
            function = self._stacked(feed)
            function(_zeros(feed.chunk_spec, 0), _zeros(self._spec, 0))
            return function
        run = jit(self.step)
        run(_zeros(feed.spec, feed.batch_size))
        return self._trace(run)

    def _trace(self, run: Run) -> Call:
        traced = tf.function(lambda chunk, given: self._plain(run, chunk, given), autograph=False)
        return cast(Call, traced.get_concrete_function(self._feed.chunk_spec, self._spec))


def jit(function: Callable[..., Any]) -> Any:
    return tf.function(lambda *given: function(*given), jit_compile=True, autograph=False)


def over_stack(loop: Callable[[Any, Any, Any], Any], feed: ArrayFeed, spec: Any) -> Any:
    """Compile a function of stacked batches, of what is given with them, and of their count."""
    batches, _ = feed.stacked(_zeros(feed.chunk_spec, 0))
    return jit(loop).get_concrete_function(batches, spec, tf.TensorSpec((), tf.int32))


def _zeros(spec: Any, size: int) -> Any:
    """`size` stands for each unknown dimension."""

    def zeros(each: Any) -> Any:
        if isinstance(each, tf.TensorSpec):
            return tf.zeros([size if n is None else n for n in each.shape], each.dtype)
        if each is not None:
            raise tf.errors.UnimplementedError(None, None, "XLA takes only dense tensors")
        return None

    return tf.nest.map_structure(zeros, spec)
