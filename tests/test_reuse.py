import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import psutil
import pytest

import lrsweep
from building import job
from lrsweep import digests
from lrsweep.config.origin import Origin
from lrsweep.errors import InputError
from lrsweep.store.records import Record
from lrsweep.sweeps.sweep import Sweep
from lrsweep.trials import prober
from running import (
    PROGRAMS,
    ROOT,
    SMALL,
    client,
    latest,
    metrics_files,
    runs,
    snapshots,
    summary,
    sweep,
)

FACTORY = """
import json, keras, lrsweep, numpy as np, tensorflow as tf
from parts import helper

def build():
    dropout = json.load(open("options.json"))["dropout"]
    layers = keras.layers.Dense(4, helper.KIND), keras.layers.Dropout(dropout)
    model = keras.Sequential([keras.Input((2,)), *layers, keras.layers.Dense(1)])
    layers[0].set_weights([np.load("kernel.npy"), np.zeros(4)])
    table = np.loadtxt("table.txt")

    def lines(seed, batch_size):
        numbers = tf.data.TextLineDataset("streamed.txt").map(tf.strings.to_number)
        return numbers.map(lambda n: ([n, -n], [n])).batch(batch_size)

    splits = {"train": lines, "validation": (table[:, :2], table[:, 2:])}
    return lrsweep.Task(model=model, loss="mse", files=["streamed.txt"], **splits)
"""
OWN = (
    "workload=custom",
    "workload.factory=code/factory.py:build",
    "batch_size=4",
    "epochs=2",
    "seed=1",
)


@pytest.fixture
def project(home):
    (home / "code/parts").mkdir(parents=True)  # a package without __init__.py
    (home / "code/factory.py").write_text(FACTORY)
    (home / "code/parts/helper.py").write_text('KIND = "tanh"\n')
    (home / "options.json").write_text('{"dropout": 0.1}')
    (home / "table.txt").write_text("1 2 3\n4 5 6\n")
    (home / "streamed.txt").write_text("0.1\n" * 20 + "0.5\n")
    np.save(home / "kernel.npy", np.ones((2, 4)))
    return home


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_running_again_trains_nothing_and_widening_trains_only_the_new(monkeypatch):
    first = sweep(SMALL, "lr=0.1,0.2")
    with monkeypatch.context() as patch:
        patch.delattr("lrsweep.workers.process.Worker._start")
        again = sweep(
            SMALL, "lr=0.1,0.2", "objective_at=best", "display_step=1", "engine.threads=2"
        )
    assert list(again.summary.reused) == [True, True]
    assert metrics_files(again.dir) == metrics_files(first.dir)
    assert len(list(again.dir.glob("*/evaluate_results*"))) == 2
    assert list(again.summary.mlflow_run_id) == list(first.summary.mlflow_run_id)
    for run in runs():
        assert len([tag for tag in run.data.tags if tag.startswith("lrsweep.sweep.")]) == 2

    wider = sweep(SMALL, "lr=0.1,0.2,0.05")
    assert dict(zip(wider.summary.lr, wider.summary.reused, strict=True)) == {
        0.1: 1,
        0.2: 1,
        0.05: 0,
    }
    assert len(runs()) == 3
    assert not sweep(SMALL, "lr=0.1", "engine.reuse=false").best.reused
    assert len(runs()) == 4


def test_growing_a_sweep_changes_its_threads_but_keeps_its_first_trial():
    lrsweep.sweep("grid=none", SMALL)
    grown = lrsweep.sweep("grid=none", SMALL, "seed=range(20)").summary
    assert list(grown[grown.reused].seed) == [0]


def test_a_change_retrains_and_the_plan_names_it_but_a_move_does_not(project, capsys):
    assert not sweep(*OWN).best.reused
    edit("streamed.txt", "0.5", "0.6")  # beyond the pipeline's first batches
    edit("options.json", "0.1", "0.2")
    assert not sweep(*OWN).best.reused
    assert "last trained: its training step and listed files." in capsys.readouterr().out
    assert len({run.data.params["task_version"] for run in runs()}) == 2

    edit("code/parts/helper.py", "\n", "  # a comment\n")
    Path("code/factory.py").rename("code/renamed.py")
    moved = sweep(*OWN, "workload.factory=code/renamed.py:build").best
    assert moved.reused
    assert client().get_run(moved.mlflow_run_id).data.metrics["val_loss"] == moved.val_loss


