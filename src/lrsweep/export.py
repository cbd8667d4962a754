"""A trial's schedule for use in Keras."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from lrsweep.config import concealed, limits
from lrsweep.errors import InputError
from lrsweep.schedules.rates import Rates, compute_rates, stretched
from lrsweep.store.records import Record
from lrsweep.store.rows import read_rows
from lrsweep.trials.custom_schedule import CustomSchedule


@keras.saving.register_keras_serializable(package="lrsweep")
class Schedule(keras.optimizers.schedules.LearningRateSchedule):  # type: ignore[misc]
    """The very rates that a trial applies, one per step. Past the end, the last rate holds."""

    def __init__(self, rates: Sequence[float] | Rates) -> None:
        self.rates = np.asarray(rates, np.float32)
        self._table = keras.ops.convert_to_tensor(self.rates)

    def __call__(self, step: Any) -> Any:
        step = keras.ops.minimum(keras.ops.cast(step, "int32"), len(self.rates) - 1)
        return keras.ops.take(self._table, step)

    def get_config(self) -> dict[str, Any]:
        return {"rates": self.rates.tolist()}


def load_schedule(
    job_dir: str | os.PathLike[str], steps_per_epoch: int | None = None, epochs: int | None = None
) -> Schedule:
    """The schedule of the trial in `job_dir`, as a Keras `LearningRateSchedule`.

    Given another length, durations in epochs and in shares of the run are refitted to it.
    Durations in steps stay as they are.
    """
    for name, value in {"steps_per_epoch": steps_per_epoch, "epochs": epochs}.items():
        if value is not None and (value < 1 or value % 1):
            raise InputError(f"{name}={value}: use a whole number, 1 or more.")
    record = Record.load(Path(job_dir))
    own = record.steps_per_epoch, record.settings["epochs"]
    steps_per_epoch, epochs = int(steps_per_epoch or own[0]), int(epochs or own[1])
    if (steps_per_epoch, epochs) == own and record.status == "finished":
        return Schedule(read_rows(record.folder)["learning_rate"])
    steps = limits.checked_steps(epochs, steps_per_epoch)
    settings = {**record.settings, "epochs": epochs}
    if settings["decay"] in ("plateau", "compiled"):  # which only the trial's own rates tell
        if record.status != "finished":
            raise InputError(f"{job_dir} is {record.status}, so its rates are not all known.")
        return Schedule(stretched(read_rows(record.folder)["learning_rate"].to_numpy(), steps))
    if "decay.function" in settings:
        settings["decay.function"] = concealed.resolved(settings["decay.function"])
        return Schedule(CustomSchedule(settings, record.home).rates(steps_per_epoch))
    return Schedule(compute_rates(settings, steps_per_epoch))
