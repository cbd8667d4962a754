"""Launching under `hydra.main`, from the command line or from Python."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore

from lrsweep import environment, masking
from lrsweep.config import schema
from lrsweep.config.overrides import key_of
from lrsweep.config.settings import ARGUMENTS
from lrsweep.errors import InputError, WorkerError
from lrsweep.launch.application import Application, RunAlone
from lrsweep.launch.composed import RunGrid
from lrsweep.launch.isolation import fresh_hydra
from lrsweep.launch.messages import translated
from lrsweep.launch.origins import Caller
from lrsweep.launch.session import Outcome

_TAKE_A_VALUE = (
    *("--config-path", "-cp", "--config-name", "-cn", "--config-dir", "-cd"),
    *("--cfg", "-c", "--package", "-p", "--info", "-i"),
)


def launch(
    arguments: Sequence[str],
    caller: Caller,
    run_alone: RunAlone | None = None,
    run_grid: RunGrid | None = None,
) -> Outcome | None:
    """Do what the arguments of `lrsweep run` say. Raises InputError for bad input."""
    if run_grid is None and "budget" in map(key_of, arguments):
        raise InputError("budget= has no effect here. It is for `lrsweep tune`.")
    failure = None
    with _surroundings():
        argv = ["lrsweep run", *_flags_last(list(map(_prepared, arguments)))]
        with fresh_hydra(argv), ExitStack() as resources, translated():
            ConfigStore.instance().store("schema", schema.Config)
            application = Application(caller, resources, run_alone, run_grid)
            try:
                hydra.main(str(caller.conf), "config", version_base="1.3")(application)()
            except WorkerError as error:  # a stock sweeper stops at a failed job
                failure = Outcome(Path.cwd(), problem=str(error))
        return application.outcome() or failure


def positional(arguments: Sequence[str]) -> list[str]:
    """Those that are neither overrides, nor Hydra's flags or their values."""
    return [
        argument
        for before, argument in pairwise(["", *arguments])
        if before not in _TAKE_A_VALUE
        and (Path(argument).is_dir() or not (argument.startswith(("-", "~")) or "=" in argument))
    ]


@contextmanager
def _surroundings() -> Iterator[None]:
    variables = {
        "HYDRA_FULL_ERROR": "1",  # so that errors are raised to here, not printed
        masking.WITHHELD: os.environ.get(masking.WITHHELD, ""),
        **environment.unset(environment.SAFE_PATH),
    }
    with environment.variables(variables):
        yield


def _prepared(argument: str) -> str:
    argument = masking.withhold(argument)
    key, _, value = argument.partition("=")
    is_deletion = key.startswith("~") and key_of(key) in schema.DEFAULTS
    if is_deletion or (key in schema.CHOICES and value == "null"):
        raise InputError(f"{argument}: {key_of(key)} cannot be removed. Give it a value.")
    if key.startswith(ARGUMENTS):  # any key is welcome there, which Hydra must be told
        return f"++{argument}"
    return argument


def _flags_last(arguments: Sequence[str]) -> list[str]:
    """Hydra takes its overrides only as one run of arguments."""
    flags: list[str] = []
    overrides: list[str] = []
    for before, argument in pairwise(["", *arguments]):
        is_override = argument.startswith("~") or ("=" in argument and argument[0] != "-")
        if is_override and before not in _TAKE_A_VALUE:
            overrides.append(argument)
        else:
            flags.append(argument)
    return [*overrides, *flags]
