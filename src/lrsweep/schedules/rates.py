"""A trial's rate at every step: the warm-up, then its family's decay."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.schedules import durations
from lrsweep.schedules.families import DURATIONS, FAMILIES, Vector, parameters

Rates = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Schedule:
    """The rates are held as bytes, which can be sorted without a copy, and cannot change."""

    packed: bytes

    @classmethod
    def of(cls, rates: Rates) -> "Schedule":
        return cls(rates.astype(np.float32).tobytes())

    @cached_property
    def rates(self) -> Rates:
        return np.frombuffer(self.packed, np.float32)

    @cached_property
    def digest(self) -> str:
        return digest(self.rates)


def compute_rates(
    settings: Mapping[str, Any],
    steps_per_epoch: int,
    function: Callable[[Vector, int], Vector] | None = None,
) -> Rates:
    """A trial's rate at every step, computed in float64 and rounded once.

    `function` stands in for the text of `decay.function`.
    """
    name, total = settings["decay"], settings["epochs"] * steps_per_epoch
    warmup = durations.steps(settings["warmup"], steps_per_epoch, settings["epochs"])
    if warmup >= total:
        raise InputError(
            f"warmup={settings['warmup']}: that is {warmup} steps, and the run has {total}. "
            "Shorten the warm-up or raise epochs."
        )
    known = _arguments(settings, steps_per_epoch, warmup) | {"function": function}
    arguments = {key: known[key] for key in parameters(name) if key in known}
    with np.errstate(over="ignore", invalid="ignore"):
        decay = FAMILIES[name](np.arange(total - warmup, dtype=np.float64), **arguments)
        ramp = settings.get("lr", decay[0]) * np.arange(1, warmup + 1) / max(warmup, 1)
        vector = np.concatenate([ramp, decay]).astype(np.float32)
    if (bad := np.flatnonzero(~(np.isfinite(vector) & (vector >= 0)))).size:
        raise InputError(
            f"decay={name} gives the rate {vector[bad[0]]} at step {bad[0]}. "
            "Change its settings so that every rate is finite and not negative."
        )
    return vector


def _arguments(settings: Mapping[str, Any], steps_per_epoch: int, warmup: int) -> dict[str, Any]:
    """The `decay.*` settings in steps and rates, checked against the length of the run."""

    def steps(duration: int | str) -> int:
        return durations.steps(duration, steps_per_epoch, settings["epochs"])

    def refuse(key: str, remedy: str) -> InputError:
        return InputError(f"decay.{key}={settings[f'decay.{key}']}: {remedy}")

    known = {k.removeprefix("decay."): v for k, v in settings.items() if k.startswith("decay.")}
    known["lr"] = settings.get("lr")
    for key in known.keys() & DURATIONS:
        known[key] = steps(known[key])
        if known[key] < 1:
            raise refuse(key, "that is no steps at all. Make it at least 1 step.")
    over = known.setdefault("over", steps("100%") - warmup)
    if known.get("cooldown", 0) > over:
        raise refuse("cooldown", f"that is longer than the decay's {over} steps. Shorten it.")
    if known.get("peak_at", 0) >= over:
        raise refuse("peak_at", f"the peak must come before the last of {over} steps. Lower it.")
    if "end_lr" in known:
        if share := durations.quantity(known["end_lr"]):
            known["end_lr"] = known["lr"] * float(share[0] / 100)
        if known["end_lr"] > known["lr"]:
            raise refuse("end_lr", f"that is above lr={known['lr']}. Lower it, or say 1%.")
    if "boundaries" in known:
        known["boundaries"] = [steps(boundary) - warmup for boundary in known["boundaries"]]
        if any(a >= b for a, b in pairwise([-1, *known["boundaries"]])):
            raise refuse("boundaries", "list them in rising order, none inside the warm-up.")
        if "values" in known and len(known["values"]) != len(known["boundaries"]) + 1:
            raise refuse("values", "give one more value than there are decay.boundaries.")
    return known
