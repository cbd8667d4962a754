import json
import math
import os
import sys

import hydra
import pytest
import yaml
from hydra.core.hydra_config import HydraConfig

import lrsweep
from lrsweep.errors import InputError
from running import ROOT, SMALL, latest, metrics_files, runs, summary, sweep

CALLBACK = """
import json, os
from hydra.experimental.callback import Callback

class Note(Callback):
    def __init__(self, file):
        self.file = file

    def note(self, *facts):
        with open(self.file, "a") as file:
            print(json.dumps(facts), file=file)

    def on_multirun_start(self, config, **_):
        self.note("begin")

    def on_job_start(self, config, **_):
        self.note("start", config.hydra.job.num, config.lr, os.getcwd())

    def on_job_end(self, config, job_return, **_):
        self.note("end", job_return.cfg.lr, job_return.return_value, job_return.working_dir)

    def on_multirun_end(self, config, **_):
        self.note("done")
"""


@pytest.mark.parametrize("experiment", [file.stem for file in (ROOT / "conf/experiment").iterdir()])
def test_every_experiment_runs(experiment, request):
    small = {
        "none": [SMALL],
        "digits": ["epochs=1", "seed=0"],
        "optuna": ["hydra.sweeper.n_trials=4"],
    }
    if experiment not in small:
        path = f"data.path={request.getfixturevalue('fashion')}"
        small[experiment] = [path, "data.train=100", "data.validation=100", "data.test=100"]
    statuses = lrsweep.sweep(f"experiment={experiment}", *small[experiment]).summary.status
    assert len(statuses) > 1
    assert set(statuses) <= {"finished", "diverged"}


def test_eight_joblib_jobs_at_once_give_eight_runs_and_our_numbers(processes, command):
    axes = SMALL, "decay=exponential,polynomial"
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=8"
    # With Hydra's own sweeper too, nothing opens the store before the jobs race for it.
    processes.start("lrsweep", "run", "-m", *axes, *launcher, "hydra/sweeper=basic").finish()
    assert [run.info.status for run in runs()] == ["FINISHED"] * 8
    assert "leads" in command("report", theirs := latest())
    assert set(summary().mlflow_run_id) == {run.info.run_id for run in runs()}
    assert metrics_files(lrsweep.sweep(*axes, "engine.reuse=false").dir) == metrics_files(theirs)


def test_submitit(processes):
    processes.sweep(SMALL, "lr=0.1,50", "hydra/launcher=submitit_local").finish()
    assert list(summary().status) == ["finished", "diverged"]
    assert len(runs()) == 2


def test_a_stock_launcher_reports_bad_input_first_and_failures_last(zoo, command):
    basic = "run", "-m", "grid=none", "hydra/launcher=basic"
    assert "warmup=2ep" in command(*basic, "epochs=5,1", "warmup=2ep", status=2)
    command(*basic, *zoo("fragile"), "workload.args.fault=raise", "lr=1000,0.1", status=1)
    assert list(summary().status) == ["finished", "failed"]
    assert (latest() / "reproduce/zoo.py").exists()


def test_optuna_searches_on_warm_workers_past_diverged_trials(command):
    space = "lr=tag(log,interval(0.01,100000.0))", "hydra.sweeper.n_trials=12", "epochs=2"
    command("run", "-m", "experiment=optuna", *space, "engine.workers=2")
    assert set(summary().status) == {"finished", "diverged"}
    assert len(summary()) == len(set(summary()["decay.rate"])) == 12
    assert len(list(latest().glob("logs/*"))) == 2  # a log for each worker that was ever started
    assert len(runs(kind="sweep")) == 1
    best = yaml.safe_load((latest() / "optimization_results.yaml").read_text())
    assert best["best_value"] == pytest.approx(summary().val_loss[0])
    with pytest.raises(InputError, match=r"hydra.sweeper.direction=maximize"):
        lrsweep.sweep("experiment=optuna", "objective=val_accuracy")


