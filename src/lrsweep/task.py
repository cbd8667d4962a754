"""What a user's factory returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Task:
    """A Keras model and the data to train it on. For a compiled model, that is all it takes.

    A split is what `Model.fit` takes: x, `(x, y)` or `(x, y, sample_weight)` arrays, a `Dataset`,
    a `PyDataset` or a generator. Or it is a function of `(seed, batch_size)` that returns one
    epoch as a `Dataset`, which lets trials share their steps although it shuffles.

    Attributes:
        model: A `keras.Model`, holding the weights that every trial starts from.
        train: The training split.
        validation: Evaluated after every epoch, and ranked on.
        test: Evaluated once at the end, and never ranked on.
        loss: As for `Model.compile`, in place of the compiled one.
        loss_weights: Likewise.
        metrics: Likewise.
        class_weight: A weight by class index for the training loss, as in `Model.fit`.
        shuffle: Whether training arrays, or a `PyDataset`'s batches, get a new order in each
            epoch. They do by default, unless a layer is stateful.
        steps_per_epoch: The batches in an epoch of a `Dataset` that is endless, or slow to count.
        files: The files and folders that are read during training. A task that reads files then,
            or runs Python that might, is reused only with this list, which may be empty.
    """

    model: Any
    train: Any
    validation: Any = None
    test: Any = None
    loss: Any = None
    loss_weights: Any = None
    metrics: Sequence[Any] | Mapping[str, Any] = ()
    class_weight: Mapping[Any, float] | None = None
    shuffle: bool | None = None
    steps_per_epoch: int | None = None
    files: Sequence[str | PathLike[str]] | None = None
