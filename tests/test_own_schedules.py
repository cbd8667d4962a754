"""`decay=custom` and `decay=compiled`."""

import runpy

import keras
import numpy as np
import pytest

import lrsweep
from building import settings
from lrsweep.errors import InputError
from lrsweep.trials.custom_schedule import CustomSchedule
from running import SMALL, TASKS, rows, sweep

ZOO = runpy.run_path(str(TASKS / "zoo.py"))


def rates_of(name, **values):
    chosen = settings(decay="custom", decay__function=f"zoo.py:{name}", **values)
    return CustomSchedule(chosen, TASKS).rates(steps_per_epoch=3)


@pytest.mark.parametrize("name", ["step_decay", "by_epoch_alone", "callback"])
def test_a_function_of_the_epoch_runs_as_under_keras_s_callback(here, name):
    callback = ZOO[name]
    if name != "callback":
        callback = keras.callbacks.LearningRateScheduler(callback)
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.3), "mse")
    callback.set_model(model)
    expected = []
    for epoch in range(5):
        callback.on_epoch_begin(epoch)
        expected += [model.optimizer.learning_rate.numpy()] * 3
    np.testing.assert_array_equal(rates_of(name, lr=0.3), expected)
    np.testing.assert_array_equal(rates_of(name, lr=0.3, warmup=4)[4:], expected[4:])


def test_a_function_of_the_step_starts_after_the_warm_up(here):
    assert rates_of("halving", warmup=3)[[0, 3, 9]] == pytest.approx([0.2 / 3, 0.2, 0.2 * 0.5**0.5])
    assert rates_of("keras_schedule", warmup=2)[[2, 6]] == pytest.approx([0.1, 0.05])
    assert rates_of("triangle", lr=3.0)[[0, 5]] == pytest.approx([3, 2])
    with pytest.raises(InputError, match="that is a ndarray"):
        rates_of("X")


def test_each_function_is_a_contender_and_those_that_take_lr_are_swept_over_it(zoo):
    functions = "decay.function=zoo.py:halving,zoo.py:triangle"
    result = sweep(SMALL, "decay=custom", functions, "lr=0.1,0.3", "epochs=1")
    first_rates = {
        (row["decay.function"], rows(row.dir).learning_rate[0])
        for _, row in result.summary.iterrows()
    }
    assert first_rates == {
        ("zoo.py:halving", 0.2),
        ("zoo.py:triangle", 0.1),
        ("zoo.py:triangle", 0.3),
    }
    assert result.summary[result.summary["decay.function"] == "zoo.py:halving"].lr.isna().all()
    assert sorted(result.contenders.contender) == ["zoo.py:halving", "zoo.py:triangle"]
    with pytest.raises(InputError, match=r"lr=0.3 has no effect: zoo.py:halving has no parameter"):
        sweep(SMALL, "decay=custom", "decay.function=zoo.py:halving", "lr=0.3")


def test_the_compiled_rate_or_schedule_is_applied_as_it_is(zoo):
    options = *zoo("compiled"), "decay=compiled", "epochs=3", "workload.args.schedule=false,true"
    result = sweep(*options)
    constant, cosine = (rows(result.dir / job).learning_rate for job in "01")
    assert set(constant) == {0.003}
    schedule = keras.optimizers.schedules.CosineDecay(0.02, 30)
    np.testing.assert_allclose(cosine, [schedule(step) for step in range(36)], 1e-6, 1e-9)
    np.testing.assert_allclose(
        lrsweep.load_schedule(result.dir / "1", epochs=6).rates[::2], cosine, 1e-6
    )
    with pytest.raises(InputError, match="decay=compiled needs a model of your own, compiled"):
        sweep(*zoo("plain"), "decay=compiled")
