"""One array of a split, with a row for each example: dense, ragged or sparse."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

_NARROW = 64  # features


class Column:
    """The data stays in NumPy, perhaps memory-mapped."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.examples = data.shape[0] if data.ndim else 0

    @property
    def arrays(self) -> list[NDArray[Any]]:
        """All that it holds. The first has the values."""
        return [self.data]

    @property
    def bytes(self) -> int:
        """Once all its rows have been taken."""
        return sum(array.nbytes for array in self.arrays)

    def spec(self, rows: int | None) -> Any:
        return tf.TensorSpec((rows, *self.data.shape[1:]), _dtype(self.data))

    def take(self, rows: NDArray[np.intp]) -> Any:
        # `take` is the faster, but would first copy the whole of an array that is not contiguous.
        taken = self.data.take(rows, axis=0) if self.data.flags.c_contiguous else self.data[rows]
        return tf.constant(taken, _dtype(self.data))

    def extreme_rows(self) -> NDArray[np.intp]:
        """Those of its lowest and highest values; in a narrow table, of each feature's."""
        values = self.data.reshape(self.examples, -1)
        if values.shape[1] > _NARROW:
            return np.array([values.min(axis=1).argmin(), values.max(axis=1).argmax()])
        return np.concatenate([values.argmin(axis=0), values.argmax(axis=0)])

    def first_missing(self) -> int | None:
        """The first example that holds a NaN."""
        if self.data.dtype.kind != "f" or not np.isnan(self.data.min()):
            return None
        return int(np.argwhere(np.isnan(self.data))[0, 0])


class _Sparse(Column):
    """A SciPy matrix, which is made dense a few batches at a time."""

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [self.data.data, self.data.indices, self.data.indptr]

    @property
    def bytes(self) -> int:
        return int(np.prod(self.data.shape) * self.data.dtype.itemsize)

    def take(self, rows: NDArray[np.intp]) -> Any:
        return tf.constant(self.data[rows].toarray(), _dtype(self.data))

    def extreme_rows(self) -> NDArray[np.intp]:
        return np.zeros(1, np.intp)

    def first_missing(self) -> int | None:
        return None


class _Ragged(Column):
    def __init__(self, data: Any) -> None:
        self.data = tf.cast(data, keras.config.floatx()) if data.dtype.is_floating else data
        self.examples = int(data.nrows())

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return list(map(np.asarray, tf.nest.flatten(self.data, expand_composites=True)))

    def spec(self, rows: int | None) -> Any:
        data = self.data
        shape = None, *data.shape[1:]
        return tf.RaggedTensorSpec(shape, data.dtype, data.ragged_rank, data.row_splits.dtype)

    def take(self, rows: NDArray[np.intp]) -> Any:
        return tf.gather(self.data, rows)

    def first_missing(self) -> int | None:
        return None


def columns(part: Any) -> Any:
    """Columns in the part's structure. A list of numbers or of rows is one column."""
    if part is None:
        return None
    if hasattr(part, "tocsr"):
        return _Sparse(part.tocsr())
    if isinstance(part, dict):
        return {key: columns(value) for key, value in part.items()}
    if isinstance(part, tuple) or (isinstance(part, list) and _several_inputs(part)):
        return tuple(map(columns, part))
    if isinstance(part, tf.RaggedTensor):
        return _Ragged(part)
    if isinstance(part, list) and len({np.shape(row) for row in part}) > 1:
        return _Ragged(tf.ragged.constant(part))
    return Column(_array(part))


def _array(part: Any) -> NDArray[Any]:
    array = np.asarray(tf.sparse.to_dense(part) if isinstance(part, tf.SparseTensor) else part)
    if array.dtype == object and array.size and not isinstance(array.flat[0], str | bytes):
        array = array.astype(keras.config.floatx())  # a DataFrame of numbers and booleans
    is_series = hasattr(part, "to_frame")
    return array[:, None] if is_series else array  # as in `fit`


def _several_inputs(parts: list[Any]) -> bool:
    """As many examples in each, and more of them than there are parts."""
    counts = {part.shape[0] if len(getattr(part, "shape", ())) else 0 for part in parts}
    return len(counts) == 1 and counts.pop() > len(parts)


def _dtype(array: Any) -> Any:
    """Floats become Keras's own type, as in `fit`."""
    kinds = {"f": keras.config.floatx(), "O": tf.string, "U": tf.string, "S": tf.string}
    return tf.as_dtype(kinds.get(array.dtype.kind, array.dtype))
