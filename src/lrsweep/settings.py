"""From a resolved config to the settings that take effect: checked, flat and named."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from lrsweep import durations, limits, schedules, schema
from lrsweep.errors import InputError

Settings = Mapping[str, Any]
"""Values by the keys that users type: {"decay": "cosine", "decay.end_lr": 0.0, "lr": 0.1, ...}"""

GROUPS = ("decay", "optimizer", "workload", "data")
CHOICES = (*GROUPS, "grid", "experiment")  # all of Hydra's config groups
_ADAM = ("beta_1", "beta_2", "epsilon", "amsgrad", "global_clipnorm")
_SPLITS = ("path", "train", "validation", "test")
_READS: dict[str, dict[str, tuple[str, ...]]] = {
    "optimizer": {
        "sgd": ("global_clipnorm",),
        "momentum": ("momentum", "nesterov", "global_clipnorm"),
        "adam": _ADAM,
        "adamw": (*_ADAM, "weight_decay", "exclude"),
    },
    "workload": {
        "quadratic": ("size", "stddev", "examples"),
        "cnn": ("filters", "kernel", "dense", "activation", "l2"),
        "mlp": ("dense", "activation", "l2"),
        "custom": ("factory", "args"),
    },
    "data": {
        **dict.fromkeys(("mnist", "fashion_mnist", "cifar10"), _SPLITS),
        "digits": _SPLITS[1:],
        "file": (*_SPLITS, "label", "drop", "target"),
    },
}
_NEEDS = {
    ("decay", "custom"): "decay.function=file.py:name",
    ("workload", "custom"): "workload.factory=file.py:name",
    ("data", "file"): "data.path=FILE",
}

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
    **dict.fromkeys(("epochs", "batch_size", "display_step", "data.train"), _COUNT),
    **dict.fromkeys(("workload.size", "workload.examples"), _COUNT),
    **dict.fromkeys(("workload.filters", "workload.kernel", "workload.dense"), _COUNT),
    **dict.fromkeys(("optimizer.momentum", "optimizer.beta_1", "optimizer.beta_2"), _FRACTION),
    **dict.fromkeys(("engine.workers", "engine.threads"), _AUTO),
    **dict.fromkeys(("decay.function", "workload.factory"), _REFERENCE),
    **{group: _one_of(options) for group, options in _READS.items()},
    "seed": (lambda v: 0 <= v < 2**31, "a whole number from 0 to 2147483647"),
    "decay": _one_of(schedules.FAMILIES),
    "decay.t_mul": (lambda v: 1 <= v < 1e38, "a finite number, 1 or more"),
    "decay.shape": _one_of(schedules.COOLDOWNS),
    "workload.stddev": _POSITIVE,
    "workload.activation": _one_of(("relu", "gelu", "silu", "elu", "selu", "tanh", "sigmoid")),
    "data.target": _one_of(("class", "number")),
    "direction": _one_of(("min", "max")),
    "objective_at": _one_of(("last", "best")),
    "engine.device": _one_of(("auto", "cpu", "gpu")),
}


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif key == "name" and prefix[:-1] in GROUPS:
            yield prefix[:-1], value
        else:
            yield f"{prefix}{key}", value


DEFAULTS = dict(flatten(asdict(schema.Config())))


def unknown(key: str) -> InputError:
    close = difflib.get_close_matches(key, DEFAULTS, n=1)
    remedy = f"Did you mean {close[0]}?" if close else "--help lists the settings."
    return InputError(f"There is no setting {key}. {remedy}")


def keys_read(config: Mapping[str, Any]) -> list[str]:
    """The keys that the chosen family, optimizer, workload and data read."""
    decay = schedules.keys_read(config["decay"])
    read = {key if key == "lr" else f"decay.{key}" for key in decay}
    keys = ["decay", *(key for key in DEFAULTS if key in read)]
    keys += ["warmup", "epochs", "batch_size"]
    for group, options in _READS.items():
        if group != "data" or config["workload"]["name"] in ("cnn", "mlp"):
            keys += [group, *(f"{group}.{key}" for key in options[config[group]["name"]])]
    return keys


def readers(key: str) -> list[str]:
    """The options of the key's group that can read it."""
    group, name = [*key.split("."), ""][:2]
    families = {family: schedules.parameters(family) for family in schedules.FAMILIES}
    return [option for option, keys in _READS.get(group, families).items() if name in keys]


