"""The range test: train once on a rising rate, and see where the loss falls."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.config.jobs import Job
from lrsweep.errors import InputError
from lrsweep.store.records import Record
from lrsweep.store.rows import read_rows
from lrsweep.sweeps.sweep import Sweep

_LOWEST, _HIGHEST = 1e-6, 1e2
_STEPS = 400  # at least
_RISING = {
    "decay": "exponential",
    "lr": _LOWEST,
    "warmup": 0,
    "decay.rate": _HIGHEST / _LOWEST,
    "decay.every": "100%",
    "decay.staircase": False,
}


@dataclass(frozen=True)
class Range:
    rates: NDArray[Any]
    losses: NDArray[Any]  # smoothed
    grid: list[float]  # the rates to sweep


def range_test(sweep: Sweep, job: Job) -> Range | None:
    """The range of the job's workload and optimizer; None if the trial failed."""
    [epoch] = sweep.plan([job.with_(_RISING, epochs=1)]).trials
    rising = job.with_(_RISING, epochs=math.ceil(_STEPS / epoch.steps))
    [record] = sweep.run([rising], purpose="range")
    if record.error:
        return None
    rates, losses = _smoothed(record)
    return Range(rates, losses, suggest(rates, losses))


def series(index: int) -> float:
    """..., 0.1, 0.3, 1, 3, 10, ...: the rate nearest to 10^(index / 2)."""
    exponent, is_odd = divmod(index, 2)
    return float(f"{3 if is_odd else 1}e{exponent}")


def _smoothed(record: Record) -> tuple[NDArray[Any], NDArray[Any]]:
    """A centred mean over a fifth of a decade of rates, which unlike a running one has no lag."""
    rows = read_rows(record.folder)
    rows = rows[np.isfinite(rows["train_loss"])]
    if len(rows) < 2:
        raise InputError(
            "The loss is not finite even at the lowest rate. Check the model and data."
        )
    step = math.log10(rows["learning_rate"].iloc[1] / rows["learning_rate"].iloc[0])
    losses = rows["train_loss"].rolling(round(0.2 / step), center=True, min_periods=1).mean()
    return rows["learning_rate"].to_numpy(), losses.to_numpy()


def suggest(rates: NDArray[Any], losses: NDArray[Any]) -> list[float]:
    """Five rates of the 1, 3, 10 series, around the one at which the loss stops falling."""
    if losses.min() >= losses[0] - 0.02 * abs(losses[0]):
        raise InputError(
            f"The loss did not fall at any rate from {_LOWEST:g} to {rates[-1]:.2g}. "
            "Check the model, its loss and its data."
        )
    # A loss that reaches 0 may stay there at any rate, so the lowest point alone can mislead.
    nearly_lowest = losses <= losses.min() + 0.05 * (losses[0] - losses.min())
    centre = round(2 * math.log10(min(rates[losses.argmin()], 10 * rates[nearly_lowest][0])))
    return [series(index) for index in range(centre - 2, centre + 3)]
