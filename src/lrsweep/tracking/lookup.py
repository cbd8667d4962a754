"""Finding things in MLflow for the commands, outside any sweep."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient

from lrsweep.errors import InputError
from lrsweep.store import names
from lrsweep.store.store import Store
from lrsweep.tracking import addresses, backend, tags, views

_FOR_TRAINING = "workflowType=machine_learning"  # or the UI opens on its GenAI pages


def pages(uri: str, home: Path) -> dict[str, str]:
    """Of the latest sweep, by what they show: the parts of their addresses after the host."""
    with _client(uri, home, f"{uri} cannot be opened.") as client:
        candidates = [
            run
            for some in backend.batches(list(backend.experiment_ids(client)))
            for run in client.search_runs(some, f"tags.`{tags.KIND}` != ''", max_results=1)
        ]
        if not candidates:
            return {"No runs yet": ""}
        latest = max(candidates, key=lambda run: run.info.start_time)
        experiment = client.get_experiment(latest.info.experiment_id)

    runs = f"#/experiments/{experiment.experiment_id}/runs"
    view = f"&viewStateShareKey={views.KEY}" if views.TAG in experiment.tags else ""
    found = {"The curves": f"{runs}?{_FOR_TRAINING}&compareRunsMode=CHART{view}"}
    if latest.data.tags[tags.KIND] == "sweep":  # or else it is still running
        own = f"{runs}/{latest.info.run_id}"
        found["The sweep"] = f"{own}?{_FOR_TRAINING}"
        found["Its report"] = f"{own}/artifacts/{names.PAGE}?{_FOR_TRAINING}"
    return found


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
