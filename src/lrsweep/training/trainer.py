"""What the training loop needs of a workload."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lrsweep.schedules.rates import Rates

State = list[NDArray[Any]]


class Trainer(Protocol):
    @property
    def first_stride(self) -> int:
        """The steps of a call to `advance`, until the loop has timed one."""

    def prepare(self) -> None:
        """Do the slow work that only the first `restore` would have to do."""

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        """Go to a saved state, or without one to the seed's initial state."""

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        """Apply the rates from `step` on; return the loss before each update."""

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        """The metrics of "validation" or "test"; none if there is no such split."""

    def state(self) -> State: ...

    def save(self, path: Path) -> None: ...
