"""Starting real processes for the tests, and reading what sweeps leave behind."""

import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import psutil

import lrsweep

ROOT = Path(__file__).parents[1]
TASKS = ROOT / "tests" / "tasks"
PROGRAMS = Path(sys.executable).parent
SMALL = "workload.size=32"
SLOW = {"ZOO_SLOW": "true"}  # a step of tasks/zoo.py then takes 10 ms
LOGGED = [step * 499 // 199 for step in range(200)]  # the steps of its loss in MLflow


def sweep(*overrides, **keywords):
    """A sweep over the given axes alone, on one thread per trial so that bytes can be compared."""
    return lrsweep.sweep("grid=none", "engine.threads=1", *overrides, **keywords)


def latest(home=Path()):
    return max((home / "multirun").glob("2*/*"))


def summary(folder=None):
    return pd.read_csv((folder or latest()) / "summary.csv", dtype={"mlflow_run_id": str})


def rows(job):
    return pd.read_csv(job / "metrics.csv")


def metrics_files(folder):
    found = {file.parent.name: file.read_bytes() for file in folder.glob("*/metrics.csv")}
    assert found
    return found


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def pasted(text):
    """The arguments of a printed `lrsweep` command."""
    program, *arguments = shlex.split(text)
    assert program == "lrsweep"
    return arguments


def snapshots():
    return list(Path("multirun/.store/live").glob("*/[!.]*.npz"))


def client(uri=None):
    from mlflow import MlflowClient

    return MlflowClient(uri or f"sqlite:///{quote(str(Path.cwd()))}/mlflow.db")


def runs(uri=None, kind="trial", **options):
    experiments = [found.experiment_id for found in client(uri).search_experiments()]
    return client(uri).search_runs(experiments, f"tags.`lrsweep.kind` = '{kind}'", **options)


def curve(run, key, uri=None):
    points = client(uri).get_metric_history(run.info.run_id, key)
    return sorted((point.step, point.value) for point in points)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Started(psutil.Popen):
    @property
    def output(self):
        return self.log.read_text()

    def finish(self, status=0):
        assert self.wait(300) == status, self.output
        return self.output

    def workers(self):
        """The fork server's children."""
        return [worker for child in self.children() for worker in child.children()]

    def kill_tree(self):
        with suppress(psutil.NoSuchProcess):
            for process in [self, *self.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.wait()


class Processes:
    def __init__(self, logs):
        self._logs, self._started = logs, []

    def start(self, program, *arguments, env=(), **options):
        log = self._logs / f"process-{len(self._started)}.log"
        with log.open("w") as file:
            process = Started(
                [PROGRAMS / program, *map(str, arguments)],
                stdout=file,
                stderr=subprocess.STDOUT,
                env=os.environ | dict(env),
                **options,
            )
        process.log = log
        self._started.append(process)
        return process

    def sweep(self, *overrides, **options):
        arguments = "run", "-m", "grid=none", "engine.threads=1", *overrides
        return self.start("lrsweep", *arguments, **options)

    def mlflow(self, port, backend="sqlite:///server.db"):
        server = self.start(
            *("mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1),
            *("--backend-store-uri", backend),
            env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""},
            cwd=self._logs,
        )
        until(lambda: listens(port) or server.poll() is not None)
        assert server.poll() is None, server.output
        return server

    def end_all(self):
        for process in reversed(self._started):
            if process.poll() is None:
                process.kill_tree()
