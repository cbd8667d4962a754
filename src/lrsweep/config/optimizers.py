"""The optimizers. Each is one entry here and one file in conf/optimizer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Optimizer:
    keras_class: str
    keys: tuple[str, ...]  # under `optimizer.`; all but `exclude` are arguments of that class
    slots: int  # the values that it keeps for each weight


_ADAM = ("beta_1", "beta_2", "epsilon", "amsgrad", "global_clipnorm")

OPTIMIZERS = {
    "sgd": Optimizer("SGD", ("global_clipnorm",), slots=0),
    "momentum": Optimizer("SGD", ("momentum", "nesterov", "global_clipnorm"), slots=1),
    "adam": Optimizer("Adam", _ADAM, slots=2),
    "adamw": Optimizer("AdamW", (*_ADAM, "weight_decay", "exclude"), slots=2),
}


def arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What the Keras class is called with, besides the rate."""
    keys = (key for key in OPTIMIZERS[settings["optimizer"]].keys if key != "exclude")
    return {key: settings[f"optimizer.{key}"] for key in keys if f"optimizer.{key}" in settings}


def slots(settings: Mapping[str, Any]) -> int:
    own = OPTIMIZERS[settings["optimizer"]].slots
    return own + 1 if settings.get("optimizer.amsgrad") else own
