"""Models and feeds as people write them. Each factory is a row of tests/test_as_fit.py.

All keep their order, so that `fit` can be given the same batches.
"""

from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf
from keras import layers, ops

from lrsweep import Task

_random = np.random.default_rng(0)
X = _random.normal(size=(56, 6)).astype("float32")
Y = (X[:, 0] + X[:, 1] > 0).astype("int32") + (X[:, 2] > 1)
TOKENS = [_random.integers(1, 9, size=n).tolist() for n in _random.integers(1, 6, size=56)]
WORDS = np.array(["red", "green", "blue"])[Y]
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def _stack(*middle, kind=keras.Sequential):
    return kind([keras.Input((6,)), layers.Dense(8, "tanh"), *middle, layers.Dense(3)])


def _compiled(model, optimizer="sgd", loss=LOSS, **options):
    model.compile(optimizer, loss, **options)
    return model


def _task(model=None, x=X, y=Y, cut=40, **fields):
    def rows(part):
        arrays = x if y is None else (x, y)
        return tf.nest.map_structure(lambda array: array[part], arrays)

    splits = {"train": rows(slice(cut)), "validation": rows(slice(cut, None))}
    return Task(model=model or _compiled(_stack()), **splits | {"shuffle": False} | fields)


def _dataset(start=0, stop=40):
    return tf.data.Dataset.from_tensor_slices((X[start:stop], Y[start:stop]))


def compiled_with_rmsprop():
    model = _stack(layers.BatchNormalization(), layers.Dropout(0.3))
    return _task(_compiled(model, keras.optimizers.RMSprop(rho=0.8), metrics=["accuracy"]))


def two_outputs_with_weights():
    inputs = keras.Input((6,))
    hidden = layers.Dense(4, kernel_constraint=keras.constraints.MaxNorm(0.5))(inputs)
    heads = {"kind": layers.Dense(3, name="kind"), "size": layers.Dense(1, name="size")}
    model = keras.Model(inputs, {name: head(hidden) for name, head in heads.items()})
    losses, weights = {"kind": LOSS, "size": "mse"}, {"kind": 1.0, "size": 0.2}
    return _task(
        _compiled(model, loss=losses, loss_weights=weights), y={"kind": Y, "size": X[:, :1]}
    )


def weighted_metrics():
    model = _compiled(_stack(), weighted_metrics=["accuracy"])
    return _task(model, train=(X, Y, 1.0 + Y), validation=(X, Y, 3.0 - Y))


def class_weights_from_json():
    return _task(class_weight={"0": 0.1, "2": 10})


def ignored_class():
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    labels = np.where(X[:, 3] > 1, -1, Y)
    return _task(_compiled(_stack(), loss=loss), y=labels, class_weight={0: 2.0, 2: 3.0})


class PenalisedInTraining(keras.Sequential):
    def compute_loss(self, x, y, y_pred, sample_weight=None, training=False):
        penalty = ops.mean(y_pred**2) if training else 0.0
        return super().compute_loss(x, y, y_pred, sample_weight) + penalty


def loss_that_knows_training():
    return _task(_compiled(_stack(kind=PenalisedInTraining)))


class Vae(keras.Model):
    """It has no `call`, and takes x alone."""

    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = layers.Dense(4), layers.Dense(6)
        self.seeds = keras.random.SeedGenerator(7)
        self.total, self.kl = keras.metrics.Mean("total_loss"), keras.metrics.Mean("kl_loss")

    @property
    def metrics(self):
        return [self.total, self.kl]

    def _loss(self, x):
        mean, log_var = ops.split(self.encoder(x), 2, axis=1)
        z = mean + ops.exp(log_var / 2) * keras.random.normal(ops.shape(mean), seed=self.seeds)
        kl = -ops.mean(1 + log_var - mean**2 - ops.exp(log_var)) / 2
        total = ops.mean((self.decoder(z) - x) ** 2) + kl
        self.total.update_state(total)
        self.kl.update_state(kl)
        return total

    def train_step(self, x):
        with tf.GradientTape() as tape:
            loss = self._loss(x)
        weights = self.trainable_weights
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": self.total.result(), "kl_loss": self.kl.result()}

    def test_step(self, x):
        self._loss(x)
        return {"loss": self.total.result(), "kl_loss": self.kl.result()}


