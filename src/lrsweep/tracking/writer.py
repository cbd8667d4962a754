"""The writes that every trial needs, through MLflow's client."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from lrsweep.tracking.points import Curves
from lrsweep.tracking.tags import NAME


class Writer:
    """Each but `create` can be repeated, and then adds nothing."""

    def __init__(self, client: MlflowClient) -> None:
        self._client = client

    def may_have(self, key: str, value: str) -> bool:
        """Whether it is worth searching for a run with that tag."""
        return True

    def create(
        self, experiment: str, name: str, tags: Mapping[str, str], parameters: Mapping[str, str]
    ) -> tuple[str, int]:
        """The new run's id and start time."""
        run = self._client.create_run(experiment, tags=dict(tags), run_name=name).info
        if parameters:
            self.set_parameters(run.run_id, parameters)
        return run.run_id, run.start_time

    def set_parameters(self, run_id: str, parameters: Mapping[str, str]) -> None:
        self._client.log_batch(run_id, params=[Param(*item) for item in parameters.items()])

    def set_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        self._client.log_batch(run_id, tags=[RunTag(*item) for item in tags.items()])

    def rename(self, run_id: str, name: str) -> None:
        """Unless the user has given it a name."""
        run = self._client.get_run(run_id)
        if name != run.info.run_name == run.data.tags.get(NAME):
            self._client.update_run(run_id, name=name)
            self.set_tags(run_id, {NAME: name})

    def log(self, run_id: str, timestamp: int, curves: Curves) -> None:
        """MLflow would turn infinity into a finite number."""
        points = [
            Metric(key, value if math.isfinite(value) else math.nan, timestamp, step)
            for key, curve in curves.items()
            for step, value in curve
        ]
        self._client.log_batch(run_id, points)

    def attach(self, run_id: str, files: Iterable[Path], texts: Mapping[str, str]) -> None:
        for file in files:
            self._client.log_artifact(run_id, str(file))
        for name, text in texts.items():
            self._client.log_text(run_id, text, name)

    def end(self, run_id: str, status: str, tags: Mapping[str, str]) -> None:
        self.set_tags(run_id, tags)
        self._client.set_terminated(run_id, status)

    def close(self) -> None:
        """The client holds nothing for one sweep alone."""