def test_sweep_syntax(command):
    axes = (
        "decay=glob(cos*)",
        "lr=choice(0.1,0.2)",
        "seed=range(3)",
        "warmup=0,10%",
        "epochs=range(1,3)",
    )
    assert "Plan: 96 trials" in command("run", "-m", *axes, "dry_run=true")
    lists = "decay=piecewise", "decay.boundaries=[1ep],[1ep,2ep]", "decay.rate=${lr}"
    assert set(sweep(SMALL, *lists, "lr=0.2").summary["decay.rate"]) == {0.2}
    assert set(summary()["decay.boundaries"]) == {"[1ep]", "[1ep,2ep]"}
    assert yaml.safe_load(command("run", "optimizer=adam", "--cfg", "job"))["lr"] == 0.001


def test_quick_composition_equals_hydra_s(home):
    axes = (
        "decay=cosine,polynomial",
        "optimizer=sgd,adam",
        "warmup=0,${epochs}",
        "++seed=3,4",
        SMALL,
        "epochs=1",
    )
    quick = sweep(*axes)
    whole = sweep(*axes, "hydra.sweep.subdir=job${hydra.job.num}")
    for job in range(16):
        ours = (quick.dir / f"{job}/.hydra/config.yaml").read_text()
        assert ours == (whole.dir / f"job{job}/.hydra/config.yaml").read_text()


def test_folders_chdir_and_callbacks(home, monkeypatch):
    (home / "noting.py").write_text(CALLBACK)
    monkeypatch.syspath_prepend(home)
    callback = f"+hydra.callbacks.note={{_target_:noting.Note,file:{home}/notes}}"
    places = "hydra.sweep.dir=out", "hydra.sweep.subdir=lr${lr}", "hydra.job.chdir=true"
    result = sweep(SMALL, "lr=0.1,50", callback, *places)
    notes = [json.loads(line) for line in (home / "notes").read_text().splitlines()]
    low, high = (str(home / "out" / name) for name in ("lr0.1", "lr50.0"))
    assert notes[:3] == [["begin"], ["start", 0, 0.1, low], ["start", 1, 50, high]]
    assert sorted(notes[3:5]) == [
        ["end", 0.1, result.best.train_loss, low],
        ["end", 50, math.inf, high],
    ]
    assert notes[5:] == [["done"]]


def test_a_single_run_may_change_directory(zoo, command, home):
    command("run", *zoo("plain"), "epochs=1", "hydra.job.chdir=true", "hydra.run.dir=here")
    assert {"metrics.csv", "summary.csv", "report.html"} <= {
        f.name for f in (home / "here").iterdir()
    }
    assert len(runs()) == 1


def test_the_plugins_cost_other_hydra_apps_nothing(processes):
    script = "import hydra.core.plugins as p, sys; p.Plugins.instance(); print(*sys.modules)"
    modules = processes.start("python", "-c", script).finish().split()
    assert "hydra_plugins.lrsweep_plugins" in modules
    assert "lrsweep" not in modules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# @package _global_\ndecay:\n  rat: 0.5\n", "Key 'rat' not in 'Decay'"),
        ("# @package _global_\nepochs: many\n", "Value 'many'"),
        ("defaults:\n  - /experiment/mine\n", "includes itself"),
        ("lr: [0.1\n", "not valid YAML"),
    ],
)
def test_a_fault_in_the_user_s_yaml_is_named(command, home, text, message):
    (home / "experiment").mkdir()
    (home / "experiment/mine.yaml").write_text(text)
    assert message in command("run", "--config-dir", ".", "experiment=mine", status=2)


def test_a_sweep_leaves_its_caller_s_hydra_and_variables_as_they_were(home):
    (home / "mine.yaml").write_text("colour: blue\n")
    before = dict(os.environ), list(sys.path)
    with hydra.initialize_config_dir(str(home), version_base="1.3"):
        assert sweep(SMALL).best.status == "finished"
        assert hydra.compose("mine").colour == "blue"
        assert not HydraConfig.initialized()
    assert (dict(os.environ), sys.path) == before
