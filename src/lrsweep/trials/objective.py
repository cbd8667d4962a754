"""What trials are ranked by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lrsweep.config.jobs import Job
from lrsweep.errors import InputError

_DIRECTIONS = {
    "min": "loss|error|entropy|hinge|divergence|poisson|logcosh|false_|_(r?mse|mae|mape|msle)$",
    "max": "_acc|auc|precision|recall|f1|fbeta|iou|io_u|_r2|similarity|sensitivity|specificity",
}


@dataclass(frozen=True)
class Objective:
    metric: str
    direction: str  # min or max
    at: str  # last or best

    @classmethod
    def of(cls, job: Job, validated: Sequence[str]) -> "Objective":
        """`validated` names the workload's val_* metrics."""
        metric = job.objective or ("val_loss" if validated else "train_loss")
        known = ("train_loss", *validated)
        if metric not in known:
            is_test = metric.startswith("test_")
            why = "test metrics are never ranked" if is_test else "no such metric"
            raise InputError(f"objective={metric}: {why}. Use one of {', '.join(known)}.")
        direction = job.direction or guess_direction(metric)
        if direction is None:
            raise InputError(
                f"objective={metric}: is less better? Set direction=min or direction=max."
            )
        return cls(metric, direction, job.objective_at)

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return 1 if self.direction == "min" else -1


def guess_direction(metric: str) -> str | None:
    """Min or max, if its name tells."""
    guesses = [way for way, words in _DIRECTIONS.items() if re.search(words, metric.lower())]
    return guesses[0] if len(guesses) == 1 else None
