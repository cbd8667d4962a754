"""A sweep: one context that owns the workers and the tracker, and summarises on exit."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lrsweep import folders, plan, settings, snapshots
from lrsweep.analysis import Study, analyse
from lrsweep.crew import Crew
from lrsweep.engine import Engine, Update
from lrsweep.errors import InputError
from lrsweep.files import atomic, write_text
from lrsweep.origin import Origin
from lrsweep.probe import Prober
from lrsweep.records import Record, write_rows
from lrsweep.results import History, Machine
from lrsweep.store import Store
from lrsweep.terminal import Terminal, count, near
from lrsweep.tracking.quiet import quiet
from lrsweep.trials import Job, Trial

if TYPE_CHECKING:
    from lrsweep.tracking.tracker import Tracker

Role = Literal["sweep", "job", "aside"]
"""A sweep is tracked and summarised; one job of another launcher's sweep is only tracked."""


class Sweep:
    """Takes any number of batches: `prepare` refuses bad input, then `run` trains.

    The first batch, `jobs`, decides the threads and the tracker for all.
    """

    def __init__(
        self,
        origin: Origin,
        jobs: Sequence[Job],
        role: Role = "sweep",
        store: Store | None = None,
    ) -> None:
        self.origin, self.terminal = origin, Terminal(quiet=role == "job")
        self.records: dict[Path, Record] = {}  # by job folder
        self.studies: list[Study] = []  # once the sweep has ended
        self.tracker: Tracker | None = None
        self._first, self._role = jobs[0], role
        self._store = store or Store(origin.home)
        self._crew = Crew(origin, jobs, lambda: self._live, self.terminal.warn)
        self.prober = Prober(origin, self._store.data, self._crew.submit, self.terminal)
        self._under_way: dict[Trial, History] = {}
        self._resources = ExitStack()

    def __enter__(self) -> "Sweep":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._resources:
            self.terminal.stop()
            self._crew.close()
            complete = False
            try:
                if self.tracker and not error:
                    self.tracker.flush()
                complete = not error
            finally:
                if self.records:
                    self._conclude(complete)

    @cached_property
    def _live(self) -> Path:
        self._resources.enter_context(self._store.opened())
        return self._store.live

    def stored(self, trial: Trial) -> History | None:
        reusable = trial.job.engine.reuse and not trial.probe.unknown
        return self._store.load(trial) if reusable else None

    def track(self, jobs: Sequence[Job]) -> None:
        """Open the tracker and the jobs' experiments."""
        if self._role == "aside":
            return
        if not self.tracker:
            self._resources.enter_context(quiet())
            from lrsweep.tracking.tracker import Tracker

            _ = self._live
            self.tracker = Tracker(self._first, self.origin, self._store, self.terminal.warn)
            self._resources.callback(self.tracker.close)
        self.tracker.admit(jobs)

    def prepare(self, jobs: Sequence[Job], merged: int = 0) -> list[Trial]:
        """Do all that can refuse a batch, and say what it will take."""
        for job in jobs:
            if (job.engine, job.tracking) != (self._first.engine, self._first.tracking):
                raise InputError(
                    "engine.* and tracking.* hold for a whole sweep. Give each one value."
                )
        if any(job.runs_user_code for job in jobs):
            self._crew.wake()
            self.track([])  # while TensorFlow loads
        trials = self.prober.trials(jobs)
        if pending := [trial for trial in trials if not self.stored(trial)]:
            self._crew.wake()
        if first := not self.records:
            self.terminal.plan(trials, pending, merged)
        self.track(jobs)
        if self._role == "sweep":
            import_module("lrsweep.report.pictures")  # now, while there is a core to spare
            import_module("lrsweep.report.page")
        if pending:
            crew = self._crew.fit(pending)
            if first:
                self.terminal.say(f"  on {crew}")
        return trials

    def run(self, trials: Sequence[Trial]) -> Iterator[Record]:
        """Yields each trial's record as it ends."""
        self.records |= {trial.job.folder: Record.of(trial, self.origin) for trial in trials}
        pending = []
        for trial in trials:
            record = self.records[trial.job.folder]
            record.save()  # first, as it marks the folder as a job's
            folders.write_config(trial.job)
            if history := self.stored(trial):
                yield self._end(
                    trial, replace(record, reused=True), history, self._store.model(trial)
                )
            else:
                pending.append(trial)
        if not pending:
            return

        machine, live = self._crew.machine, self._live
        resumed = self._store.adopt(pending, machine) if self._first.engine.reuse else {}
        roots = plan.plan(pending, resumed)
        if resumed:
            self.terminal.say(f"  {count(len(resumed), 'trial')} resumed from a snapshot")
        keys = settings.varying([trial.job.settings for trial in trials]) or ["lr"]
        self.terminal.start(plan.steps(branch for branch, _ in roots))
        engine = Engine(
            self._crew.pool, roots, lambda t: live / snapshots.key(t.lineage, machine), self._silent
        )
        for update in engine.run():
            if len(self.records) == 1 and self._role == "sweep" and update.history:
                self.terminal.steps(trials[0], update.history)
            for record in self._apply(update, machine):
                if len(self.records) > 1:
                    self.terminal.ended(record, keys)
                yield record
            if update.steps:
                self.terminal.advance(update.steps)
        self.terminal.stop()

    def _silent(self, trials: Sequence[Trial], seconds: float) -> None:
        self.terminal.silent(f"The worker of job {trials[0].job.number}", seconds)

    def _apply(self, update: Update, machine: Machine) -> list[Record]:
        if update.error:
            numbers = ", ".join(str(trial.job.number) for trial in update.trials[:10])
            self.terminal.say(f"Job {numbers} failed:\n{update.error}", "red")
        ended = []
        for trial in update.trials:
            record = replace(self.records[trial.job.folder], machines=(machine,))
            history = update.history or self._under_way.get(trial)
            if update.status:
                if update.history and not trial.probe.unknown:
                    self._store.save(trial, update.history, update.model)
                ended.append(
                    self._end(trial, replace(record, error=update.error), history, update.model)
                )
                self._under_way.pop(trial, None)
                continue
            if history:
                self._under_way[trial] = history
            if self.tracker:
                self.tracker.post(trial, record, history)
        if update.model:
            update.model.unlink()
        return ended

    def _end(
        self, trial: Trial, record: Record, history: History | None, model: Path | None
    ) -> Record:
        """Complete the job folder, and only then tell the tracker."""
        if history:
            write_rows(record, trial.rates, history)
        if record.error:
            write_text(record.folder / "error.txt", record.error + "\n")
            record = replace(record, status="failed")
        elif history:
            record = record.ended(history, trial.probe.metrics)
        if model and trial.job.save_model and record.status == "finished":
            with atomic(record.folder / "model.keras") as draft:
                shutil.copyfile(model, draft)
        record = replace(record, mlflow_run_id=self._run_id(record))
        record.save()
        self.records[record.folder] = record
        if self.tracker:
            self.tracker.post(trial, record, history)
        return record

    def _run_id(self, record: Record) -> str | None:
        return (self.tracker and self.tracker.run_id(record.trial)) or record.mlflow_run_id

    def _conclude(self, complete: bool) -> None:
        tracker = self.tracker
        closing = [tracker.interrupt()] if tracker and not complete else []
        for trial, history in self._under_way.items():
            write_rows(self.records[trial.job.folder], trial.rates, history)
        for folder, record in self.records.items():
            if (run_id := self._run_id(record)) != record.mlflow_run_id:
                self.records[folder] = replace(record, mlflow_run_id=run_id)
                self.records[folder].save()
        if self._role == "sweep":
            from lrsweep.report import page

            self.studies = analyse(self.records.values())
            files = page.write(self.origin.folder, self.studies, picture=complete)
            closing += [tracker.summarise(files, complete)] if tracker else []
            self.terminal.verdicts(self.studies)
            ui = [("MLflow", tracker.command)] if tracker else []
            self.terminal.where([("Report", near(files[1])), ("Results", near(files[0])), *ui])
        # After a signal the user is waiting. The next launch closes what this one could not.
        wait(closing, timeout=None if complete else 1)

    @property
    def problem(self) -> str | None:
        """Why the exit status is 1, if it is."""
        if failed := [record for record in self.records.values() if record.status == "failed"]:
            return (
                f"{count(len(failed), 'trial')} failed. See {near(failed[0].folder / 'error.txt')}."
            )
        if self.tracker and self.tracker.error:
            return (
                f"Not everything reached MLflow ({self.tracker.error}). The results are on disk, "
                "and the same command uploads what is missing."
            )
        return None
