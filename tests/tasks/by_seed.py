"""Tasks in which the seed reaches one thing besides the weights. See tests/test_sharing.py."""

import weakref
from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from lrsweep import Task

X = np.random.default_rng(0).normal(size=(40, 3)).astype("float32")
DRAWN = {}


def weights_only(*middle, optimizer="adam", loss="mse"):
    inputs = keras.Input((3,))
    x = layers.Dropout(0.2)(layers.Dense(3)(inputs))
    for layer in middle:
        x = layer(x)
    model = keras.Model(inputs, layers.Dense(1)(x))
    model.compile(optimizer, loss, jit_compile=False)
    return Task(model=model, train=(X, X[:, 0]), validation=(X[:8] + 1, X[:8, 0]))


def the_data():
    return replace(weights_only(), train=(X + np.random.rand(), X[:, 0]))


def a_library_s_draw():
    return replace(weights_only(), train=(X + np.draw().numpy(), X[:, 0]))


def alone_in_memory(shift):
    loaded = vars(np).setdefault("loaded", {})  # this module is imported anew for each call
    assert not [other for other, data in loaded.items() if other != shift and data() is not None]
    x = X + shift
    loaded[shift] = weakref.ref(x)
    return replace(weights_only(), train=(x, X[:, 0]))


def a_shuffled_dataset():
    batches = tf.data.Dataset.from_tensor_slices((X, X[:, 0])).shuffle(40).batch(16)
    return replace(weights_only(), train=batches)


class Lookahead(keras.optimizers.SGD):
    def build(self, weights):
        super().build(weights)
        self.slow = [self.add_variable_from_reference(weight) for weight in weights]
        for slow, weight in zip(self.slow, weights, strict=True):
            slow.assign(weight)


def an_optimizer_s_copies():
    return weights_only(optimizer=Lookahead())


def an_adapted_layer():
    scale = layers.Normalization()
    scale.adapt(X * np.random.rand())
    return weights_only(scale)


def a_constant_in_the_graph():
    factor = np.random.rand(3).astype("float32")
    return weights_only(lambda x: x * factor)


def a_global_of_the_loss():
    DRAWN["weight"] = np.random.rand()
    return weights_only(loss=lambda y, predicted: DRAWN["weight"] * (predicted[:, 0] - y) ** 2)


def a_draw_in_the_trace():
    return weights_only(layers.Lambda(lambda x: x * np.random.rand(), (3,)))


def the_activation():
    return weights_only(layers.LeakyReLU(np.random.rand()))


def a_function_that_uses_the_model():
    task = weights_only()

    def train(seed, batch_size):
        return tf.data.Dataset.from_tensor_slices((X, 1 + task.model(X)[:, 0])).batch(batch_size)

    return replace(task, train=train)


def a_pipeline_that_uses_the_model():
    task = weights_only()
    batches = tf.data.Dataset.from_tensor_slices(X).batch(16)
    return replace(task, train=batches.map(lambda x: (x, 1 + task.model(x)[:, 0])))
