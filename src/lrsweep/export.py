"""A trial's schedule for use in Keras."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from lrsweep.config import limits
from lrsweep.errors import InputError
from lrsweep.schedules.outline import Outline
from lrsweep.schedules.rates import Rates
from lrsweep.store.records import Record
from lrsweep.store.rows import read_rates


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

    Another length stretches the same curve.
    """
    for name, value in {"steps_per_epoch": steps_per_epoch, "epochs": epochs}.items():
        if value is not None and (value < 1 or value % 1):
            raise InputError(f"{name}={value}: use a whole number, 1 or more.")
    record = Record.load(Path(job_dir))
    steps = limits.checked_steps(
        int(epochs or record.settings["epochs"]), int(steps_per_epoch or record.steps_per_epoch)
    )
    return Schedule(Outline.whole(read_rates(record)).stretched(steps))
