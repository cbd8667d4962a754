"""From a resolved config to the settings that take effect: checked, flat and spelled one way."""

import difflib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import ValidationError

from lrsweep.config import choices, limits, other_names, rules, schema
from lrsweep.config.schema import DEFAULTS, GROUPS, Settings, flatten
from lrsweep.errors import InputError
from lrsweep.schedules import durations, families

ARGUMENTS = "workload.args."  # any key may follow
# At their defaults these do nothing, and are no part of a trial's settings.
UNSAID = {
    key: DEFAULTS[key]
    for key in ("optimizer.use_ema", "decay.staircase", "decay.min_lr", "decay.clock")
}
RATES = ("decay.end_lr", "decay.min_lr", "warmup_from")  # or shares of lr


def effective(config: Mapping[str, Any]) -> Settings:
    """The settings that decide a trial's numbers. Keys that its choices ignore are left out."""
    flat = {key: value for key, value in flatten({**config, "baseline": None}) if value is not None}
    for key, value in flat.items():
        check_known(key)
        rules.check(key, value)
    limits.checked_steps(flat["epochs"], steps_per_epoch=1)

    read = choices.keys_read(config)
    settings = {key: _canonical(key, flat[key]) for key in read if flat.get(key, []) != []}
    for key in _idle(settings):
        settings.pop(key, None)
    if "workload.args" in read:
        settings |= {f"{ARGUMENTS}{k}": value for k, value in config["workload"]["args"].items()}
    for group in (group for group in GROUPS if group in settings):
        needed = choices.chosen(config, group).needs
        if needed and needed.partition("=")[0] not in settings:
            raise InputError(f"{group}={settings[group]} needs {needed}.")
    if "decay.values" in read and flat.get("decay.values") == []:
        raise InputError("decay.values=[]: give one more than there are decay.boundaries.")
    if "decay.boundaries" in read and not flat["decay.boundaries"]:
        raise InputError("decay.boundaries=[]: give at least one, or use decay=constant.")
    rules.check_together(settings)
    return settings | {"seed": flat["seed"]}


def _idle(settings: Settings) -> list[str]:
    """Keys that are read, and yet change nothing. Jobs that differ only in them are one trial."""
    idle = [key for key, default in UNSAID.items() if settings.get(key) == default]
    if settings["decay"] in families.CLASSIC:  # whose study is about it
        idle = [key for key in idle if key != "decay.staircase"]
    if settings["decay"] == "constant":
        idle += ["decay.staircase", "decay.every"]
    return idle if settings["warmup"] else [*idle, "decay.clock"]


def check_known(key: str) -> None:
    if key not in DEFAULTS and not key.startswith(ARGUMENTS):
        raise unknown(key)


def unknown(key: str) -> InputError:
    if meant := other_names.hint(key):
        return InputError(f"There is no setting {key}. {meant}")
    close = difflib.get_close_matches(key, DEFAULTS, n=1)
    remedy = f"Did you mean {close[0]}?" if close else "--help lists the settings."
    return InputError(f"There is no setting {key}. {remedy}")


def converted(key: str, value: Any) -> Any:
    """The value in the setting's own type, as Hydra would make it: lr=1 becomes 1.0."""
    check_known(key)
    if key in GROUPS or key.startswith(ARGUMENTS):
        return value
    try:
        OmegaConf.update(_typed_config(), key, value, merge=False)
    except ValidationError as error:
        raise InputError(f"{key}={value}: {str(error).splitlines()[0]}.") from None
    typed = OmegaConf.select(_typed_config(), key)
    return OmegaConf.to_container(typed) if OmegaConf.is_config(typed) else typed


@cache
def _typed_config() -> Any:
    return OmegaConf.structured(schema.Config)


def _canonical(key: str, value: Any) -> Any:
    if key == "warmup" or key.removeprefix("decay.") in families.DURATIONS:
        return durations.canonical(key, value)
    if key == "decay.boundaries":
        return [durations.canonical(key, boundary) for boundary in value]
    if key in RATES:
        if str(value).endswith("%") and durations.quantity(value):
            return durations.canonical(key, value) or 0.0
        if type(value) not in (int, float) or not value >= 0:
            raise InputError(f"{key}={value}: use a rate (0.001) or a share of lr (1%).")
        return float(value)
    return value


def within(settings: Settings, *keys: str) -> dict[str, Any]:
    """The settings with these top-level keys, such as a group and all that is under it."""
    return {key: value for key, value in settings.items() if key.partition(".")[0] in keys}


def is_under(key: str, keys: Sequence[str]) -> bool:
    """Whether it is one of the keys, or lies within one."""
    return any(key == other or key.startswith(f"{other}.") for other in keys)
