"""Writing a trial's MLflow run. Every write can be repeated, and FINISHED is always the last."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Param, Run, RunTag

from lrsweep import records, settings
from lrsweep.files import to_yaml
from lrsweep.identity import digest
from lrsweep.origin import command
from lrsweep.records import Record
from lrsweep.results import History
from lrsweep.schedules import Rates
from lrsweep.store import Store
from lrsweep.tracking import backend, points

_LAUNCH = "lrsweep.launch"
_STORE = "lrsweep.store"
_MACHINE = "lrsweep.machine"
_STATUS = "lrsweep.status"


@dataclass
class _Open:
    id: str
    timestamp: int  # of all its points: MLflow drops a repeated point only if that is the same
    complete: bool
    steps: int = 0  # logged so far


class Runs:
    def __init__(self, client: MlflowClient, store: Store, folder: Path, reuse: bool) -> None:
        self._client, self._store, self._reuse = client, store, reuse
        self._name = "/".join(folder.parts[-2:])
        self._sweep = "lrsweep.sweep." + re.sub(r"[^\w-]", "_", self._name)[-200:]
        self._open: dict[str, _Open] = {}
        self.ids: dict[str, str] = {}  # by trial id

    def close_abandoned(self) -> None:
        """End the runs that launches in this folder, and no longer live, have left RUNNING."""
        experiments = list(backend.experiment_ids(self._client))
        where = f"attributes.status = 'RUNNING' and tags.`{_STORE}` = '{self._store.id}'"
        with self._store.lock("tracking"):
            for run in list(backend.search(self._client, experiments, where)):
                if self._abandoned(run):
                    self._end(run.info.run_id, "KILLED", "interrupted")

    def update(
        self, experiment: str, record: Record, rates: Rates, history: History | None
    ) -> None:
        with self._store.lock("tracking"):
            if record.trial not in self._open:
                self._open[record.trial] = self._find_or_create(experiment, record)
                self.ids[record.trial] = self._open[record.trial].id
            run = self._open[record.trial]
            if history and not run.complete:
                new = points.since(run.steps, record, rates, history)
                points.log(self._client, run.id, run.timestamp, new)
                run.steps = history.steps
            if record.status != "interrupted":
                if not run.complete:
                    self._conclude(run.id, record)
                del self._open[record.trial]

    def interrupt(self) -> None:
        for run in self._open.values():
            if self._owns(run.id):
                self._end(run.id, "KILLED", "interrupted")

    def summarise(self, experiment: str, files: Sequence[Path], complete: bool) -> None:
        tags = {"lrsweep.kind": "sweep", **self._launch_tags()}
        run = self._client.create_run(experiment, tags=tags, run_name=f"sweep {self._name}")
        for file in files:
            self._client.log_artifact(run.info.run_id, str(file))
        self._client.set_terminated(run.info.run_id, "FINISHED" if complete else "KILLED")

    def _launch_tags(self) -> dict[str, str]:
        return {self._sweep: "true", _STORE: self._store.id, _LAUNCH: self._store.launch}

    def _find_or_create(self, experiment: str, record: Record) -> _Open:
        where = f"tags.`lrsweep.trial` = '{record.trial}'"
        earlier = list(backend.search(self._client, [experiment], where)) if self._reuse else []
        machine = _machine_tags(record)
        run: Any = None
        for candidate in sorted(earlier, key=lambda run: run.info.status != "FINISHED"):
            if candidate.data.tags.get(_MACHINE) == machine[_MACHINE]:
                run = run or candidate
            elif candidate.info.status != "FINISHED" and self._abandoned(candidate):
                # Other threads or hardware round differently, so its points cannot be continued.
                self._client.delete_run(candidate.info.run_id)

        tags = self._launch_tags() | {_STATUS: "running"}
        if run is None:
            name = settings.name(record.settings)[:250]
            tags |= machine | _trial_tags(record)
            run = self._client.create_run(experiment, tags=tags, run_name=name)
        elif run.info.status == "FINISHED" or (
            run.info.status == "RUNNING" and not self._abandoned(run)
        ):
            self._client.set_tag(run.info.run_id, self._sweep, "true")
        else:
            self._client.log_batch(run.info.run_id, tags=_as_tags(tags))
            self._client.update_run(run.info.run_id, status="RUNNING")
        if not run.data.params:
            self._client.log_batch(run.info.run_id, params=_params(record))
        return _Open(run.info.run_id, run.info.start_time, run.info.status == "FINISHED")

    def _abandoned(self, run: Run) -> bool:
        """Whether its launch has ended, which can be known only of launches in this folder."""
        tags = run.data.tags
        return tags[_STORE] == self._store.id and not self._store.is_live(tags[_LAUNCH])

    def _owns(self, run_id: str) -> bool:
        """Another sweep may share the run, and may have finished it."""
        run = self._client.get_run(run_id)
        return bool(run.info.status == "RUNNING" and run.data.tags[_LAUNCH] == self._store.launch)

    def _conclude(self, run_id: str, record: Record) -> None:
        failed = record.status == "failed"
        if failed and not self._owns(run_id):
            return
        names = ("metrics.csv", "evaluate_results(*).csv", "error.txt", records.FILE)
        for file in (file for name in names for file in record.folder.glob(name)):
            self._client.log_artifact(run_id, str(file))
        self._client.log_text(run_id, to_yaml(record.config), "config.yaml")
        self._end(run_id, "FAILED" if failed else "FINISHED", record.status, _machine_tags(record))

    def _end(
        self, run_id: str, mlflows: str, ours: str, tags: dict[str, str] | None = None
    ) -> None:
        self._client.log_batch(run_id, tags=_as_tags({_STATUS: ours, **(tags or {})}))
        self._client.set_terminated(run_id, mlflows)


def _as_tags(tags: dict[str, str]) -> list[RunTag]:
    return [RunTag(key, value) for key, value in tags.items()]


def _params(record: Record) -> list[Param]:
    setting = settings.name({key: value for key, value in record.settings.items() if key != "seed"})
    values = {**record.settings, "setting": setting, "task_version": record.task_version}
    return [Param(re.sub(r"[^\w.]", "_", key), settings.show(v)) for key, v in values.items()]


def _machine_tags(record: Record) -> dict[str, str]:
    machines = [asdict(machine) for machine in record.machines]
    return {_MACHINE: digest(machines)} | {
        f"lrsweep.{key}": ", ".join(dict.fromkeys(str(machine[key]) for machine in machines))
        for key in ("device", "threads", "cpu")
    }


def _trial_tags(record: Record) -> dict[str, str]:
    return {
        "lrsweep.kind": "trial",
        "lrsweep.trial": record.trial,
        "lrsweep.command": command(record.program, record.overrides),
        **{f"lrsweep.version.{name}": version for name, version in record.versions.items()},
        **({"mlflow.source.git.commit": commit} if (commit := _commit(record.home)) else {}),
    }


@cache
def _commit(home: Path) -> str:
    try:
        arguments = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.run(arguments, cwd=home, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
