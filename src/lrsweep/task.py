"""What a user's factory returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Task:
    """A Keras model and the data to train it on.

    A split is `(x, y)` or `(x, y, sample_weight)` arrays, where x may be a dict or a tuple, or a
    function of `(seed, batch_size)` that returns one epoch of such batches as a `tf.data.Dataset`.

    Attributes:
        model: A `keras.Model`, holding the weights that every trial starts from.
        loss: Whatever `Model.compile` takes as `loss`.
        loss_weights: Whatever `Model.compile` takes as `loss_weights`.
        train: The training split.
        validation: Evaluated after every epoch, and ranked on.
        test: Evaluated once at the end, and never ranked on.
        metrics: Whatever `Model.compile` takes as `metrics`.
        class_weight: A weight by class index for the training loss, as in `Model.fit`.
        steps_per_epoch: The batches of a `tf.data` training split, to spare counting them.
        files: The files and folders that `tf.data` splits read. Without this list lrsweep cannot
            tell whether their data changed, so it never reuses or resumes the task.
    """

    model: Any
    loss: Any
    train: Any
    validation: Any = None
    test: Any = None
    metrics: Sequence[Any] | Mapping[str, Any] = ()
    loss_weights: Any = None
    class_weight: Mapping[int, float] | None = None
    steps_per_epoch: int | None = None
    files: Sequence[str | PathLike[str]] | None = None
