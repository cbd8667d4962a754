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
STEPS = 400  # enough to tell the rates apart
_SHORTEST_WINDOW = 7  # steps; fewer would leave mostly the noise of the batches
RISING = {
    "decay": "exponential",
    "lr": _LOWEST,
    "warmup": 0,
    "decay.rate": _HIGHEST / _LOWEST,
    "decay.every": "100%",
    "decay.staircase": False,
    "decay.min_lr": 0,
}


@dataclass(frozen=True)
class Range:
    rates: NDArray[Any]
    losses: NDArray[Any]  # smoothed
    grid: list[float]  # the rates to sweep


def range_test(sweep: Sweep, job: Job) -> Range | None:
    """The range of the job's workload and optimizer; None if the trial failed."""
    [epoch] = sweep.plan([job.with_(RISING, epochs=1)]).trials
    rising = job.with_(RISING, epochs=math.ceil(STEPS / epoch.steps))
    [record] = sweep.run([rising], purpose="range")
    return None if record.error else _range_of(record)


def centre(record: Record) -> float | None:
    """The rate at which a range test's loss stopped falling, if it shows one."""
    try:
        return _range_of(record).grid[2]
    except InputError:
        return None


def _range_of(record: Record) -> Range:
    rows = read_rows(record.folder)
    return read_range(rows["learning_rate"].to_numpy(), rows["train_loss"].to_numpy())


def read_range(rates: NDArray[Any], losses: NDArray[Any]) -> Range:
    """Raises InputError if the losses show none."""
    rates, losses = _smoothed(rates, losses)
    return Range(rates, losses, suggest(rates, losses))


def series(index: int) -> float:
    """..., 0.1, 0.3, 1, 3, 10, ...: the rate nearest to 10^(index / 2)."""
    exponent, is_odd = divmod(index, 2)
    return float(f"{3 if is_odd else 1}e{exponent}")


def _smoothed(rates: NDArray[Any], losses: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A centred mean over a fifth of a decade of rates, which unlike a running one has no lag."""
    import pandas as pd

    finite = np.isfinite(losses)
    if finite.sum() < 2:
        raise InputError(
            "The loss is not finite even at the lowest rate. Check the model and data."
        )
    window = max(round(0.2 / math.log10(rates[1] / rates[0])), _SHORTEST_WINDOW)
    means = pd.Series(losses[finite]).rolling(window, center=True, min_periods=1).mean()
    return rates[finite], means.to_numpy()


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
