"""Which keys each choice of family, optimizer, workload and data reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lrsweep.config.optimizers import AVERAGING, OPTIMIZERS
from lrsweep.config.schema import DEFAULTS, GROUPS, Settings
from lrsweep.schedules import durations, families


@dataclass(frozen=True)
class Option:
    keys: tuple[str, ...]
    needs: str | None = None  # an override that it cannot do without
    reads_data: bool = False


_DENSE = ("dense", "activation", "l2")
_SPLITS = ("train", "validation", "test")

OPTIONS: dict[str, dict[str, Option]] = {
    "decay": {
        **{name: Option(families.keys(name)) for name in families.FAMILIES},
        "custom": Option(families.keys("custom"), "decay.function=file.py:name"),
    },
    "optimizer": {
        **{name: Option(optimizer.keys) for name, optimizer in OPTIMIZERS.items()},
        "compiled": Option(()),
        "auto": Option(OPTIMIZERS["sgd"].keys),
    },
    "workload": {
        "quadratic": Option(("size", "stddev", "examples")),
        "cnn": Option(("filters", "kernel", *_DENSE), reads_data=True),
        "mlp": Option(_DENSE, reads_data=True),
        "custom": Option(("factory", "args"), "workload.factory=file.py:name"),
    },
    "data": {
        **dict.fromkeys(("mnist", "fashion_mnist", "cifar10"), Option(("path", *_SPLITS))),
        "digits": Option(_SPLITS),
        "file": Option(("path", *_SPLITS, "label", "drop", "target"), "data.path=FILE"),
    },
}


def chosen(config: Mapping[str, Any], group: str) -> Option:
    return OPTIONS[group][config[group]["name"]]


def keys_read(config: Mapping[str, Any]) -> list[str]:
    """The keys that take effect in this config."""
    of_family = {k if k == "lr" else f"decay.{k}" for k in families.keys_read(config["decay"])}
    keys = ["decay", *(key for key in DEFAULTS if key in of_family)]
    keys += ["warmup", "warmup_from"] if _has_warmup(config) else ["warmup"]
    keys += ["epochs", "steps_per_epoch", "batch_size"]
    groups = ["optimizer", "workload"]
    if chosen(config, "workload").reads_data:
        groups.append("data")
    for group in groups:
        keys += [group, *(f"{group}.{key}" for key in chosen(config, group).keys)]
    if not config["optimizer"]["use_ema"]:
        keys = [key for key in keys if key.removeprefix("optimizer.") not in AVERAGING]
    return keys


def _has_warmup(config: Mapping[str, Any]) -> bool:
    return bool(durations.canonical("warmup", config["warmup"]))


def ignores(config: Mapping[str, Any], key: str) -> bool:
    """Whether the key is one that some trials read, but not this one."""
    key = ".".join(key.split(".")[:2])  # all of workload.args is read or none
    return key.partition(".")[0] in (*GROUPS, "lr", "warmup_from") and key not in keys_read(config)


def readers(key: str) -> list[str]:
    """The options of the key's group that can read it."""
    group, name = ("decay", key) if key == "lr" else [*key.split("."), ""][:2]
    options = OPTIONS[group].items()
    return [choice for choice, option in options if name in option.keys and choice != "auto"]


def reads(settings: Settings, key: str) -> bool:
    """Whether a trial with these settings reads the key, even if that has no value."""
    group, _, name = key.partition(".")
    if key in settings or not name or group not in settings:
        return key in settings
    return name in OPTIONS[group][settings[group]].keys
