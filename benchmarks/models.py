"""Models of the kinds that users bring. Each trains on 100 batches of 32, and validates on 20."""

import gzip
from pathlib import Path
from pydoc_data.topics import topics

import keras
import numpy as np
from keras import layers

import lrsweep

FASHION = Path("/usr/share/datasets/fashion-mnist")
TRAIN, VALIDATION = 3200, 640
CLASSES = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def fashion():
    def read(name, offset, size):
        with gzip.open(FASHION / f"t10k-{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(offset + size * (TRAIN + VALIDATION)), np.uint8)[offset:]

    x = read("images-idx3", 16, 784).reshape(-1, 14, 2, 14, 2)[:, :, 0, :, 0] / np.float32(255)
    return x, read("labels-idx1", 8, 1)


def manual(context):
    """Stretches of Python's manual, and the letter after each."""
    text = " ".join(topics[name] for name in sorted(topics)).lower().encode("ascii", "ignore")
    letters = np.clip(np.frombuffer(text, np.uint8).astype("int32") - 96, 0, 27)
    starts = np.random.default_rng(0).integers(len(letters) - context, size=TRAIN + VALIDATION)
    return letters[starts[:, None] + np.arange(context)], letters[starts + context]


def task(network, x, y, loss=CLASSES):
    inputs = keras.Input(x.shape[1:], dtype=x.dtype.name)
    model = keras.Model(inputs, network(inputs))
    model.compile("adam", loss)
    splits = {"train": (x[:TRAIN], y[:TRAIN]), "validation": (x[TRAIN:], y[TRAIN:])}
    return lrsweep.Task(model=model, **splits)


def recurrent():
    return task(lambda x: layers.Dense(10)(layers.GRU(32)(x)), *fashion())


def deep():
    def network(x):
        x = layers.Flatten()(x)
        for _ in range(6):
            x = layers.Dropout(0.1)(layers.LayerNormalization()(layers.Dense(48, "relu")(x)))
        return layers.Dense(10)(x)

    return task(network, *fashion())


def transformer(width=32, blocks=2, context=12):
    def network(letters):
        x = layers.Embedding(28 * context, width)(letters + 28 * np.arange(context, dtype="int32"))
        for _ in range(blocks):
            x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, width // 2)(x, x))
            widened = layers.Dense(2 * width, "relu")(x)
            x = layers.LayerNormalization()(x + layers.Dense(width)(widened))
        return layers.Dense(28)(x[:, -1])

    return task(network, *manual(context))


def residual():
    def network(x):
        x = layers.Conv2D(8, 3, 2)(x[..., None])
        for _ in range(2):
            inner = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3, 1, "same")(x)))
            x = layers.ReLU()(x + layers.Conv2D(8, 3, 1, "same")(inner))
        return layers.Dense(10)(layers.Flatten()(x))

    return task(network, *fashion())


def autoencoder():
    def network(x):
        for units in (96, 24, 96):
            x = layers.Dense(units, "gelu")(x)
        return layers.Dense(196, "sigmoid")(x)

    x = fashion()[0].reshape(-1, 196)
    return task(network, x, x, "mse")


def text():
    def network(letters):
        x = layers.Bidirectional(layers.LSTM(24))(layers.Embedding(28, 16)(letters))
        return layers.Dense(28)(layers.Dropout(0.1)(x))

    return task(network, *manual(16))


def large():
    return transformer(width=96, context=24)
