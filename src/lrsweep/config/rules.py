"""The values that each setting may have, beyond its type."""

import re
from collections.abc import Callable, Collection
from typing import Any

from lrsweep.config.choices import OPTIONS
from lrsweep.config.naming import show
from lrsweep.config.optimizers import CLIPPING
from lrsweep.config.schema import Settings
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
_SWITCH: _Rule = (lambda v: v == "auto" or type(v) is bool, "auto, true or false")
_REFERENCE: _Rule = (lambda v: bool(re.fullmatch(r".+:\w+", v)), "file.py:name or module:name")
_POSITIVE_ARGUMENTS = ("epsilon", "epsilon_1", "epsilon_2", "clip_threshold", "loss_scale_factor")
_FRACTIONAL_ARGUMENTS = (
    *("momentum", "beta_1", "beta_2", "rho"),
    *("ema_momentum", "adam_beta_1", "adam_beta_2"),
)
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(("lr", "decay.rate", "decay.power", "decay.m_mul"), _POSITIVE),
    **dict.fromkeys((f"optimizer.{key}" for key in (*CLIPPING, *_POSITIVE_ARGUMENTS)), _POSITIVE),
    **dict.fromkeys(("decay.values", "optimizer.weight_decay", "workload.l2"), _NOT_NEGATIVE),
    **dict.fromkeys(("data.validation", "data.test"), _NOT_NEGATIVE),
    **dict.fromkeys(("epochs", "steps_per_epoch", "batch_size"), _COUNT),
    **dict.fromkeys(("display_step", "data.train"), _COUNT),
    **dict.fromkeys(("workload.size", "workload.examples"), _COUNT),
    **dict.fromkeys(("workload.filters", "workload.kernel", "workload.dense"), _COUNT),
    **dict.fromkeys((f"optimizer.{key}" for key in _FRACTIONAL_ARGUMENTS), _FRACTION),
    **dict.fromkeys(("optimizer.ema_overwrite_frequency", "optimizer.ns_steps"), _COUNT),
    "optimizer.gradient_accumulation_steps": (lambda v: v >= 2, "2 or more, or null for none"),
    **dict.fromkeys(("engine.workers", "engine.threads"), _AUTO),
    **dict.fromkeys(("decay.function", "workload.factory"), _REFERENCE),
    **{group: _one_of(options) for group, options in OPTIONS.items()},
    "seed": (lambda v: 0 <= v < 2**31, "a whole number from 0 to 2147483647"),
    "decay.t_mul": (lambda v: 1 <= v < 1e38, "a finite number, 1 or more"),
    **dict.fromkeys(("decay.patience", "decay.min_delta"), _NOT_NEGATIVE),
    "decay.clock": _one_of(("warmup_end", "start")),
    "decay.shape": _one_of(families.COOLDOWNS),
    "workload.stddev": _POSITIVE,
    "workload.activation": _one_of(("relu", "gelu", "silu", "elu", "selu", "tanh", "sigmoid")),
    "data.target": _one_of(("class", "number")),
    "direction": _one_of(("min", "max")),
    "objective_at": _one_of(("last", "best")),
    **dict.fromkeys(("engine.compile", "engine.exact"), _SWITCH),
    "engine.device": _one_of(("auto", "cpu", "gpu")),
}


def check(key: str, value: object) -> None:
    if key in _RULES:
        accepts, remedy = _RULES[key]
        if not all(map(accepts, value if isinstance(value, list) else [value])):
            raise InputError(f"{key}={show(value)}: use {remedy}.")


def check_together(settings: Settings) -> None:
    for group in ("optimizer", "decay"):
        if settings[group] == "compiled" and settings["workload"] != "custom":
            raise uncompiled(group)
    if settings["decay"] == "plateau" and settings["decay.rate"] >= 1:
        raise InputError(f"decay.rate={settings['decay.rate']}: a plateau's factor is below 1.")
    clipping = [key for key in settings if key.removeprefix("optimizer.") in CLIPPING]
    if len(clipping) > 1:
        raise InputError(f"{' and '.join(clipping)}: Keras clips in one way only. Keep one.")
    if settings["optimizer"] == "schedule_free" and settings.get("optimizer.beta_1") == 0:
        raise InputError("optimizer.beta_1=0: schedule_free divides by it. Use more than 0.")


def uncompiled(group: str) -> InputError:
    return InputError(f"{group}=compiled needs a model of your own, compiled with an optimizer.")