def test_seeds_batch_sizes_and_optimizers_share_a_task_version(zoo):
    axes = "seed=1,2", "batch_size=16,32", "optimizer=sgd,adam"
    result = sweep(*zoo("piped"), *axes, "epochs=1")
    assert len({Record.load(folder).fingerprint for folder in result.summary.dir}) == 8
    assert len({run.data.params["task_version"] for run in runs()}) == len(result.verdicts) == 1


def test_an_edit_to_any_file_of_the_training_changes_the_trial_ids(home, monkeypatch):
    package = shutil.copytree(ROOT / "src/lrsweep", home / "package")
    monkeypatch.setattr(digests, "files", lambda _: package)
    monkeypatch.setattr(prober, "versions", digests.versions.__wrapped__)
    first = job()

    def trial_id():
        with Sweep(Origin(home, home / "out"), first.engine, width=1) as planner:
            return planner.plan([first]).trials[0].id

    files = [*package.glob("training/**/*.py"), package / "data/tables/reader.py"]
    ids = {trial_id()}
    for file in files:
        file.write_text(file.read_text() + "# an edit\n")
        ids.add(trial_id())
    assert len(ids) == 1 + len(files) > 10
    (package / "report/page.py").write_text("")
    assert trial_id() in ids


def test_a_changed_data_file_retrains_a_built_in_network():
    x = np.random.default_rng(0).normal(size=(50, 2))
    reused = []
    for first in (0.5, 0.5, 0.6):
        x[0, 0] = first
        np.savez("data.npz", x=x, y=x[:, 1] > 0)
        reused.append(sweep("workload=mlp", "data=file", "data.path=data.npz").best.reused)
    assert reused == [False, True, False]


def test_a_generator_that_lists_no_files_retrains_and_says_why(zoo, capsys):
    assert [sweep(*zoo("unlisted"), "epochs=1").best.reused for _ in range(2)] == [False, False]
    assert "retrained at every launch, because it runs Python" in capsys.readouterr().out


def test_a_result_without_its_model_or_damaged_is_trained_again(home):
    options = "workload=mlp", "epochs=1"
    sweep(*options)
    assert [sweep(*options, "save_model=true").best.reused for _ in range(2)] == [False, True]
    assert (latest() / "0/model.keras").exists()
    [result] = home.glob("multirun/.store/results/*/*.npz")
    result.write_bytes(result.read_bytes()[:300])
    assert not sweep(*options).best.reused
    assert len(runs()) == 1


@pytest.mark.parametrize(("factory", "threads"), [("noisy", 1), ("piped", 2), ("eager_shuffle", 1)])
def test_forks_and_workers_change_no_byte(zoo, factory, threads, capsys):
    # Epochs have 12 or 13 steps, so all these forks fall inside one.
    common = *zoo(factory), "optimizer=adam", "decay=wsd", "engine.reuse=false"
    common += f"engine.threads={threads}", "engine.compile=auto"
    tree = sweep(*common, "decay.cooldown=5,31", "epochs=5,8", "engine.workers=2")
    assert "steps saved by sharing" in capsys.readouterr().out
    assert snapshots() == []
    one_worker = sweep(*common, "decay.cooldown=5,31", "epochs=5,8", "engine.workers=1")
    assert metrics_files(one_worker.dir) == metrics_files(tree.dir)
    for number, alone in {
        "0": ("decay.cooldown=5", "epochs=5"),
        "3": ("decay.cooldown=31", "epochs=8"),
    }.items():
        result = sweep(*common, *alone)
        assert metrics_files(result.dir)["0"] == metrics_files(tree.dir)[number]
        assert result.best.get("test_loss") == tree.summary.set_index("job").loc[int(number)].get(
            "test_loss"
        )


def test_a_built_in_network_does_not_remember_the_seed_before():
    together = sweep("workload=cnn", "seed=0,1", "epochs=1", "engine.workers=1")
    alone = sweep("workload=cnn", "seed=1", "epochs=1", "engine.reuse=false")
    assert metrics_files(alone.dir)["0"] == metrics_files(together.dir)["1"]


