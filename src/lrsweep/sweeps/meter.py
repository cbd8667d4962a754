"""What a search has spent, and what it has left, in full-length trials."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from lrsweep.config.budget import Budget
from lrsweep.prose import as_time
from lrsweep.workers.sizing import cores

_CLOSING_SECONDS = 2  # for the report


class Meter(Protocol):
    @property
    def spent(self) -> float: ...

    @property
    def left(self) -> float: ...

    @property
    def is_exact(self) -> bool:
        """Whether `left` is known, and no estimate."""

    def charge(
        self, lengths: Sequence[float], cost: float, seconds: float | None, workers: int
    ) -> None:
        """Note a round of trials of these lengths. It has no `seconds` if some were reused."""

    def describe(self) -> str: ...


def of(budget: Budget, began: float) -> Meter:
    return TimeMeter(began + budget.seconds) if budget.seconds else TrialMeter(budget.trials or 0)


def width(budget: Budget) -> int:
    """Of a round. In trials it follows from the budget alone, so any machine decides alike."""
    if budget.trials is None:
        return max(4, cores())
    return 4 if budget.trials < 64 else 8


class TrialMeter:
    is_exact = True

    def __init__(self, trials: float) -> None:
        self._trials = trials
        self.spent = 0.0

    @property
    def left(self) -> float:
        return self._trials - self.spent

    def charge(
        self, lengths: Sequence[float], cost: float, seconds: float | None, workers: int
    ) -> None:
        self.spent += cost

    def describe(self) -> str:
        return f"{self.left:.1f} of {self._trials:g} trials left"


class TimeMeter:
    """Workers take trials in waves, and the latest round tells how long a wave is."""

    is_exact = False

    def __init__(self, end: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._deadline = end - _CLOSING_SECONDS
        self._wave_seconds: float | None = None
        self._workers = 1
        self.spent = 0.0

    @property
    def left(self) -> float:
        seconds = max(0, self._deadline - self._clock())
        if self._wave_seconds is None:
            return math.inf if seconds else 0
        return math.floor(seconds / self._wave_seconds) * self._workers

    def charge(
        self, lengths: Sequence[float], cost: float, seconds: float | None, workers: int
    ) -> None:
        self.spent += cost
        self._workers = max(self._workers, workers)
        if seconds is not None:
            longest = max(lengths)
            waves = max(1, math.ceil(cost / longest / self._workers - 0.25))
            self._wave_seconds = seconds / (waves * longest)

    def describe(self) -> str:
        seconds = max(0, self._deadline + _CLOSING_SECONDS - self._clock())
        return f"{as_time(seconds)} left"
