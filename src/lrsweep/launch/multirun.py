"""What our sweeper and our launcher do."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Listener
from lrsweep.errors import InputError
from lrsweep.launch import baseline, compose, grid
from lrsweep.launch.composed import ComposedGrid, RunGrid
from lrsweep.launch.hydra_jobs import HydraJobs
from lrsweep.launch.session import Outcome, Session
from lrsweep.store import folders, names
from lrsweep.store.store import Store
from lrsweep.sweeps.preview import preview

_OWN_PLUGINS = "tune needs lrsweep's own sweeper and launcher. For a cluster, set engine.scheduler."


class Multirun:
    def __init__(
        self,
        context: HydraContext,
        master: DictConfig,
        origin: Origin,
        task_function: Callable[..., Any],
        resources: ExitStack,
        run_grid: RunGrid | None,
    ) -> None:
        """Without `run_grid`, the grid's jobs are run as they are."""
        self._run_grid = run_grid
        self._loader, self._hydra = context.config_loader, master.hydra
        self._origin, self._resources = origin, resources
        # Now, since a stock sweeper saves that file before it launches anything.
        folders.check_replaceable(origin.folder, [names.MASTER_CONFIG])
        self._store = Store(origin.home)
        self._composer = compose.Composer(context.config_loader, master)
        self._hydra_jobs = HydraJobs(context, master, self._composer, task_function)
        self._session: Session | None = None
        self._was_dry = False
        self._failure: str | None = None  # of a job that left no record

    def sweep(self, overrides: Sequence[str], launcher: Launcher | None) -> Sequence[JobReturn]:
        """List and check all of a grid's jobs, then run them: here, or by a stock launcher."""
        axes = grid.axes(self._loader, [*grid.configured(self._hydra), *overrides])
        if self._run_grid:
            if launcher:
                raise InputError(_OWN_PLUGINS)
            typed, opener = compose.typed(self._hydra), partial(self._open, merged=None)
            self._run_grid(
                ComposedGrid(self._origin, typed, axes, self._composer, self._store, opener)
            )
            self._was_dry = self._session is None
            return []
        grid.check_length(axes, self._composer, self._store.datasets)
        jobs, merged = grid.jobs(axes, self._composer)
        compose.check_typed(compose.typed(self._hydra), jobs)
        if launcher and not jobs[0].dry_run:
            return self._delegate(jobs, launcher)
        return self._run(jobs, len(jobs), merged)

    def launch(self, batch: Sequence[Sequence[str]], first: int) -> Sequence[JobReturn]:
        """Run a batch from another sweeper, such as Optuna's."""
        if self._run_grid:
            raise InputError(_OWN_PLUGINS)
        jobs = [self._composer.job(overrides, at) for at, overrides in enumerate(batch, first)]
        baseline.refuse(jobs[0])
        intended = OmegaConf.select(self._hydra, "sweeper.n_jobs", default=1)
        returns = self._run(jobs, width=max(intended, len(jobs)))
        if self._was_dry:
            raise SystemExit(0)  # a sweeper cannot go on without results
        return returns

    def outcome(self) -> Outcome | None:
        if self._session is None:
            return Outcome(self._origin.folder) if self._was_dry else None
        outcome = self._session.outcome()
        return replace(outcome, problem=outcome.problem or self._failure)

    def _run(self, jobs: Sequence[Job], width: int, merged: int = 0) -> list[JobReturn]:
        returns, places = self._hydra_jobs.returns, {job.folder for job in jobs}
        if len(places) < len(jobs) or not places.isdisjoint(returns):
            raise InputError("hydra.sweep.subdir gives two jobs one folder. Add ${hydra.job.num}.")
        if jobs[0].dry_run:
            preview(self._origin, jobs, self._store, merged)
            self._was_dry = True
            return []
        self._open(self._origin, jobs[0], width, merged=merged).run(jobs)
        return [returns[job.folder] for job in jobs]

    def _delegate(self, jobs: Sequence[Job], launcher: Launcher) -> Sequence[JobReturn]:
        """Each job trains and tracks itself. The sweep here only summarises them."""
        session = self._open(self._origin, jobs[0], len(jobs))
        plan = f"Plan: {len(jobs):,} jobs, each on its own by {type(launcher).__name__}"

        def launch() -> Sequence[JobReturn]:
            session.terminal.say(plan)
            return launcher.launch([job.overrides for job in jobs], initial_job_idx=0)

        returns = session.delegate(jobs, launch)
        self._failure = next(filter(None, map(_failure, returns)), None)
        return returns

    def _open(
        self,
        origin: Origin,
        first: Job,
        width: int,
        listeners: Sequence[Listener] = (),
        merged: int | None = 0,
    ) -> Session:
        if self._session is None:
            self._session = Session(
                origin,
                self._hydra,
                first,
                width,
                self._store,
                merged,
                [self._hydra_jobs, *listeners],
            )
            self._resources.enter_context(self._session.sweep)
        return self._session


def _failure(answer: JobReturn) -> str | None:
    try:
        _ = answer.return_value  # Hydra raises a failed job's error here
    except Exception as error:
        return f"{' '.join(answer.overrides or ())}: {error}"
    return None
