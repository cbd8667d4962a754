"""Waiting times, growth with size, and the cost of each interface: python benchmarks/scale.py"""

import os
import signal
import socket
import subprocess
import tempfile
import time

from timing import FASHION, HERE, PROGRAMS, measure

TINY = "workload.size=32"
MLP = "workload=mlp", "data=fashion_mnist", f"data.path={FASHION}", "data.validation=2000"


def row(what, run):
    memory = f"{run.driver_mb:,.0f} MB | {run.worker_mb:,.0f} MB" if run.seconds > 2 else " | "
    print(f"| {what} | {run.seconds:.1f} s | {memory} |", flush=True)


def run(*overrides, **options):
    return measure("lrsweep", "run", *overrides, **options)


def waiting():
    row("`--help`", run("--help"))
    row("refusing `warmup=5ep`", run("-m", "warmup=5ep", status=2))
    row("refusing `seed=range(1000000000)`", run("-m", "seed=range(1000000000)", status=2))
    row("`dry_run=true`, 16 trials", run("-m", "dry_run=true"))
    row("`dry_run=true`, 10,000 trials", run("-m", "dry_run=true", "seed=range(625)"))
    rates = "grid=none", "decay=wsd", "lr=range(0.001,1.0005,0.001)", "epochs=range(1,11)"
    row("`dry_run=true`, 10,000 schedules", run("-m", "dry_run=true", *rates))
    with tempfile.TemporaryDirectory() as home:
        run("-m", *MLP, "data.train=10000", folder=home)
        row("16 reused trials", run("-m", *MLP, "data.train=10000", folder=home))
    row("`experiment=digits`", run("-m", "experiment=digits"))

    with tempfile.TemporaryDirectory() as home:
        command = [PROGRAMS / "lrsweep", "run", "-m"]
        driver = subprocess.Popen(
            command, cwd=home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        next(line for line in driver.stdout if b"job" in line)
        began = time.perf_counter()
        driver.send_signal(signal.SIGINT)
        driver.communicate()
        assert driver.returncode == 130
        print(f"| Ctrl-C in the default sweep | {time.perf_counter() - began:.1f} s | | |")


def growth():
    for trials in (50, 500, 5000):
        row(f"{trials:,} tiny trials", run("-m", "grid=none", TINY, f"seed=range({trials})"))
    for steps in (100_000, 1_000_000):
        long = TINY, "lr=1e-6", f"workload.examples={steps * 20}", f"display_step={steps}"
        row(f"one tiny trial of {steps:,} steps", run(*long))
    for examples in (5_800, 58_000):
        row(f"mlp, 16 trials on {examples:,} images", run("-m", *MLP, f"data.train={examples}"))


def interfaces():
    sweep = [*MLP, "data.train=10000"]
    row("mlp, 16 trials: `lrsweep run`", run("-m", *sweep))
    checkout = os.environ | {"PYTHONPATH": str(HERE.parent)}
    row(
        "the same: `python -m src.run`",
        measure("python", "-m", "src.run", "-m", *sweep, env=checkout),
    )
    row(
        "the same: `lrsweep.sweep`",
        measure("python", "-c", f"import lrsweep; lrsweep.sweep(*{sweep})"),
    )

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{(port := free.getsockname()[1])}"
    private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "worker", address, "--nthreads", "1"
    cluster = [
        subprocess.Popen([PROGRAMS / "dask", *role, *private], stderr=subprocess.DEVNULL)
        for role in (("scheduler", "--port", str(port)), worker, worker)
    ]
    try:
        time.sleep(6)
        row("the same: two Dask workers", run("-m", *sweep, f"engine.scheduler={address}"))
    finally:
        for process in reversed(cluster):
            process.terminate()
            process.wait()


if __name__ == "__main__":
    print("| what | time | driver | worker |\n|---|---|---|---|")
    waiting()
    growth()
    interfaces()
