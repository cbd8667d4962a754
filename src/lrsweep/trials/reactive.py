"""A schedule that follows a trial's own numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

from lrsweep.config.schema import Settings
from lrsweep.errors import InputError
from lrsweep.schedules.plateau import Plateau
from lrsweep.schedules.rates import Rates
from lrsweep.trials.history import History
from lrsweep.trials.objective import guess_direction

_TRAINING_LOSS = ("train_loss", "loss")  # the second is Keras's name


@dataclass(frozen=True)
class Rule:
    plateau: Plateau
    monitor: str

    @classmethod
    def of(
        cls, settings: Settings, steps_per_epoch: int, validated: Sequence[str]
    ) -> "Rule | None":
        """None for a fixed schedule. `validated` names the workload's val_* metrics."""
        monitor = settings.get("decay.monitor")
        if monitor is None:
            return None
        direction = guess_direction(monitor)
        if monitor not in (*_TRAINING_LOSS, *validated) or direction is None:
            usable = ["train_loss", *filter(guess_direction, validated)]
            raise InputError(
                f"decay.monitor={monitor}: the workload has no such metric, or its name does not "
                f"tell which way is better. Use one of {', '.join(usable)}."
            )
        sign = 1 if direction == "min" else -1
        return cls(Plateau.of(settings, steps_per_epoch, sign), monitor)

    def rates(self, planned: Rates, history: History) -> Rates:
        """The whole run's, or its first ones, as they stand after this history."""
        if self.monitor not in _TRAINING_LOSS:
            return self.plateau.rates(
                planned, [epoch[self.monitor] for epoch in history.validation]
            )
        length = self.plateau.steps_per_epoch
        epochs = history.losses[: history.steps // length * length].reshape(-1, length)
        return self.plateau.rates(planned, epochs.mean(axis=1, dtype=float).tolist())
