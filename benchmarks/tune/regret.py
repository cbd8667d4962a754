"""The picks of `tune` and its peers: python benchmarks/tune/regret.py PYTHON [TASK...]

PYTHON is an interpreter that has Optuna and NumPy. The search is the real one, with its range
test, short runs and confirmation; only the training is replayed from the tables.
"""

import itertools
import sys
from dataclasses import replace

import numpy as np
from replays import SPLITS, curves, peers, regret

from lrsweep.config.budget import Budget
from lrsweep.search.space import LADDER
from lrsweep.store.records import Record
from lrsweep.store.rows import write_rows
from lrsweep.sweeps import meter, range_test
from lrsweep.sweeps.course import Course
from lrsweep.sweeps.tune import space_of, tune
from lrsweep.trials.history import History
from tables import SHAPES, TASKS, Table

BUDGETS = 4, 12, 24, 48
DEFAULT_RATES = {"sgd": 0.1, "momentum": 0.1, "adam": 0.001}


class Replayed:
    """Stands in for the sweep. The confirmation's seeds are played by the unseen ones."""

    capacity = 1

    def __init__(self, table, unseen):
        self._table, self._unseen = table, unseen
        self.origin, self._numbers = table.sweep.origin, itertools.count()

    def plan(self, jobs):
        return self._table.sweep.plan([self._in_table(job) for job in jobs])

    def run(self, jobs, purpose):
        trials = self.plan(jobs).trials
        cells = self._table.cells([changes(trial.job.settings) for trial in trials])
        return [self._record(*pair, purpose) for pair in zip(trials, cells, strict=True)]

    def _in_table(self, job):
        seed = job.settings["seed"]
        return job if seed < 1000 else job.with_(seed=self._unseen[seed % len(self._unseen)])

    def _record(self, trial, cell, purpose):
        losses = np.float32(cell.get("train_loss") or [1.0] * cell["steps"])
        losses[-1] = np.nan if cell["diverged"] else losses[-1]
        validation = tuple({"val_loss": loss} for loss in cell["val_loss"])
        history = History(trial.schedule.rates[: len(losses)], losses, validation)
        record = Record.of(trial, self.origin, purpose).ended(history, ["val_loss"])
        record = replace(record, job=next(self._numbers), folder=self.origin.home / "replayed")
        if "train_loss" in cell:
            write_rows(record, history)
        return record


def changes(settings):
    keys = ["decay", "decay.cooldown", "warmup", "lr", "seed"]
    if "steps_per_epoch" in settings:
        keys += ["epochs", "steps_per_epoch", *range_test.RISING]
    return {key: settings[key] for key in keys if key in settings}


def ours(name, table, budget):
    baseline = table.job.with_(decay="constant", lr=DEFAULT_RATES[TASKS[name].optimizer])
    jobs = [baseline.with_(shape) for shape in SHAPES]
    regrets = []
    for seen, unseen in SPLITS:
        sweep = Replayed(table, unseen)
        course = Course(sweep, meter.TrialMeter(budget), say=lambda _: None)
        space = space_of(sweep, jobs, LADDER, seen)
        found = tune(course, space, baseline.with_(seed=seen[0]), meter.width(Budget(budget)))
        assert course.meter.spent <= budget + 1e-9
        picked = next(record for record in course.records if record.trial == found.trial)
        cells = table.cells([changes(picked.settings) | {"seed": seed} for seed in unseen])
        losses = [np.inf if cell["diverged"] else cell["val_loss"][-1] for cell in cells]
        regrets.append(regret(name, losses, unseen))
    return np.mean(regrets)


def theirs(name, picks, budget):
    replays = zip(picks, SPLITS, strict=True)
    final = curves(name)[..., -1]
    return np.mean([regret(name, final[unseen, by[budget]], unseen) for by, (_, unseen) in replays])


if __name__ == "__main__":
    python, names = sys.argv[1], sys.argv[2:] or list(TASKS)
    rows = {}
    for name in names:
        with Table(name) as table:
            for budget in BUDGETS:
                rows.setdefault(f"tune, budget={budget}", []).append(ours(name, table, budget))
        for peer, picks in peers(name, python)["picks"].items():
            for budget in picks[0]:
                rows.setdefault(f"{peer}, {budget}", []).append(theirs(name, picks, budget))
    print(f"| | {' | '.join(names)} | mean |\n" + "|---" * (len(names) + 2) + "|")
    for label, regrets in rows.items():
        print(f"| {label} | {' | '.join(f'{r:.1%}' for r in [*regrets, np.mean(regrets)])} |")
