"""Snapshots: a training state and its history, named for the rates that led there."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.digests import digest
from lrsweep.files import atomic, is_whole_zip
from lrsweep.schedules.rates import Rates
from lrsweep.trials.history import History, Machine
from lrsweep.trials.trial import Trial


def snapshot_key(lineage: str, machine: Machine) -> str:
    """Snapshots resume only where the rounding is the same."""
    return digest(lineage, asdict(machine))


@dataclass(frozen=True)
class Snapshot:
    """The file `<key>-<step>-<hash of the rates so far>-<random>.npz`."""

    path: Path

    @classmethod
    def named(cls, prefix: Path, applied: Rates) -> "Snapshot":
        """`prefix` is the folder and the key."""
        return cls(Path(f"{prefix}-{len(applied)}-{digest(applied)}-{secrets.token_hex(4)}.npz"))

    @classmethod
    def save(
        cls, prefix: Path, history: History, state: Sequence[NDArray[Any]], trials: Sequence[str]
    ) -> "Snapshot":
        snapshot = cls.named(prefix, history.rates)
        with atomic(snapshot.path) as draft:
            np.savez(draft, *state, trials=np.array(trials, "S"), **history.to_arrays())
        return snapshot

    @property
    def key(self) -> str:
        return self.path.name.split("-")[0]

    @property
    def step(self) -> int:
        return int(self.path.name.split("-")[1])

    def is_on_the_way_of(self, trial: Trial) -> bool:
        if trial.rule and not self.intact():
            return False
        rates = self.reached_by(trial).schedule.rates
        return digest(rates[: self.step]) == self.path.name.split("-")[2]

    def reached_by(self, trial: Trial) -> Trial:
        """The trial with what its rule, if it has one, makes of the history in here."""
        if trial.rule is None:
            return trial
        with self.open(trial.schedule.rates) as (history, _):
            return trial.after(history)

    def intact(self) -> bool:
        return is_whole_zip(self.path)

    def trials(self) -> set[str]:
        """The ids of the trials that it was taken for. Format 1 did not keep them."""
        with np.load(self.path) as arrays:
            return {trial.decode() for trial in arrays.get("trials", ())}

    @contextmanager
    def open(self, planned: Rates) -> Iterator[tuple[History, Iterator[NDArray[Any]]]]:
        """The history, and the state one array at a time."""
        with np.load(self.path) as arrays:
            state = (arrays[name] for name in arrays if name.startswith("arr_"))
            yield History.from_arrays(arrays, planned), state
