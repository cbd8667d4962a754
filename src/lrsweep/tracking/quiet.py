"""MLflow's habits, changed for as long as lrsweep uses it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from lrsweep import environment

# Left alone, MLflow sends telemetry, prints links, and waits four minutes for a dead server.
_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}


@contextmanager
def quiet() -> Iterator[None]:
    """Enter this before importing anything that imports MLflow."""
    with environment.variables(environment.unset(_VARIABLES)):
        import mlflow

        loggers = [logging.getLogger(name) for name in (mlflow.__name__, "urllib3.connectionpool")]
        levels = [logger.level for logger in loggers]
        if "MLFLOW_LOGGING_LEVEL" not in os.environ:
            for logger in loggers:
                logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
