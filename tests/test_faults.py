import os
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from lrsweep.engine import pace
from lrsweep.environment import DRIVER
from lrsweep.store.snapshots import Snapshot
from running import (
    PROGRAMS,
    ROOT,
    SLOW,
    SMALL,
    client,
    curve,
    gone,
    latest,
    metrics_files,
    rows,
    runs,
    snapshots,
    summary,
    sweep,
    until,
)

LONG = "optimizer=adam", "decay=cosine", "epochs=100"


def assert_whole_runs(count):
    assert [run.info.status for run in runs()] == ["FINISHED"] * count
    for run in runs():
        steps = [step for step, _ in curve(run, "train_loss")]
        assert len(steps) == len(set(steps)) >= 200


@pytest.mark.parametrize(
    ("factory", "number", "status"), [("noisy", signal.SIGINT, 130), ("piped", signal.SIGKILL, -9)]
)
def test_the_same_command_carries_on_with_the_same_bytes(
    zoo, processes, capsys, factory, number, status
):
    options = *zoo(factory), *LONG
    driver = processes.sweep(*options, env=SLOW)
    until(lambda: snapshots() and runs() and curve(runs()[0], "train_loss"))  # live in MLflow
    family = driver.children(recursive=True)
    driver.send_signal(number)
    driver.finish(status)
    until(lambda: all(map(gone, family)), 10)
    if number == signal.SIGINT:
        assert [run.info.status for run in runs()] == ["KILLED"]
        assert list(summary().status) == ["interrupted"]
        assert 0 < len(rows(latest() / "0")) < 1200
        assert "No setting can be ranked: 1 interrupted" in (latest() / "report.html").read_text()

    resumed = sweep(*options)
    assert "1 trial resumed" in capsys.readouterr().out
    assert snapshots() == []
    assert_whole_runs(1)
    assert metrics_files(resumed.dir) == metrics_files(sweep(*options, "engine.reuse=false").dir)


ENDLESS = "workload.size=2000", "decay=constant", "lr=1e-7", "epochs=100000"


def test_abandoned_runs_are_closed_and_those_of_a_live_sweep_are_not(processes, command, home):
    live, killed = (processes.sweep(*ENDLESS, f"seed={seed}") for seed in (0, 1))
    until(lambda: (home / "mlflow.db").exists() and len([r for r in runs() if r.data.params]) == 2)
    killed.kill()
    killed.wait()
    sweep(SMALL, "tracking.experiment=another")
    statuses = {
        r.data.params["seed"]: r.info.status for r in runs() if r.data.params["lr"] != "0.1"
    }
    assert statuses == {"0": "RUNNING", "1": "KILLED"}
    assert "A sweep is running" in command("clean", status=2)

    family = live.children(recursive=True)
    live.terminate()
    assert "The same command carries on" in live.finish(143)
    until(lambda: all(map(gone, family)), 10)
    assert "RUNNING" not in {run.info.status for run in runs()}


def test_a_signal_while_tensorflow_loads_leaves_nothing_running(processes):
    driver = processes.sweep(*ENDLESS)
    family = until(lambda: len(driver.children()) == 2 and driver.children())
    driver.terminate()
    assert "Traceback" not in driver.finish(143)
    until(lambda: all(map(gone, family)), 10)


def test_tensorflow_is_not_loaded_for_a_driver_that_has_ended():
    with subprocess.Popen([sys.executable, "-c", ""]) as driver:
        pass
    server = [sys.executable, "-c", "import lrsweep.training.preload"]
    assert subprocess.run(server, env=os.environ | {DRIVER: str(driver.pid)}).returncode == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_when_writes_fail_the_same_command_carries_on(zoo, processes, capsys):
    options = *zoo("noisy"), *LONG, "lr=0.001,0.002", "engine.workers=1"
    driver = processes.sweep(*options, env=SLOW)
    until(snapshots)
    for process in (driver, *driver.workers()):  # to them, the disk is now full
        process.rlimit(psutil.RLIMIT_FSIZE, (8000, 8000))
    assert "File too large" in driver.finish(1)
    assert set(sweep(*options).summary.status) == {"finished"}
    assert "1 trial resumed" in capsys.readouterr().out
    assert_whole_runs(2)


