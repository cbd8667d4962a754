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
from lrsweep.schedules.families import DURATIONS, FAMILIES, Vector, parameters, periods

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

    `function` is the user's, for `custom` and `compiled`.
    """
    name, total = settings["decay"], settings["epochs"] * steps_per_epoch
    warmup = warmup_steps(settings, steps_per_epoch)
    origin = 0 if settings.get("decay.clock") == "start" else warmup
    t = np.arange(warmup - origin, total - origin, dtype=np.float64)
    known = _arguments(settings, steps_per_epoch, origin)
    known["function"] = function
    if known.get("staircase") and "every" in known:
        t = periods(t, known["every"]) * known["every"]
    arguments = {key: known[key] for key in parameters(name) if key in known}
    with np.errstate(over="ignore", invalid="ignore"):
        decay = FAMILIES[name](t, **arguments)
        peak = decay[0] if function else settings.get("lr", decay[0])
        floor = rate_of(settings, "decay.min_lr", settings.get("lr", decay.max()))
        decay = np.where(decay < 0, decay, np.maximum(decay, floor))
        vector = np.concatenate([_ramp(settings, warmup, peak), decay]).astype(np.float32)
    if (bad := np.flatnonzero(~(np.isfinite(vector) & (vector >= 0)))).size:
        raise InputError(
            f"decay={name} gives the rate {vector[bad[0]]} at step {bad[0]}. "
            "Change its settings so that every rate is finite and not negative."
        )
    return vector


def warmup_steps(settings: Mapping[str, Any], steps_per_epoch: int) -> int:
    warmup = durations.steps(settings["warmup"], steps_per_epoch, settings["epochs"])
    total = settings["epochs"] * steps_per_epoch
    if warmup >= total:
        raise InputError(
            f"warmup={settings['warmup']}: that is {warmup} steps, and the run has {total}. "
            "Shorten the warm-up or raise epochs."
        )
    return warmup


def rate_of(settings: Mapping[str, Any], key: str, lr: float) -> float:
    """A setting that is a rate or a share of `lr`, as a rate. One that is not set is 0."""
    value = settings.get(key, 0)
    share = durations.quantity(value)
    rate = lr * float(share[0] / 100) if share else float(value)
    if rate > max(lr, 0):
        raise InputError(f"{key}={value}: that is above lr={lr:g}. Lower it, or say 1%.")
    return rate


def _ramp(settings: Mapping[str, Any], warmup: int, peak: float) -> Vector:
    """Given its first rate, it is the line of the published recipes, which peaks at step W."""
    k = np.arange(warmup, dtype=np.float64)
    if "warmup_from" not in settings:
        return peak * (k + 1) / max(warmup, 1)
    first = rate_of(settings, "warmup_from", peak)
    return first + (peak - first) * k / max(warmup, 1)


def _arguments(settings: Mapping[str, Any], steps_per_epoch: int, origin: int) -> dict[str, Any]:
    """The `decay.*` settings in steps and rates, for a clock that starts at step `origin`."""

    def steps(duration: int | str) -> int:
        return durations.steps(duration, steps_per_epoch, settings["epochs"])

    def refuse(key: str, remedy: str) -> InputError:
        return InputError(f"decay.{key}={settings[f'decay.{key}']}: {remedy}")

    known = {k.removeprefix("decay."): v for k, v in settings.items() if k.startswith("decay.")}
    known |= {"lr": settings.get("lr"), "warmup": origin}
    for key in known.keys() & DURATIONS:
        known[key] = steps(known[key])
        if known[key] < 1:
            raise refuse(key, "that is no steps at all. Make it at least 1 step.")
    if "every" in known:  # a rounded period would drift
        every = durations.exact(settings["decay.every"], steps_per_epoch, settings["epochs"])
        known["every"] = float(every)
    over = known.setdefault("over", steps("100%") - origin)
    if known.get("cooldown", 0) > over:
        raise refuse("cooldown", f"that is longer than the decay's {over} steps. Shorten it.")
    if known.get("peak_at", 0) >= over:
        raise refuse("peak_at", f"the peak must come before the last of {over} steps. Lower it.")
    if "end_lr" in known:
        known["end_lr"] = rate_of(settings, "decay.end_lr", known["lr"])
    if "boundaries" in known:
        known["boundaries"] = [steps(boundary) - origin for boundary in known["boundaries"]]
        if any(a >= b for a, b in pairwise([-1, *known["boundaries"]])):
            raise refuse("boundaries", "list them in rising order, none inside the warm-up.")
        if "values" in known and len(known["values"]) != len(known["boundaries"]) + 1:
            raise refuse("values", "give one more value than there are decay.boundaries.")
    return known
