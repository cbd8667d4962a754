"""What a verdict is asked: whose values compete, and what difference does not matter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lrsweep.config.naming import show
from lrsweep.config.schema import DEFAULTS, SUBJECT, TRAINING
from lrsweep.config.settings import check_known, is_under
from lrsweep.errors import InputError
from lrsweep.schedules import durations

KEYS = ("compare", "tolerance", "baseline", "budget")  # each has one value for a whole sweep


@dataclass(frozen=True)
class Tolerance:
    amount: float
    is_share: bool

    @classmethod
    def parse(cls, value: Any) -> "Tolerance":
        quantity = durations.quantity(value)
        if quantity and quantity[1] == "%":
            return cls(float(quantity[0] / 100), is_share=True)
        if type(value) in (int, float) and 0 <= value < float("inf"):
            return cls(float(value), is_share=False)
        raise InputError(
            f"tolerance={show(value)}: use a share of the objective (1%), or its own units (0.005)."
        )

    def of(self, size: float) -> float:
        """In the objective's units, where that is about `size`."""
        return self.amount * size if self.is_share else self.amount

    def __str__(self) -> str:
        return f"{100 * self.amount:g}%" if self.is_share else f"{self.amount:g}"


@dataclass(frozen=True)
class Question:
    compare: tuple[str, ...]  # none, for the default
    tolerance: Tolerance

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Question":
        compare = config.get("compare") or []
        keys = tuple(map(str, compare if isinstance(compare, list) else [compare]))
        for key in keys:
            check_known(key)
            if not is_under(key, (*SUBJECT, *TRAINING)):
                raise InputError(f"compare={key}: name a setting of the training other than seed.")
        return cls(keys, Tolerance.parse(config.get("tolerance", DEFAULTS["tolerance"])))
