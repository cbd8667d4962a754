"""Hydra's task function. A single run is a sweep of one trial, and so is a stock launcher's job."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.types import HydraContext
from omegaconf import DictConfig

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Batch, Listener
from lrsweep.errors import InputError, WorkerError
from lrsweep.launch import baseline, compose
from lrsweep.launch.composed import RunGrid
from lrsweep.launch.multirun import Multirun
from lrsweep.launch.origins import Caller, origin_of, write_master
from lrsweep.launch.session import Outcome, Session, sweeper_value
from lrsweep.report.terminal import Terminal
from lrsweep.store import folders, names, reproduce
from lrsweep.store.store import Store
from lrsweep.sweeps.preview import preview
from lrsweep.sweeps.sweep import Sweep
from lrsweep.tracking.connection import connected
from lrsweep.tracking.tracker import Tracker

RunAlone = Callable[[Origin, Job], Outcome]
"""What is done with the job of a launch without -m."""


class Application:
    def __init__(
        self,
        caller: Caller,
        resources: ExitStack,
        run_alone: RunAlone | None = None,
        run_grid: RunGrid | None = None,
    ) -> None:
        """`resources` is closed when Hydra returns. The last two replace what is usually run."""
        self._caller, self._resources, self._run_alone = caller, resources, run_alone
        self._run_grid = run_grid
        self._multiruns: list[Multirun] = []
        self._alone: Outcome | InputError | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A stock launcher's process gets an application of its own."""
        return Application, (self._caller, ExitStack())

    def multirun(self, context: HydraContext, master: DictConfig) -> Multirun:
        """For our plugins."""
        self._refuse_several()
        origin = origin_of(master.hydra, self._caller)
        self._multiruns.append(
            Multirun(context, master, origin, self, self._resources, self._run_grid)
        )
        return self._multiruns[-1]

    def __call__(self, config: DictConfig) -> float:
        hydra: Any = HydraConfig.get()
        origin = origin_of(hydra, self._caller)
        folder, overrides = Path(compose.runtime(hydra)["output_dir"]), compose.typed(hydra)
        if origin.multirun:
            self._refuse_several()
            job = compose.job(config, overrides, hydra.job.num, folder)
            return _run_delegated(job, replace(origin, delegated=True))

        self._resources.callback(folders.discard, origin.folder, folder)
        try:
            job = compose.job(config, overrides, 0, folder)
            compose.check_typed(overrides, [job])
            baseline.refuse(job)
            self._alone = (self._run_alone or _run_single)(origin, job)
        except InputError as error:
            self._alone = error  # raised through Hydra, it would gain a line of noise
            return math.nan
        records = [record for study in self._alone.conclusion.studies for record in study.records]
        return sweeper_value(records[0]) if records else math.nan

    def outcome(self) -> Outcome | None:
        """Once the resources are closed. None if no sweep ran in this process."""
        if isinstance(self._alone, InputError):
            raise self._alone
        outcomes = [self._alone, *(multirun.outcome() for multirun in self._multiruns)]
        return next(filter(None, outcomes), None)

    def _refuse_several(self) -> None:
        if self._run_alone:
            raise InputError("This command trains one trial. Leave out -m.")


def _run_single(origin: Origin, job: Job) -> Outcome:
    store = Store(origin.home)
    if job.dry_run:
        preview(origin, [job], store)
        return Outcome(origin.folder)
    session = Session(origin, HydraConfig.get(), job, width=1, store=store)
    with session.sweep:
        session.run([job])
    return session.outcome()


def _run_delegated(job: Job, origin: Origin) -> float:
    """One job of a stock launcher, which expects a failure to be raised."""
    if job.dry_run:
        raise InputError("dry_run=true needs lrsweep's own launcher or sweeper.")
    master = origin.folder / names.MASTER_CONFIG
    if master.exists():  # a stock sweeper may have saved it, with secrets
        write_master(master, yaml.safe_load(master.read_bytes()))
    store, warn = Store(origin.home), Terminal(quiet=True).warn
    tracker = Tracker(connected(job, origin, store, warn), warn, report=None)
    with Sweep(origin, job.engine, 1, [_CopySources(origin), tracker], store) as sweep:
        [record] = sweep.run([job])
    if sweep.problem:
        raise WorkerError(sweep.problem)
    return sweeper_value(record)


class _CopySources(Listener):
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def claimed(self, batch: Batch) -> None:
        for trial in batch.trials:
            reproduce.copy_sources(self._origin, trial.sources)
