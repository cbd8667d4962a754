"""What training produces."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lrsweep.schedules.rates import Rates

Status = Literal["finished", "diverged", "failed", "interrupted"]


@dataclass(frozen=True)
class Machine:
    """Results are byte-identical where these are equal."""

    device: str
    threads: int
    cpu: str
    compile: str = "false"  # the setting. These two defaults are how format 1 was trained.
    exact: bool = True

    @property
    def overrides(self) -> list[str]:
        """Those that run a trial in this way again."""
        overrides = [f"engine.threads={self.threads}"]
        if self.compile != "auto":
            overrides.append(f"engine.compile={self.compile}")
        if self.exact != (self.device == "cpu"):
            overrides.append(f"engine.exact={str(self.exact).lower()}")
        return overrides


def _no_steps() -> NDArray[np.float32]:
    return np.empty(0, np.float32)


@dataclass(frozen=True)
class History:
    """A trial's numbers from step 0 to where it stands."""

    rates: Rates = field(default_factory=_no_steps)  # those that were applied
    losses: NDArray[np.float32] = field(default_factory=_no_steps)  # before each update
    validation: tuple[dict[str, float], ...] = ()  # val_* by epoch
    test: dict[str, float] = field(default_factory=dict)
    machines: tuple[Machine, ...] = ()  # several only on a mixed cluster

    @property
    def steps(self) -> int:
        return len(self.losses)

    @property
    def diverged(self) -> bool:
        latest = [*self.losses[-1:], *(epoch["val_loss"] for epoch in self.validation[-1:])]
        return not all(map(math.isfinite, latest))

    def epoch_ends(self, steps_per_epoch: int) -> range:
        """The last step of each whole epoch."""
        return range(steps_per_epoch - 1, self.steps, steps_per_epoch)

    def to_arrays(self) -> dict[str, Any]:
        rest = json.dumps([self.validation, self.test, list(map(asdict, self.machines))])
        return {"rates": self.rates, "losses": self.losses, "rest": np.array(rest.encode())}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], planned: Rates) -> "History":
        """Format 1 kept no rates. It knew only fixed schedules, so they are the planned ones."""
        losses = arrays["losses"]
        rates = arrays["rates"] if "rates" in arrays else planned[: len(losses)]
        validation, test, machines = json.loads(arrays["rest"].item())
        return cls(rates, losses, tuple(validation), test, tuple(Machine(**m) for m in machines))
