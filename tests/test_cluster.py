import pytest

from lrsweep import cluster
from lrsweep.errors import InputError
from lrsweep.identity import versions
from running import SMALL, free_port, gone, latest, listens, metrics_files, runs, sweep, until

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard"


def test_a_cluster_gives_the_local_bytes_while_workers_come_and_go(
    zoo, processes, tmp_path, capsys
):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    away = {"cwd": tmp_path}  # nothing of the project is in a worker's own folder
    http = "--dashboard-address", "127.0.0.1:0"  # Dask serves its health pages even so
    processes.start("dask", "scheduler", *LOOPBACK, *http, "--port", port, **away)
    until(lambda: listens(port))
    with pytest.raises(InputError, match="the scheduler has no workers"):
        sweep(SMALL, f"engine.scheduler={address}")

    def join(*options, **env):
        worker = processes.start(
            "dask", "worker", address, *LOOPBACK, *http, "--nthreads", 1, *options, **away, env=env
        )
        until(lambda: "Registered to" in worker.output)
        return worker

    def trainers(worker):
        return [
            p
            for p in worker.children(recursive=True)
            if "forkserver" in " ".join(p.parent().cmdline())
        ]

    doomed, steady = join("--no-nanny"), join()
    options = (
        *zoo("noisy"),
        "optimizer=adam",
        "decay=wsd",
        "decay.cooldown=50%,70%",
        "seed=0,1",
        "epochs=500",
    )
    driver = processes.sweep(*options, f"engine.scheduler={address}")
    until(lambda: "2 x 1" in driver.output and len(runs()) == 4 and trainers(doomed))
    orphans = doomed.children(recursive=True)
    doomed.kill()
    until(lambda: all(map(gone, orphans)), 20)
    (fake := tmp_path / "old/keras-2.0.dist-info").mkdir(parents=True)
    (fake / "METADATA").write_text("Name: keras\nVersion: 2.0\n")
    unfit = join("--no-nanny", PYTHONPATH=str(fake.parent))
    join()
    assert "steps saved by sharing" in driver.finish()
    assert "a worker has keras 2.0" in driver.output
    unfit.kill_tree()
    assert trainers(steady) == []
    remote = metrics_files(latest())
    assert all(sweep(*options, f"engine.scheduler={address}").summary.reused)
    assert metrics_files(sweep(*options, "engine.reuse=false").dir) == remote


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
