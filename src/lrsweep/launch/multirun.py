"""What our sweeper and our launcher do."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from lrsweep import concealed, masking, records
from lrsweep.errors import InputError, WorkerError
from lrsweep.launch import compose, grid
from lrsweep.launch.holder import Holder, sweeper_value, write_master
from lrsweep.origin import Origin, key_of
from lrsweep.records import Record
from lrsweep.sweeps import Sweep
from lrsweep.trials import Job, Objective


class Multirun:
    def __init__(
        self,
        context: HydraContext,
        master: DictConfig,
        origin: Origin,
        task_function: Callable[..., Any],
        hold: Callable[[Sweep, Any], Holder],
    ) -> None:
        self._context, self._master, self._origin = context, master, origin
        self._task_function, self._hold = task_function, hold
        self._composer = compose.Composer(context.config_loader, master)
        self._holder: Holder | None = None

    def sweep(self, overrides: Sequence[str], launcher: Launcher | None) -> Sequence[JobReturn]:
        """List and check all of a grid's jobs, then run them: here, or by a stock launcher."""
        axes = grid.axes(self._context.config_loader, [*self._grid(), *overrides])
        sample = self._composer.job([axis[0] for axis in axes], 0)
        with Sweep(self._origin, [sample], "aside") as scout:
            grid.check_length(axes, self._composer, scout.prober.least_steps)
        jobs, merged = grid.jobs(axes, self._composer)
        compose.check_typed(compose.typed(self._master.hydra), jobs)
        if launcher and not sample.dry_run:
            return self._delegate(jobs, launcher)
        return self._run(jobs, merged)

    def launch(self, batch: Sequence[Sequence[str]], first: int) -> Sequence[JobReturn]:
        """Run a batch from another sweeper, such as Optuna's."""
        jobs = [self._composer.job(overrides, at) for at, overrides in enumerate(batch, first)]
        returns = self._run(jobs)
        if jobs[0].dry_run:
            raise SystemExit(0)  # a sweeper cannot go on without results
        return returns

    def _grid(self) -> Iterator[str]:
        """The axes in the YAML, as overrides that hold no secrets."""
        axes = self._master.hydra.sweeper.params or OmegaConf.create()
        written: Any = OmegaConf.to_container(axes)
        for key, values in axes.items():
            secret = concealed.is_free_text(key_of(str(key))) and "," not in str(values)
            if secret and masking.reads_environment(str(written[key])):
                values = written[key]
            yield masking.withhold(f"{key!s}={values}")

    def _run(self, jobs: Sequence[Job], merged: int = 0) -> list[JobReturn]:
        holder = self._holder = self._holder or self._hold(
            Sweep(self._origin, jobs), self._master.hydra
        )
        by_folder, hydra = {job.folder: job for job in jobs}, self._master.hydra
        if len(by_folder) < len(jobs) or by_folder.keys() & holder.sweep.records.keys():
            raise InputError("hydra.sweep.subdir gives two jobs one folder. Add ${hydra.job.num}.")
        if not (trials := holder.prepare(jobs, merged)):
            return []
        self._check_direction(trials[0].objective)
        self._claim(holder, jobs)
        for job in jobs:
            if hydra.callbacks:
                with self._inside(job) as config:
                    self._context.callbacks.on_job_start(config, task_function=self._task_function)
        ended = {r.folder: self._end(by_folder[r.folder], r) for r in holder.sweep.run(trials)}
        return [ended[job.folder] for job in jobs]

    def _end(self, job: Job, record: Record) -> JobReturn:
        hydra = self._master.hydra
        answer = JobReturn(job.overrides, task_name=hydra.job.name)
        answer.status = JobStatus.FAILED if record.error else JobStatus.COMPLETED
        answer.return_value = WorkerError(record.error) if record.error else sweeper_value(record)
        answer.working_dir = str(job.folder if hydra.job.chdir else Path.cwd())
        if hydra.callbacks:
            with self._inside(job) as config:
                answer.cfg = compose.without_hydra(config)
                answer.hydra_cfg = OmegaConf.masked_copy(config, "hydra")
                self._context.callbacks.on_job_end(config, answer)
        return answer

    def _delegate(self, jobs: Sequence[Job], launcher: Launcher) -> Sequence[JobReturn]:
        """Each job trains and tracks itself. The sweep here only summarises them."""
        holder = self._hold(sweep := Sweep(self._origin, jobs), self._master.hydra)
        holder.read_configs(jobs)
        # The user's code is left to the jobs: this may be a cluster's login node.
        sweep.prober.trials([job for job in jobs if not job.runs_user_code])
        sweep.track(jobs)
        self._claim(holder, jobs)
        sweep.terminal.say(
            f"Plan: {len(jobs):,} jobs, each on its own by {type(launcher).__name__}"
        )
        try:
            returns = launcher.launch([job.overrides for job in jobs], initial_job_idx=0)
        finally:
            found = records.folders(self._origin.folder)
            sweep.records = {folder: Record.load(folder) for folder in found}
        for answer in returns:
            if answer.status == JobStatus.FAILED:
                holder.problem = f"{' '.join(answer.overrides or ())}: {answer._return_value}"
        return returns

    def _claim(self, holder: Holder, jobs: Sequence[Job]) -> None:
        holder.claim(jobs)
        written = OmegaConf.to_container(self._master, enum_to_str=True)
        write_master(self._origin.folder / "multirun.yaml", written)

    @contextmanager
    def _inside(self, job: Job) -> Iterator[DictConfig]:
        """A job's whole config, and its working directory, as a callback expects them."""
        job.folder.mkdir(parents=True, exist_ok=True)
        config = self._composer.whole(job.overrides, job.number)
        with chdir(job.folder if self._master.hydra.job.chdir else os.curdir):
            yield config

    def _check_direction(self, objective: Objective) -> None:
        searching = OmegaConf.select(self._master, "hydra.sweeper.direction")
        wanted = f"{objective.direction}imize"
        if searching and wanted not in str(searching):
            raise InputError(
                f"objective={objective.metric} is to be {wanted}d, and the sweeper would do the "
                f"opposite. Add hydra.sweeper.direction={wanted}."
            )
