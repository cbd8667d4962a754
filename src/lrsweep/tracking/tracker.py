"""Tracking beside the training: one thread talks to MLflow, and training never waits for it."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Batch, Listener
from lrsweep.errors import InputError
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.tracking.background import Background
from lrsweep.tracking.connection import cause
from lrsweep.tracking.labels import Labels
from lrsweep.trials.history import History
from lrsweep.trials.trial import Trial

if TYPE_CHECKING:
    from lrsweep.tracking.runs import Runs

_News = tuple[Trial, Record, History | None]


@dataclass(frozen=True)
class Report:
    """What a whole sweep has to show. One job of a stock launcher has none."""

    origin: Origin
    verdicts: Callable[[], Mapping[str, str]]  # by title, once the sweep has concluded


class Tracker(Listener):
    def __init__(
        self,
        connection: AbstractContextManager["Runs"],
        warn: Callable[[str], None],
        report: Report | None,
    ) -> None:
        """The connection is entered when first needed. The report gets a run of its own."""
        self._connection, self._warn, self._report = connection, warn, report
        self._resources = ExitStack()
        self._background = self._resources.enter_context(closing(Background()))
        self._runs: Runs | None = None
        self._experiments: dict[str, str] = {}  # ids by the name asked for
        self._jobs: dict[Path, Job] = {}  # by folder
        self._labels = Labels([])
        self._shown: set[str] = set()  # the experiments whose view is of this sweep
        self._unsent: dict[str, _News] = {}  # by trial id
        self._unsent_lock = threading.Lock()
        self._error: str | None = None
        self._is_down = False

    def waiting(self) -> None:
        self._connect()

    def planned(self, batch: Batch) -> None:
        self.admit([trial.job for trial in batch.trials])

    def admit(self, jobs: Sequence[Job]) -> None:
        """Open the jobs' experiments, or raise InputError."""
        runs = self._connect()
        self._jobs |= {job.folder: job for job in jobs}
        self._labels = Labels([job.settings for job in jobs])
        if self._experiments:  # a later batch must not wait for a server that has died since
            self._attempt(lambda runs: self._open_experiments(runs, jobs))
            return
        try:
            self._background.submit(lambda: self._open_experiments(runs, jobs)).result()
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"MLflow could not open the experiment. Check tracking.experiment. ({cause(error)})"
            ) from None

    def progressed(self, trial: Trial, record: Record, history: History | None) -> None:
        """If the thread is behind, only a trial's latest news is sent."""
        with self._unsent_lock:
            earlier = self._unsent.get(trial.id)
            if earlier and history is None:
                _, _, history = earlier
            self._unsent[trial.id] = trial, record, history
        if not earlier:
            self._attempt(lambda runs: self._send(runs, trial.id))

    def ended(self, trial: Trial, record: Record, history: History | None) -> None:
        self.progressed(trial, record, history)

    def annotated(self, record: Record) -> Record:
        run_id = self._runs.id_of(record.trial) if self._runs else None
        if run_id in (None, record.mlflow_run_id):
            return record
        return replace(record, mlflow_run_id=run_id)

    def stopping(self, complete: bool) -> None:
        if complete:
            self._background.submit(lambda: None).result()
            return
        with self._unsent_lock:
            self._unsent.clear()  # the next launch makes up for it
        self._attempt(lambda runs: runs.interrupt())

    def concluded(self, records: Sequence[Record], complete: bool) -> None:
        if self._report is None:
            return
        origin, verdicts = self._report.origin, self._report.verdicts()
        files = [origin.folder / name for name in names.REPORT]

        def upload_report(runs: "Runs") -> None:
            experiment = next(iter(self._experiments.values()))
            present = list(filter(Path.exists, files))
            runs.summarise(experiment, present, verdicts, origin.command, complete)

        if complete:
            self._attempt(lambda runs: self._present(runs, records))
        # After a signal the user is waiting. The next launch closes what this one could not.
        wait([self._attempt(upload_report)], timeout=None if complete else 1)

    def close(self) -> None:
        if self._runs:  # in the thread, which may still be writing
            self._background.submit(self._runs.close)
        self._resources.close()

    @property
    def problem(self) -> str | None:
        if not self._error:
            return None
        return (
            f"Not everything reached MLflow ({self._error}). The results are on disk, "
            "and the same command uploads what is missing."
        )

    def _connect(self) -> "Runs":
        if self._runs is None:
            self._runs = self._resources.enter_context(self._connection)
        return self._runs

    def _open_experiments(self, runs: "Runs", jobs: Sequence[Job]) -> None:
        for name in dict.fromkeys(map(_experiment_name, jobs)):
            if name not in self._experiments:
                found = runs.experiment(name)
                self._experiments[name] = found.experiment_id
                if found.name != name:
                    self._warn(f"The experiment {name!r} was deleted; using {found.name!r}.")

    def _send(self, runs: "Runs", trial_id: str) -> None:
        with self._unsent_lock:
            news = self._unsent.pop(trial_id, None)
        if news:
            trial, record, history = news
            experiment = self._experiments[_experiment_name(trial.job)]
            runs.update(experiment, record, history, self._labels.name(record))
            if self._report and experiment not in self._shown:
                self._shown.add(experiment)
                runs.show(experiment, [record])

    def _present(self, runs: "Runs", records: Sequence[Record]) -> None:
        by_name: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_name[_experiment_name(self._jobs[record.folder])].append(record)
        for name, own in by_name.items():
            runs.label(own)
            runs.show(self._experiments[name], own)

    def _attempt(self, call: Callable[["Runs"], None]) -> Future[None]:
        """Make a call that may fail. Once the tracker itself is down, no more are tried."""

        def guarded() -> None:
            if self._runs is None or self._is_down:
                return
            try:
                call(self._runs)
            except Exception as error:
                if not self._error:
                    self._warn(f"Tracking failed; training goes on. ({cause(error)})")
                self._error = cause(error)
                self._is_down = not self._runs.answers()  # perhaps only a run was deleted

        return self._background.submit(guarded)


def _experiment_name(job: Job) -> str:
    settings = job.settings
    if named := job.tracking.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        return named
    if "workload.factory" in settings:
        return Path(settings["workload.factory"]).name
    if "data" not in settings:
        return str(settings["workload"])
    data = Path(settings["data.path"]).name if settings["data"] == "file" else settings["data"]
    return f"{settings['workload']} on {data}"
