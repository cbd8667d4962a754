"""How much `tune` may spend."""

import re
from dataclasses import dataclass
from typing import Any

from lrsweep.config.naming import show
from lrsweep.errors import InputError

_SECONDS = {"s": 1, "min": 60, "h": 3600}
_MOST_TRIALS = 10_000


@dataclass(frozen=True)
class Budget:
    """Either full-length trials or seconds."""

    trials: float | None = None
    seconds: float | None = None

    @classmethod
    def parse(cls, value: Any) -> "Budget":
        time = re.fullmatch(r"(\d+\.?\d*)(s|min|h)", str(value))
        if time and float(time[1]) > 0:
            return cls(seconds=float(time[1]) * _SECONDS[time[2]])
        if type(value) in (int, float) and 1 <= value <= _MOST_TRIALS:
            return cls(trials=value)
        raise InputError(
            f"budget={show(value)}: use 1 to {_MOST_TRIALS:,} full-length trials (24), "
            "or a time (90s, 10min, 2h)."
        )
