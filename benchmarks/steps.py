"""One training step on one thread, against this machine's limits: python benchmarks/steps.py"""

import tempfile
import timeit
from dataclasses import asdict
from pathlib import Path

import numpy as np
import tensorflow as tf

from lrsweep.config import schema, settings
from lrsweep.data import datasets
from lrsweep.engine.requests import Hardware
from lrsweep.training import devices, networks
from lrsweep.training.quadratic import QuadraticTrainer
from lrsweep.training.runtime import Runtime
from timing import FASHION

RATES = np.full(200, 0.01, np.float32)


def best(call):
    call()
    return min(timeit.repeat(call, number=1, repeat=3))


def step_seconds(trainer):
    trainer.restore(0, 0, None)
    return best(lambda: trainer.advance(0, RATES)) / len(RATES)


def operations(model):
    """Of a batch of 100: a product forwards and two backwards, but only one in the first layer."""
    layers = [layer for layer in model.layers if hasattr(layer, "kernel")]
    each = [np.prod(layer.kernel.shape) * np.prod(layer.output.shape[1:-1]) for layer in layers]
    return 2 * 100 * (3 * sum(each) - each[0])


if __name__ == "__main__":
    devices.take(Hardware("cpu", threads=1), slot=0)
    square, matrix = tf.ones((2048, 2048)), np.ones(9000**2, np.float32)
    peak = 2 * 2048**3 / best(lambda: square @ square)
    print(f"A large matrix product: {peak / 1e9:.0f} GFLOP/s")
    streaming = best(lambda: np.multiply(matrix, 1.0, out=matrix))
    print(f"Scaling the quadratic's matrix once, through memory: {streaming * 1e3:.1f} ms")

    config = asdict(schema.Config())
    config["optimizer"]["name"] = "sgd"
    seconds = step_seconds(QuadraticTrainer(settings.effective(config), on_gpu=False))
    print(f"quadratic: {seconds * 1e3:.2f} ms a step, {streaming / seconds:.1f}x memory's limit")
    config["data"] |= {"name": "fashion_mnist", "path": FASHION, "train": 10_000}
    for config["workload"]["name"] in ("mlp", "cnn"):
        with tempfile.TemporaryDirectory() as cache:
            chosen = settings.effective(config)
            dataset = datasets.Datasets(Path(), Path(cache)).get(chosen)
            trainer = networks.trainer(chosen, dataset.folder, Runtime())
            seconds = step_seconds(trainer)
        share = operations(trainer.program.model) / seconds / peak
        print(f"{chosen['workload']}: {seconds * 1e3:.2f} ms a step, {share:.0%} of its rate")
