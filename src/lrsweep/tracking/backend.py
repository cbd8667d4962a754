"""Opening the MLflow store and its experiments, safely beside other launches."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run

from lrsweep.errors import InputError
from lrsweep.store.store import Store
from lrsweep.tracking import addresses, databases, relocation, tags

_EXPERIMENTS_PER_SEARCH = 100  # Databricks takes no more


def connect(uri: str, store: Store, say: Callable[[str], None]) -> MlflowClient:
    if file := addresses.sqlite_file(uri):
        with store.lock("tracking"):
            if not file.exists():
                databases.create(file)
            databases.check(uri, say)
            databases.disconnect(client := MlflowClient(uri))
            relocation.follow(file, store.id)
        return client
    if addresses.is_database(uri):
        databases.check(uri, say)
    client = MlflowClient(uri)
    client.search_experiments(max_results=1)
    return client


def experiment(client: MlflowClient, name: str, store: Store) -> Experiment:
    """The experiment of that name. A deleted one keeps its name, so "name (2)" succeeds it."""
    uri = client.tracking_uri
    file = addresses.sqlite_file(uri)
    successors = (f"{name} ({number})" for number in itertools.count(2))
    for candidate in itertools.chain([name], successors):
        with store.lock("tracking"):
            found = client.get_experiment_by_name(candidate)
            if found is None:
                # Beside the database, wherever this process or `mlflow ui` runs.
                location = (file.resolve().parent / relocation.OURS).as_uri() if file else None
                found = client.get_experiment(
                    client.create_experiment(candidate, location, {tags.KIND: "experiment"})
                )
        if found.lifecycle_stage == "active":
            break
    assert found is not None
    if found.artifact_location.startswith("mlflow-artifacts:") and not uri.startswith("http"):
        raise InputError(
            f"The experiment {found.name!r} was created through a server, which alone can store "
            f"its artifacts, and tracking.uri is {uri}. Use the server's address, or "
            "another tracking.experiment."
        )
    return found


def experiment_ids(client: MlflowClient) -> Iterator[str]:
    token = None
    while True:
        page = client.search_experiments(page_token=token)
        yield from (experiment.experiment_id for experiment in page)
        if not (token := page.token):
            return


def search(client: MlflowClient, experiments: Sequence[str], where: str) -> Iterator[Run]:
    """All pages. `where` holds only ids of lrsweep's making, never users' text."""
    for some in batches(experiments):
        token = None
        while True:
            page = client.search_runs(some, where, page_token=token)
            yield from page
            if not (token := page.token):
                break


def batches(experiments: Sequence[str]) -> Iterator[list[str]]:
    for at in range(0, len(experiments), _EXPERIMENTS_PER_SEARCH):
        yield list(experiments[at : at + _EXPERIMENTS_PER_SEARCH])
