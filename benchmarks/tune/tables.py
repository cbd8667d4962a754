"""Dense tables of shapes x rates x seeds: python benchmarks/tune/tables.py [TASK...]

A table is a cache of trials in benchmarks/tune/.cache. What a search asks for beyond the dense
part, such as a short run, is trained when it is first needed.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from lrsweep.config import schema
from lrsweep.config.concealed import Concealed
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.store.rows import read_rows
from lrsweep.sweeps.sweep import Sweep

HERE = Path(__file__).resolve().parent
CACHE = HERE / ".cache"
SEEDS = 8
FAMILIES = (
    {"decay": "constant"},
    {"decay": "wsd", "decay.cooldown": "20%"},
    {"decay": "wsd", "decay.cooldown": "50%"},
    {"decay": "linear"},
    {"decay": "cosine"},
)
SHAPES = [family | {"warmup": warmup} for family in FAMILIES for warmup in (0, "10%", "30%")]


@dataclass(frozen=True)
class Task:
    optimizer: str
    epochs: int
    lowest: float  # of its twelve rates
    set_aside: bool = False  # not looked at until the search was final

    @property
    def rates(self):
        series = (float(f"{digit}e{power}") for power in range(-7, 3) for digit in (1, 2, 5))
        return [rate for rate in series if rate >= self.lowest][:12]


TASKS = {
    "dense": Task("sgd", 8, 2e-3),
    "convolutional": Task("momentum", 4, 5e-4),
    "recurrent": Task("adam", 8, 5e-5),
    "overfitting": Task("adam", 40, 2e-5),
    "embedding": Task("sgd", 2, 5e-3),
    "attention": Task("adam", 2, 1e-4, set_aside=True),
    "regression": Task("momentum", 4, 2e-3, set_aside=True),
    "finetune": Task("adam", 8, 2e-5, set_aside=True),
}


def base_job(name, folder):
    config = asdict(schema.Config())
    config["workload"] |= {"name": "custom", "factory": f"{HERE / 'tasks.py'}:{name}"}
    config["optimizer"]["name"] = TASKS[name].optimizer
    config["engine"]["threads"] = 1
    config |= {"epochs": TASKS[name].epochs, "batch_size": 32}
    return Job.of(Concealed.of(config, config), (), 0, folder / "0")


class Table(ExitStack):
    def __init__(self, name):
        super().__init__()
        self._file = CACHE / f"{name}.jsonl"
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        self._cells = dict(map(json.loads, lines))
        scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.job = base_job(name, scratch / "sweep")
        origin = Origin(scratch, scratch / "sweep")
        self.sweep = self.enter_context(Sweep(origin, self.job.engine, width=100))

    def cells(self, many):
        """For each set of changes to the task's job: its steps and its losses."""
        keys = [json.dumps(changes, sort_keys=True) for changes in many]
        new = {
            key: changes for key, changes in zip(keys, many, strict=True) if key not in self._cells
        }
        if new:
            records = self.sweep.run([self.job.with_(changes) for changes in new.values()])
            with self._file.open("a") as file:
                for key, record in zip(new, records, strict=True):
                    self._cells[key] = _cell(record)
                    print(json.dumps([key, self._cells[key]]), file=file)
        return [self._cells[key] for key in keys]


def _cell(record):
    assert record.has_result, record.error
    rows = read_rows(record.folder)
    cell = {"steps": record.steps, "steps_per_epoch": record.steps_per_epoch}
    cell["val_loss"] = rows["val_loss"].dropna().tolist() if "val_loss" in rows else []
    if record.settings["decay"] == "exponential":  # a range test
        cell["train_loss"] = rows["train_loss"].tolist()
    return cell | {"diverged": record.status == "diverged"}


def dense_part(name, seed):
    cells = itertools.product(SHAPES, TASKS[name].rates)
    return [shape | {"lr": rate, "seed": seed} for shape, rate in cells]


if __name__ == "__main__":
    if not (CACHE / "backbone.weights.h5").exists():
        subprocess.run([sys.executable, HERE / "tasks.py"], check=True)
    for name in sys.argv[1:] or TASKS:
        with Table(name) as table:
            for seed in range(SEEDS):
                table.cells(dense_part(name, seed))
                print(name, "seed", seed, flush=True)