def vae():
    return _task(_compiled(Vae(), "adam", None), y=None)


class Distiller(keras.Model):
    def __init__(self):
        super().__init__()
        self.teacher, self.student = _stack(), _stack()

    def compile(self, student_optimizer, temperature):
        super().compile(loss=LOSS)
        self.student_optimizer, self.temperature = student_optimizer, temperature

    def call(self, x):
        return self.student(x)

    def train_step(self, data):
        x, y = data
        soft = ops.softmax(self.teacher(x) / self.temperature)
        with tf.GradientTape() as tape:
            logits = self(x)
            loss = LOSS(y, logits) + ops.mean(ops.categorical_crossentropy(soft, logits, True))
        weights = self.student.trainable_weights
        self.student_optimizer.apply(tape.gradient(loss, weights), weights)
        return {"student_loss": loss}


def distillation_with_its_own_compile():
    model = Distiller()
    model.compile(keras.optimizers.Adam(), temperature=3.0)
    return _task(model)


class SharpnessAware(keras.Sequential):
    def _gradients(self, x, y):
        with tf.GradientTape() as tape:
            loss = self.compute_loss(x, y, self(x, training=True))
        return tape.gradient(loss, self.trainable_weights)

    def train_step(self, data):
        gradients = self._gradients(*data)
        climbs = [0.05 * g / tf.linalg.global_norm(gradients) for g in gradients]
        for weight, climb in zip(self.trainable_weights, climbs, strict=True):
            weight.assign_add(climb)
        gradients = self._gradients(*data)
        for weight, climb in zip(self.trainable_weights, climbs, strict=True):
            weight.assign_sub(climb)
        self.optimizer.apply(gradients, self.trainable_weights)
        return {metric.name: metric.result() for metric in self.metrics}  # its "loss" stays 0


def sharpness_aware():
    return _task(_compiled(_stack(kind=SharpnessAware)))


class OwnLogs(keras.Sequential):
    def test_step(self, data):
        x, y = data
        return {"loss": LOSS(y, self(x))}


def test_step_with_its_own_logs():
    return _task(_compiled(_stack(kind=OwnLogs)), cut=20)


class MetricsWithoutLoss(keras.Sequential):
    @property
    def metrics(self):
        return [metric for metric in super().metrics if metric.name != "loss"]


def metrics_without_loss():
    return _task(_compiled(_stack(kind=MetricsWithoutLoss), metrics=["accuracy"]), cut=20)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = layers.Dense(4, "relu"), layers.Dense(3)

    def call(self, x):
        return self.out(self.hidden(x))


def subclassed_after_build():
    model = Subclassed()
    model.build((None, 6))
    return _task(_compiled(model))


class StaticBatch(layers.Layer):
    def call(self, x):
        return tf.stack(tf.unstack(x)[::-1])

    def compute_output_shape(self, shape):
        return shape


def fixed_batch_shape():
    return _task(_compiled(_stack(StaticBatch())), x=X[:48], y=Y[:48], cut=32)


def stateful_rnn():
    inputs = keras.Input(batch_shape=(16, 6, 1))
    model = keras.Sequential([inputs, layers.SimpleRNN(4, stateful=True), layers.Dense(3)])
    return _task(_compiled(model), x=X[:48, :, None], y=Y[:48], cut=32, shuffle=None)


def mixed_float16():
    keras.mixed_precision.set_global_policy("mixed_float16")
    return _task(_compiled(_stack(), "adam"))


def pure_bfloat16():
    keras.mixed_precision.set_global_policy("bfloat16")
    return _task()


def tf_random_in_the_model():
    noise = layers.Lambda(lambda x: x + tf.random.normal(tf.shape(x), 0, 0.1, seed=3), (8,))
    return _task(_compiled(_stack(noise)), cut=32, validation=None)


def lookup_table():
    lookup = layers.StringLookup(vocabulary=["red", "blue"], output_mode="one_hot")
    inputs = keras.Input((), dtype="string")
    model = keras.Model(inputs, layers.Dense(3)(lookup(inputs)))
    return _task(_compiled(model), x=tf.constant(WORDS))