@pytest.mark.parametrize("damaged", [True, False])
def test_a_damaged_snapshot_or_other_threads_mean_a_fresh_start(zoo, processes, capsys, damaged):
    options = *zoo("noisy"), *LONG
    driver = processes.sweep(*options, env=SLOW)
    until(lambda: snapshots() and runs() and curve(runs()[0], "train_loss"))
    driver.kill_tree()
    for file in snapshots() if damaged else []:
        assert Snapshot(file).intact()
        content = bytearray(file.read_bytes())
        content[content.index(b"\x93NUMPY") + 128] ^= 1  # in the first array
        file.write_bytes(content)
        assert not Snapshot(file).intact()
    sweep(*options, f"engine.threads={1 if damaged else 2}")
    assert "resumed" not in capsys.readouterr().out
    assert_whole_runs(1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raise", "ZeroDivisionError: the loss"), ("segfault", "SIGSEGV"), ("kill", "out of memory")],
)
def test_a_fault_fails_only_the_trials_behind_it(zoo, command, fault, cause):
    # The three trials share their first 30 steps. Then the middle one's rate explodes.
    schedule = "decay=piecewise", "decay.boundaries=[30]", "decay.rate=0.5,10000,0.1"
    options = "-m", "grid=none", *zoo("fragile"), f"workload.args.fault={fault}", *schedule
    output = command("run", *options, status=1)
    assert output.index(cause) < output.index("Report")
    assert dict(zip(summary().job, summary().status, strict=True)) == {
        0: "finished",
        1: "failed",
        2: "finished",
    }
    error = (latest() / "1/error.txt").read_text()
    assert cause in error
    assert fault == "kill" or "zoo.py" in error
    [failed] = [run for run in runs() if run.info.status == "FAILED"]
    assert "error.txt" in {
        artifact.path for artifact in client().list_artifacts(failed.info.run_id)
    }


def test_a_killed_worker_s_segment_is_retried(zoo, home):
    result = sweep(*zoo("fragile"), "workload.args.fault=kill_once", "lr=1000")
    assert (home / "struck").exists()
    assert result.best.status == "finished"


def test_several_sweeps_at_once_in_a_fresh_folder(processes):
    drivers = [processes.sweep(SMALL, f"lr=0.1,0.{at + 2}", "engine.workers=1") for at in range(4)]
    for driver in drivers:
        driver.finish()
    assert len(list(latest().parent.glob("*/summary.csv"))) == 4
    assert_whole_runs(5)


def test_editing_yaml_in_the_middle_changes_nothing(processes, home):
    conf = shutil.copytree(ROOT / "conf", home / "conf")
    driver = processes.sweep(SMALL, "decay=constant,cosine", "--config-path", conf)
    until(lambda: "Plan:" in driver.output)
    (conf / "decay/cosine.yaml").write_text("name: linear\n")
    driver.finish()
    assert set(summary().decay) == {"constant", "cosine"}
    assert (
        (latest() / "reproduce/config-path/decay/cosine.yaml")
        .read_text()
        .endswith("name: cosine\n")
    )


def test_a_reader_that_leaves_does_not_end_the_sweep():
    script = f"{PROGRAMS}/lrsweep run -m {SMALL} 2>&1 | head -1; exit ${{PIPESTATUS[0]}}"
    piped = subprocess.run(["bash", "-c", script], check=True, capture_output=True)
    assert piped.stdout.startswith(b"Plan: 16 trials")
    assert list(summary().status) == ["finished"] * 16


def test_a_worker_that_stands_still_is_reported(monkeypatch, capsys):
    monkeypatch.setattr(pace, "FIRST_SECONDS", 0.5)
    monkeypatch.setattr(pace, "_FACTOR", 0.1)
    sweep("workload.size=3000", "epochs=10")
    assert "The worker of job 0 has been silent for 0:00:0" in capsys.readouterr().out


def test_silence_is_measured_against_the_pace_of_the_same_workload():
    now = 0
    watch = pace.Pace(shortest=2, clock=lambda: now)
    watch.start("first", "small")
    now = 3
    watch.end("first")
    watch.start("second", "small")
    watch.start("other", "large")
    now = 32
    assert watch.overdue() == {}
    now = 34
    assert watch.overdue() == {"second": 31}
    now = 124
    assert watch.overdue() == {"other": 121}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_that_arrives_inside_a_finalizer_still_stops_it(
    command, monkeypatch, number, status
):
    class Garbage:
        def __del__(self):
            signal.raise_signal(number)

    def working(*_):
        Garbage()
        until(lambda: False, 5)

    monkeypatch.setattr("lrsweep.cli._dispatch", working)
    assert "Interrupted" in command("run", status=status)
