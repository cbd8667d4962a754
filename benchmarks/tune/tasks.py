"""Eight small tasks on real data: scikit-learn's digits, Fashion-MNIST and Python's own manual."""

import gzip
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import keras
import numpy as np
from keras import layers
from sklearn.datasets import load_digits

import lrsweep

FASHION = Path("/usr/share/datasets/fashion-mnist")
BACKBONE = Path(__file__).parent / ".cache/backbone.weights.h5"
CLASSES = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def task(stack, x, y, train, validation, loss=CLASSES):
    model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *stack])
    held_out = slice(len(x) - validation, None)
    splits = {"train": (x[:train], y[:train]), "validation": (x[held_out], y[held_out])}
    return lrsweep.Task(model=model, loss=loss, **splits)


def digits():
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(x))
    return (x[order] / 16).astype("float32"), y[order]


@cache
def fashion():
    """The 10,000 test images, at half their size."""
    images = gzip.decompress((FASHION / "t10k-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION / "t10k-labels-idx1-ubyte.gz").read_bytes())
    x = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 14, 2, 14, 2).mean((2, 4))
    return (x[..., None] / 255).astype("float32"), np.frombuffer(labels, np.uint8, offset=8)


def manual(context):
    """Stretches of the text, and the letter after each."""
    text = " ".join(" ".join(topics[name] for name in sorted(topics)).lower().split())
    letters = np.array([max(0, "abcdefghijklmnopqrstuvwxyz ".find(c) + 1) for c in text], "int32")
    starts = np.random.default_rng(0).permutation(len(letters) - context)[:6000]
    return letters[starts[:, None] + np.arange(context)], letters[starts + context]


def dense():
    return task([layers.Dense(48, "relu"), layers.Dense(10)], *digits(), 1280, 512)


def convolutional():
    stack = [layers.Conv2D(8, 3, 2, activation="relu"), layers.Conv2D(16, 3, activation="relu")]
    return task([*stack, layers.Flatten(), layers.Dense(10)], *fashion(), 2560, 640)


def recurrent():
    stack = [layers.Reshape((8, 8)), layers.SimpleRNN(32, unroll=True), layers.Dense(10)]
    return task(stack, *digits(), 1280, 512)


def overfitting():
    stack = [layers.Flatten(), layers.Dense(96, "relu"), layers.Dense(10)]
    return task(stack, *fashion(), 256, 320)


def embedding():
    stack = [layers.Embedding(28, 8), layers.Flatten(), layers.Dense(48, "tanh"), layers.Dense(28)]
    return task(stack, *manual(4), 5120, 640)


def attention():
    letters = keras.Input((6,), dtype="int32")
    x = layers.Embedding(28 * 6, 16)(letters + 28 * np.arange(6, dtype="int32"))
    last = x[:, -1:]
    x = layers.LayerNormalization()(last + layers.MultiHeadAttention(2, 8)(last, x))
    block = keras.Model(letters, layers.Dense(32, "relu")(x[:, 0]))
    return task([block, layers.Dense(28)], *manual(6), 5120, 640)


def regression():
    """The lower half of an image from its upper half."""
    upper, lower = (half.reshape(len(half), -1) for half in np.split(fashion()[0], 2, axis=1))
    stack = [layers.Dense(48, "relu"), layers.Dense(48, "relu"), layers.Dense(98)]
    return task(stack, upper, lower, 2560, 640, loss="mse")


def backbone():
    stack = [layers.Flatten(), layers.Dense(64, "relu"), layers.Dense(32, "relu")]
    return keras.Sequential([keras.Input((14, 14, 1)), *stack])


def finetune():
    """From the garments with even labels to those with odd ones."""
    x, y = fashion()
    base, odd = backbone(), y % 2 == 1
    base.load_weights(BACKBONE)
    return task([base, layers.Dense(5)], x[odd], y[odd] // 2, 1280, 640)


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    x, y = fashion()
    model = keras.Sequential([backbone(), layers.Dense(5)])
    model.compile("adam", CLASSES)
    model.fit(x[y % 2 == 0], y[y % 2 == 0] // 2, epochs=15, verbose=0)
    BACKBONE.parent.mkdir(exist_ok=True)
    model.layers[0].save_weights(BACKBONE)
