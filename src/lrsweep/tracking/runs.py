"""Writing a trial's MLflow run. Every write can be repeated, and FINISHED is always the last."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run

from lrsweep.colours import COLOURS
from lrsweep.files import to_yaml
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.store.store import Store
from lrsweep.tracking import backend, notes, points, tags, views
from lrsweep.tracking.labels import Labels
from lrsweep.tracking.sqlite_writer import writer_for
from lrsweep.trials.history import History


@dataclass(frozen=True)
class _Open:
    id: str
    timestamp: int  # of all its points: MLflow drops a repeated point only if that is the same
    is_finished: bool  # by an earlier launch
    logged: Counter[str]  # points, by metric


class Runs:
    def __init__(self, client: MlflowClient, store: Store, folder: Path, reuse: bool) -> None:
        self._client, self._store, self._reuse = client, store, reuse
        self._writer = writer_for(client)
        self._name = "/".join(folder.parts[-2:])
        self._sweep_tag = "lrsweep.sweep." + re.sub(r"[^\w-]", "_", self._name)[-200:]
        self._open: dict[str, _Open] = {}  # by trial id
        self._ids: dict[str, str] = {}
        self._names: dict[str, str] = {}  # that this sweep has given, by run id

    def close(self) -> None:
        self._writer.close()

    def id_of(self, trial_id: str) -> str | None:
        return self._ids.get(trial_id)

    def experiment(self, name: str) -> Experiment:
        return backend.experiment(self._client, name, self._store)

    def answers(self) -> bool:
        try:
            self._client.search_experiments(max_results=1)
        except Exception:
            return False
        return True

    def close_abandoned(self) -> None:
        """End the runs that launches in this folder, and no longer live, have left RUNNING."""
        experiments = list(backend.experiment_ids(self._client))
        where = f"attributes.status = 'RUNNING' and tags.`{tags.STORE}` = '{self._store.id}'"
        with self._store.lock("tracking"):
            for run in list(backend.search(self._client, experiments, where)):
                if self._is_abandoned(run):
                    self._writer.end(run.info.run_id, "KILLED", {tags.STATUS: "interrupted"})

    def update(self, experiment: str, record: Record, history: History | None, name: str) -> None:
        with self._store.lock("tracking"):
            if record.trial not in self._open:
                self._open[record.trial] = self._find_or_create(experiment, record, name)
                self._ids[record.trial] = self._open[record.trial].id
            run = self._open[record.trial]
            self._rename(run.id, name)
            if history and not run.is_finished:
                curves = points.of(record, history)
                new = {key: curve[run.logged[key] :] for key, curve in curves.items()}
                self._writer.log(run.id, run.timestamp, new)
                run.logged.update({key: len(curve) for key, curve in new.items()})
            if record.objective.at == "best" and record.best_epoch is not None:
                best = {views.ranking_metric(record): [(record.best_epoch, record.best)]}
                self._writer.log(run.id, run.timestamp, best)
            if record.status != "interrupted":
                if not run.is_finished:
                    self._conclude(run.id, record)
                del self._open[record.trial]

    def interrupt(self) -> None:
        for run in self._open.values():
            if self._owns(run.id):
                self._writer.end(run.id, "KILLED", {tags.STATUS: "interrupted"})

    def label(self, records: Sequence[Record]) -> None:
        """Name the runs by what varied in the whole sweep, and colour those that are drawn."""
        labels = Labels([record.settings for record in records if record.purpose != "range"])
        tracked = {record.mlflow_run_id: record for record in records if record.mlflow_run_id}
        for run_id, record in tracked.items():
            self._rename(run_id, labels.name(record))
        drawn = [run_id for run_id, record in tracked.items() if record.purpose != "range"]
        drawn.sort(key=lambda run_id: tracked[run_id].score)
        for run_id, colour in zip(drawn, COLOURS, strict=False):
            self._writer.set_tags(run_id, {tags.COLOUR: colour})

    def show(self, experiment: str, records: Sequence[Record]) -> None:
        with self._store.lock("tracking"):
            view = views.of(records, self._sweep_tag)
            self._client.set_experiment_tag(experiment, views.TAG, view)

    def summarise(
        self,
        experiment: str,
        files: Sequence[Path],
        verdicts: Mapping[str, str],
        command: str,
        complete: bool,
    ) -> None:
        own = self._launch_tags() | {
            tags.KIND: "sweep",
            tags.PURPOSE: "report",
            tags.COMMAND: command,
            notes.TAG: notes.of_sweep(verdicts, command),
        }
        run_id, _ = self._writer.create(experiment, f"sweep {self._name}", own, {})
        self._writer.attach(run_id, files, {})
        status = {tags.STATUS: "finished" if complete else "interrupted"}
        self._writer.end(run_id, "FINISHED" if complete else "KILLED", status)

    def _rename(self, run_id: str, name: str) -> None:
        if self._names.get(run_id) != name:
            self._writer.rename(run_id, name)
            self._names[run_id] = name

    def _launch_tags(self) -> dict[str, str]:
        store = self._store
        return {self._sweep_tag: "true", tags.STORE: store.id, tags.LAUNCH: store.launches.id}

    def _find_or_create(self, experiment: str, record: Record, name: str) -> _Open:
        run = self._find(experiment, record) if self._reuse else None
        running = self._launch_tags() | {tags.STATUS: "running"}
        if run is None:
            own = running | tags.of_machines(record) | tags.of_trial(record) | {tags.NAME: name}
            run_id, began = self._writer.create(experiment, name, own, tags.parameters(record))
            self._names[run_id] = name
            return _Open(run_id, began, is_finished=False, logged=Counter())
        if self._is_left_unfinished(run):
            self._writer.set_tags(run.info.run_id, running)
            self._client.update_run(run.info.run_id, status="RUNNING")
        else:
            joined = {self._sweep_tag: "true", tags.PURPOSE: record.purpose}
            self._writer.set_tags(run.info.run_id, joined)
        if not run.data.params:
            self._writer.set_parameters(run.info.run_id, tags.parameters(record))
        return _Open(run.info.run_id, run.info.start_time, run.info.status == "FINISHED", Counter())

    def _find(self, experiment: str, record: Record) -> Run | None:
        """An earlier run of the trial on the same machine, a finished one if there is one."""
        if not self._writer.may_have(tags.TRIAL, record.trial):
            return None
        where = f"tags.`{tags.TRIAL}` = '{record.trial}'"
        machine = tags.of_machines(record)[tags.MACHINE]
        same = []
        for run in list(backend.search(self._client, [experiment], where)):
            if run.data.tags.get(tags.MACHINE) == machine:
                same.append(run)
            elif run.info.status != "FINISHED" and self._is_abandoned(run):
                # Other threads or hardware round differently, so its points cannot be continued.
                self._client.delete_run(run.info.run_id)
        finished = [run for run in same if run.info.status == "FINISHED"]
        return next(iter(finished or same), None)

    def _is_left_unfinished(self, run: Run) -> bool:
        if run.info.status == "RUNNING":
            return self._is_abandoned(run)
        return bool(run.info.status != "FINISHED")

    def _is_abandoned(self, run: Run) -> bool:
        """Whether its launch has ended, which can be known only of launches in this folder."""
        store, launch = run.data.tags[tags.STORE], run.data.tags[tags.LAUNCH]
        return store == self._store.id and not self._store.launches.is_live(launch)

    def _owns(self, run_id: str) -> bool:
        """Another sweep may share the run, and may have finished it."""
        run = self._client.get_run(run_id)
        is_ours = run.data.tags[tags.LAUNCH] == self._store.launches.id
        return bool(is_ours and run.info.status == "RUNNING")

    def _conclude(self, run_id: str, record: Record) -> None:
        failed = record.status == "failed"
        if failed and not self._owns(run_id):
            return
        files = [file for pattern in names.ARTIFACTS for file in record.folder.glob(pattern)]
        self._writer.attach(run_id, files, {names.CONFIG: to_yaml(record.config)})
        final = {tags.STATUS: record.status, **tags.of_machines(record)}
        self._writer.end(run_id, "FAILED" if failed else "FINISHED", final)
