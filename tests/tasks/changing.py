"""A project whose every part can be changed from outside. See tests/test_identity.py."""

import json
import os
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from lrsweep import Task


def option(name, default):
    return json.loads(os.environ.get(name, json.dumps(default)))


def data():
    x = np.linspace(-1, 1, 2 * option("ROWS", 96), dtype="float32").reshape(-1, 2)
    x[-1, 0] += option("LAST", 0.0)
    return x, (x[:, :1] > 0).astype("int32")


class Stepping(keras.Sequential):
    def train_step(self, batch):
        x, y = batch
        return super().train_step((x * option("STEP_SCALE", 1.0), y))


def arrays(train=None, kind=keras.Sequential, **fields):
    bound = keras.constraints.MaxNorm(json.loads(Path("bound.json").read_text()))
    hidden = layers.Dense(2, "tanh", kernel_constraint=bound, name="hidden")
    model = kind([keras.Input((2,)), hidden, layers.Dropout(option("DROPOUT", 0.1))])
    model.layers[0].bias.assign([option("BIAS", 0.0), 0.0])
    optimizer = keras.optimizers.SGD(option("RATE", 0.1), clipvalue=option("CLIP", 1.0))
    model.compile(optimizer, option("LOSS", "mse"), metrics=option("METRICS", None))
    x, y = data()
    fields = {"shuffle": option("SHUFFLE", True), "class_weight": option("WEIGHTS", None)} | fields
    validation = x[:8] + option("HELD_OUT", 5.0), y[:8]
    return Task(model=model, train=train or (x, y), validation=validation, **fields)


def own_step():
    return arrays(kind=Stepping)


def in_memory():
    examples = tf.data.Dataset.from_tensor_slices(data()).shuffle(8, option("SHUFFLE_SEED", 1))
    noise = option("NOISE", 0.0)
    return arrays(examples.take(option("TAKE", 90)).batch(4).map(lambda x, y: (x + noise, y)))


def from_a_function():
    def train(seed, batch_size):
        return tf.data.Dataset.from_tensor_slices(data()).batch(batch_size)

    return arrays(train)


def with_a_table():
    lookup = layers.IntegerLookup(vocabulary=option("VOCABULARY", [5, 6, 7]))
    indices = tf.data.Dataset.range(10).batch(1).map(lambda n: tf.cast(lookup(n), "float32"))
    return arrays(indices.map(lambda n: (tf.stack([n, n], 1), n[:, None])))


def table_in_the_model():
    inputs = keras.Input((), dtype="string")
    lookup = layers.StringLookup(vocabulary=option("WORDS", ["a", "b"]), output_mode="one_hot")
    model = keras.Model(inputs, layers.Dense(1)(lookup(inputs)))
    return Task(model=model, loss="mse", train=(np.array(["a", "b"]), np.ones(2)))


def from_a_file(files=("lines.txt",)):
    numbers = tf.data.TextLineDataset("lines.txt").map(tf.strings.to_number)
    return arrays(numbers.map(lambda n: ([n, -n], [n])).batch(2), files=files)


def from_an_unlisted_file():
    return from_a_file(None)


def brightened(x):
    return x * 1.5


class Batches(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.x, self.y = data()

    def __len__(self):
        return len(self.x) // 8

    def __getitem__(self, index):
        x = self.x[8 * index :][:8]
        return brightened(x) if index > 5 else x, self.y[8 * index :][:8]


def py_dataset(files=()):
    return arrays(Batches(), shuffle=False, files=files)


def unlisted_py_dataset():
    return py_dataset(None)
