"""What MLflow's runs are called, and which of them its prepared view shows."""

import json
from pathlib import Path

from running import SMALL, client, latest, pasted, rows, runs, sweep


def in_view():
    [experiment] = [each for each in client().search_experiments() if each.tags]
    view = json.loads(experiment.tags["mlflow.sharedViewState.lrsweep"])
    order = f"{view['orderByKey']} {'ASC' if view['orderByAsc'] else 'DESC'}"
    return client().search_runs([experiment.experiment_id], view["searchFilter"], order_by=[order])


def names():
    return {run.info.run_name.partition(" · ")[0] for run in runs()}


def test_diverged_runs_say_so_and_stay_out_of_the_view():
    sweep(SMALL, "decay=constant", "lr=0.01,0.1,50")
    assert names() == {"lr=0.01", "lr=0.1", "diverged: lr=50.0"}
    *trials, own = in_view()
    assert [run.data.params["lr"] for run in trials] == ["0.1", "0.01"]
    assert own.data.tags["lrsweep.kind"] == "sweep"


def test_a_reused_run_is_named_for_the_latest_sweep_unless_the_user_has_named_it():
    first = sweep(SMALL, "decay=constant", "lr=0.01,0.1").summary.set_index("lr").mlflow_run_id
    client().update_run(first[0.01], name="mine")
    sweep(SMALL, "decay=constant,linear", "lr=0.01,0.1")
    assert names() == {"mine", "constant lr=0.1", "linear lr=0.01", "linear lr=0.1"}


def test_ranked_by_the_best_epoch_the_view_has_that_order():
    result = sweep("workload=mlp", "decay=constant", "lr=0.03,0.3,0.6", "objective_at=best")
    *trials, _ = in_view()
    assert [run.info.run_id for run in trials] == list(result.summary.mlflow_run_id)
    assert trials[0].data.metrics["best_val_loss"] == result.best.best_objective


def test_runs_from_before_and_after_an_edit_differ_in_name_and_setting():
    for units in (1, 2):
        Path("task.py").write_text(
            "import keras, lrsweep, numpy as np\n"
            "def build():\n"
            f"    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense({units})])\n"
            "    return lrsweep.Task(model=model, loss='mse', train=(np.ones((9, 1)),) * 2)\n"
        )
        sweep("workload=custom", "workload.factory=task.py:build", "engine.compile=false")
    before, after = runs()
    assert before.info.run_name != after.info.run_name
    assert before.data.params["setting"] != after.data.params["setting"]


def test_a_run_s_command_gives_its_numbers_again(command):
    """Alone, a trial would take all the cores, and a convolution would round otherwise."""
    command("run", "-m", "grid=none", "workload=cnn", "epochs=1", "lr=0.1,0.2", "engine.workers=2")
    [run] = [run for run in runs() if run.data.params["lr"] == "0.1"]
    swept, printed = rows(latest() / "0"), run.data.tags["lrsweep.command"]
    assert f"engine.threads={run.data.tags['lrsweep.threads']}" in printed
    command(*pasted(printed), "engine.reuse=false")
    assert rows(latest() / "0").equals(swept)


def test_a_search_s_own_run_has_its_answer_and_a_command_that_gives_it_again(command):
    output = command("tune", "workload=mlp", "workload.dense=[8]", "epochs=3", "budget=4")
    [own] = runs(kind="sweep")
    [answer] = [line for line in output.splitlines() if line.startswith("Use ")]
    assert answer in own.data.tags["mlflow.note.content"]
    assert {run.data.tags["lrsweep.purpose"] for run in in_view()} == {"search", "report"}
    assert answer in command(*pasted(own.data.tags["lrsweep.command"]))
    [code] = [line for line in output.splitlines() if line.startswith("Code ")]
    assert command(*pasted(code.removeprefix("Code"))) == command("export", latest())
