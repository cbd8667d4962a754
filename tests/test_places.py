"""A project works wherever it lies, and touches nothing that is not its own."""

import multiprocessing
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command as alembic
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base

from lrsweep import files
from lrsweep.errors import InputError
from lrsweep.workers import starting
from running import (
    ROOT,
    SMALL,
    client,
    contents,
    latest,
    metrics_files,
    runs,
    summary,
    sweep,
)

MLFLOW_3_10 = "1b5f0d9ad7c1"  # its schema's revision


def artifacts(run_id):
    return {artifact.path for artifact in client().list_artifacts(run_id)}


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_works_whole_and_writes_only_inside_itself(
    home, tmp_path, monkeypatch, command, carry
):
    earlier = sweep(SMALL).best.mlflow_run_id
    before = contents(home)
    monkeypatch.chdir(carry(home, tmp_path / "new"))
    assert "matches exactly" in command("replay", earlier)
    result = sweep(SMALL, "lr=0.1,0.2")
    assert sorted(result.summary.reused) == [False, True]
    assert contents(home) == (before if carry is shutil.copytree else {})
    shutil.rmtree(home, ignore_errors=True)
    assert all("metrics.csv" in artifacts(run_id) for run_id in result.summary.mlflow_run_id)


def test_a_database_that_moved_alone_keeps_its_artifacts(home):
    earlier = sweep(SMALL).best.mlflow_run_id
    (home / "team").mkdir()
    (home / "mlflow.db").rename(home / "team/runs.db")
    sweep(SMALL, "lr=0.2", "tracking.uri=sqlite:///team/runs.db")
    (home / "team/runs.db").rename(home / "mlflow.db")
    assert "metrics.csv" in artifacts(earlier)


@pytest.mark.real_database
@pytest.mark.parametrize("name", ["which lr?", "my%20project", "x${y}", "#1 [new]"])
def test_a_folder_may_have_any_name(zoo, home, monkeypatch, command, name):
    (folder := home / name).mkdir()
    (home / "zoo.py").rename(folder / "zoo.py")
    (folder / "experiment").mkdir()
    (folder / "experiment/short.yaml").write_text("# @package _global_\nepochs: 1\n")
    monkeypatch.chdir(folder)
    options = *zoo("plain"), "--config-dir", ".", "experiment=short"
    command("run", *options)
    command("run", "-m", "grid=none", "lr=0.1,0.2", *options)
    assert "matches exactly" in command("replay", summary().mlflow_run_id[0])
    assert len(runs()) == len(list(folder.glob("mlartifacts/*/artifacts/metrics.csv"))) == 2
    assert list(home.iterdir()) == [folder]


def test_a_long_tmpdir_and_files_named_like_libraries_do_no_harm(zoo, home, tmp_path, processes):
    (long := tmp_path / ("t" * 120)).mkdir()
    optional = {"jax", "torch", "openvino", "polars", "tensorflow_text", "pydot"}
    for name in {*sys.stdlib_module_names, *optional, "numpy", "keras", "h5py"}:
        (home / f"{name}.py").write_text(f"open({str(home / 'ran')!r}, 'a').write(__name__ + ' ')")
    options = *zoo("piped"), "epochs=1", "save_model=true"
    processes.sweep(*options, env={"TMPDIR": str(long)}).finish()
    processes.sweep(SMALL, "lr=0.1,0.2", "hydra/launcher=joblib").finish()
    assert not (home / "ran").exists(), (home / "ran").read_text()


def test_code_py_is_not_run_from_a_checkout_or_a_script_either(home, processes):
    for name in ("code", "pdb", "socks", "simplejson", "brotli", "lz4", "numexpr"):
        (home / f"{name}.py").write_text("open('ran', 'a').write(__name__)")
    (home / "study.py").write_text(f"import lrsweep; lrsweep.sweep('grid=none', '{SMALL}')")
    processes.start("python", "study.py").finish()
    processes.start("python", "-m", "src.run", SMALL, env={"PYTHONPATH": str(ROOT)}).finish()
    assert not (home / "ran").exists(), (home / "ran").read_text()


def test_the_user_s_own_imports_and_pickles_find_their_files_first(zoo, home):
    (home / "tabnanny.py").write_text("class Mine: ...")
    (home / "kept.py").write_text("class Kept: ...")
    (home / "model.py").write_text(
        "import io, joblib, zoo\nfrom tabnanny import Mine\n"
        "joblib.load(io.BytesIO(b'ckept\\nKept\\n.'))\nbuild = zoo.plain\n"
    )
    assert sweep("workload=custom", "workload.factory=model.py:build", "epochs=1").problem is None


def test_a_sweep_that_was_sent_replays_from_its_own_sources(
    zoo, home, tmp_path, monkeypatch, command
):
    result = sweep(*zoo("plain"), "decay=custom", "decay.function=zoo.py:halving", "epochs=1")
    assert "Running plain from zoo.py" in command("replay", result.dir / "0")
    sent = shutil.copytree(result.dir, tmp_path / "theirs/multirun/inbox/sent")
    monkeypatch.chdir(tmp_path / "theirs")
    Path("zoo.py").write_text("raise SystemExit('their own zoo')")
    output = command("replay", sent / "0")
    assert "Running plain from multirun/inbox/sent/reproduce/zoo.py" in output
    assert "matches exactly" in output


