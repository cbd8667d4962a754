"""The values that each setting may have, beyond its type."""

import re
from collections.abc import Callable, Collection
from typing import Any

from lrsweep.config.choices import OPTIONS
from lrsweep.config.naming import show
from lrsweep.errors import InputError
from lrsweep.schedules import families

_Rule = tuple[Callable[[Any], bool], str]


def _one_of(options: Collection[str]) -> _Rule:
    return options.__contains__, f"one of {', '.join(options)}"


_POSITIVE: _Rule = (lambda v: 1e-37 < v < 1e38, "a number above 0, within float32's range")
_NOT_NEGATIVE: _Rule = (lambda v: 0 <= v < 1e38, "a finite number, 0 or more")
_COUNT: _Rule = (lambda v: v >= 1, "a whole number, 1 or more")
_FRACTION: _Rule = (lambda v: 0 <= v < 1, "a number from 0 up to, but not including, 1")
_AUTO: _Rule = (lambda v: v == "auto" or (type(v) is int and v >= 1), "auto, or 1 or more")
_REFERENCE: _Rule = (lambda v: bool(re.fullmatch(r".+:\w+", v)), "file.py:name or module:name")
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(("lr", "decay.rate", "decay.power", "decay.m_mul"), _POSITIVE),
    **dict.fromkeys(("optimizer.epsilon", "optimizer.global_clipnorm"), _POSITIVE),
    **dict.fromkeys(("decay.values", "optimizer.weight_decay", "workload.l2"), _NOT_NEGATIVE),
    **dict.fromkeys(("data.validation", "data.test"), _NOT_NEGATIVE),
    **dict.fromkeys(("epochs", "steps_per_epoch", "batch_size"), _COUNT),
    **dict.fromkeys(("display_step", "data.train"), _COUNT),
    **dict.fromkeys(("workload.size", "workload.examples"), _COUNT),
    **dict.fromkeys(("workload.filters", "workload.kernel", "workload.dense"), _COUNT),
    **dict.fromkeys(("optimizer.momentum", "optimizer.beta_1", "optimizer.beta_2"), _FRACTION),
    **dict.fromkeys(("engine.workers", "engine.threads"), _AUTO),
    **dict.fromkeys(("decay.function", "workload.factory"), _REFERENCE),
    **{group: _one_of(options) for group, options in OPTIONS.items()},
    "seed": (lambda v: 0 <= v < 2**31, "a whole number from 0 to 2147483647"),
    "decay.t_mul": (lambda v: 1 <= v < 1e38, "a finite number, 1 or more"),
    "decay.shape": _one_of(families.COOLDOWNS),
    "workload.stddev": _POSITIVE,
    "workload.activation": _one_of(("relu", "gelu", "silu", "elu", "selu", "tanh", "sigmoid")),
    "data.target": _one_of(("class", "number")),
    "direction": _one_of(("min", "max")),
    "objective_at": _one_of(("last", "best")),
    "engine.device": _one_of(("auto", "cpu", "gpu")),
}


def check(key: str, value: object) -> None:
    if key in _RULES:
        accepts, remedy = _RULES[key]
        if not all(map(accepts, value if isinstance(value, list) else [value])):
            raise InputError(f"{key}={show(value)}: use {remedy}.")
