"""A config in its two forms: as it is used, and as it is recorded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lrsweep import masking
from lrsweep.errors import InputError

# The settings that take any text. The others hold numbers or known words, which are no secrets.
_FREE_TEXT = {
    "decay": ("function",),
    "workload": ("factory", "args"),
    "data": ("path", "label", "drop"),
    "engine": ("scheduler",),
    "tracking": ("uri", "experiment"),
}


@dataclass(frozen=True)
class Concealed:
    used: Mapping[str, Any] = field(repr=False)
    recorded: Mapping[str, Any]

    @classmethod
    def of(cls, resolved: Mapping[str, Any], written: Mapping[str, Any]) -> "Concealed":
        """`written` is the same config with its interpolations unresolved."""
        used, recorded = {}, {}
        for group, keys in _FREE_TEXT.items():
            for key in (key for key in keys if resolved[group][key]):
                value, as_written = resolved[group][key], _part(written[group], key)
                masking.note_variables(texts(as_written))
                used[f"{group}.{key}"] = revealed(value)
                recorded[f"{group}.{key}"] = conceal(value, as_written)
        if resolved["baseline"]:
            masking.note_variables(texts(written["baseline"]))
            recorded["baseline"] = conceal(resolved["baseline"], written["baseline"])
        return cls(updated(resolved, used), updated(resolved, recorded))

    def updated(self, values: Mapping[str, Any]) -> "Concealed":
        """With other values, none of them secret, for keys such as "lr" and "decay.rate"."""
        return Concealed(updated(self.used, values), updated(self.recorded, values))

    def recorded_at(self, key: str) -> Any:
        value: Any = self.recorded
        for part in key.split(".", 2):
            value = _part(value, part)
        return value


def is_free_text(key: str) -> bool:
    group, _, rest = key.partition(".")
    return rest.partition(".")[0] in _FREE_TEXT.get(group, ())


def updated(config: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy, which shares the groups that stay the same."""
    copy = dict(config)
    for key, value in values.items():
        group, nested, rest = key.partition(".")
        copy[group] = updated(copy[group], {rest: value}) if nested else value
    return copy


def conceal(value: Any, written: Any) -> Any:
    """Text from the environment becomes its reference, and a URL loses its password."""
    interpolated = isinstance(written, str) and "${" in written
    if interpolated and any(texts(value)):
        escaped = isinstance(value, str) and "${" in value
        if masking.reads_environment(written) or escaped:
            return masking.mask_passwords(written)
    if isinstance(value, Mapping):
        return {key: conceal(inner, _part(written, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [conceal(inner, _part(written, at)) for at, inner in enumerate(value)]
    if not isinstance(value, str):
        return value
    # An interpolation may reach the environment by way of another setting.
    return masking.mask(value) if interpolated else masking.mask_passwords(value)


def revealed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: revealed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(revealed, value))
    return masking.reveal(value) if isinstance(value, str) else value


def refuse_masks(values: Mapping[str, Any]) -> None:
    """A recorded command or config has masks, which must not be trained with."""
    for key, value in values.items():
        if text := next(filter(masking.is_masked, texts(value)), None):
            raise InputError(
                f"{key}={text}: that password was not recorded. Add {key}=... with the password."
            )


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from texts(inner)


def _part(written: Any, key: str | int) -> Any:
    """What was written for one part of a value. An interpolation of the whole stands for each."""
    return written if isinstance(written, str) else written[key]


def resolved(recorded: Any) -> Any:
    """A recorded value, with what its references stand for now."""
    try:
        values: Any = OmegaConf.to_container(OmegaConf.create([recorded]), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{recorded}: {str(error).splitlines()[0]}") from None
    return values[0]
