"""A trial's curves as MLflow's points."""

import math
from collections import defaultdict

from lrsweep.schedules.thinning import evenly, knots
from lrsweep.store.records import Record
from lrsweep.trials.history import History

Curves = dict[str, list[tuple[int, float]]]  # (step, value) in rising steps, by metric

_EVENLY = 200  # MLflow's UI draws 320 points of a curve at most
_EPOCHS = 2000


def of(record: Record, history: History) -> Curves:
    """The points so far. A longer history only adds to them, however it was cut into segments."""
    curves: Curves = defaultdict(list)
    epochs = record.settings["epochs"]
    total = epochs * record.steps_per_epoch
    chosen = {
        "learning_rate": (history.rates, knots(history.rates, total, _EVENLY)),
        "train_loss": (history.losses, evenly(history.steps, total, _EVENLY).tolist()),
    }
    for key, (values, steps) in chosen.items():
        if history.diverged and history.steps - 1 not in steps:
            steps.append(history.steps - 1)
        curves[key] += zip(steps, values[steps].tolist(), strict=True)

    every = math.ceil(epochs / _EPOCHS)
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
