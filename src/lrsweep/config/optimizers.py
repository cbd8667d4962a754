"""The optimizers. Each of Keras's is one entry here and one file in conf/optimizer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")
AVERAGING = ("ema_momentum", "ema_overwrite_frequency")  # these take effect with use_ema
_OF_ALL = (*CLIPPING, "use_ema", *AVERAGING, "gradient_accumulation_steps", "loss_scale_factor")


@dataclass(frozen=True)
class Optimizer:
    keras_class: str
    own_keys: tuple[str, ...]
    slots: int  # the values that it keeps for each weight
    is_elementwise: bool = True  # no weight's update depends on another's

    @property
    def keys(self) -> tuple[str, ...]:
        """Under `optimizer.`. All but `exclude` are arguments of the class."""
        return (*self.own_keys, *_OF_ALL)

    def missing(self, name: str) -> str:
        return (
            f"optimizer={name}: the installed Keras has no {self.keras_class}. "
            "Upgrade it (pip install -U keras), or choose another."
        )


_BETAS = ("beta_1", "beta_2")
_ADAM = (*_BETAS, "epsilon")
_DECAY = ("weight_decay", "exclude")
_ADAFACTOR = ("beta_2_decay", "epsilon_1", "epsilon_2", "clip_threshold", "relative_step")
_FTRL = (
    *("learning_rate_power", "initial_accumulator_value", "beta", "l1_regularization_strength"),
    *("l2_regularization_strength", "l2_shrinkage_regularization_strength"),
)
_MUON = (
    *("momentum", "nesterov", "epsilon", "ns_steps", "muon_a", "muon_b", "muon_c", "rms_rate"),
    *("adam_beta_1", "adam_beta_2", "adam_weight_decay", "adam_lr_ratio"),
    *("exclude_layers", "exclude_embeddings"),
)

OPTIMIZERS = {
    "sgd": Optimizer("SGD", (), slots=0),
    "momentum": Optimizer("SGD", ("momentum", "nesterov"), slots=1),
    "adam": Optimizer("Adam", (*_ADAM, "amsgrad"), slots=2),
    "adamw": Optimizer("AdamW", (*_ADAM, "amsgrad", *_DECAY), slots=2),
    "rmsprop": Optimizer("RMSprop", ("rho", "momentum", "epsilon", "centered", *_DECAY), slots=1),
    "nadam": Optimizer("Nadam", (*_ADAM, *_DECAY), slots=2),
    "adamax": Optimizer("Adamax", (*_ADAM, *_DECAY), slots=2),
    "adagrad": Optimizer("Adagrad", ("initial_accumulator_value", "epsilon", *_DECAY), slots=1),
    "adadelta": Optimizer("Adadelta", ("rho", "epsilon", *_DECAY), slots=2),
    "adafactor": Optimizer("Adafactor", (*_ADAFACTOR, *_DECAY), slots=1, is_elementwise=False),
    "ftrl": Optimizer("Ftrl", (*_FTRL, *_DECAY), slots=2),
    "lamb": Optimizer("Lamb", (*_ADAM, *_DECAY), slots=2, is_elementwise=False),
    "lion": Optimizer("Lion", (*_BETAS, *_DECAY), slots=1),
    "muon": Optimizer("Muon", (*_MUON, *_DECAY), slots=2, is_elementwise=False),
    "schedule_free": Optimizer("ScheduleFreeAdamW", (*_ADAM, *_DECAY), slots=2),
}


def resolved(name: str, is_compiled: bool) -> str:
    """What the default, `auto`, comes to."""
    if name != "auto":
        return name
    return "compiled" if is_compiled else "sgd"


def arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What the Keras class is called with, besides the rate."""
    keys = (key for key in OPTIMIZERS[settings["optimizer"]].keys if key != "exclude")
    return {key: settings[f"optimizer.{key}"] for key in keys if f"optimizer.{key}" in settings}


def slots(settings: Mapping[str, Any]) -> int:
    """At most."""
    adding = ("amsgrad", "centered", "momentum", "use_ema", "gradient_accumulation_steps")
    added = [key for key in adding if settings.get(f"optimizer.{key}")]
    return OPTIMIZERS[settings["optimizer"]].slots + len(added)


def is_elementwise(settings: Mapping[str, Any]) -> bool:
    clips_a_norm = "optimizer.clipnorm" in settings or "optimizer.global_clipnorm" in settings
    return OPTIMIZERS[settings["optimizer"]].is_elementwise and not clips_a_norm
