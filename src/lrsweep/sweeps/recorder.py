"""What becomes of a trial goes to the store, then to its folder, then to the listeners."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lrsweep.config.jobs import Job
from lrsweep.engine.listener import Listener
from lrsweep.engine.scheduler import Update
from lrsweep.files import atomic, write_text
from lrsweep.store import folders, names
from lrsweep.store.records import Record
from lrsweep.store.rows import write_rows
from lrsweep.store.store import Store
from lrsweep.trials.history import History, Machine
from lrsweep.trials.trial import Trial


class Recorder:
    def __init__(self, store: Store, listeners: Sequence[Listener]) -> None:
        self._store, self._listeners = store, listeners
        self.records: dict[Path, Record] = {}  # by job folder
        self._under_way: dict[Path, History] = {}

    def begin(self, trial: Trial, record: Record) -> None:
        self._save(record)  # first, as it marks the folder as a job's
        folders.write_config(trial.job)

    def reuse(self, trial: Trial) -> bool:
        """End the trial with its stored result, unless that turns out to be damaged."""
        history = self._store.load(trial)
        if history:
            record = replace(self.records[trial.job.folder], reused=True)
            self._end(trial, record, history, self._store.model(trial))
        return history is not None

    def apply(self, update: Update, machine: Machine) -> None:
        for listener in self._listeners:
            if update.error:
                listener.failed(update.trials, update.error)
        for trial in update.trials:
            folder = trial.job.folder
            record = replace(self.records[folder], machines=(machine,), error=update.error)
            if update.history:
                self._under_way[folder] = update.history
            history = self._under_way.get(folder)
            if not update.status:
                for listener in self._listeners:
                    listener.progressed(trial, record, history)
                continue
            if update.history and trial.is_storable:
                self._store.save(trial, update.history, update.model)
            self._end(trial, record, history, update.model)
            self._under_way.pop(folder, None)
        if update.model:
            update.model.unlink()
        for listener in self._listeners:
            if update.steps:
                listener.advanced(update.steps)

    def collect(self, jobs: Iterable[Job]) -> None:
        """Take in the records that other processes wrote. They knew their jobs' overrides alone."""
        for job in jobs:
            if (job.folder / names.RECORD).exists():
                self._save(replace(Record.load(job.folder), role=job.role))

    def conclude(self) -> list[Record]:
        """Keep the rows of unfinished trials, and what listeners have learnt since each ended."""
        for folder, history in self._under_way.items():
            write_rows(self.records[folder], history)
            self._save(replace(self.records[folder], steps=history.steps))
        for record in list(self.records.values()):
            if self._annotated(record) is not record:
                self._save(record)
        return list(self.records.values())

    def _end(
        self, trial: Trial, record: Record, history: History | None, model: Path | None
    ) -> None:
        if history and record.purpose in ("range", "search"):
            history = replace(history, test={})  # what led to a choice is never shown its test
        if history:
            write_rows(record, history)
        if record.error:
            write_text(record.folder / names.ERROR, record.error + "\n")
            record = replace(record, status="failed", steps=history.steps if history else 0)
        elif history:
            record = record.ended(history, trial.probe.metrics)
        if model and trial.job.save_model and record.status == "finished":
            with atomic(record.folder / names.MODEL) as draft:
                shutil.copyfile(model, draft)
        record = self._save(record)
        for listener in self._listeners:
            listener.ended(trial, record, history)

    def _save(self, record: Record) -> Record:
        record = self.records[record.folder] = self._annotated(record)
        record.save()
        return record

    def _annotated(self, record: Record) -> Record:
        for listener in self._listeners:
            record = listener.annotated(record)
        return record
