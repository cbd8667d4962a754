import csv
import shlex
import shutil

import numpy as np
import psutil
import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

import lrsweep
from lrsweep.config import schema
from lrsweep.errors import InputError
from lrsweep.training.devices import gpu_for
from lrsweep.workers import sizing
from running import (
    LOGGED,
    ROOT,
    SMALL,
    client,
    curve,
    latest,
    metrics_files,
    rows,
    runs,
    summary,
    sweep,
)


def test_the_main_command_at_full_size(processes, home):
    arguments = "-m", "src.run", "-m", "decay=exponential,polynomial"
    output = processes.start("python", *arguments, env={"PYTHONPATH": str(ROOT)}).finish()
    assert output.startswith("Plan: 8 trials, 4,000 steps\n")
    assert "\x1b" not in output
    assert not any(noise in output for noise in ("WARNING", "INFO", "oneDNN", "Warning"))
    assert list(summary().status) == ["finished"] * 8
    for job in summary().job:
        table = rows(latest() / str(job))
        assert list(table) == ["step", "epoch", "learning_rate", "train_loss"]
        assert list(table.step) == list(range(500))
        assert table.train_loss[0] == pytest.approx(9000**2 * 1e18 / 2, rel=1e-3)
        closed_form = table.train_loss[0] * np.cumprod((1 - table.learning_rate) ** 2)
        np.testing.assert_allclose(table.train_loss[1:], closed_form[:-1], 1e-4)


def test_the_default_grid_leaves_the_contract_s_files_and_runs(command, home):
    result = lrsweep.sweep(SMALL)
    assert len(set(metrics_files(result.dir).values())) == len(runs()) == 16
    assert list(summary())[:4] == ["job", "status", "reused", "mlflow_run_id"]
    assert list(summary().train_loss) == sorted(summary().train_loss)

    job, table = result.dir / "3", rows(result.dir / "3")
    sheet = job / "evaluate_results(decay_rate=0.7,staircase=True).csv"
    assert sheet.read_bytes().startswith(
        b"train_step,learning_rate,train_step,train_loss\r\n1,0.1,1,"
    )
    assert list(csv.reader(sheet.read_text().splitlines()))[101][:3] == ["101", "0.07", "101"]
    assert yaml.safe_load((job / ".hydra/config.yaml").read_text())["decay"]["rate"] == 0.7

    run = client().get_run(summary().set_index("job").mlflow_run_id[3])
    assert run.info.status == "FINISHED"
    others = "lr=0.1 rate=0.7 staircase=true workload.size=32"
    assert run.info.run_name == f"exponential 0.7 stairs · {others} seed=0"
    assert run.data.params["setting"] == f"exponential {others}"
    assert run.data.params["decay.staircase"] == "true"
    assert "decay.power" not in run.data.params
    assert run.data.tags["lrsweep.device"] == "cpu"
    losses = table.train_loss.astype("float32")
    assert curve(run, "train_loss") == [(step, losses[step]) for step in LOGGED]
    drawn = np.interp(table.step, *zip(*curve(run, "learning_rate"), strict=True))
    np.testing.assert_allclose(drawn, table.learning_rate, 1e-6)
    artifacts = {artifact.path for artifact in client().list_artifacts(run.info.run_id)}
    assert artifacts == {"metrics.csv", sheet.name, "config.yaml", "trial.json"}
    [whole] = runs(kind="sweep")
    artifacts = {artifact.path for artifact in client().list_artifacts(whole.info.run_id)}
    assert artifacts == {"summary.csv", "report.html", "curves.png"}

    output = command(*shlex.split(run.data.tags["lrsweep.command"])[1:], "engine.reuse=false")
    assert "epoch 2 of 5  step 100  rate 0.07  loss" in output
    assert (latest() / "0/metrics.csv").read_bytes() == (job / "metrics.csv").read_bytes()


