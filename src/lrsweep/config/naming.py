"""Settings as text."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from lrsweep.config.schema import DEFAULTS, Settings


def show(value: object) -> str:
    """A value as a user would type it."""
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(map(show, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def rounded(value: object) -> object:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def family(settings: Settings) -> str:
    """A custom schedule is a family of its own, under the name of its function."""
    return str(settings.get("decay.function", settings["decay"]))


def describe(settings: Settings, keys: Collection[str]) -> str:
    """The family and the given keys: "exponential lr=0.1 decay.rate=0.5"."""
    shown = (key for key in settings if key in keys and key != "decay")
    pairs = (f"{key}={show(rounded(settings[key]))}" for key in shown)
    return " ".join([settings["decay"], *pairs])


def name(settings: Settings) -> str:
    """The same in every sweep: the main settings, and all that is not a default."""
    keys = {key for key, value in settings.items() if value != DEFAULTS.get(key)}
    keys |= {"lr", "decay.rate", "decay.staircase", "seed"}
    return describe(settings, keys - {"data.path", "workload.factory"}).replace(" decay.", " ")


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


def timestamp(seconds: float) -> str:
    """In local time. Such texts sort as their times do."""
    return datetime.fromtimestamp(seconds).isoformat(" ", "seconds")
