"""What the driver asks of a worker, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lrsweep.results import History
from lrsweep.schedules import Rates
from lrsweep.snapshots import Snapshot
from lrsweep.trials import Probe, Recipe


@dataclass(frozen=True)
class Segment:
    """Train from the snapshot (or from step 0) towards the end of `rates`."""

    recipe: Recipe
    probe: Probe
    rates: Rates  # from step 0
    snapshot: Snapshot | None
    stem: Path  # the names of the files that the worker writes start with this
    shortest: float  # seconds; a worker may hand back after that long, to show its progress
    trials: Sequence[str]  # the ids of those that it is trained for
    forks: bool  # others go on from the end, so it needs a snapshot
    final: bool  # a trial ends there, so it needs test metrics
    save_model: bool


@dataclass(frozen=True)
class Trained:
    """If the history is shorter than the rates and has not diverged, the worker's time was up."""

    history: History
    snapshot: Snapshot | None = None
    model: Path | None = None