@pytest.mark.parametrize(
    ("mine", "arguments"),
    [
        ("summary.csv", "run -m"),
        ("report.html", "run"),
        ("multirun.yaml", "run -m hydra/sweeper=basic"),
        ("reproduce/notes.txt", "run -m"),
        ("3/model.keras", "run -m"),
        ("0/trial.json", "run -m"),
        ("0/.hydra/config.yaml", "run"),
        ("rates.png", "run -m dry_run=true"),
        ("range_test.png", "range-test"),
    ],
)
def test_the_user_s_own_files_are_never_replaced(command, home, mine, arguments):
    (file := home / "out" / mine).parent.mkdir(parents=True)
    file.write_text("mine")
    output = command(*arguments.split(), SMALL, "hydra.sweep.dir=out", status=2)
    assert "lrsweep did not write it" in output
    assert contents(home / "out") == {file: b"mine"}


def test_a_report_does_not_replace_the_user_s_file(command, home):
    sweep(SMALL)
    (home / "summary.csv").write_text("mine")
    assert "lrsweep did not write it" in command("report", ".", status=2)
    assert (home / "summary.csv").read_text() == "mine"


def test_nor_is_it_moved_with_an_earlier_launch(home):
    sweep(SMALL, "hydra.sweep.dir=out")
    (home / "out/summary.csv").write_text("mine")
    with pytest.raises(InputError, match="lrsweep did not write it"):
        sweep(SMALL, "hydra.sweep.dir=out")
    assert (home / "out/summary.csv").read_text() == "mine"


def test_an_experiment_that_the_user_put_elsewhere_stays_there(home, tmp_path):
    sweep(SMALL)
    (tmp_path / "disk").mkdir()
    place = (tmp_path / "disk/mlartifacts").as_uri()
    for name in ("used", "unused"):
        client().create_experiment(name, place)
    for lr in (0.2, 0.3):
        sweep(SMALL, f"lr={lr}", "tracking.experiment=used")
    for name in ("used", "unused"):
        assert client().get_experiment_by_name(name).artifact_location == place


def older_database(file, tag):
    """As MLflow 3.10 makes it, with one run."""
    engine = sqlalchemy.create_engine(uri := f"sqlite:///{file}")
    Base.metadata.create_all(engine)
    engine.dispose()
    alembic.upgrade(_get_alembic_config(uri), MLFLOW_3_10)
    with closing(sqlite3.connect(file)) as database, database:
        location = (file.parent / "mlartifacts").as_uri()
        database.executescript(f"""
            INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage)
                VALUES (1, 'old', '{location}', 'active');
            INSERT INTO runs (run_uuid, experiment_id, status, lifecycle_stage, artifact_uri,
                    user_id, name, start_time)
                VALUES ('abc', 1, 'FINISHED', 'active', '{location}/abc/artifacts', 'me', 'a', 1);
            INSERT INTO tags (run_uuid, key, value) VALUES ('abc', '{tag}', 'trial');""")
    return file.read_bytes()


def test_a_database_of_an_earlier_mlflow_is_refused_untouched(command, home):
    before = older_database(home / "mlflow.db", tag="their.tag")
    for arguments in (["run", SMALL], ["ui"], ["replay", "0" * 32]):
        output = command(*arguments, status=2)
        assert "mlflow db upgrade" in output
        assert "tracking.uri" in output
    assert (home / "mlflow.db").read_bytes() == before


def test_lrsweep_s_own_database_is_upgraded_after_a_backup(command, home):
    older_database(home / "mlflow.db", tag="lrsweep.kind")
    assert "Upgraded mlflow.db" in command("run", SMALL)
    assert len(runs()) == 2
    [backup] = home.glob("mlflow.db.*.backup")
    with closing(sqlite3.connect(backup)) as database:
        found = database.execute("SELECT version_num, run_uuid FROM alembic_version, runs")
        assert found.fetchall() == [(MLFLOW_3_10, "abc")]


def test_a_database_of_a_later_mlflow_is_refused(home):
    sweep(SMALL)
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'tomorrow'")
    with pytest.raises(InputError, match="made by a later MLflow"):
        sweep(SMALL)


def test_what_a_factory_sets_for_the_process_does_not_reach_a_built_in(zoo):
    options = "epochs=1", "engine.workers=1", "engine.reuse=false", "engine.compile=false"
    alone = sweep("workload=mlp", "batch_size=16", *options)
    mixed = sweep(*zoo("halved"), "workload=custom,mlp", *options)
    assert metrics_files(mixed.dir)["1"] == metrics_files(alone.dir)["0"]


def test_spawned_workers_ignore_keras_s_own_configuration(home, monkeypatch):
    usual = metrics_files(sweep("workload=cnn,quadratic", SMALL, "epochs=1").dir)
    (home / "keras.json").write_text('{"floatx": "float64", "image_data_format": "channels_first"}')
    monkeypatch.setenv("KERAS_HOME", str(home))
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setattr(starting, "_CONTEXT", multiprocessing.get_context("spawn"))
    sweep("workload=cnn,quadratic", SMALL, "epochs=1", "engine.reuse=false", "engine.workers=1")
    assert metrics_files(latest()) == usual


def test_a_path_on_another_drive_stays_absolute(monkeypatch):
    import ntpath

    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    assert files.relative(r"D:\project", r"C:\out\0") == r"D:\project"
    assert files.relative(r"C:\project", r"C:\out\0") == r"..\..\project"