def test_one_seed_gives_one_result_and_another_seed_another(home, monkeypatch):
    first = metrics_files(sweep(SMALL, "seed=0,1").dir)
    (elsewhere := home / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    assert metrics_files(sweep(SMALL, "seed=0,1").dir) == first
    assert first["0"] != first["1"]


def test_jobs_that_differ_in_nothing_are_one_trial(command):
    output = command(
        "run", "-m", SMALL, "decay=cosine,exponential", "lr=1e-3,0.001", "++decay.rate=0.9"
    )
    assert "Plan: 4 trials" in output
    assert "4 jobs merged" in output
    overrides = yaml.safe_load((latest() / "0/.hydra/overrides.yaml").read_text())
    assert overrides == ["decay=cosine", "decay.staircase=false", SMALL, "lr=0.001"]  # no rate


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("decay=cosinus", "decay=cosinus: use one of compiled, constant, cosine,"),
        ("decay.rat=0.5", "Did you mean decay.rate?"),
        ("+lrr=0.5", "Did you mean lr?"),
        ("lr=0", "lr=0.0: use a number above 0"),
        ("lr=nan", "lr=nan: use a number above 0"),
        ("lr=fast", "lr=fast: Value 'fast'"),
        ("~lr", "lr cannot be removed"),
        ("lr=(", "cannot be read"),
        ("epochs=-1", "epochs=-1: use a whole number"),
        ("decay.every=0", "decay.every=0: that is no steps"),
        ("warmup=0.1", "say 10%"),
        ("warmup=5ep", "warmup=5ep: that is 500 steps, and the run has 500"),
        ("decay=cosine decay.end_lr=0.5", "decay.end_lr=0.5: that is above lr=0.1"),
        ("lr=0.1,0.2", "Add -m"),
        ("workload.size=900000", "Lower workload.size"),
        ("-m lr=0.1,0", "lr=0.0"),
        ("-m epochs=5,1 warmup=2ep", "warmup=2ep"),
        ("-m decay.cooldown=10%", "decay.cooldown=10% has no effect"),
        ("optimizer.momentum=0.5", "does not read it. Use optimizer=momentum or rmsprop"),
        ("data=mnist", "data=mnist has no effect"),
        ("workload=mlp data.path=mine.csv", "or file, or leave it out"),
        ("workload=custom", "needs workload.factory"),
        ("workload=mlp objective=test_accuracy", "test metrics are never ranked"),
        ("budget=9", "It is for `lrsweep tune`"),
        ("baseline={lr:0.2}", "add -m"),
        ("save_model=true", "no Keras model"),
        ("-m engine.threads=1,2", "hold for a whole sweep"),
        ("-m lr=interval(0.1,1)", "hydra/sweeper=optuna"),
        ("-m lr=range(0.1,inf)", "a range needs finite numbers"),
        ("decay=piecewise decay.values=[]", "decay.values=[]: give one more"),
        ("lr=0.1,0 -m seed=1", "lr=0.0: use a number above 0"),
        ("-m seed=range(1000000000)", "16,000,000,000 jobs; the limit is 100,000"),
        ("epochs=1000000000", "10,000,000 steps at most"),
        ("-m seed=range(5000) epochs=10000", "more than 1,000,000,000 steps"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(command, home, arguments, message):
    before = psutil.Process().children(recursive=True)
    output = command("run", *arguments.split(), status=2)
    assert message in output
    assert len(output.splitlines()) == 1
    assert not (home / "mlflow.db").exists()
    assert list(home.glob("multirun/2*")) == []
    assert set(psutil.Process().children(recursive=True)) <= set(before)


def test_a_dry_run_draws_and_neither_trains_nor_tracks(command, home):
    output = command("run", "-m", "dry_run=true")
    assert "700 steps saved by sharing" in output  # eight staircases share their first epoch
    assert "exponential lr=0.1 decay.rate=0.5 decay.staircase=true    ██████▅" in output
    assert [file.name for file in home.rglob("*.*")] == ["rates.png"]


def test_help_explains_the_product_and_the_driver_needs_no_tensorflow(processes):
    assert "learning-rate schedule" in processes.start("lrsweep", "--help").finish()
    assert "-m decay=exponential,polynomial" in processes.start("lrsweep", "run", "--help").finish()
    script = (
        f"import lrsweep, sys; lrsweep.sweep('{SMALL}'); assert 'tensorflow' not in sys.modules"
    )
    processes.start("python", "-c", script).finish()


def test_each_worker_takes_its_own_gpu_or_the_cpu():
    assert [gpu_for("auto", ["a", "b"], slot) for slot in range(3)] == [0, 1, 0]
    assert gpu_for("cpu", ["a"], 0) is None
    assert gpu_for("auto", [], 0) is None
    assert sizing.workers(schema.Engine(), threads=1, gpus=3, memory=1, held=0) == 3


def test_asking_for_a_gpu_without_one_is_an_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match=r"engine.device=gpu: TensorFlow sees no GPU"):
        sweep(SMALL, "engine.device=gpu")
    assert runs() == []


def test_workers_fit_the_memory_of_a_control_group(tmp_path, monkeypatch):
    for name, text in {
        "proc/self/cgroup": "0::/slice/job\n",
        "sys/fs/cgroup/slice/memory.max": "3000000000\n",
        "sys/fs/cgroup/slice/job/memory.max": "max\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    limit = sizing.memory_limit(tmp_path)
    assert limit == 3e9
    monkeypatch.setattr(sizing, "memory_limit", lambda: limit)
    monkeypatch.setattr(sizing, "cores", lambda: 12)
    assert sizing.threads(schema.Engine(), width=20, memory=10**9) == 4
    assert sizing.threads(schema.Engine(), width=2, memory=10**9) == 6
    assert sizing.workers(schema.Engine(), threads=1, gpus=0, memory=10**9, held=0) <= 3


def test_a_wheel_works_from_an_empty_folder(processes, tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    shutil.unpack_archive(wheel, site := tmp_path / "site", "zip")
    assert {"lrsweep", "hydra_plugins"} <= {entry.name for entry in site.iterdir()}
    assert not any((site / name).exists() for name in ("src", "conf", "run.py"))
    arguments = "run", "-m", "decay=exponential,polynomial", SMALL
    processes.start("lrsweep", *arguments, env={"PYTHONPATH": str(site)}).finish()
    assert list(summary().status) == ["finished"] * 8
    assert str(site / "lrsweep/conf") in (latest() / "multirun.yaml").read_text()
