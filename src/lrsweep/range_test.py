"""`lrsweep range-test`: train once on a rising rate, and see where the loss falls."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep import records
from lrsweep.advice import series
from lrsweep.errors import InputError
from lrsweep.launch.app import App
from lrsweep.origin import Origin, command, key_of
from lrsweep.sweeps import Sweep
from lrsweep.terminal import near
from lrsweep.trials import Job

_LOWEST, _HIGHEST = 1e-6, 1e2
_STEPS = 400  # at least
_RISING = {
    "lr": _LOWEST,
    "warmup": 0,
    "decay.name": "exponential",
    "decay.rate": _HIGHEST / _LOWEST,
    "decay.every": "100%",
    "decay.staircase": False,
}


class RangeTest(App):
    def run_alone(self, job: Job, origin: Origin) -> float:
        for key in map(key_of, origin.overrides):
            if key.partition(".")[0] in ("lr", "decay", "warmup", "dry_run"):
                raise InputError(f"The range test sets its own schedule. Leave out {key}.")

        def rising(epochs: int) -> Job:
            config = job.config.updated({**_RISING, "epochs": epochs})
            return Job.of(config, job.overrides, job.number, job.folder)

        holder = self.hold(sweep := Sweep(origin, [job], "aside"))
        epochs = math.ceil(_STEPS / sweep.prober.steps(rising(1)))
        trials = sweep.prepare([rising(epochs)])
        holder.claim([job], reproducible=False)
        [record] = sweep.run(trials)
        if record.error:
            return math.nan

        from lrsweep.report import pictures

        rates, losses = _smoothed(records.read_rows(record.folder))
        grid = suggest(rates, losses)
        pictures.range_test(picture := origin.folder / "range_test.png", rates, losses, grid)
        axis = "lr=" + ",".join(f"{rate:g}" for rate in grid)
        families = ["grid=none", "decay=constant,cosine,wsd", axis]
        overrides = [override for override in record.overrides if key_of(override) != "grid"]
        following = command(record.program, [*overrides, *families], multirun=True)
        sweep.terminal.say(f"\nThe loss stops falling at a rate of about {grid[2]:g}.")
        sweep.terminal.say(f"The plot: {near(picture)}\nA sweep to run next:\n  {following}\n")
        sweep.terminal.say(axis, "bold")
        return math.nan


def _smoothed(rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """A centred mean over a fifth of a decade of rates, which unlike a running one has no lag."""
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