def test_replay_from_a_folder_or_a_run_id(project, command):
    best = sweep(*OWN, "lr=0.01").best
    before = sorted(project.rglob("*.csv"))
    for target in (best.dir, best.mlflow_run_id):
        output = command("replay", target)
        assert "matches exactly, over all 12 steps" in output
        assert "Warning" not in output
    assert "learning_rate by up to 100%" in command("replay", best.dir, "lr=0.02")
    edit("table.txt", "6", "7")
    output = command("replay", best.dir)
    assert "code, data or initial weights differ" in output
    assert "val_loss by up to" in output
    assert "train_loss by" not in output
    assert (sorted(project.rglob("*.csv")), len(runs())) == (before, 1)
    assert "not a job folder" in command("replay", best.dir.parent, status=2)
    assert "could not be fetched" in command("replay", "0" * 32, status=2)


def test_the_reproduce_folder_works_from_another_place(project, tmp_path):
    result = sweep(*OWN, f"workload.factory={project}/code/factory.py:build", "lr=0.01,0.02")
    expected = metrics_files(result.dir)
    away = shutil.copytree(result.dir / "reproduce", tmp_path / "far away")
    for data in ("options.json", "table.txt", "streamed.txt", "kernel.npy"):
        shutil.move(project / data, away)
    shutil.rmtree(project / "code")
    path = {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", away / "run.sh"], check=True, env=os.environ | path, cwd=tmp_path)
    assert metrics_files(latest(away)) == expected
    assert str(project) not in (away / "run.sh").read_text()
    assert "tensorflow==2." in (away / "requirements.txt").read_text()


def test_clean_removes_only_the_store(command):
    result = sweep(SMALL)
    assert "Freed" in command("clean")
    assert (result.dir / "0/metrics.csv").exists()
    again = sweep(SMALL).best
    assert (again.reused, again.mlflow_run_id) == (False, result.best.mlflow_run_id)
    assert client().get_run(again.mlflow_run_id).info.status == "FINISHED"


def test_a_store_of_another_format_is_left_alone(home):
    sweep(SMALL)
    assert (home / "multirun/.store/format").read_text() == "2"
    (home / "multirun/.store/format").write_text("3")
    with pytest.raises(InputError, match="has format 3"):
        sweep(SMALL)


def test_a_folder_that_is_named_twice_loses_nothing(home):
    first = metrics_files(sweep(SMALL, "lr=0.1,0.2", "hydra.sweep.dir=out").dir)
    sweep(SMALL, "lr=0.3", "hydra.sweep.dir=out")
    assert list(summary(home / "out").lr) == [0.3]
    assert list(metrics_files(home / "out")) == ["0"]
    assert metrics_files(next(home.glob("out/.earlier/*"))) == first


def test_no_worker_outlives_a_sweep_in_a_notebook():
    sweep(SMALL, "lr=0.1,0.2")
    assert [worker for child in psutil.Process().children() for worker in child.children()] == []


def test_data_that_changes_in_the_middle_is_never_stored(project):
    meddling = """def lines(seed, batch_size):
        if seed:  # not while it is probed
            open("streamed.txt", "a").write("0.9" + chr(10))"""
    edit("code/factory.py", "def lines(seed, batch_size):", meddling)
    result = sweep(*OWN)
    assert "streamed.txt changed during the sweep" in (result.dir / "0/error.txt").read_text()
    assert list(project.glob("multirun/.store/results/*/*")) == []


def test_an_edited_schedule_is_another_trial_in_a_joint_report(zoo, command):
    options = SMALL, "decay=custom", "decay.function=zoo.py:halving", "epochs=1"
    before = sweep(*options)
    edit("zoo.py", "0.2 * 0.5 **", "0.1 * 0.5 **")
    command("report", before.dir, sweep(*options).dir)
    assert len(set(summary().train_loss)) == 2


def test_a_refused_launch_leaves_an_earlier_one_s_config(command, home):
    command("run", SMALL, "lr=0.2", "hydra.run.dir=out")
    command("run", SMALL, "lr=0", "hydra.run.dir=out", status=2)
    assert "lr: 0.2\n" in (home / "out/.hydra/config.yaml").read_text()


def test_a_truncated_model_is_trained_again(home):
    options = "workload=mlp", "epochs=1", "save_model=true"
    sweep(*options)
    [model] = home.glob("multirun/.store/results/*/*.keras")
    model.write_bytes(model.read_bytes()[:-100])
    best = sweep(*options).best
    assert not best.reused
    assert zipfile.ZipFile(best.dir / "model.keras").testzip() is None


def test_an_empty_format_file_is_written_anew(home, command):
    sweep(SMALL)
    (marker := home / "multirun/.store/format").write_text("")
    assert sweep(SMALL).best.reused
    assert marker.read_text().isdigit()
    marker.write_text("")
    assert "Freed" in command("clean")
