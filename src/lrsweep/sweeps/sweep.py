"""A sweep: it checks batches of jobs, claims its folder, and has them trained."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from lrsweep.config import schema
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.data.datasets import Dataset
from lrsweep.engine import pace, tree
from lrsweep.engine.listener import Batch, Listener, Training
from lrsweep.engine.requests import Prepare
from lrsweep.engine.scheduler import Scheduler, Silence
from lrsweep.errors import InputError
from lrsweep.prose import counted
from lrsweep.report.terminal import pasteable
from lrsweep.store import folders, names
from lrsweep.store.records import Purpose, Record
from lrsweep.store.snapshots import snapshot_key
from lrsweep.store.store import Store
from lrsweep.sweeps.recorder import Recorder
from lrsweep.trials.prober import Prober
from lrsweep.trials.trial import Trial
from lrsweep.trials.workloads import runs_user_code, workload
from lrsweep.workers.workers import Workers

Returned = TypeVar("Returned")


class Sweep:
    """Takes any number of batches, on workers that stay warm, and concludes on exit.

    `width` is how many trials its batches mean to hold. The cores are shared among that many.
    """

    def __init__(
        self,
        origin: Origin,
        engine: schema.Engine,
        width: int,
        listeners: Sequence[Listener] = (),
        store: Store | None = None,
    ) -> None:
        self.origin, self._engine, self._listeners = origin, engine, listeners
        self._store = store or Store(origin.home)
        self._workers = Workers(origin, engine, width, self._store, self._warn, self._waiting)
        self._prober = Prober(origin, self._read_data, self._workers, compares=width > 1)
        self._recorder = Recorder(self._store, listeners)
        self._width = width
        self._claims = ExitStack()
        self._is_claimed = self._has_trained = False

    def __enter__(self) -> "Sweep":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with ExitStack() as closing:  # these run last to first, whatever else goes wrong
            if not self.origin.delegated:
                closing.callback(folders.discard, self.origin.folder)
            closing.enter_context(self._claims)
            closing.callback(self._store.launches.close)
            for listener in self._listeners:
                closing.callback(listener.close)
            self._workers.close()
            self._conclude(complete=error is None)

    def run(self, jobs: Sequence[Job], purpose: Purpose = "grid") -> list[Record]:
        """The jobs' records, in their order. Bad input raises InputError before any training."""
        jobs = self._with_free_folders(jobs)
        batch = self.plan(jobs, purpose)
        if batch.pending:
            self._start_workers(jobs)
        self._tell(lambda listener: listener.planned(batch))
        if batch.pending:
            self._workers.check(trial.job.settings["optimizer"] for trial in batch.pending)
        self._claim(batch, jobs)

        for trial in batch.trials:
            self._recorder.begin(trial, Record.of(trial, self.origin, purpose))
        pending = set(batch.pending)
        to_train = [t for t in batch.trials if t in pending or not self._recorder.reuse(t)]
        if to_train:
            self._start_workers(jobs)
            self._train(to_train)
        return [self._recorder.records[job.folder] for job in jobs]

    def plan(self, jobs: Sequence[Job], purpose: Purpose = "grid") -> Batch:
        """Check the jobs and make their trials, with nothing trained or written."""
        if any((job.engine, job.tracking) != (self._engine, jobs[0].tracking) for job in jobs):
            raise InputError("engine.* and tracking.* hold for a whole sweep. Give each one value.")
        if any(runs_user_code(job.settings) for job in jobs):
            self._start_workers(jobs)
        trials = self._prober.trials(jobs)
        pending = [trial for trial in trials if not self._store.has(trial)]
        return Batch(trials, pending, purpose, self._store.tasks.changed(pending))

    def delegate(self, jobs: Sequence[Job], launch: Callable[[], Returned]) -> Returned:
        """Have other processes run the jobs, each as its own sweep, and take in their records."""
        self._claim(Batch([], [], "grid"), jobs)
        try:
            return launch()
        finally:
            self._recorder.collect(jobs)

    @property
    def capacity(self) -> int:
        """How many trials can train at once, as far as is known yet."""
        return self._workers.capacity

    @property
    def problem(self) -> str | None:
        """Why the exit status is 1, if it is."""
        failed = [r for r in self._recorder.records.values() if r.status == "failed"]
        if failed:
            details = pasteable(failed[0].folder / names.ERROR)
            return f"{counted(len(failed), 'trial')} failed. See {details}."
        return next(filter(None, (listener.problem for listener in self._listeners)), None)

    def _with_free_folders(self, jobs: Sequence[Job]) -> list[Job]:
        """A job that was made from another has its folder too, and gets the next number."""
        taken = set(self._recorder.records)
        wanted = taken | {job.folder for job in jobs}
        numbers = itertools.count(len(taken))
        placed = []
        for job in jobs:
            if job.folder in taken:
                number = next(n for n in numbers if self.origin.folder / str(n) not in wanted)
                job = replace(job, number=number, folder=self.origin.folder / str(number))
            taken.add(job.folder)
            placed.append(job)
        return placed

    def _start_workers(self, jobs: Sequence[Job]) -> None:
        self._workers.start(max(workload(job.settings).memory(job.settings) for job in jobs))

    def _claim(self, batch: Batch, jobs: Sequence[Job]) -> None:
        places = [job.folder for job in jobs]
        if self._is_claimed:
            folders.check_jobs(places)
        else:
            # A stock launcher's jobs share the sweep's folder, so each claims only its own.
            folder = places[0] if self.origin.delegated else self.origin.folder
            self._claims.enter_context(folders.claimed(folder, places))
            self._is_claimed = True
        self._tell(lambda listener: listener.claimed(batch))

    def _train(self, trials: Sequence[Trial]) -> None:
        self._workers.make_room(max(trial.probe.memory for trial in trials))
        pool, machine = self._workers.pool, self._workers.placement().machine
        live = self._store.launches.open()
        self._store.tasks.remember(trials)
        resumed = self._store.adopt(trials, machine) if self._engine.reuse else {}
        roots = tree.plan(trials, resumed)
        training = Training(
            steps=tree.steps_to_train(roots),
            resumed=len(resumed),
            device=machine.device,
            workers=min(pool.capacity, max(len(trials), self._width)),
            threads=machine.threads,
        )
        self._tell(lambda listener: listener.training(training))

        def prefix(trial: Trial) -> Path:
            return live / snapshot_key(trial.lineage, machine)

        for news in Scheduler(pool, roots, prefix).run():
            if not self._has_trained:  # now that the first branches are under way
                self._workers.ask_idle(Prepare(trials[0].recipe, trials[0].probe))
                self._has_trained = True
            if isinstance(news, Silence):
                who = f"The worker of job {news.trials[0].job.number}"
                self._warn(pace.silence(who, news.seconds))
            else:
                self._recorder.apply(news, machine)

    def _conclude(self, complete: bool) -> None:
        try:
            self._tell(lambda listener: listener.stopping(complete))
        except KeyboardInterrupt:  # while a listener was catching up
            complete = False
            self._tell(lambda listener: listener.stopping(complete))
            raise
        finally:
            if records := self._recorder.conclude():
                self._tell(lambda listener: listener.concluded(records, complete))

    def _tell(self, event: Callable[[Listener], None]) -> None:
        for listener in self._listeners:
            event(listener)

    def _waiting(self) -> None:
        self._tell(lambda listener: listener.waiting())

    def _warn(self, text: str) -> None:
        self._tell(lambda listener: listener.warned(text))

    def _read_data(self, settings: schema.Settings) -> Dataset:
        def watch(address: str, chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
            for listener in self._listeners:
                chunks = listener.downloading(address, chunks, size)
            return iter(chunks)

        return self._store.datasets.get(settings, watch)
