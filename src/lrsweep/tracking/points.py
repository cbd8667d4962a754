"""A trial's curves as MLflow's points."""

import math
import sqlite3
from collections import defaultdict
from contextlib import closing

from mlflow import MlflowClient
from mlflow.entities import Metric

from lrsweep.schedules.thinning import thin
from lrsweep.store.records import Record
from lrsweep.tracking import addresses
from lrsweep.trials.history import History

Curves = dict[str, list[tuple[int, float]]]  # (step, value) in rising steps, by metric

_EVENLY = 1000  # a curve of up to twice as many points is logged whole
_INSERT = """
    INSERT INTO metrics (run_uuid, timestamp, key, step, value, is_nan) VALUES (?, ?, ?, ?, ?, 0)
    ON CONFLICT DO NOTHING"""


def of(record: Record, history: History) -> Curves:
    """The points so far. A longer history only adds to them, however it was cut into segments."""
    curves: Curves = defaultdict(list)
    epochs = record.settings["epochs"]
    steps = thin(history.rates, epochs * record.steps_per_epoch, _EVENLY).tolist()
    if history.diverged and history.steps - 1 not in steps:
        steps.append(history.steps - 1)
    for key, values in (("learning_rate", history.rates), ("train_loss", history.losses)):
        curves[key] += zip(steps, values[steps].tolist(), strict=True)

    every = math.ceil(epochs / (2 * _EVENLY))
    for epoch in range((epochs - 1) % every, len(history.validation), every):  # with the last
        for key, value in history.validation[epoch].items():
            curves[key].append((epoch, value))
    for key, value in history.test.items():
        curves[key].append((epochs - 1, value))
    if history.diverged:  # every curve ends on NaN, which sorts last both ways
        for key in record.metrics:
            if key != "train_loss":
                curves[key].append((len(history.validation), math.nan))
            elif math.isfinite(history.losses[-1]):
                curves[key].append((history.steps, math.nan))
    return curves


def log(client: MlflowClient, run_id: str, timestamp: int, curves: Curves) -> None:
    """Repeating this adds nothing.

    MLflow's client spends longer on a point than a small model on the step. So in a SQLite file,
    all but each curve's newest point, which MLflow also keeps elsewhere, go straight to its table.
    """
    file = addresses.sqlite_file(client.tracking_uri)
    direct, through_client = [], []
    for key, curve in curves.items():
        for step, value in curve:
            if not math.isfinite(value):  # MLflow would turn infinity into a finite number
                through_client.append(Metric(key, math.nan, timestamp, step))
            elif file and step < curve[-1][0]:
                direct.append((run_id, timestamp, key, step, value))
            else:
                through_client.append(Metric(key, value, timestamp, step))
    client.log_batch(run_id, through_client)
    if file and direct:
        with closing(sqlite3.connect(file, timeout=60)) as database, database:
            database.executemany(_INSERT, direct)
