"""`decay=plateau`: Keras's rule, on a tree that grows as the trials part."""

import signal

import keras
import numpy as np
import pytest

import lrsweep
from building import rates, settings
from lrsweep.errors import InputError
from lrsweep.trials.history import History
from lrsweep.trials.reactive import Rule
from running import SLOW, SMALL, latest, metrics_files, rows, snapshots, summary, sweep, until


def by_keras(values, lr, monitor="val_loss", **options):
    """The rate of each epoch under the real callback."""
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(lr), "mse")
    mode = "max" if "accuracy" in monitor else "min"
    callback = keras.callbacks.ReduceLROnPlateau(monitor, mode=mode, **options)
    callback.set_model(model)
    callback.on_train_begin()
    found = []
    for epoch, value in enumerate(values):
        found.append(model.optimizer.learning_rate.numpy())
        callback.on_epoch_end(epoch, {monitor: float(value)})
    return np.float32(found)


@pytest.mark.parametrize("seed", range(24))
def test_its_rates_are_those_of_keras_s_callback(seed):
    random = np.random.default_rng(seed)
    monitor = ("val_loss", "val_accuracy")[seed % 2]
    values = np.float32(np.round(1 + np.cumsum(random.normal(0, 0.02, 40)), 2))  # with ties
    options = {
        "patience": seed % 4,
        "min_delta": [0, 1e-4, 0.01][seed % 3],
        "min_lr": [0.0, 0.004][seed // 12],
    }
    ours = {f"decay__{key}": value for key, value in options.items()}
    ours |= {"decay": "plateau", "decay__rate": 0.6, "decay__monitor": monitor, "epochs": 40}
    history = History(validation=tuple({monitor: float(value)} for value in values))
    found = Rule.of(settings(**ours), 1, [monitor]).rates(rates(1, **ours), history)
    np.testing.assert_array_equal(found, by_keras(values, 0.1, monitor, factor=0.6, **options))
    assert found[-1] < found[0]


def test_it_waits_for_the_warm_up_and_can_follow_the_training_loss():
    ours = {"decay": "plateau", "lr": 1.0, "warmup": 4, "epochs": 6, "decay__rate": 0.5}
    ours |= {"decay__patience": 1, "decay__monitor": "loss"}
    history = History(losses=np.float32([1, 1, 9, 9, 5, 7, 7, 4, 6, 6]))
    found = Rule.of(settings(**ours), 2, []).rates(rates(2, **ours), history)
    assert list(found) == [0.25, 0.5, 0.75, 1, 1, 1, 1, 1, 1, 1, 0.5, 0.5]


def test_it_needs_a_metric_to_follow():
    with pytest.raises(InputError, match=r"decay.monitor=val_loss: .* Use one of train_loss."):
        sweep(SMALL, "decay=plateau")


@pytest.mark.parametrize("factory", ["noisy", "augmented_outside"])
def test_shared_alone_and_reused_it_gives_the_same_bytes(zoo, factory, capsys):
    common = *zoo(factory), "lr=0.5", "epochs=14"
    own = "decay.rate=0.5", "decay.min_delta=0.02"
    tree = sweep(*common, *own, "decay=plateau,constant", "decay.patience=1,2,99")
    is_shared = "504 steps saved by sharing" in capsys.readouterr().out
    assert is_shared == (factory == "noisy")
    assert snapshots() == []
    files = metrics_files(tree.dir)
    assert files["2"] == files["3"] != files["1"] != files["0"]
    for job, patience in (("0", 1), ("1", 2)):
        table = rows(tree.dir / job)
        expected = by_keras(
            table.val_loss.dropna(), 0.5, factor=0.5, min_delta=0.02, patience=patience
        )
        np.testing.assert_array_equal(np.float32(table.learning_rate), np.repeat(expected, 12))
    np.testing.assert_array_equal(
        lrsweep.load_schedule(tree.dir / "1").rates, np.repeat(expected, 12)
    )

    single = *common, *own, "decay=plateau", "decay.patience=2"
    again, alone = sweep(*single), sweep(*single, "engine.reuse=false")
    assert (again.best.reused, alone.best.reused) == (True, False)
    assert metrics_files(again.dir)["0"] == metrics_files(alone.dir)["0"] == files["1"]


def test_it_resumes_after_its_rate_has_fallen(zoo, processes, capsys):
    options = *zoo("noisy"), "decay=plateau", "decay.rate=0.99", "decay.patience=1", "epochs=100"
    options += ("decay.min_delta=0.05",)
    driver = processes.sweep(*options, env=SLOW)
    until(snapshots)
    driver.send_signal(signal.SIGINT)
    driver.finish(130)
    assert list(summary().status) == ["interrupted"]
    assert rows(latest() / "0").learning_rate.iloc[-1] < 0.1
    resumed = sweep(*options)
    assert "1 trial resumed from a snapshot" in capsys.readouterr().out
    sweep(*options, "engine.reuse=false")
    assert metrics_files(latest()) == metrics_files(resumed.dir)
