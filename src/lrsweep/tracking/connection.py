"""Opening MLflow for a sweep, or saying why that cannot be done."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.errors import InputError
from lrsweep.masking import is_masked, mask
from lrsweep.store.store import Store
from lrsweep.tracking.background import Background
from lrsweep.tracking.quiet import quiet

if TYPE_CHECKING:
    from lrsweep.tracking.runs import Runs

_SLOW_SECONDS = 5


@contextmanager
def connected(
    job: Job, origin: Origin, store: Store, warn: Callable[[str], None]
) -> Iterator["Runs"]:
    """MLflow is first imported here, which takes seconds."""
    with quiet(), closing(Background()) as background:
        from lrsweep.tracking import addresses, backend
        from lrsweep.tracking.runs import Runs

        uri = addresses.resolve(job.tracking.uri, origin.home)

        def connect() -> Runs:
            runs = Runs(backend.connect(uri, store, warn), store, origin.folder, job.engine.reuse)
            runs.close_abandoned()
            return runs

        store.launches.open()  # its runs will name this launch
        opening = background.submit(connect)
        is_remote = not addresses.sqlite_file(uri)
        if is_remote and wait([opening], _SLOW_SECONDS).not_done:
            warn(mask(f"Waiting for the tracker at {uri}"))
        # MLflow times its own requests, but not a database server's.
        patience = _request_seconds() if is_remote and addresses.is_database(uri) else None
        try:
            runs = opening.result(patience)
        except InputError:
            raise
        except Exception as error:
            remedy = "start or check that tracker, or leave the setting out"
            if is_masked(job.tracking.uri or ""):
                remedy = "if it needs the password, type that in, or set MLFLOW_TRACKING_PASSWORD"
            raise InputError(
                f"tracking.uri={uri} cannot be used: {remedy}. Nothing was trained.\n"
                f"({cause(error)})"
            ) from None
        yield runs


def cause(error: Exception) -> str:
    return mask(" ".join(str(error).split()))[:240] or "it does not answer"


def _request_seconds() -> float:
    attempts = 1 + int(os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"])
    return attempts * float(os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"])
