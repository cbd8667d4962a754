"""Timing a whole process from an empty folder."""

import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.executable).parent
FASHION = "/usr/share/datasets/fashion-mnist"


@dataclass
class Measured:
    seconds: float
    driver_mb: float  # peak resident memory
    worker_mb: float
    output: str


def measure(program, *arguments, folder=None, status=0, env=None):
    place = nullcontext(folder) if folder else tempfile.TemporaryDirectory()
    with place as home, tempfile.TemporaryFile("w+") as log:
        command = [PROGRAMS / program, *map(str, arguments)]
        began, driver, worker = time.perf_counter(), 0, 0
        process = subprocess.Popen(command, cwd=home, stdout=log, stderr=log, env=env)
        watched = psutil.Process(process.pid)
        while process.returncode is None:
            with suppress(psutil.Error):
                driver = max(driver, watched.memory_info().rss)
                worker = max([worker, *(c.memory_info().rss for c in watched.children(True))])
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    if process.returncode != status:
        raise RuntimeError(f"{command} ended with {process.returncode}:\n{output}")
    return Measured(seconds, driver / 1e6, worker / 1e6, output)
