"""Finding things in MLflow for the commands, outside any sweep."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode

from mlflow import MlflowClient

from lrsweep.errors import InputError
from lrsweep.store.store import Store
from lrsweep.tracking import addresses, backend


def curves_page(uri: str, home: Path) -> str:
    """The part of an address after the host: the charts of the experiment that was last swept."""
    with _client(uri, home, f"{uri} cannot be opened.") as client:
        latest = [
            run.info
            for some in backend.batches(list(backend.experiment_ids(client)))
            for run in client.search_runs(some, "tags.`lrsweep.kind` != ''", max_results=1)
        ]
    if not latest:
        return ""
    experiment = max(latest, key=lambda run: run.start_time).experiment_id
    view = {
        "workflowType": "machine_learning",
        "compareRunsMode": "CHART",
        "searchFilter": "tags.`lrsweep.kind` = 'trial'",
    }
    return f"#/experiments/{experiment}/runs?{urlencode(view, quote_via=quote)}"


def download(uri: str, home: Path, run_id: str, wanted: Sequence[str], folder: Path) -> None:
    """Fetch those of a run's artifacts that it has."""
    problem = f"Run {run_id} could not be fetched from {uri}. Check tracking.uri."
    with _client(uri, home, problem) as client:
        present = {artifact.path for artifact in client.list_artifacts(run_id)} & set(wanted)
        if not present:
            raise FileNotFoundError("it is not the run of a trial that has ended")
        folder.mkdir()
        for name in present:
            client.download_artifacts(run_id, name, str(folder))


@contextmanager
def _client(uri: str, home: Path, problem: str) -> Iterator[MlflowClient]:
    file = addresses.sqlite_file(uri)
    if file and not file.exists():
        raise InputError(f"There is no {file} yet. Run a sweep here first, or set tracking.uri.")
    try:
        yield backend.connect(uri, Store(home), print)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{problem}\n({error})") from None
