"""The peer of timed.py: Optuna's TPE driving Keras's `fit`, with a process on every core.

It searches the table's space on one seed, validates once at the end, and tracks nothing.
Its arguments are the task and `steps_per_execution`.
"""

import multiprocessing
import os
import runpy
import sys
from functools import cache

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from timed import TIMED

from tables import FAMILIES

TRIALS = 48


def schedule(family, warmup, lr, steps):
    import keras
    from keras import ops

    class Schedule(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            step, rising = ops.cast(step, "float32"), round(warmup * steps)
            done = (step - rising) / (steps - rising)
            cooldown = float(family.get("decay.cooldown", "100%")[:-1]) / 100
            share = {
                "constant": 1.0,
                "wsd": ops.minimum(1.0, (steps - step) / (cooldown * steps)),
                "linear": 1 - done,
                "cosine": (1 + ops.cos(3.14159265 * done)) / 2,
            }[family["decay"]]
            return lr * ops.where(step < rising, (step + 1) / max(rising, 1), share)

    return Schedule()


@cache
def factory(name):
    return runpy.run_path(str(TIMED[name][0]))[name]


def objective(trial, name, per_call):
    import keras

    _, setup = TIMED[name]
    family = FAMILIES[trial.suggest_categorical("family", list(range(len(FAMILIES))))]
    warmup = trial.suggest_categorical("warmup", [0, 0.1, 0.3])
    lr = trial.suggest_float("lr", setup.rates[0], setup.rates[-1], log=True)
    keras.utils.set_random_seed(0)
    task = factory(name)()
    rates = schedule(family, warmup, lr, setup.epochs * len(task.train[0]) // 32)
    optimizer = {
        "sgd": lambda: keras.optimizers.SGD(rates),
        "momentum": lambda: keras.optimizers.SGD(rates, momentum=0.9),
        "adam": lambda: keras.optimizers.Adam(rates),
    }[setup.optimizer]()
    task.model.compile(optimizer, task.loss or task.model.loss, steps_per_execution=per_call)
    task.model.fit(*task.train, batch_size=32, epochs=setup.epochs, verbose=0)
    return task.model.evaluate(*task.validation, verbose=0)


def study():
    storage = JournalStorage(JournalFileBackend("journal.log"))
    return optuna.create_study(storage=storage, study_name="peer", load_if_exists=True)


def work(name, per_call, trials):
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    study().optimize(lambda trial: objective(trial, name, per_call), trials)


if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    search = study()
    with multiprocessing.Pool(cores) as pool:
        pool.starmap(work, [(sys.argv[1], int(sys.argv[2]), TRIALS // cores)] * cores)
    print(search.best_params, search.best_value)
