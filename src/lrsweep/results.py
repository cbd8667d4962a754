"""What training produces."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Status = Literal["finished", "diverged", "failed", "interrupted"]


@dataclass(frozen=True)
class Machine:
    """Results are byte-identical where these are equal."""

    device: str
    threads: int
    cpu: str


@dataclass(frozen=True)
class History:
    """A trial's numbers from step 0 to where it stands."""

    losses: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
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

    def to_arrays(self) -> dict[str, Any]:
        rest = [self.validation, self.test, [asdict(machine) for machine in self.machines]]
        return {"losses": self.losses, "rest": np.array(json.dumps(rest).encode())}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "History":
        validation, test, machines = json.loads(arrays["rest"].item())
        return cls(arrays["losses"], tuple(validation), test, tuple(Machine(**m) for m in machines))
