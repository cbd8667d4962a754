"""Settings, jobs and records made directly, for the tests that need no training."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from lrsweep.config import schema
from lrsweep.config.concealed import Concealed
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.schema import GROUPS
from lrsweep.schedules.rates import Schedule, compute_rates
from lrsweep.store.records import Record
from lrsweep.store.rows import write_rows
from lrsweep.trials.history import History
from lrsweep.trials.objective import Objective
from lrsweep.trials.trial import Probe, Recipe, Trial


def config(**values):
    """`decay__rate=0.5` stands for `decay.rate=0.5`."""
    config = asdict(schema.Config())
    for key, value in values.items():
        group, _, name = key.partition("__")
        if name or group in GROUPS:
            config[group][name or "name"] = value
        else:
            config[key] = value
    return config


def settings(**values):
    return job(**values).used


def job(folder=Path("0"), **values):
    chosen = config(**values)
    return Job.of(Concealed.of(chosen, chosen), (), 0, folder)


_JOB = job()


def trial(rates, name="a", lineage="lineage"):
    """A trial of the quadratic on these rates."""
    return Trial(
        id=name,
        lineage=lineage,
        job=_JOB,
        recipe=Recipe.of(_JOB, Origin(Path(), Path())),
        probe=Probe(10, "fingerprint", "version", memory=1),
        schedule=Schedule.of(np.array(rates)),
        steps_per_epoch=10,
        objective=Objective("train_loss", "min", "last"),
        sources={},
    )


def rates(steps_per_epoch=10, **values):
    return compute_rates(settings(**values), steps_per_epoch)


def record(value, base, status="finished", direction="min", version="v", job=0, **changes):
    chosen = {**base, **{key.replace("__", "."): v for key, v in changes.items()}}
    return Record(
        folder=Path(str(job)),
        home=Path(),
        job=job,
        trial=str(job),
        settings=chosen,
        config={},
        program=("lrsweep", "run"),
        overrides=[f"{key.replace('__', '.')}={v}" for key, v in changes.items()],
        searched=False,
        steps_per_epoch=10,
        fingerprint=version,
        task_version=version,
        versions={},
        objective=Objective("val_loss", direction, "last"),
        sweep=Path(),
        launched="2026-05-01 12:00:00",
        code_date="2026-05-01 12:00:00",
        status=status,
        metrics={"val_loss": value},
        best=value,
        best_epoch=4,
    )


def saved(sweep, job, chosen, losses, **fields):
    """A finished job's folder, with epochs of 10 steps whose last loss is their val_loss."""
    validation = tuple({"val_loss": float(loss)} for loss in losses[9::10])
    history = History(compute_rates(chosen, 10), losses, validation)
    made = replace(record(0, chosen, job=job), folder=sweep / str(job), sweep=sweep, **fields)
    write_rows(made, history)
    made.ended(history, ["val_loss"]).save()
    return made.folder
