"""Running an app under `hydra.main`, from the command line or from Python."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.utils import env_override
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from lrsweep import schema, settings
from lrsweep.errors import InputError, WorkerError, redact
from lrsweep.launch import messages
from lrsweep.launch.app import App
from lrsweep.origin import key_of

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; an editable install leaves it in the checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def launch(app: App, arguments: Sequence[str], conf: Path | None = None) -> str | None:
    """Raises InputError for bad input. Returns why the exit status is 1, if it is."""
    problem = None
    ConfigStore.instance().store("schema", schema.Config)
    environment = {"HYDRA_FULL_ERROR": "1"}  # so that errors are raised to here, not printed
    arguments = [_prepared(argument, environment) for argument in arguments]
    with env_override(environment), _argv(["lrsweep run", *arguments]), app.resources:
        try:
            hydra.main(str(conf or CONF), "config", version_base="1.3")(app)()
        except (HydraException, OmegaConfBaseException) as error:
            raise messages.translate(error) from None
        except YAMLError as error:
            raise InputError(
                f"A config is not valid YAML: {' '.join(str(error).split())}"
            ) from None
        except WorkerError as error:  # a stock sweeper stops at a failed job
            problem = str(error)
        if app.refusal:
            raise app.refusal
    return (app.holder and (app.holder.sweep.problem or app.holder.problem)) or problem


def _prepared(argument: str, environment: dict[str, str]) -> str:
    key, _, value = argument.partition("=")
    if key_of(key) == "tracking.uri" and redact(value) != value:
        # Hydra saves overrides in several files, so a password goes through the environment.
        environment["MLFLOW_TRACKING_URI"] = value.strip("'\"")
        return "tracking.uri=null"
    if (key[:1] == "~" and key[1:] in settings.DEFAULTS) or (
        key in settings.CHOICES and value == "null"
    ):
        raise InputError(f"{argument}: {key_of(key)} cannot be removed. Give it a value.")
    if key.startswith("workload.args."):  # any key is welcome there, which Hydra must be told
        return f"++{argument}"
    return argument


@contextmanager
def _argv(arguments: list[str]) -> Iterator[None]:
    before, sys.argv = sys.argv, arguments
    try:
        yield
    finally:
        sys.argv = before
