"""The training loop, which takes any trainer through a segment."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lrsweep.engine.requests import Segment, Trained
from lrsweep.schedules.rates import Rates
from lrsweep.store.snapshots import Snapshot
from lrsweep.training.trainer import Trainer
from lrsweep.training.watched import Watched
from lrsweep.trials.history import History, Machine

_LONGEST_SECONDS = 60.0
_SNAPSHOT_BYTES_PER_SECOND = 3e8


class Loop:
    def __init__(self, trainer: Trainer, watched: Watched, machine: Machine) -> None:
        self._trainer, self._watched, self._machine = trainer, watched, machine
        self._stride = trainer.first_stride

    def prepare(self) -> None:
        """TensorFlow optimises a graph when it first runs."""
        self._trainer.restore(0, 0, None)
        self._trainer.advance(0, np.zeros(1, np.float32))

    def train(self, segment: Segment) -> Trained:
        """Train until the rates end or part, the loss stops being finite, or the time is up."""
        self._trainer.prepare()  # which a later segment will not have to repeat
        began = time.monotonic()
        self._watched.verify()
        history = self._restore(segment)
        budget = self._budget(segment, history, restoring=time.monotonic() - began)
        history = self._advance(segment, history, budget)
        self._watched.verify()
        return Trained(history) if history.diverged else self._hand_back(segment, history)

    def _restore(self, segment: Segment) -> History:
        seed = segment.recipe.settings["seed"]
        if segment.snapshot is None:
            self._trainer.restore(seed, 0, None)
            return History()
        with segment.snapshot.open(segment.rates) as (history, state):
            self._trainer.restore(seed, history.steps, state)
        return history

    def _budget(self, segment: Segment, history: History, restoring: float) -> float:
        """Hand back as often as costs 2% of the time; once a minute, unless that costs 20%."""
        arrays = [*self._trainer.state(), history.rates, history.losses]
        cost = restoring + sum(array.nbytes for array in arrays) / _SNAPSHOT_BYTES_PER_SECOND
        return max(segment.shortest, min(50 * cost, _LONGEST_SECONDS), 5 * cost)

    def _advance(self, segment: Segment, history: History, budget: float) -> History:
        deadline = time.monotonic() + budget
        rates, epoch = segment.rates, segment.steps_per_epoch
        validates, reacts = bool(segment.probe.metrics), any(segment.rules)
        machines = tuple(dict.fromkeys([*history.machines, self._machine]))
        losses, validation, step = [history.losses], list(history.validation), history.steps

        def so_far() -> History:
            return History(rates[:step], np.concatenate(losses), tuple(validation), {}, machines)

        while step < len(rates):
            stop = (step // epoch + 1) * epoch if validates or reacts else len(rates)
            losses.append(self._take_stride(step, rates[step:stop], budget))
            step += len(losses[-1])
            if not np.isfinite(losses[-1][-1]):
                break
            if validates and step == stop:
                validation.append(self._trainer.evaluate("validation", step))
                if not np.isfinite(validation[-1]["val_loss"]):
                    break
            if reacts and step == stop:
                wanted = [rule.rates(rates, so_far()) if rule else rates for rule in segment.rules]
                if any(not np.array_equal(each, wanted[0]) for each in wanted):
                    break
                rates = wanted[0]
            if time.monotonic() > deadline:
                break
        return so_far()

    def _take_stride(self, step: int, rates: Rates, budget: float) -> NDArray[np.float32]:
        """The losses of the first of these steps, up to one that is not finite."""
        began = time.monotonic()
        losses = self._trainer.advance(step, rates[: self._stride])
        if len(losses) == self._stride:  # aim for strides that take half the budget
            factor = min(8.0, budget / 2 / max(time.monotonic() - began, 1e-6))
            self._stride = max(1, int(self._stride * factor))
        not_finite = np.flatnonzero(~np.isfinite(losses))
        return losses[: not_finite[0] + 1] if not_finite.size else losses

    def _hand_back(self, segment: Segment, history: History) -> Trained:
        done = history.steps == len(segment.rates)
        snapshot = model = None
        if segment.forks or not done:
            snapshot = Snapshot.save(segment.prefix, history, self._trainer.state(), segment.trials)
        if done and segment.save_model:
            model = Snapshot.named(segment.prefix, history.rates).path.with_suffix(".keras")
            self._trainer.save(model)
        if done and segment.final:
            history = replace(history, test=self._trainer.evaluate("test", history.steps))
            self._watched.verify()
        return Trained(history, snapshot, model)
