"""Snapshots: a training state and its history, named for the rates that led there."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.files import atomic, is_whole_zip
from lrsweep.identity import digest
from lrsweep.results import History, Machine
from lrsweep.schedules import Rates


def key(lineage: str, machine: Machine) -> str:
    return digest(lineage, asdict(machine))


@dataclass(frozen=True)
class Snapshot:
    """The file `<key>-<step>-<hash of the rates so far>-<random>.npz`."""

    path: Path

    @staticmethod
    def name(stem: Path, rates: Rates) -> Path:
        return Path(f"{stem}-{len(rates)}-{digest(rates)}-{secrets.token_hex(4)}.npz")

    @classmethod
    def save(
        cls,
        stem: Path,
        rates: Rates,
        history: History,
        state: Sequence[NDArray[Any]],
        trials: Sequence[str],
    ) -> "Snapshot":
        path = cls.name(stem, rates[: history.steps])
        with atomic(path) as draft:
            np.savez(draft, *state, trials=np.array(trials, "S"), **history.to_arrays())
        return cls(path)

    @property
    def key(self) -> str:
        return self.path.name.split("-")[0]

    @property
    def step(self) -> int:
        return int(self.path.name.split("-")[1])

    def leads_to(self, rates: Rates) -> bool:
        return digest(rates[: self.step]) == self.path.name.split("-")[2]

    def intact(self) -> bool:
        return is_whole_zip(self.path)

    def trials(self) -> set[str]:
        """The ids of the trials that it was taken for."""
        with np.load(self.path) as arrays:
            return {trial.decode() for trial in arrays.get("trials", ())}

    @contextmanager
    def open(self) -> Iterator[tuple[History, Iterator[NDArray[Any]]]]:
        """The history, and the state one array at a time."""
        with np.load(self.path) as arrays:
            state = (arrays[name] for name in arrays if name.startswith("arr_"))
            yield History.from_arrays(arrays), state
