"""Reading a `tf.data` pipeline without running it.

`Dataset.fingerprint()` misses shuffle seeds and lookup tables, and serialising a pipeline copies
all its data. But each stage keeps its inputs, functions and arguments as attributes.
"""

from dataclasses import replace
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops.structured_function import StructuredFunctionWrapper

from lrsweep.digests import digest
from lrsweep.training.identity import graphs
from lrsweep.training.identity.reading import Reading

_NO_EFFECT = ("_name", "_variant_tensor_attr")


def read(dataset: Any) -> Reading:
    attributes = {key: value for key, value in vars(dataset).items() if key not in _NO_EFFECT}
    kind = type(dataset).__name__
    if attributes.get("_reshuffle_each_iteration"):
        kind = "Reshuffle"
    if kind == "CacheDataset" and attributes["_filename"]:
        kind = "FileCache"
    stage = Reading.joined([kind, int(dataset.cardinality())], map(_read, attributes.values()))
    unread = "a Dataset that cannot be read" if kind == "_VariantDataset" else stage.unread
    return replace(stage, ops=stage.ops | {kind}, unread=unread)


def _read(value: Any) -> Reading:
    match value:
        case tf.data.Dataset():
            return read(value)
        case StructuredFunctionWrapper():
            return graphs.Graph(value.function).reading
        case tf.Tensor() if value.dtype in (tf.resource, tf.variant):
            return Reading("", unread="a TensorFlow resource that cannot be read")
        case tf.Tensor() | tf.RaggedTensor() | tf.SparseTensor():
            return Reading(graphs.contents(value))
        case list() | tuple():
            return Reading.joined(None, map(_read, value))
        case dict():
            return Reading.joined(list(map(str, value)), map(_read, value.values()))
        case bool() | int() | float() | str() | bytes() | tf.TypeSpec() | tf.DType():
            return Reading(digest(repr(value)))
    return Reading("")  # TensorFlow's own bookkeeping
