"""Running an app under `hydra.main`, from the command line or from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from lrsweep import environment, masking, schema, settings
from lrsweep.errors import InputError, WorkerError
from lrsweep.launch import messages
from lrsweep.launch.app import App
from lrsweep.launch.isolation import fresh_hydra
from lrsweep.origin import key_of
from lrsweep.reproduce import CONF

_TAKE_A_PATH = ("--config-path", "-cp", "--config-name", "-cn", "--config-dir", "-cd")


def launch(app: App, arguments: Sequence[str], conf: Path | None = None) -> str | None:
    """Raises InputError for bad input. Returns why the exit status is 1, if it is."""
    variables = {
        "HYDRA_FULL_ERROR": "1",  # so that errors are raised to here, not printed
        masking.WITHHELD: os.environ.get(masking.WITHHELD, ""),
        **environment.unset(environment.SAFE_PATH),
    }
    with environment.variables(variables), environment.own_folders_last():
        return _launch(app, _flags_last(list(map(_prepared, arguments))), conf)


def _launch(app: App, arguments: Sequence[str], conf: Path | None) -> str | None:
    problem = None
    with fresh_hydra(["lrsweep run", *arguments]), app.resources:
        ConfigStore.instance().store("schema", schema.Config)
        try:
            hydra.main(str(conf or CONF), "config", version_base="1.3")(app)()
        except (HydraException, OmegaConfBaseException) as error:
            raise messages.translate(error) from None
        except YAMLError as error:
            raise InputError(
                f"A config is not valid YAML: {' '.join(str(error).split())}"
            ) from None
        except RecursionError:
            raise InputError(
                "A config includes itself, directly or through others. Check each `defaults` list."
            ) from None
        except WorkerError as error:  # a stock sweeper stops at a failed job
            problem = str(error)
        if app.refusal:
            raise app.refusal
    return (app.holder and (app.holder.sweep.problem or app.holder.problem)) or problem


def _flags_last(arguments: Sequence[str]) -> list[str]:
    """Hydra takes its overrides only as one run of arguments."""
    flags: list[str] = []
    overrides: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        is_override = argument.startswith("~") or ("=" in argument and argument[0] != "-")
        (overrides if is_override and before not in _TAKE_A_PATH else flags).append(argument)
    return [*overrides, *flags]


def _prepared(argument: str) -> str:
    argument = masking.withhold(argument)
    key, _, value = argument.partition("=")
    if (key[:1] == "~" and key[1:] in settings.DEFAULTS) or (
        key in settings.CHOICES and value == "null"
    ):
        raise InputError(f"{argument}: {key_of(key)} cannot be removed. Give it a value.")
    if key.startswith("workload.args."):  # any key is welcome there, which Hydra must be told
        return f"++{argument}"
    return argument
