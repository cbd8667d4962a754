"""Settings, jobs and records made directly, for the tests that need no training."""

from dataclasses import asdict
from pathlib import Path

from lrsweep import schedules, schema
from lrsweep.records import Record
from lrsweep.settings import GROUPS, effective
from lrsweep.trials import Objective


def settings(**values):
    """`decay__rate=0.5` stands for `decay.rate=0.5`."""
    config = asdict(schema.Config())
    for key, value in values.items():
        group, _, name = key.partition("__")
        if group in GROUPS:
            config[group][name or "name"] = value
        else:
            config[key] = value
    return effective(config)


def rates(steps_per_epoch=10, **values):
    return schedules.rates(settings(**values), steps_per_epoch)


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
        status=status,
        metrics={"val_loss": value},
        best=value,
        best_epoch=4,
    )
