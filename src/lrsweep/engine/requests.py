"""What the driver asks of a worker in order to train, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lrsweep.schedules.rates import Rates
from lrsweep.store.snapshots import Snapshot
from lrsweep.trials.history import History, Machine
from lrsweep.trials.reactive import Rule
from lrsweep.trials.requests import OfRecipe, Request
from lrsweep.trials.trial import Probe


@dataclass(frozen=True)
class Hardware:
    """What a worker is asked to train on, and how."""

    device: str
    threads: int
    compile: str = "auto"
    exact: str = "auto"
    free_cores: int = 0  # that trials on GPUs may share, where `engine.threads` is auto
    first_slot: int = 0  # which sets sweeps that run side by side on GPUs of their own


@dataclass(frozen=True)
class Placement:
    machine: Machine
    gpus: int  # that the sweep may use
    lacks: Sequence[str] = ()  # the optimizers that its Keras does not have


class Describe(Request[Placement]):
    """Say where this worker trains."""


@dataclass(frozen=True)
class Prepare(OfRecipe[None]):
    """Build, trace and compile, for the segments to come."""

    probe: Probe


@dataclass(frozen=True)
class Trained:
    """If the history is shorter than the rates and has not diverged, the worker's time was up
    or the trials' rules have parted them."""

    history: History
    snapshot: Snapshot | None = None
    model: Path | None = None


@dataclass(frozen=True)
class Segment(OfRecipe[Trained]):
    """Train from the snapshot (or from step 0) towards the end of `rates`."""

    probe: Probe
    steps_per_epoch: int  # between two validations
    rates: Rates  # from step 0
    snapshot: Snapshot | None
    prefix: Path  # of the files that the worker writes
    shortest: float  # seconds; a worker may hand back after that long, to show its progress
    trials: Sequence[str]  # the ids of those that it is trained for
    forks: bool  # others go on from the end, so it needs a snapshot
    final: bool  # a trial ends there, so it needs test metrics
    save_model: bool
    rules: Sequence[Rule | None] = (None,)  # of its trials, without repeats; None is a fixed one
