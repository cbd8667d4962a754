"""Makes the archive of a release's project. Run it with that release's Python:

python tests/released/make.py tests/released/format-1.tar.xz

The project holds a finished sweep with saved models, an interrupted sweep with its snapshot, a
model compiled with `load_schedule`, and the MLflow runs. Reports are emptied, as each is 5 MB.
"""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import keras
import numpy as np

import lrsweep

HOME = Path("/tmp/lrsweep-released/project")  # MLflow stores this path; the tests unpack elsewhere
MODEL = """import keras
import numpy as np

import lrsweep


def build():
    x = np.linspace(-1, 1, 40, dtype="float32")[:, None]
    layers = keras.Input((1,)), keras.layers.Dense(3, "tanh"), keras.layers.Dense(1)
    split = x, 2 * x
    return lrsweep.Task(model=keras.Sequential(layers), loss="mse", train=split, validation=split)
"""
TASK = "grid=none", "workload=custom", "workload.factory=model.py:build", "batch_size=10"


def finished():
    axes = "decay=exponential,cosine", "lr=0.1,1e6", "seed=0,1"
    result = lrsweep.sweep(*TASK, *axes, "save_model=true", "hydra.sweep.dir=multirun/finished")
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(lrsweep.load_schedule(result.best["dir"])), "mse")
    model.fit(np.ones((7, 1)), np.ones(7), batch_size=1, verbose=0)
    model.save("scheduled.keras")


def interrupted():
    options = "decay=constant", "epochs=3000", "hydra.sweep.dir=multirun/interrupted"
    program = Path(sys.executable).with_name("lrsweep")
    driver = subprocess.Popen([program, "run", "-m", *TASK, *options])
    while not list(HOME.glob("multirun/.store/live/*/[!.]*.npz")):
        time.sleep(0.05)
    time.sleep(1)
    driver.send_signal(signal.SIGINT)
    assert driver.wait() == 130


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    HOME.mkdir(parents=True)
    os.chdir(HOME)
    Path("model.py").write_text(MODEL)
    finished()
    interrupted()
    for report in HOME.rglob("report.html"):
        report.write_text(report.read_text().partition("<style>")[0])
    for log in HOME.rglob("worker-*.log"):
        log.write_text("")
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(HOME, "project")
    shutil.rmtree(HOME.parent)