def ignores(config: Mapping[str, Any], key: str) -> bool:
    """Whether the key is one that some trials read, but not this one."""
    key = ".".join(key.split(".")[:2])  # all of workload.args is read or none
    return key.partition(".")[0] in (*GROUPS, "lr") and key not in keys_read(config)


def check(key: str, value: object) -> None:
    accepts, remedy = _RULES.get(key, (None, None))
    if accepts and not all(map(accepts, value if isinstance(value, list) else [value])):
        raise InputError(f"{key}={show(value)}: use {remedy}.")


def effective(config: Mapping[str, Any]) -> Settings:
    """The settings that decide a trial's numbers. Keys that its choices ignore are left out."""
    flat = {key: value for key, value in flatten(config) if value is not None}
    for key, value in flat.items():
        if key not in DEFAULTS and not key.startswith("workload.args."):
            raise unknown(key)
        check(key, value)
    limits.check_trial(flat["epochs"], steps_per_epoch=1)

    read = (key for key in keys_read(config) if flat.get(key, []) != [])
    settings = {key: _canonical(key, flat[key]) for key in read}
    if flat["workload"] == "custom":
        settings |= {f"workload.args.{k}": v for k, v in config["workload"]["args"].items()}
    for (group, option), needed in _NEEDS.items():
        if settings.get(group) == option and needed.partition("=")[0] not in settings:
            raise InputError(f"{group}={option} needs {needed}.")
    if flat["decay"] == "piecewise" and flat.get("decay.values") == []:
        raise InputError("decay.values=[]: give one more than there are decay.boundaries.")
    if flat["decay"] == "piecewise" and not flat["decay.boundaries"]:
        raise InputError("decay.boundaries=[]: give at least one, or use decay=constant.")
    return settings | {"seed": flat["seed"]}


def _canonical(key: str, value: Any) -> Any:
    if key == "warmup" or key.removeprefix("decay.") in schedules.DURATIONS:
        return durations.canonical(key, value)
    if key == "decay.boundaries":
        return [durations.canonical(key, boundary) for boundary in value]
    if key == "decay.end_lr":
        if str(value).endswith("%") and durations.quantity(value):
            return durations.canonical(key, value) or 0.0
        if type(value) not in (int, float) or not value >= 0:
            raise InputError(f"{key}={value}: use a rate (0.001) or a share of lr (1%).")
        return float(value)
    return value


def within(settings: Settings, *keys: str) -> dict[str, Any]:
    """The settings with these top-level keys, such as a group and all that is under it."""
    return {key: value for key, value in settings.items() if key.partition(".")[0] in keys}


def show(value: object) -> str:
    """A value as a user would type it."""
    if isinstance(value, list):
        return f"[{','.join(map(show, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _short(value: object) -> object:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def describe(settings: Settings, keys: Collection[str]) -> str:
    """The family and the given keys: "cosine lr=0.1 warmup=5%"."""
    shown = (key for key in settings if key in keys and key != "decay")
    pairs = (f"{key.removeprefix('decay.')}={show(_short(settings[key]))}" for key in shown)
    return " ".join([settings["decay"], *pairs])


def name(settings: Settings) -> str:
    """A name that is the same in every sweep: the main settings, and all that is not a default."""
    keys = {key for key, value in settings.items() if value != DEFAULTS.get(key)}
    keys |= {"lr", "decay.rate", "decay.staircase", "seed"}
    return describe(settings, keys - {"data.path", "workload.factory"})


def varying(many: Collection[Settings]) -> list[str]:
    """The keys that have more than one value; for `decay.*`, within one family."""
    keys = dict.fromkeys(key for settings in many for key in settings)
    values: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for settings in many:
        for key in keys:
            family = settings["decay"] if key.startswith("decay.") else None
            values[key, family].add(show(settings.get(key, DEFAULTS.get(key))))
    varied = {key for (key, _), seen in values.items() if len(seen) > 1}
    return [key for key in keys if key in varied]
