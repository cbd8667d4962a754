import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import lrsweep
from lrsweep.digests import versions
from lrsweep.errors import InputError
from lrsweep.workers import cluster
from running import (
    SLOW,
    SMALL,
    free_port,
    gone,
    latest,
    listens,
    metrics_files,
    runs,
    summary,
    sweep,
    until,
)

# Dask serves its health pages even without a dashboard.
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Cluster:
    def __init__(self, processes, folder):
        self._processes, self._folder = processes, folder  # nothing of the project is in it
        self.address = f"tcp://127.0.0.1:{(port := free_port())}"
        processes.start("dask", "scheduler", *LOOPBACK, "--port", port, cwd=folder)
        until(lambda: listens(port))

    def join(self, *options, **env):
        arguments = "worker", self.address, *LOOPBACK, "--nthreads", 1, *options
        worker = self._processes.start("dask", *arguments, cwd=self._folder, env=env)
        until(lambda: "Registered to" in worker.output)
        return worker

    def join_unfit(self):
        (fake := self._folder / "old/keras-2.0.dist-info").mkdir(parents=True)
        (fake / "METADATA").write_text("Name: keras\nVersion: 2.0\n")
        return self.join("--no-nanny", PYTHONPATH=os.pathsep.join([str(fake.parent), *sys.path]))


@pytest.fixture
def dask(processes, tmp_path):
    return Cluster(processes, tmp_path)


def trainers(worker):
    family = worker.children(recursive=True)
    return [process for process in family if "forkserver" in " ".join(process.parent().cmdline())]


def test_a_cluster_gives_the_local_bytes_while_workers_come_and_go(zoo, processes, dask):
    scheduler = f"engine.scheduler={dask.address}"
    with pytest.raises(InputError, match="the scheduler has no workers"):
        sweep(SMALL, scheduler)

    doomed, steady = dask.join("--no-nanny", **SLOW), dask.join(**SLOW)
    axes = "decay.cooldown=50%,70%", "seed=0,1"
    options = *zoo("noisy"), "optimizer=adam", "decay=wsd", "epochs=40", *axes
    driver = processes.sweep(*options, scheduler)
    until(lambda: "2 x 1" in driver.output and len(runs()) == 4 and trainers(doomed))
    orphans = doomed.children(recursive=True)
    doomed.kill()
    until(lambda: all(map(gone, orphans)), 20)
    unfit = dask.join_unfit()
    dask.join()
    assert "steps saved by sharing" in driver.finish()
    assert "a worker has keras 2.0" in driver.output
    unfit.kill_tree()
    assert trainers(steady) == []
    remote = metrics_files(latest())
    assert all(sweep(*options, scheduler).summary.reused)
    assert metrics_files(sweep(*options, "engine.reuse=false").dir) == remote
    assert lrsweep.tune(*zoo("plain"), scheduler, budget=3).best.steps == 60


def test_when_only_an_unfit_worker_is_left_the_sweep_waits(processes, dask):
    last = dask.join("--no-nanny")
    options = "workload.size=3000", "lr=0.1,0.2", f"engine.scheduler={dask.address}"
    driver = processes.sweep(*options)
    until(lambda: trainers(last))
    last.suspend()  # so that it cannot finish the sweep
    dask.join_unfit()
    until(lambda: "a worker has keras 2.0" in driver.output)
    last.kill_tree()
    until(lambda: "waits for one to join" in driver.output)
    dask.join("--no-nanny")
    driver.finish()
    assert list(summary().status) == ["finished"] * 2


def test_each_of_dask_s_threads_keeps_a_slot_of_its_own():
    together = threading.Barrier(8)

    def slots(_):
        together.wait()
        return cluster._slot(), cluster._slot()

    with ThreadPoolExecutor(8) as threads:
        first, second = zip(*threads.map(slots, range(8)), strict=True)
    assert first == second
    assert sorted(slot % 8 for slot in first) == list(range(8))


def test_an_unreachable_scheduler_is_named():
    with pytest.raises(InputError, match="no Dask scheduler answers there"):
        sweep(SMALL, f"engine.scheduler=tcp://127.0.0.1:{free_port()}")


def test_a_worker_must_share_the_folder_and_the_versions(home):
    live = home / "multirun/.store/live/launch"
    with pytest.raises(InputError, match=f"a worker does not see {home}"):
        cluster._check(live, versions())
    live.mkdir(parents=True)
    with pytest.raises(InputError, match=r"a worker has keras 3\..* and the driver 2.0"):
        cluster._check(live, versions() | {"keras": "2.0"})
