"""`decay=custom`: the user's function, which is called as the names of its parameters ask."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lrsweep.config.schema import Settings
from lrsweep.errors import InputError
from lrsweep.schedules.families import Vector
from lrsweep.schedules.rates import Rates, compute_rates
from lrsweep.trials import usercode

_RATES = ("lr", "learning_rate", "current_lr", "cur_lr", "old_lr", "base_lr", "initial_lr")
_STEPS = ("t", "k", "it", "iteration", "step", "steps", "global_step")


class CustomSchedule:
    def __init__(self, settings: Settings, root: Path) -> None:
        self._settings, self._reference = settings, settings["decay.function"]
        found = usercode.load("decay.function", self._reference, root)
        is_callback = hasattr(found, "on_epoch_begin") and hasattr(found, "schedule")
        self._function = found.schedule if is_callback else found
        if not callable(self._function) or isinstance(self._function, type):
            raise self._refusal(f"that is a {type(found).__name__}")
        parameters = inspect.signature(self._function).parameters
        self._others = dict(list(parameters.items())[1:])
        first, second, *_ = [*parameters, "", ""]
        self._is_by_epoch = (
            is_callback or "epoch" in first.lower() or (second in _RATES and first not in _STEPS)
        )
        self._rate = next((name for name in self._others if name in _RATES), None)
        if self._is_by_epoch and second and self._is_required(second):
            self._rate = second  # whatever its name, as the callback passes it by position

    @property
    def reads_lr(self) -> bool:
        return self._rate is not None

    def rates(self, steps_per_epoch: int) -> Rates:
        settings = dict(self._settings)
        if not self.reads_lr:
            settings.pop("lr", None)
        if not self._is_by_epoch:
            return compute_rates(settings, steps_per_epoch, self._by_step)
        levels = self._by_epoch()

        def function(steps: Vector, over: int) -> Vector:
            return np.asarray(levels[steps.astype(int) // steps_per_epoch])

        return compute_rates(settings | {"decay.clock": "start"}, steps_per_epoch, function)

    def _by_step(self, steps: Vector, over: int) -> Vector:
        others = [name for name in self._others if name != self._rate]
        is_keras_s = hasattr(self._function, "get_config")  # which take the step alone
        length = {} if is_keras_s or not others else {others[0]: over}
        call = self._with(length | {self._rate or "": self._settings.get("lr")})
        return np.array([call(int(step)) for step in steps])

    def _by_epoch(self) -> Vector:
        """As under `LearningRateScheduler`, each call gets the optimizer's float32 rate."""
        levels = [self._settings.get("lr", 0)]
        for epoch in range(self._settings["epochs"]):
            levels.append(self._with({self._rate or "": float(np.float32(levels[-1]))})(epoch))
        return np.array(levels[1:])

    def _with(self, values: Mapping[str, Any]) -> Callable[[int], float]:
        """The function of its first parameter alone."""
        positional: list[Any] = []
        named: dict[str, Any] = {}
        for name, parameter in self._others.items():
            if name not in values and self._is_required(name):
                raise self._refusal(f"nothing is known to pass as its {name}")
            if name in values and parameter.kind <= parameter.VAR_POSITIONAL and not named:
                positional.append(values[name])
            elif name in values and parameter.kind != parameter.VAR_KEYWORD:
                named[name] = values[name]
            elif parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
                positional.append(parameter.default)
        return lambda clock: float(self._function(clock, *positional, **named))

    def _is_required(self, name: str) -> bool:
        parameter = self._others[name]
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        return parameter.default is parameter.empty and not is_variadic

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"decay.function={self._reference}: {cause}. Name a function of (epoch, lr), (t, T) "
            "or (t, T, lr), or an instance of a Keras schedule."
        )
