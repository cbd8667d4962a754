"""The families of schedules.

`t` is the decay's clock, in steps. A family's other parameters are the `decay.*` keys that it
reads, with durations in steps and `end_lr` as a rate. `rates.py` does what all have in common: the
warm-up, the clock, the staircase and the floor.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

DURATIONS = ("every", "over", "cooldown", "peak_at")
CLASSIC = ("exponential", "polynomial", "natural_exp", "inverse_time")
FAMILIES: dict[str, Callable[..., Vector]] = {}
COOLDOWNS: dict[str, Callable[[Vector], Vector]] = {
    "linear": lambda done: 1 - done,
    "sqrt": lambda done: 1 - np.sqrt(done),
    "cosine": lambda done: (1 + np.cos(np.pi * done)) / 2,
}


def family(function: Callable[..., Vector]) -> Callable[..., Vector]:
    FAMILIES[function.__name__] = function
    return function


def periods(t: Vector, every: float) -> Vector:
    """The whole ones so far. The nudge keeps rounding from ending one of 2.4 epochs a step late."""
    return np.floor(t / every + 1e-9)


def _glide(start: float | Vector, end: float, done: Vector, shape: str) -> Vector:
    return (start - end) * COOLDOWNS[shape](np.clip(done, 0, 1)) + end


@family
def exponential(t: Vector, lr: float, rate: float, every: float) -> Vector:
    """lr * rate^(t / every)"""
    return lr * np.power(rate, t / every)


@family
def natural_exp(t: Vector, lr: float, rate: float, every: float) -> Vector:
    """lr * exp(-rate * t / every)"""
    return lr * np.exp(-rate * t / every)


@family
def inverse_time(t: Vector, lr: float, rate: float, every: float) -> Vector:
    """lr / (1 + rate * t / every)"""
    return lr / (1 + rate * t / every)


@family
def polynomial(
    t: Vector,
    lr: float,
    over: int,
    end_lr: float,
    cycle: bool,
    rate: float = 1,
    power: float | None = None,
) -> Vector:
    """(lr - end) * (1 - t / over)^power + end. With `cycle`, `over` grows whenever t passes it."""
    horizon = over * np.maximum(1, np.ceil(t / over)) if cycle else over
    left: Vector = 1 - np.minimum(t / horizon, 1)
    return (lr - end_lr) * left ** (power or rate) + end_lr


@family
def constant(t: Vector, lr: float) -> Vector:
    """lr"""
    return np.full_like(t, lr)


@family
def linear(t: Vector, lr: float, over: int, end_lr: float) -> Vector:
    """(lr - end) * (1 - t / over) + end"""
    return _glide(lr, end_lr, t / over, "linear")


@family
def cosine(t: Vector, lr: float, over: int, end_lr: float) -> Vector:
    """(lr - end) * (1 + cos(pi * t / over)) / 2 + end"""
    return _glide(lr, end_lr, t / over, "cosine")


@family
def cosine_restarts(
    t: Vector, lr: float, every: float, t_mul: float, m_mul: float, end_lr: float
) -> Vector:
    """Cosine i lasts every * t_mul^i steps and starts (lr - end) * m_mul^i above the end."""
    if t_mul == 1:
        period = periods(t, every)
        done = t / every - period
    else:
        # The nudge keeps a rounded logarithm from putting a restart one step late.
        period = np.floor(np.log1p(t / every * (t_mul - 1)) / np.log(t_mul) + 1e-11)
        done = (t / every - (t_mul**period - 1) / (t_mul - 1)) / t_mul**period
    return _glide((lr - end_lr) * m_mul**period + end_lr, end_lr, done, "cosine")


@family
def piecewise(
    t: Vector,
    boundaries: list[int],
    lr: float,
    rate: float = 1,
    values: list[float] | None = None,
) -> Vector:
    """lr * rate^i, or values[i], from the i-th boundary on."""
    levels: Vector = np.array(values or lr * rate ** np.arange(len(boundaries) + 1.0))
    return levels[np.searchsorted(boundaries, t, side="right")]


@family
def wsd(t: Vector, lr: float, over: int, cooldown: int, shape: str, end_lr: float) -> Vector:
    """lr, then down to the end rate in the last `cooldown` steps of `over`."""
    return _glide(lr, end_lr, (t - over + cooldown) / cooldown, shape)


@family
def one_cycle(t: Vector, lr: float, over: int, peak_at: int) -> Vector:
    """Half cosines from lr / 25 up to lr at `peak_at`, then down to lr / 250000 at `over`."""
    up = _glide(lr / 25, lr, t / peak_at, "cosine")
    down = _glide(lr, lr / 250_000, (t - peak_at) / (over - peak_at), "cosine")
    return np.where(t < peak_at, up, down)


@family
def cyclic(t: Vector, lr: float, every: float, end_lr: float) -> Vector:
    """end + (lr - end) * (1 - |t / every mod 2 - 1|)"""
    return _glide(lr, end_lr, np.abs(t / every % 2 - 1), "linear")


@family
def inverse_sqrt(t: Vector, lr: float, warmup: int) -> Vector:
    """lr * sqrt(W / (k + 1)), where k counts from the run's start and W is at least 1."""
    return lr * np.sqrt(max(warmup, 1) / (t + warmup + 1))


@family
def plateau(t: Vector, lr: float) -> Vector:
    """lr, until the rule in `plateau.py` lowers it."""
    return constant(t, lr)


@family
def compiled(t: Vector, over: int, function: Callable[[Vector, int], Vector]) -> Vector:
    """The rate or schedule that the model was compiled with."""
    return function(t, over)


@family
def custom(t: Vector, over: int, function: Callable[[Vector, int], Vector]) -> Vector:
    """The user's function."""
    return function(t, over)


@cache
def parameters(name: str) -> tuple[str, ...]:
    return tuple(inspect.signature(FAMILIES[name]).parameters)[1:]


def keys(name: str) -> tuple[str, ...]:
    """All that a family can read: `lr`, and those under `decay.`."""
    own = set(parameters(name)) - {"warmup"}
    if name == "plateau":
        return (*own, "rate", "patience", "min_delta", "monitor", "min_lr")
    if name == "compiled":
        own = set()
    if name == "custom":
        own.add("lr")  # if the function takes it, which only a worker can tell
    if name not in ("constant", "piecewise", "inverse_sqrt"):  # their shapes ignore the clock
        own.add("clock")
    return (*own, "staircase", "every", "min_lr")


def keys_read(decay: Mapping[str, Any]) -> list[str]:
    """Those that take effect, given the values of all of them."""
    name, ignored = decay["name"], set()
    if not decay["staircase"] and "every" not in parameters(name):
        ignored.add("every")
    if name == "polynomial" and decay["power"] is not None:
        ignored.add("rate")
    if name == "piecewise" and decay["values"] is not None:
        ignored |= {"lr", "rate"}
    return [key for key in keys(name) if key not in ignored]
