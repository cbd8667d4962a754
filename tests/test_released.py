"""What users stored with a release opens whole. released/make.py made each archive."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from packaging.version import Version

import lrsweep
from building import trial
from lrsweep.schedules.rates import compute_rates
from lrsweep.store.records import Record
from lrsweep.store.snapshots import Snapshot
from lrsweep.store.store import Store
from running import ROOT, client, curve, rows, runs, summary, sweep

MADE_IN = Path("/tmp/lrsweep-released")
TASK = "workload=custom", "workload.factory=model.py:build", "batch_size=10"


@pytest.fixture(params=sorted(ROOT.glob("tests/released/*.tar.xz")), ids=lambda path: path.name)
def project(request, home, monkeypatch):
    shutil.unpack_archive(request.param, home, filter="data")
    monkeypatch.chdir(home / "project")
    yield home / "project"
    assert not MADE_IN.exists()


@pytest.mark.parametrize("name", ["finished", "interrupted"])
def test_its_sweeps_are_reported_with_the_same_numbers(project, command, name):
    before = summary(folder := project / "multirun" / name).set_index("job").sort_index()
    command("report", folder)
    after = summary(folder).set_index("job").sort_index()
    assert after[before.columns].equals(before)


@pytest.mark.skipif(Version(keras.__version__) < Version("3.16"), reason="a later Keras saved it")
def test_its_models_and_schedules_load(project):
    job = project / "multirun/finished/0"
    x = np.linspace(-1, 1, 40, dtype="float32")[:, None]
    predicted = keras.saving.load_model(job / "model.keras")(x)
    assert np.mean((predicted - 2 * x) ** 2) == pytest.approx(rows(job).val_loss.iloc[-1], rel=1e-4)

    schedule = lrsweep.load_schedule(job)
    assert [float(schedule(step)) for step in range(20)] == pytest.approx(
        list(rows(job).learning_rate)
    )
    leader = project / "multirun/finished" / str(summary(job.parent).job[0])
    optimizer = keras.saving.load_model("scheduled.keras").optimizer
    assert float(optimizer.learning_rate) == pytest.approx(rows(leader).learning_rate[7])


def test_its_trials_replay_and_its_runs_keep_their_curves_and_artifacts(project, command):
    jobs = summary(project / "multirun/finished").set_index("job")
    for target in ("multirun/finished/0", jobs.mlflow_run_id[0]):
        # Another CPU may round otherwise, but the rates are the same everywhere.
        output = command("replay", target)
        assert "The replay " in output
        assert "learning_rate by" not in output
    for job, run_id in jobs.mlflow_run_id.items():
        names = {artifact.path for artifact in client().list_artifacts(run_id)}
        assert {"metrics.csv", "trial.json", "config.yaml"} <= names
        logged = [rate for _, rate in curve(client().get_run(run_id), "learning_rate")]
        assert logged == pytest.approx(
            list(rows(project / f"multirun/finished/{job}").learning_rate)
        )


def test_a_new_sweep_joins_its_store_its_runs_and_its_reports(project, command):
    before = len(runs())
    result = sweep(*TASK, "decay=linear", "seed=0,1", "hydra.sweep.dir=multirun/interrupted")
    assert result.problem is None
    assert len(runs()) == before + 2
    assert len({run.info.experiment_id for run in runs()}) == 1
    assert list(project.glob("multirun/interrupted/.earlier/*/0/metrics.csv"))
    command("report", "multirun/finished", result.dir)
    assert len(summary()) == 10
    assert "Freed" in command("clean")


def test_its_store_gives_the_numbers_of_its_job_folders(project):
    store = Store(project)
    for folder in project.glob("multirun/finished/[0-9]"):
        record, table = Record.load(folder), rows(folder).astype("float32")
        [file] = project.glob(f"multirun/.store/results/*/{record.trial}.npz")
        planned = compute_rates(record.settings, record.steps_per_epoch)
        history = store.load(trial(planned, record.trial, lineage=file.parent.name))
        np.testing.assert_array_equal(history.rates, table.learning_rate)
        np.testing.assert_array_equal(history.losses, table.train_loss)
        assert (record.steps, record.purpose) == (len(table), "grid")

    [left] = map(Snapshot, project.glob("multirun/.store/live/*/*.npz"))
    with left.open(planned=np.full(12_000, 0.1, np.float32)) as (history, state):
        assert history.steps == len(history.rates) == left.step
        assert len(list(state)) > 4
