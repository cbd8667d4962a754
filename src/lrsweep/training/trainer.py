"""What the segment loop needs of a workload, and the loop itself."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lrsweep.results import History, Machine
from lrsweep.schedules import Rates
from lrsweep.segments import Segment, Trained
from lrsweep.snapshots import Snapshot

State = list[NDArray[Any]]

_LONGEST = 60.0  # seconds
_SNAPSHOT_BYTES_PER_SECOND = 3e8


class Trainer(Protocol):
    stride: int  # steps per call to `advance`, until the loop has timed one

    def restore(self, seed: int, step: int, state: Iterator[NDArray[Any]] | None) -> None:
        """Go to a saved state, or without one to the seed's initial state."""

    def advance(self, step: int, rates: Rates) -> NDArray[np.float32]:
        """Apply the rates from `step` on; return the loss before each update."""

    def evaluate(self, split: str, step: int) -> dict[str, float]:
        """The metrics of "validation" or "test"; none if there is no such split."""

    def verify(self) -> None:
        """Raise InputError if the data is no longer what the workload was built on."""

    def state(self) -> State: ...

    def save(self, path: Path) -> None: ...


def train(trainer: Trainer, segment: Segment, machine: Machine) -> Trained:
    """Train until the rates end, the loss stops being finite, or the time is up."""
    began, seed, history = time.monotonic(), segment.recipe.settings["seed"], History()
    trainer.verify()
    if segment.snapshot:
        with segment.snapshot.open() as (history, state):
            trainer.restore(seed, history.steps, state)
    else:
        trainer.restore(seed, 0, None)
    # Hand back as often as costs 2% of the time, and at least once a minute unless that costs 20%.
    size = sum(array.nbytes for array in trainer.state()) + history.losses.nbytes
    cost = time.monotonic() - began + size / _SNAPSHOT_BYTES_PER_SECOND
    budget = max(segment.shortest, min(50 * cost, _LONGEST), 5 * cost)

    history = _advance(trainer, segment, history, budget)
    history = replace(history, machines=tuple(dict.fromkeys([*history.machines, machine])))
    trainer.verify()
    if history.diverged:
        return Trained(history)
    done = history.steps == len(segment.rates)
    snapshot = model = None
    if segment.forks or not done:
        snapshot = Snapshot.save(
            segment.stem, segment.rates, history, trainer.state(), segment.trials
        )
    if done and segment.save_model:
        trainer.save(model := Snapshot.name(segment.stem, segment.rates).with_suffix(".keras"))
    if done and segment.final:
        history = replace(history, test=trainer.evaluate("test", history.steps))
        trainer.verify()
    return Trained(history, snapshot, model)


def _advance(trainer: Trainer, segment: Segment, history: History, budget: float) -> History:
    deadline = time.monotonic() + budget
    epoch = segment.probe.steps_per_epoch if segment.probe.metrics else len(segment.rates) + 1
    losses, validation, step = [history.losses], list(history.validation), history.steps
    while step < len(segment.rates):
        began = time.monotonic()
        rates = segment.rates[step : min(step + trainer.stride, (step // epoch + 1) * epoch)]
        new = trainer.advance(step, rates)
        if len(rates) == trainer.stride:
            # Stride by stride, aim for calls that take half the budget.
            factor = min(8.0, budget / 2 / (time.monotonic() - began))
            trainer.stride = max(1, int(trainer.stride * factor))
        if (bad := np.flatnonzero(~np.isfinite(new))).size:
            losses.append(new[: bad[0] + 1])
            break
        losses.append(new)
        step += len(new)
        if step % epoch == 0:
            validation.append(trainer.evaluate("validation", step))
            if not np.isfinite(validation[-1]["val_loss"]):
                break
        if time.monotonic() > deadline:
            break
    return replace(history, losses=np.concatenate(losses), validation=tuple(validation))
