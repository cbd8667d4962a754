"""A user's own model, on arrays and on `tf.data`, for lrsweep and for the peer."""

import gzip
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

import lrsweep


def arrays(folder):
    def read(name, offset):
        raw = gzip.decompress(Path(folder, f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=offset)[: 12_000 * (784 if offset > 8 else 1)]

    x, y = read("images-idx3", 16).reshape(-1, 28, 28, 1) / np.float32(255), read("labels-idx1", 8)
    stack = [keras.Input((28, 28, 1)), layers.Conv2D(16, 3, 2), layers.BatchNormalization()]
    stack += [layers.ReLU(), layers.Flatten(), layers.Dense(128, "relu"), layers.Dropout(0.2)]
    return lrsweep.Task(
        model=keras.Sequential([*stack, layers.Dense(10)]),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        train=(x[:10_000], y[:10_000]),
        validation=(x[10_000:], y[10_000:]),
    )


def pipeline(folder):
    task = arrays(folder)

    def train(seed, batch_size):
        batches = tf.data.Dataset.from_tensor_slices(task.train).shuffle(2000).batch(batch_size)
        return batches.map(lambda x, y: (tf.image.random_flip_left_right(x), y)).prefetch(2)

    return replace(task, train=train, files=[folder])