def data_frame():
    frame = pd.DataFrame(X[:, :5]).assign(count=Y)
    return _task(train=(frame, pd.Series(Y)), validation=(frame[:9], pd.Series(Y[:9])))


def sparse_matrix():
    return _task(train=(scipy.sparse.csr_matrix(X * (X > 0)), Y))


class BagOfTokens(keras.Model):
    def __init__(self):
        super().__init__()
        self.table = self.add_weight((9, 3))

    def call(self, tokens):
        return tf.reduce_mean(tf.gather(self.table.value, tokens), axis=1)


def ragged():
    return _task(_compiled(BagOfTokens()), x=tf.ragged.constant(TOKENS))


def masked_missing_labels():
    def loss(y, predicted):
        return ops.mean(ops.where(ops.isnan(y), 0.0, predicted - ops.nan_to_num(y)) ** 2)

    return _task(_compiled(_stack(), loss=loss), y=np.where(X[:, :3] > 1, np.nan, X[:, :3]))


def bare_dataset():
    return _task(train=_dataset().cache().batch(16), validation=_dataset(40, 56).batch(5))


def shuffled_dataset():
    return _task(train=_dataset().shuffle(40).batch(16).prefetch(2))


def endless_dataset():
    return _task(train=_dataset().repeat().batch(16), steps_per_epoch=4)


def unseeded_image_ops():
    def augment(x, y):
        image = tf.image.random_flip_left_right(tf.reshape(tf.tile(x, [6]), (6, 6, 1)))
        start, size, _ = tf.image.sample_distorted_bounding_box(
            (6, 6, 1), tf.zeros((1, 0, 4)), use_image_if_no_bounding_boxes=True
        )
        return tf.image.resize(tf.slice(image, start, size), (6, 1))[:, 0, 0], y

    def shaped(x, y):
        return tf.ensure_shape(x, (None, 6)), y

    return _task(train=_dataset().map(augment).batch(16).map(shaped))


class Batches(keras.utils.PyDataset):
    def __init__(self, x, y):
        super().__init__()
        self.x, self.y, self.last = x, y, None

    def __len__(self):
        return -(-len(self.x) // 16)

    def __getitem__(self, index):
        self.last = index
        return self.x[16 * index :][:16], self.y[16 * index :][:16]

    def on_epoch_end(self):
        if self.last == 2:  # `fit` also calls this before it has trained
            self.x, self.y, self.last = self.x[::-1], self.y[::-1], None


def py_dataset():
    return _task(train=Batches(X[:40], Y[:40]), validation=Batches(X[40:], Y[40:]))


def generator():
    def batches():
        rows = np.random.default_rng(0)
        while True:
            chosen = rows.integers(40, size=8)
            yield X[chosen], Y[chosen]

    return _task(train=batches(), steps_per_epoch=3)


def similar_metric_names():
    top = keras.metrics.SparseTopKCategoricalAccuracy
    return _task(_compiled(_stack(), metrics=[top(1, "top-1"), top(2, "top_1")]))


def loss_in_the_task():
    task = _task(_compiled(_stack(), "adam", "mse", loss_weights=0.5, metrics=["accuracy"]))
    return replace(task, loss=LOSS)


def recurrent():
    stack = [keras.Input((6, 1)), layers.LSTM(3), layers.Dense(3)]
    return _task(_compiled(keras.Sequential(stack)), x=X[..., None])


def left_in_eager_mode():
    tf.config.run_functions_eagerly(True)
    return recurrent()


def integer_table():
    lookup = layers.IntegerLookup(vocabulary=[0, 2], output_mode="one_hot")
    inputs = keras.Input((), dtype="int32")
    return _task(_compiled(keras.Model(inputs, layers.Dense(3)(lookup(inputs)))), x=Y)


def out_of_range(what):
    wrong = np.where(np.arange(len(Y)) == 33, 99, Y)
    model = keras.Sequential([keras.Input((), dtype="int32"), layers.Embedding(3, 3)])
    return _task(_compiled(model), *((Y, wrong) if what == "label" else (wrong, Y)))
