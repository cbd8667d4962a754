"""Durations: whole steps (100), epochs (2ep) or a share of all the run's steps (10%)."""

import math
import re
from fractions import Fraction

from lrsweep.errors import InputError

_QUANTITY = re.compile(r"(\d+\.?\d*|\.\d+)(ep|%)")


def quantity(value: object) -> tuple[Fraction, str] | None:
    """The number and unit of "0.5ep" or "10%"."""
    match = _QUANTITY.fullmatch(str(value))
    return (Fraction(match[1]), match[2]) if match else None


def canonical(key: str, value: object) -> int | str:
    """Check a duration, and spell it in one way so that equal ones compare equal."""
    if parsed := quantity(value):
        number, unit = parsed
        digits = f"{float(number):.15f}".rstrip("0").rstrip(".")
        return digits + unit if number else 0
    if isinstance(value, int | float) and not isinstance(value, bool):
        if value >= 0 and float(value).is_integer():
            return int(value)
        if 0 < value < 1:
            raise InputError(
                f"{key}={value}: steps are whole numbers. For a share of the run, say "
                f"{value * 100:g}%; for part of an epoch, {value}ep."
            )
    raise InputError(f"{key}={value}: use steps (100), epochs (2ep) or a share of the run (10%).")


def exact(duration: int | str, steps_per_epoch: int, epochs: int) -> Fraction:
    """A duration in steps, which need not be whole."""
    if not (parsed := quantity(duration)):
        return Fraction(duration)
    number, unit = parsed
    return number * steps_per_epoch * (1 if unit == "ep" else Fraction(epochs, 100))


def steps(duration: int | str, steps_per_epoch: int, epochs: int) -> int:
    """Rounded half up."""
    return math.floor(exact(duration, steps_per_epoch, epochs) + Fraction(1, 2))
