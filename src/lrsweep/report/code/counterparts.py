"""What a Keras optimizer and its arguments are called in PyTorch and in optax."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Counterpart:
    name: str
    arguments: Mapping[str, str | tuple[str, str]]  # Keras's names, by the library's
    caveats: Mapping[str, str] = field(default_factory=dict)  # by the argument that calls for one


@dataclass(frozen=True)
class Translation:
    name: str | None  # None if the library has no such optimizer
    arguments: Mapping[str, Any]
    comments: list[str]


_VELOCITY = {"momentum": "Keras scales by the rate before the momentum, so a change acts later."}
_SGD = {"momentum": "momentum", "nesterov": "nesterov"}
_BETAS: dict[str, str | tuple[str, str]] = {"betas": ("beta_1", "beta_2"), "eps": "epsilon"}
_B = {"b1": "beta_1", "b2": "beta_2", "eps": "epsilon"}
_DECAY = {"weight_decay": "weight_decay"}
_RMS = {"eps": "epsilon", "momentum": "momentum", "centered": "centered"}
_ADAGRAD = {"initial_accumulator_value": "initial_accumulator_value", "eps": "epsilon"}
_ADADELTA = {"rho": "rho", "eps": "epsilon"}
_ROOT = {"epsilon": "Keras adds epsilon under the square root."}

COUNTERPARTS = {
    "torch": {
        "SGD": Counterpart("SGD", _SGD, _VELOCITY),
        "Adam": Counterpart("Adam", {**_BETAS, "amsgrad": "amsgrad"}),
        "AdamW": Counterpart("AdamW", {**_BETAS, "amsgrad": "amsgrad", **_DECAY}),
        "RMSprop": Counterpart("RMSprop", {"alpha": "rho", **_RMS}, _ROOT | _VELOCITY),
        "Nadam": Counterpart("NAdam", _BETAS),
        "Adamax": Counterpart("Adamax", _BETAS),
        "Adagrad": Counterpart("Adagrad", _ADAGRAD),
        "Adadelta": Counterpart("Adadelta", _ADADELTA),
    },
    "optax": {
        "SGD": Counterpart("sgd", _SGD, _VELOCITY),
        "Adam": Counterpart("adam", _B),
        "AdamW": Counterpart("adamw", {**_B, **_DECAY}),
        "RMSprop": Counterpart("rmsprop", {"decay": "rho", **_RMS}),
        "Nadam": Counterpart("nadam", _B, {"beta_1": "Keras starts at half this momentum."}),
        "Adamax": Counterpart("adamax", _B),
        "Adagrad": Counterpart("adagrad", _ADAGRAD),
        "Adadelta": Counterpart("adadelta", _ADADELTA),
        "Lamb": Counterpart("lamb", _B),
        "Lion": Counterpart("lion", {"b1": "beta_1", "b2": "beta_2"}),
    },
}
# These would otherwise be on, or at another value than Keras's.
_FIXED = {("optax", "Lion"): {"weight_decay": 0.0}, ("torch", "Nadam"): {"momentum_decay": 1.0}}
# Settings leave these to Keras, and the other libraries have other defaults.
_KERAS_DEFAULTS = {
    "RMSprop": {"rho": 0.9},
    "Adagrad": {"initial_accumulator_value": 0.1},
    "Adadelta": {"rho": 0.95},
    "Lion": {"beta_2": 0.99},
}


def translate(library: str, keras_class: str, given: Mapping[str, Any]) -> Translation:
    counterpart = COUNTERPARTS[library].get(keras_class)
    if counterpart is None:
        call = f"{keras_class}({keywords(given)})"
        return Translation(None, {}, [f"Tuned for Keras's {call}. Bring your own equivalent."])

    known = _KERAS_DEFAULTS.get(keras_class, {}) | dict(given)
    arguments: dict[str, Any] = dict(_FIXED.get((library, keras_class), {}))
    carried: set[str] = set()
    for name, keys in counterpart.arguments.items():
        if isinstance(keys, tuple):
            arguments[name] = tuple(known[key] for key in keys)
            carried.update(keys)
        elif keys in known:
            arguments[name] = known[keys]
            carried.add(keys)

    comments = [text for key, text in counterpart.caveats.items() if known.get(key)]
    if left := {key: value for key, value in given.items() if value and key not in carried}:
        comments.append(f"Not carried over from Keras: {keywords(left)}.")
    return Translation(counterpart.name, arguments, comments)


def keywords(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in arguments.items())
