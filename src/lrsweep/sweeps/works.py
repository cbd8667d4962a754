"""From a search's points to the jobs that train them."""

from dataclasses import dataclass

from lrsweep.config.jobs import Job
from lrsweep.schedules import durations, families
from lrsweep.search.space import Point, Shape
from lrsweep.sweeps.range_test import RISING

_DURATIONS = ("warmup", "decay.boundaries", *(f"decay.{key}" for key in families.DURATIONS))


@dataclass(frozen=True)
class Work:
    job: Job
    full_steps: int  # of its full-length trial, which its cost is counted in

    @classmethod
    def of(cls, point: Point) -> "Work":
        shape, job = point.shape, point.shape.job
        changes: dict[str, object] = {"lr": point.rate, "seed": point.seed}
        if point.steps:  # the same curve in fewer steps
            for key in filter(job.settings.__contains__, _DURATIONS):
                changes[key] = _shortened(job.settings[key], shape, point.steps)
            changes |= {"epochs": 1, "steps_per_epoch": point.steps}
        return cls(job.with_(changes), shape.steps)

    @classmethod
    def range_test(cls, shape: Shape, seed: int, steps: int) -> "Work":
        return cls(shape.job.with_(RISING, seed=seed, epochs=1, steps_per_epoch=steps), shape.steps)


def _shortened(duration: int | str | list[int | str], shape: Shape, steps: int) -> object:
    """The same share of a run of `steps`, but never rounded away."""
    if isinstance(duration, list):
        return [_shortened(each, shape, steps) for each in duration]
    is_share = str(duration).endswith("%")
    if duration == 0 or (is_share and durations.steps(duration, steps, epochs=1)):
        return duration
    epochs = shape.job.settings["epochs"]
    at_full_length = durations.steps(duration, shape.steps // epochs, epochs)
    return max(1, at_full_length * steps // shape.steps)
