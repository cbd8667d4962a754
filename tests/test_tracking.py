import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from lrsweep.errors import InputError
from lrsweep.tracking import backend
from running import (
    LOGGED,
    SMALL,
    client,
    curve,
    free_port,
    latest,
    listens,
    pasted,
    rows,
    runs,
    summary,
    sweep,
    until,
)


def test_a_tracker_that_refuses_or_hangs_is_reported_before_training(home, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (free_port(), silent.getsockname()[1]):
            for scheme in ("http", "postgresql+psycopg2"):
                with pytest.raises(InputError, match=f"127.0.0.1:{port} cannot be used"):
                    sweep(SMALL, f"tracking.uri={scheme}://127.0.0.1:{port}")
    assert list(home.rglob("metrics.csv")) == []


def test_a_server_that_dies_midway_loses_nothing_and_its_password_stays_secret(
    processes, command, tmp_path
):
    port = free_port()
    server, uri = processes.mlflow(port), f"http://127.0.0.1:{port}"
    options = "workload.size=3000", "lr=0.01,0.02,0.03,0.04,0.05,0.06", "engine.workers=1"
    options += (f"tracking.uri=http://me:hunter2@127.0.0.1:{port}",)
    driver = processes.sweep(*options)
    until(lambda: any(curve(run, "train_loss", uri) for run in runs(uri)))
    server.kill_tree()
    output = driver.finish(1)
    assert "the same command uploads what is missing" in output
    assert list(summary().status) == ["finished"] * 6

    processes.mlflow(port)
    output += command("run", "-m", "grid=none", "engine.threads=1", *options)
    assert list(summary().reused) == [True] * 6
    assert [run.info.status for run in runs(uri)] == ["FINISHED"] * 6
    for run in runs(uri):
        assert [step for step, _ in curve(run, "train_loss", uri)] == LOGGED
        assert len(client(uri).list_artifacts(run.info.run_id)) == 4

    # The printed command has no password, and reaches the same server.
    output += command(*pasted(runs(uri)[0].data.tags["lrsweep.command"]), "seed=1")
    assert len(runs(uri)) == 7
    assert not Path("mlflow.db").exists()

    (config := tmp_path / "yaml/experiment/team.yaml").parent.mkdir(parents=True)
    config.write_text(
        f"# @package _global_\ntracking:\n  uri: http://me:hunter2@127.0.0.1:{port}\n"
    )
    output += command("run", "--config-dir", tmp_path / "yaml", "experiment=team", SMALL)
    assert len(runs(uri)) == 8
    assert "hunter2" not in output
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert [file for file in files if b"hunter2" in file.read_bytes()] == [config]

    # What a server created, a direct client cannot add artifacts to.
    with pytest.raises(InputError, match="was created through a server"):
        sweep(SMALL, f"tracking.uri=sqlite:///{tmp_path}/server.db")


def test_a_teammate_s_run_of_the_same_trial_is_left_alone(home, monkeypatch):
    uri = f"sqlite:///{home}/mlflow.db"
    theirs = sweep(SMALL).best.mlflow_run_id
    client().update_run(theirs, status="RUNNING")
    (ours := home / "ours").mkdir()
    monkeypatch.chdir(ours)
    sweep(SMALL, "engine.threads=2", f"tracking.uri={uri}")
    assert [run.info.status for run in runs(uri)] == ["FINISHED", "RUNNING"]


def test_a_slow_tracker_is_given_the_documented_time(capsys):
    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            time.sleep(6.5)
            self.send_error(403, "answered at last")

    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(InputError, match="403"):
            sweep(SMALL, f"tracking.uri=http://127.0.0.1:{server.server_port}")
    assert "Waiting for the tracker" in capsys.readouterr().out


def test_a_folder_is_no_database(home):
    (home / "runs").mkdir()
    with pytest.raises(InputError, match="unable to open database file"):
        sweep(SMALL, "tracking.uri=sqlite:///runs")


def test_no_search_names_more_than_a_hundred_experiments():
    class Page(list):
        token = None

    def search_runs(experiments, where, page_token):
        assert len(experiments) <= 100
        return Page(experiments)

    experiments = list(map(str, range(250)))
    found = backend.search(SimpleNamespace(search_runs=search_runs), experiments, "")
    assert list(found) == experiments


def test_what_was_deleted_is_uploaded_again_without_training(home, capsys):
    first = sweep(SMALL).best.mlflow_run_id
    client().delete_run(first)
    second = sweep(SMALL).best
    assert [run.info.run_id for run in runs()] == [second.mlflow_run_id] != [first]

    client().delete_experiment(runs()[0].info.experiment_id)
    third = sweep(SMALL).best
    assert "was deleted; using 'quadratic (2)'" in capsys.readouterr().out
    assert [run.info.run_id for run in runs()] == [third.mlflow_run_id]

    (home / "mlflow.db").unlink()
    fourth = sweep(SMALL).best
    assert [run.info.run_id for run in runs()] == [fourth.mlflow_run_id]
    assert len(curve(runs()[0], "train_loss")) == len(LOGGED)
    assert second.reused and third.reused and fourth.reused


def test_mlflow_s_variables_choose_the_store_and_the_experiment(home, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{home}/team/runs.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "it's ours")
    monkeypatch.setenv("MLFLOW_RUN_ID", "0" * 32)
    sweep(SMALL)
    assert client(uri).get_experiment(runs(uri)[0].info.experiment_id).name == "it's ours"
    assert not (home / "mlflow.db").exists()


def test_a_long_trial_keeps_every_row_and_mlflow_a_thinned_curve_with_its_edges():
    options = "workload.size=2", "workload.examples=10000000", "epochs=10", "lr=1e-6"
    best = sweep(*options, "decay.staircase=true", "display_step=1000000").best
    table = rows(best.dir)
    assert len(table) == 1_000_000
    points = dict(curve(runs()[0], "learning_rate"))
    assert len(points) < 1100
    for step in (0, 99_999, 100_000, 899_999, 900_000, 999_999):
        assert points[step] == pytest.approx(table.learning_rate[step], rel=1e-6)


@pytest.fixture
def postgres(postgres_programs, processes):
    """PostgreSQL refuses to run as root, so its folder is one that another user can reach."""
    folder, port = tempfile.mkdtemp(), free_port()
    user = {"user": "postgres"} if os.geteuid() == 0 else {}
    if user:
        shutil.chown(folder, "postgres")
    initdb = [postgres_programs / "initdb", "-D", folder, "-A", "trust", "-U", "team", "--no-sync"]
    subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **user)
    arguments = "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"
    server = processes.start(postgres_programs / "postgres", *arguments, cwd=folder, **user)
    until(lambda: listens(port) and "ready to accept" in server.output)
    yield f"postgresql+psycopg2://team@127.0.0.1:{port}/postgres"
    server.send_signal(2)
    server.wait()
    shutil.rmtree(folder)


def test_a_team_s_server_on_postgresql(postgres, processes, command, home):
    processes.mlflow(port := free_port(), postgres)
    uri = f"http://127.0.0.1:{port}"
    for _ in range(2):
        result = sweep("workload=mlp", "lr=0.1,1e9", f"tracking.uri={uri}")
    assert result.problem is None
    finished, diverged = runs(uri, order_by=["metrics.val_loss DESC"])
    assert diverged.data.tags["lrsweep.status"] == "diverged"
    assert finished.info.artifact_uri.startswith("mlflow-artifacts:")
    fetched = client(uri).download_artifacts(finished.info.run_id, "metrics.csv", str(home))
    assert (home / fetched).read_bytes() == (latest() / "0/metrics.csv").read_bytes()
    assert "matches exactly" in command("replay", finished.info.run_id, f"tracking.uri={uri}")
    assert f"{uri}/#/experiments/" in command("ui", f"tracking.uri={uri}")
    assert not (home / "mlflow.db").exists()
