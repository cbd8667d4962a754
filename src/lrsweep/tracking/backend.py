"""Opening the MLflow store and its experiments, safely beside other launches."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run

from lrsweep.errors import InputError, redact
from lrsweep.files import atomic
from lrsweep.settings import Settings
from lrsweep.store import Store

_SQLITE = "sqlite:///"


def resolve(uri: str | None, home: Path) -> str:
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    return f"{_SQLITE}{home / uri.removeprefix(_SQLITE)}" if uri.startswith(_SQLITE) else uri


def database(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE).partition("?")[0]) if uri.startswith(_SQLITE) else None


def connect(uri: str, store: Store) -> MlflowClient:
    if file := database(uri):
        with store.lock("tracking"):
            if not file.exists():
                # A kill in the middle of creating the tables would leave a file that never opens.
                with atomic(file) as draft:
                    _disconnect(MlflowClient(f"{_SQLITE}{draft}"))
    client = MlflowClient(uri)
    if file:
        _disconnect(client)  # an earlier sweep's connections may lead to a file deleted since
    client.search_experiments(max_results=1)
    return client


def _disconnect(client: Any) -> None:
    client._tracking_client.store.engine.dispose()


def experiment_name(asked: str | None, settings: Settings) -> str:
    if named := asked or os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        return named
    if "workload.factory" in settings:
        return Path(settings["workload.factory"]).name
    data = (
        Path(settings["data.path"]).name if settings.get("data") == "file" else settings.get("data")
    )
    return f"{settings['workload']} on {data}" if data else str(settings["workload"])


def experiment(client: MlflowClient, uri: str, name: str, store: Store) -> Experiment:
    """The experiment of that name. A deleted one keeps its name, so "name (2)" succeeds it."""
    file = database(uri)
    for candidate in (name if n == 1 else f"{name} ({n})" for n in itertools.count(1)):
        with store.lock("tracking"):
            found = client.get_experiment_by_name(candidate)
            if found is None:
                # Beside the database, wherever this process or `mlflow ui` runs.
                location = (file.parent / "mlartifacts").as_uri() if file else None
                found = client.get_experiment(client.create_experiment(candidate, location))
        if found.lifecycle_stage == "active":
            break
    assert found is not None
    if found.artifact_location.startswith("mlflow-artifacts:") and not uri.startswith("http"):
        raise InputError(
            f"The experiment {found.name!r} was created through a server, which alone can store "
            f"its artifacts, and tracking.uri is {redact(uri)}. Use the server's address, or "
            "another tracking.experiment."
        )
    return found


def search(client: MlflowClient, experiments: Sequence[str], where: str) -> Iterator[Run]:
    """All pages, newest first. `where` holds only ids of lrsweep's making, never users' text."""
    token = None
    while True:
        page = client.search_runs(list(experiments), where, page_token=token)
        yield from page
        if not (token := page.token):
            return


def download(uri: str, run_id: str, names: Sequence[str], folder: Path) -> None:
    """Fetch those of a run's artifacts that it has."""
    if (file := database(uri)) and not file.exists():
        raise FileNotFoundError(f"there is no {file}")
    client = MlflowClient(uri)
    present = {artifact.path for artifact in client.list_artifacts(run_id)}
    if not present & set(names):
        raise FileNotFoundError("it is not the run of a trial that has ended")
    folder.mkdir()
    for name in present & set(names):
        client.download_artifacts(run_id, name, str(folder))
