"""Hydra's and OmegaConf's errors, cut to a line that names the setting and the remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from lrsweep.config import settings
from lrsweep.errors import InputError


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise _translate(error) from None
    except YAMLError as error:
        raise InputError(f"A config is not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(
            "A config includes itself, directly or through others. Check each `defaults` list."
        ) from None


def _translate(error: Exception) -> InputError:
    text = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return InputError(f"{group}={option}: use one of {', '.join(error.options)}.")
    if isinstance(error, OverrideParseException):
        return InputError(
            f"{error.override} cannot be read ({_first_line(text)}). Write key=value, and quote "
            "a value with special characters: 'key=\"a (b)\"'."
        )
    if found := re.search(r"(?:Ambiguous value for argument|Sweep parameters) '(.*)'", text):
        return InputError(f"{found[1]} has several values. Add -m to sweep them.")
    if found := re.match(r"Could not override '(.*?)'\.(\nTo append| No match)", text):
        return settings.unknown(found[1])
    cause = f": {_first_line(str(error.__cause__))}" if error.__cause__ else ""
    if found := re.match(r"Error merging override (.*)", text):
        return InputError(f"{found[1]}{cause}.")
    where = re.search(r"full_key: (\S+)", f"{text} {error.__cause__}")
    message = f"{_first_line(text)}{cause}".removeprefix(": ")
    return InputError(f"{where[1]}: {message}" if where else message)


def _first_line(text: str) -> str:
    """With the next one, if it ends in a colon."""
    first, _, rest = text.strip().partition("\n")
    if first.rstrip().endswith(":") and rest.strip():
        return f"{first.rstrip()} {_first_line(rest)}"
    return first.rstrip(".")
