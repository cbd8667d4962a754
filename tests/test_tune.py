"""`lrsweep tune` on real training."""

import signal

import keras
import numpy as np
import pytest

import lrsweep
from lrsweep.errors import InputError
from running import SMALL, latest, pasted, runs, summary, sweep, until

QUICK = "batch_size=8", "epochs=8", "engine.threads=1"


def answer(output):
    lines = output.splitlines()
    start = next(at for at, line in enumerate(lines) if line.startswith(("Use ", "Keep ")))
    return lines[start : next(at for at, line in enumerate(lines) if line.startswith("Spent"))]


def test_one_command_gives_an_answer_that_an_interruption_does_not_change(zoo, command, processes):
    options = "tune", "zoo.py:noisy", *QUICK, "budget=16", "baseline={decay:constant,lr:0.001}"
    driver = processes.start("lrsweep", *options, "engine.workers=1")
    until(lambda: "Rate:" in driver.output)
    driver.send_signal(signal.SIGINT)
    driver.finish(130)
    output = command(*options)
    table, folder = summary(), latest()
    assert table.reused.any()
    assert answer(command(*options, "engine.reuse=false", "engine.workers=1")) == answer(output)
    assert answer(command("report", folder)) == answer(output)

    assert "Gain over that baseline" in output
    assert "of 16 trials left; best so far:" in output
    assert set(table.purpose) == {"range", "search", "confirm"}
    assert list(table.test_loss.notna()) == list(table.purpose == "confirm")
    tested = {run.data.tags["lrsweep.purpose"] for run in runs() if "test_loss" in run.data.metrics}
    assert tested == {"confirm"}

    # The overrides of the answer, as printed, are the setting that was confirmed.
    confirmed = table[table.purpose == "confirm"].iloc[0]
    command("run", *zoo("noisy"), *QUICK, *answer(output)[0].split()[1:], f"seed={confirmed.seed}")
    assert (summary().reused[0], summary().val_loss[0]) == (True, confirmed.val_loss)


def test_from_python_a_list_limits_the_search_and_a_value_is_fixed():
    x = np.linspace(-1, 1, 50, dtype="float32")[:, None]

    def line():
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
        return lrsweep.Task(model=model, loss="mse", train=(x, 2 * x), validation=(x, 2 * x))

    result = lrsweep.tune(task=line, budget=6, lr=[0.003, 0.03, 0.3], decay="linear", warmup=0)
    assert set(result.summary.lr) <= {0.003, 0.03, 0.3}
    assert set(zip(result.summary.decay, result.summary.warmup, strict=True)) == {("linear", 0)}
    assert result.best.lr == 0.3
    assert "Unconfirmed" in next(iter(result.verdicts.values()))
    assert "A better rate may lie beyond" in next(iter(result.verdicts.values()))
    with pytest.raises(InputError, match="no trials with that epochs"):
        lrsweep.tune(result.dir, task=line, epochs=7)


def test_it_carries_on_from_a_grid_as_the_grid_says(zoo, command, home):
    axes = "decay=constant,cosine", "lr=0.01,0.03", "epochs=2,4"
    output = command("run", "-m", "grid=none", *zoo("plain"), *axes)
    assert "The best lr of constant by epochs: 0.03 at 2 (the highest tried), 0.03 at 4" in output
    [printed] = [line for line in output.splitlines() if line.startswith("  lrsweep")]
    grid = latest()
    assert "Add epochs=2 or epochs=4" in command("tune", grid, status=2)
    assert "Close the open edges: constant and cosine" in command(*pasted(printed), "dry_run=true")

    output = command(*pasted(printed), "budget=30")
    table = summary()
    assert list(table.purpose).count("grid") == 4
    assert set(table.epochs) == {2}
    for _, own in table[table.purpose != "confirm"].groupby("decay"):
        assert own.lr.min() < own.lr[own.val_loss.idxmin()] < own.lr.max()
    confirmed = table[table.purpose == "confirm"]
    assert set(confirmed.decay) == {"constant", "cosine"}
    assert confirmed.seed.min() >= 1000
    assert "fresh seeds" in output

    assert "no trials with that objective" in command(*pasted(printed), "direction=max", status=2)
    (home / "zoo.py").write_text((home / "zoo.py").read_text().replace("tanh", "relu"))
    assert "has changed since" in command(*pasted(printed), status=2)


def test_a_grid_over_epochs_shows_how_the_best_rate_moves(capsys):
    # Each step multiplies the quadratic by (1 - lr)^2, so the best rate is 1 at every length.
    sweep(SMALL, "workload.examples=300", "decay=constant", "lr=0.5,0.9,1.5", "epochs=1,4")
    said = "by epochs: 0.9 at 1, 0.9 at 4. Twice the length takes about 1 times the rate."
    assert said in capsys.readouterr().out
    assert said in (latest() / "report.html").read_text()


def test_a_dry_run_gives_the_plan_and_its_cost(command, home):
    output = command("tune", "workload=mlp", "epochs=20", "budget=24", "dry_run=true")
    assert "up to 24 x 260 steps, 6,240 in all" in output
    assert "a range test of 86 steps and short runs of 16 and 65 steps" in output
    assert "on at least 3 fresh seeds" in output
    assert not (home / "mlflow.db").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SMALL, "tune needs validation data"),
        ("workload=mlp data.validation=0", "tune needs validation data"),
        ("model.py", "as in model.py:build"),
        ("workload=mlp budget=0", "1 to 10,000 full-length trials"),
        ("workload=mlp budget=3days", "or a time"),
        ("workload=mlp epochs=5,10", "add compare=epochs"),
        ("workload=mlp decay=piecewise decay.values=[3,2,1]", "name it in baseline="),
        ("workload=mlp decay=cosine decay.cooldown=10%", "has no effect"),
        ("workload=mlp hydra/launcher=basic", "set engine.scheduler"),
        ("workload=mlp budget=1 optimizer=sgd,adam", "a trial for each of 2 groups"),
    ],
)
def test_what_cannot_be_tuned_is_refused(home, arguments, message):
    with pytest.raises(InputError, match=message):
        lrsweep.tune(*arguments.split())
    assert list(home.glob("multirun/2*")) == []


def test_a_compiled_model_is_measured_against_its_own_set_up_or_a_named_one(zoo, command):
    options = "tune", "zoo.py:compiled", *QUICK, "budget=24"
    assert "the baseline (compiled optimizer=compiled)" in command(*options, "dry_run=true")
    output = command(*options, "baseline={decay:plateau}")
    table = summary()
    today = table[table.decay == "plateau"]
    assert set(zip(today.optimizer, today.lr, today.purpose, strict=True)) == {
        ("compiled", 0.003, "confirm")
    }
    assert "for decay=plateau lr=0.003" in " ".join(answer(output))
    assert "Gain over that baseline" in output


def test_schedule_free_and_custom_functions_are_tuned_as_contenders(zoo, command):
    both = "optimizer=adam,schedule_free"
    assert "Search 18 shapes" in command("tune", "workload=mlp", both, "epochs=20", "dry_run=true")
    own = "tune", "workload=mlp", "decay=custom", "warmup=0"
    functions = "decay.function=zoo.py:step_decay,zoo.py:triangle"
    assert "(zoo.py:step_decay and zoo.py:triangle)" in command(*own, functions, "dry_run=true")
    assert "name it in baseline=" in command(*own, "decay.function=zoo.py:halving", status=2)
