"""Factories for the tests: small, and each with one feature or one fault."""

import ctypes
import multiprocessing
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from lrsweep import Task
from lrsweep.training.keras_trainer import KerasTrainer

_random = np.random.default_rng(0)
X = _random.normal(size=(230, 6)).astype("float32")
Y = (X[:, 0] + X[:, 1] > 0).astype("int32") + (X[:, 2] > 1)
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def _slowly(trainer, step, rates, advance=KerasTrainer.advance):
    time.sleep(len(rates) / 100)
    return advance(trainer, step, rates)


# So that a test can interrupt a short trial, however fast the machine is.
if "ZOO_SLOW" in os.environ and KerasTrainer.advance.__name__ == "advance":
    KerasTrainer.advance = _slowly


def plain(*middle, **changes):
    model = keras.Sequential([keras.Input((6,)), layers.Dense(8, "tanh"), *middle, layers.Dense(3)])
    splits = {"train": (X[:190], Y[:190]), "validation": (X[190:], Y[190:])}
    return replace(Task(model=model, loss=LOSS, metrics=["accuracy"], **splits), **changes)


class UnseededNoise(layers.Layer):
    def call(self, x, training=False):
        return x + 0.01 * keras.random.normal(keras.ops.shape(x)) if training else x


def noisy():
    """Every kind of state that a snapshot must hold."""
    middle = layers.BatchNormalization(), layers.Dropout(0.3), UnseededNoise()
    return plain(*middle, test=(X[:30], Y[:30]))


def batches(seed, batch_size):
    examples = tf.data.Dataset.from_tensor_slices((X[:190], Y[:190])).shuffle(64).batch(batch_size)
    return examples.map(lambda x, y: (x + tf.random.normal(tf.shape(x), stddev=0.1), y)).prefetch(2)


def piped():
    return replace(noisy(), train=batches, files=[])


def unlisted():
    rows = tf.data.Dataset.from_generator(
        lambda: zip(X, Y, strict=True), ("float32", "int32"), (6, ())
    )
    return plain(train=rows.batch(16))


def filtered():
    def some(seed, batch_size):
        examples = tf.data.Dataset.from_tensor_slices((X, Y)).filter(lambda _, y: y > 0)
        return examples.batch(batch_size)

    return plain(train=some, validation=some, files=[])


def eager_shuffle():
    def split(seed, batch_size):
        order = tf.random.shuffle(tf.range(200))
        examples = tf.gather(X, order), tf.gather(Y, order)
        return tf.data.Dataset.from_tensor_slices(examples).batch(batch_size)

    return plain(train=split, validation=split, files=[])


