"""The code that `lrsweep export` prints, run as it is."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import lrsweep
from building import saved, settings
from lrsweep.schedules.families import FAMILIES
from lrsweep.schedules.outline import Outline
from running import SMALL, rows, sweep

FIXED = sorted(set(FAMILIES) - {"custom", "compiled", "plateau"})


def job_of(home, **values):
    chosen = settings(**{"lr": 0.1, "epochs": 30} | values)
    return saved(home / "sweep", 0, chosen, np.ones(chosen["epochs"] * 10, np.float32))


@pytest.fixture
def exported(command):
    def run(folder, library):
        pytest.importorskip(library, reason="needs the dependency group `export`")
        code = command("export", folder, "--to", library)
        assert "import lrsweep" not in code
        exec(code, names := {"__name__": "pasted"})
        return names

    return run


def rates_of(names, steps):
    """Five steps past the end, too."""
    if "tuned_schedule" in names:
        return names["tuned_schedule"](steps)(np.arange(steps + 5))
    schedule = names["TunedSchedule"](steps)
    each = tf.function(lambda k: tf.map_fn(schedule, k, fn_output_signature=tf.float32))
    return each(tf.range(steps + 5, dtype=tf.int64)).numpy()


@pytest.mark.parametrize("library", ["keras", "optax"])
@pytest.mark.parametrize("staircase", [False, True])
def test_each_family_s_code_is_short_and_within_a_thousandth_of_the_peak(
    home, exported, staircase, library
):
    for family in FIXED:
        job = job_of(home, decay=family, warmup="10%", decay__staircase=staircase)
        names = exported(job, library)
        assert len(names["KNOTS"]) < 130
        for rates in (rows(job).learning_rate, lrsweep.load_schedule(job, epochs=90).rates):
            expected = np.pad(rates, (0, 5), "edge")
            found = rates_of(names, len(rates))
            np.testing.assert_allclose(found, expected, 0, 1e-4, err_msg=family)


@given(st.lists(st.sampled_from([0, 1e-6, 0.1, 0.1, 0.1001, 0.5, 1]), min_size=1, max_size=30))
def test_any_rates_survive_their_outline(rates):
    rates = np.array(rates, np.float32)
    whole = Outline.whole(rates)
    np.testing.assert_array_equal(whole.stretched(len(rates)), rates)
    np.testing.assert_array_equal(whole.stretched(7 * len(rates))[::7], rates)
    simple = whole.simplified().stretched(len(rates))
    np.testing.assert_allclose(simple, rates, 0, 0.001 * rates.max())


def test_another_length_stretches_the_same_curve(home):
    job = job_of(home, decay="exponential", decay__rate=0.5, epochs=5)
    longer = lrsweep.load_schedule(job, epochs=50).rates
    np.testing.assert_allclose(longer[:491], 0.1 * 0.5 ** (np.arange(491) / 100), 1e-3)
    assert longer[-1] == pytest.approx(rows(job).learning_rate.iloc[-1])

    job = job_of(home, decay="exponential", decay__rate=0.5, decay__staircase=True, epochs=3)
    stairs = lrsweep.load_schedule(job, steps_per_epoch=70).rates
    np.testing.assert_allclose(stairs, np.repeat([0.1, 0.05, 0.025], 70), 1e-6)


def test_a_custom_schedule_keeps_its_rates_when_its_file_changes():
    Path("own.py").write_text("def rate(t):\n    return 0.1 + 1e3 * (t > 400)\n")
    Path("calm.py").write_text("def rate(t):\n    return 0.1\n")
    result = sweep(SMALL, "decay=custom", "decay.function=calm.py:rate,own.py:rate")
    Path("calm.py").write_text("def rate(t):\n    return 0.7\n")
    assert set(lrsweep.load_schedule(result.dir / "0", epochs=9).rates) == {np.float32(0.1)}
    with pytest.raises(lrsweep.InputError, match="is diverged, so its rates are not all known"):
        lrsweep.load_schedule(result.dir / "1")


def descend(optimizer, steps=20):
    weight = keras.Variable([1.0, -2.0, 0.5])
    for _ in range(steps):
        optimizer.apply([weight * 1.0], [weight])
    return weight.numpy()


@pytest.mark.parametrize(
    "values",
    [
        {"optimizer": "sgd"},
        {"optimizer": "momentum", "optimizer__nesterov": True, "decay": "constant"},
        {"optimizer": "adam", "optimizer__beta_2": 0.9},
        {"optimizer": "adamw", "optimizer__weight_decay": 0.3},
        *(
            {"optimizer": name, "optimizer__weight_decay": None, "optimizer__momentum": None}
            for name in ("rmsprop", "adamax", "adagrad", "adadelta", "lamb", "lion")
        ),
    ],
    ids=lambda values: values["optimizer"],
)
def test_optax_takes_the_steps_that_keras_takes(home, exported, values):
    job = job_of(home, **{"decay": "linear", "lr": 0.03} | values)
    optimizer = exported(job, "optax")["tuned_optimizer"](total_steps=20)
    start = weight = np.float32([1, -2, 0.5])
    state = optimizer.init(weight)
    for _ in range(20):
        updates, state = optimizer.update(weight, state, weight)
        weight = weight + updates
    expected = descend(exported(job, "keras")["tuned_optimizer"](None, total_steps=20))
    np.testing.assert_allclose(weight - start, expected - start, 2e-3)


@pytest.mark.parametrize("library", ["torch", "optax"])
def test_what_does_not_carry_over_is_said(home, command, library):
    job = job_of(home, optimizer="adamw", optimizer__clipnorm=2.0, optimizer__exclude=["bias"])
    assert "# Not carried over from Keras: clipnorm=2.0, exclude=['bias']." in command(
        "export", job, "--to", library
    )
    code = command("export", job_of(home, optimizer="ftrl"), "--to", library)
    assert "# Tuned for Keras's Ftrl(" in code
    assert "tuned_optimizer" not in compile(code, "pasted", "exec").co_names


@pytest.mark.parametrize(
    "optimizer",
    ["optimizer=adamw optimizer.weight_decay=0.5 optimizer.exclude=[bias]", "optimizer=compiled"],
)
def test_fit_with_the_keras_code_reaches_the_leader_s_loss(exported, command, optimizer):
    Path("task.py").write_text(
        "import keras, lrsweep, numpy as np\n"
        "def build():\n"
        "    layer = keras.layers.Dense(1, kernel_initializer='ones', bias_initializer='ones')\n"
        "    model = keras.Sequential([keras.Input((1,)), layer])\n"
        "    model.compile(keras.optimizers.RMSprop(rho=0.8), 'mse')\n"
        "    x = np.linspace(-1, 1, 40)[:, None]\n"
        "    data = x, 3 * x + 4\n"
        "    return lrsweep.Task(model=model, train=data, validation=data, shuffle=False)\n"
    )
    task = "workload=custom", "workload.factory=task.py:build", "batch_size=8"
    result = sweep(*task, *optimizer.split(), "decay=wsd", "warmup=5", "lr=0.01,0.1")
    exec(Path("task.py").read_text(), user := {})
    model, data = user["build"]().model, user["build"]().train
    model.compile(exported(result.dir, "keras")["tuned_optimizer"](model), "mse")
    model.fit(*data, batch_size=8, epochs=5, shuffle=False, verbose=0)
    assert model.evaluate(*data, verbose=0) == pytest.approx(result.best.val_loss, rel=1e-4)
    model.save("model.keras")
    assert keras.saving.load_model("model.keras").optimizer.learning_rate > 0
    if optimizer == "optimizer=compiled":
        assert "RMSprop(model.parameters(), lr=max(RATES), alpha=0.8, eps=1e-07" in command(
            "export", result.dir, "--to", "torch"
        )


def test_a_sweep_without_one_leader_is_refused(home, command):
    assert "holds no trials" in command("export", "nowhere", status=2)
    for job, epochs in enumerate((1, 2)):
        saved(home / "sweep", job, settings(epochs=epochs), np.ones(10 * epochs, np.float32))
    assert "several studies. Name the leader of one:\n  sweep/0" in command(
        "export", "sweep", status=2
    )
    header = "step,epoch,learning_rate,train_loss\n"
    for text in ("", "a;b\n0;1\n", f"{header}0,0,0.1,1\n", header + "0,0,#N/A!,1\n" * 10):
        (home / "sweep/0/metrics.csv").write_text(text)
        assert "metrics.csv is damaged" in command("export", "sweep/0", status=2)


def test_list_has_each_sweep_s_verdict_newest_first(home, command):
    assert "There are no sweeps" in command("list")
    for name, day in {"old": 1, "new": 2, "broken": 3}.items():
        for job, family in enumerate(["cosine", "linear"][:: (-1) ** day]):
            losses, launched = np.full(50, job + 1, np.float32), f"2026-05-0{day} 12:00:00"
            saved(home / "multirun" / name, job, settings(decay=family), losses, launched=launched)
    for record in home.glob("multirun/broken/*/trial.json"):
        record.write_text("{")
    *warnings, new, _, new_verdict, _, old, _, old_verdict = command("list").strip().splitlines()
    assert ["is damaged" in warning for warning in warnings] == [True, True]
    assert new == "2026-05-02 12:00:00  multirun/new  2 trials"
    assert old == "2026-05-01 12:00:00  multirun/old  2 trials"
    assert new_verdict.startswith("  cosine leads on one seed")
    assert old_verdict.startswith("  linear leads on one seed")
