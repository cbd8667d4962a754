"""The same sweeps written plainly: Hydra, a v1 graph loop or Keras `fit`, and batched MLflow."""

import csv
import gzip
import os
import runpy
import time
from pathlib import Path

import hydra
import numpy as np
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
URI = "sqlite:///mlflow.db"
DEFAULTS = {"workload": "quadratic", "size": 9000, "data": None, "factory": None, "threads": 0}
DEFAULTS |= {"decay": "exponential", "rate": 0.7, "staircase": False, "cooldown": 0.2}
DEFAULTS |= {"batch_size": 100, "per_call": 1, "xla": False}
ConfigStore.instance().store("peer", DEFAULTS | {"lr": 0.1, "epochs": 5, "seed": 0})


def rate_at(config, step, epoch):
    import tensorflow as tf

    t, total = tf.cast(step, tf.float32), config.epochs * epoch
    if config.staircase:
        t = tf.floor(t / epoch) * epoch
    share = {
        "exponential": lambda: config.rate ** (t / epoch),
        "natural_exp": lambda: tf.exp(-config.rate * t / epoch),
        "inverse_time": lambda: 1 / (1 + config.rate * t / epoch),
        "polynomial": lambda: 0.99 * (1 - t / total) ** config.rate + 0.01,
        "wsd": lambda: tf.minimum(1.0, (total - t) / (config.cooldown * total)),
    }
    return config.lr * share[config.decay]()


def quadratic(config):
    import tensorflow as tf

    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        step = v1.train.get_or_create_global_step()
        matrix = v1.Variable(tf.random.normal([config.size] * 2, stddev=1e9, seed=config.seed))
        rate, loss = rate_at(config, step, 100), tf.nn.l2_loss(matrix)
        update = v1.train.GradientDescentOptimizer(rate).minimize(loss, step)
        session.run(v1.global_variables_initializer())
        return [session.run([rate, loss, update])[:2] for _ in range(config.epochs * 100)], {}


def fashion(folder):
    def read(name, offset):
        raw = gzip.decompress(Path(folder, f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=offset)

    x, y = read("images-idx3", 16).reshape(-1, 28, 28, 1), read("labels-idx1", 8)
    return (x[:10_000], y[:10_000]), (x[10_000:12_000], y[10_000:12_000])


def network(workload):
    import keras
    from keras import layers

    stack = [keras.Input((28, 28, 1)), layers.Rescaling(1 / 255)]
    for _ in range(2 if workload == "cnn" else 0):
        stack += [layers.Conv2D(32, 5), layers.MaxPool2D(), layers.ReLU()]
    dense = layers.Dense(250, "relu"), layers.Dense(150, "relu"), layers.Dense(10)
    return keras.Sequential([*stack, layers.Flatten(), *dense])


def fit(config):
    import keras

    class Schedule(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return rate_at(config, step, 100)

    keras.utils.set_random_seed(config.seed)
    if config.factory:
        file, name = config.factory.split(":")
        task = runpy.run_path(file)[name](*filter(None, [config.data]))
        model, train, validation = task.model, task.train, task.validation
    else:
        model, (train, validation) = network(config.workload), fashion(config.data)
    data = {"x": train(0, 100)} if callable(train) else {"x": train[0], "y": train[1]}
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    how = {"steps_per_execution": config.per_call, "jit_compile": config.xla}
    if model.compiled:
        model.compile(type(model.optimizer)(Schedule()), model.loss, **how)
    else:
        model.compile(keras.optimizers.SGD(Schedule()), loss, metrics=["accuracy"], **how)
    means = []
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: means.append(logs["loss"])
    )
    options = {"batch_size": config.batch_size, "epochs": config.epochs, "callbacks": [note]}
    history = model.fit(**data, validation_data=validation, verbose=0, **options).history
    # Keras reports each epoch's running mean, from which the losses of the calls follow.
    calls = 100 // config.per_call
    losses = np.diff(np.reshape(means, (-1, calls)) * np.arange(1, calls + 1), prepend=0).ravel()
    rates = rate_at(config, config.per_call * np.arange(len(losses)), 100).numpy()
    validated = {name: values for name, values in history.items() if name.startswith("val_")}
    return list(zip(rates, losses, strict=True)), validated


@hydra.main(None, "peer", version_base="1.3")
def main(config):
    import tensorflow as tf
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    tf.config.threading.set_intra_op_parallelism_threads(config.threads)
    rows, curves = quadratic(config) if config.workload == "quadratic" else fit(config)
    file = Path(HydraConfig.get().runtime.output_dir, "metrics.csv")
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([("learning_rate", "train_loss"), *rows])
    curves["learning_rate"], curves["train_loss"] = zip(*rows, strict=True)
    client, now = MlflowClient(URI), int(time.time() * 1000)
    run = client.create_run("0").info.run_id
    points = [Metric(k, float(v), now, i) for k, c in curves.items() for i, v in enumerate(c)]
    client.log_batch(run, points, [Param(key, str(value)) for key, value in config.items()])
    client.log_artifact(run, str(file))
    client.set_terminated(run)


if __name__ == "__main__":
    from mlflow import MlflowClient

    MlflowClient(URI).search_experiments()  # jobs that race to create the store crash
    main()
