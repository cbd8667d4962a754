"""Keras's `ReduceLROnPlateau`, as a pure function of the epochs so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lrsweep.schedules.rates import Rates, rate_of, warmup_steps


@dataclass(frozen=True)
class Plateau:
    lr: float
    factor: float
    patience: int
    min_delta: float
    min_lr: float
    sign: int  # that makes lower better
    warmup: int  # steps. An epoch that ends within it is not judged.
    steps_per_epoch: int

    @classmethod
    def of(cls, settings: Mapping[str, Any], steps_per_epoch: int, sign: int) -> "Plateau":
        return cls(
            lr=settings["lr"],
            factor=settings["decay.rate"],
            patience=settings["decay.patience"],
            min_delta=settings["decay.min_delta"],
            min_lr=rate_of(settings, "decay.min_lr", settings["lr"]),
            sign=sign,
            warmup=warmup_steps(settings, steps_per_epoch),
            steps_per_epoch=steps_per_epoch,
        )

    def rates(self, planned: Rates, monitored: Sequence[float]) -> Rates:
        """All of a run's rates, if none is lowered after these epochs.

        `planned` gives the warm-up and the length.
        """
        rates, rate = planned.copy(), np.float32(self.lr)
        rates[self.warmup :] = rate
        best, waited = None, 0
        for epoch, value in enumerate(monitored, start=1):
            end = epoch * self.steps_per_epoch
            if end <= self.warmup:
                continue
            if best is None or self._improves(value, best):
                best, waited = value, 0
                continue
            waited += 1
            if waited >= self.patience and rate > np.float32(self.min_lr):
                rate, waited = np.float32(max(float(rate) * self.factor, self.min_lr)), 0
                rates[end:] = rate
        return rates

    def _improves(self, value: float, best: float) -> bool:
        """In float32, as Keras compares."""
        return bool(np.float32(self.sign * value + self.min_delta) < np.float32(self.sign * best))