class TwoInputs(keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden = layers.Dense(4, kernel_regularizer="l2")
        self.out = layers.Dense(1)

    def call(self, inputs):
        hidden = self.hidden(keras.ops.concatenate([inputs["left"], inputs["right"]], -1))
        self.add_loss(0.1 * keras.ops.mean(hidden**2))
        return self.out(hidden)


def subclassed():
    split = {"left": X[:, :2].astype("float64"), "right": X[:, 2:]}, X[:, :1] * 2, 1.0 + Y
    splits = {"train": split, "validation": split}
    return Task(model=TwoInputs(), loss="mse", loss_weights=0.5, metrics=["mae"], **splits)


def pretrained():
    frozen = layers.BatchNormalization(trainable=False)
    task = plain(frozen, layers.BatchNormalization(), class_weight={0: 0.5, 2: 3.0})
    frozen.set_weights([np.full(8, value, "float32") for value in (1.5, 0.1, 0.2, 2.0)])
    return task


def slope():
    """The gradient of the loss is 1, whatever the weight."""
    model = keras.Sequential([keras.Input((1,)), layers.Dense(1, None, False, "zeros")])
    ones = np.ones((40, 1), "float32")
    return Task(model=model, loss=lambda y, predicted: predicted, train=(ones, ones))


def fragile(fault):
    """Goes wrong once the loss is large, which only a large rate brings about."""

    def strike(loss):
        if loss > 20 and not Path("struck").exists():
            if fault == "raise":
                raise ZeroDivisionError("the loss is too large")
            if fault == "kill_once":
                Path("struck").touch()
            if fault == "segfault":
                ctypes.string_at(0)
            os.kill(os.getpid(), signal.SIGKILL)
        return np.float32(0)

    def loss(y, predicted):
        value = LOSS(y, predicted)
        return value + tf.reshape(
            tf.numpy_function(strike, [tf.stop_gradient(value)], "float32", stateful=False), ()
        )

    return plain(loss=loss)


def framed():
    import pandas as pd

    return plain(train=(pd.DataFrame(X[:, :5]).assign(flag=X[:, 5] > 0), pd.Series(Y)))


def parallel():
    with multiprocessing.Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
    return plain()


def talkative():
    print("hello from the factory")
    return plain()


class TwoOptimizers(keras.Sequential):
    def train_step(self, data):
        self.hidden[0].apply([tf.ones(3)], [self.layers[-1].bias])
        return super().train_step(data)


class NoLoss(keras.Sequential):
    def train_step(self, data):
        self.optimizer.apply([tf.ones(3)], [self.layers[-1].bias])
        return {"accuracy": 1.0}


def _of(kind, **attributes):
    model = kind([keras.Input((6,)), layers.Dense(3)])
    vars(model).update(attributes)
    return plain(model=model)


def refused(why):
    outside = np.random.default_rng()
    examples = tf.data.Dataset.from_tensor_slices((X, Y))
    adam, mixed = keras.optimizers.Adam, examples.shuffle(999)
    stateful = keras.Input(batch_shape=(10, 6, 1)), layers.GRU(3, stateful=True)
    return {
        "raises": lambda: {}["missing key"],
        "model": lambda: plain().model,
        "gan": lambda: _of(keras.Sequential, d_optimizer=adam(), g_optimizer=adam()),
        "hidden_optimizer": lambda: _of(TwoOptimizers, hidden=[adam()]),
        "no_loss": lambda: _of(NoLoss),
        "frozen": lambda: plain(model=keras.Sequential([keras.Input((6,)), layers.Softmax()])),
        "endless": lambda: plain(train=examples.repeat().batch(8)),
        "endless_validation": lambda: plain(validation=examples.repeat().batch(8)),
        "unbatched": lambda: plain(train=lambda seed, size: examples),
        "stateful": lambda: plain(model=keras.Sequential(list(stateful))),
        "moving_validation": lambda: plain(
            validation=lambda seed, size: examples.shuffle(999, seed).take(40).batch(size)
        ),
        "moving_train": lambda: plain(
            train=lambda seed, size: examples.shuffle(999, seed).take(190).batch(size)
        ),
        "reshuffled_split": lambda: plain(
            train=mixed.skip(40).batch(8), validation=mixed.take(40).batch(8)
        ),
        "unseeded": lambda: plain(train=(X + outside.normal(), Y)),
        "unequal": lambda: plain(train=(X, Y[:-1])),
        "missing": lambda: plain(train=(np.where(X > 2, np.nan, X), Y)),
        "both_weights": lambda: plain(train=(X, Y, 1.0 + Y), class_weight={0: 2.0}),
        "class_names": lambda: plain(class_weight={"cat": 2.0}),
        "files": lambda: plain(train=batches, files=["absent.tfrecord"]),
    }[why]()


def compiled(schedule=False):
    task = plain(loss=None, metrics=())
    rate = keras.optimizers.schedules.CosineDecay(0.02, 30) if schedule else 0.003
    task.model.compile(keras.optimizers.RMSprop(rate), LOSS, metrics=["accuracy"])
    return task


def augmented_outside():
    """The layer's random state outlives each epoch's pipeline."""
    noise = layers.GaussianNoise(0.1)

    def train(seed, batch_size):
        return batches(seed, batch_size).map(lambda x, y: (noise(x, training=True), y))

    return plain(train=train)


def halving(t, over):
    return 0.2 * 0.5 ** (t / over)


def step_decay(epoch, lr):
    return lr * 0.7 if epoch % 2 else lr


def triangle(t, over, lr):
    return lr * (1 - t / over)


def by_epoch_alone(epoch):
    return 0.1 / (1 + epoch)


callback = keras.callbacks.LearningRateScheduler(lambda e, current: 0.9 * current)
keras_schedule = keras.optimizers.schedules.InverseTimeDecay(0.1, 2, 0.5)


def halved():
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    tf.config.run_functions_eagerly(True)
    return plain()


def meeting():
    """Calls after the first return only once two processes have called the factory."""
    called = Path("called")
    called.mkdir(exist_ok=True)
    is_first = not any(called.iterdir())
    (called / str(os.getpid())).touch()
    deadline = time.monotonic() + 30
    while not is_first and len(list(called.iterdir())) < 2:
        assert time.monotonic() < deadline, "no other process calls the factory meanwhile"
        time.sleep(0.01)
    return plain()


def dropping(dropout):
    return plain(layers.Dropout(dropout))


def deaf():
    return plain(train=lambda seed, batch_size: batches(seed, 32), files=[])


class Counting(layers.Layer):
    def call(self, x, training=False):
        if training:
            _note("trace")
        return x


def _note(what):
    with Path("calls").open("a") as file:
        print(what, file=file)


def counted():
    _note("call")
    return plain(Counting())
