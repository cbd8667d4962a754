"""The Hydra application. A single run, our launcher's batches and the jobs of Hydra's stock
launchers all end up in `Sweep.prepare` and `Sweep.run`."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from lrsweep import folders, records, reproduce
from lrsweep.errors import InputError, WorkerError, redact
from lrsweep.files import write_text
from lrsweep.launch import compose, grid
from lrsweep.launch.compose import Composer, typed
from lrsweep.origin import Origin
from lrsweep.records import Record
from lrsweep.sweeps import Role, Sweep
from lrsweep.trials import Job, Trial

_GRID_SWEEPERS = ("GridSweeper", "BasicSweeper")


class App:
    """Hydra's task function. It outlives a sweeper's batches, so it is what holds the sweep."""

    def __init__(self, program: Sequence[str], pickled: bytes | None = None) -> None:
        self._program, self._pickled = tuple(program), pickled
        self.resources = ExitStack()
        self.sweep: Sweep | None = None
        self.problem: str | None = None
        self.refusal: InputError | None = None
        self._composer: Composer | None = None

    @property
    def failure(self) -> str | None:
        """Why the exit status is 1, if it is."""
        return (self.sweep and self.sweep.problem) or self.problem

    def __reduce__(self) -> tuple[Any, ...]:
        """A stock launcher's process gets an app of its own."""
        return App, (self._program, self._pickled)

    def __call__(self, config: DictConfig) -> float:
        hydra: Any = HydraConfig.get()
        folder = Path(hydra.runtime.output_dir)
        for saved in folder.glob(f"{hydra.output_subdir}/*.yaml"):  # Hydra has just written these
            if (text := saved.read_text(encoding="utf-8")) != redact(text):
                write_text(saved, redact(text))
        if hydra.mode == RunMode.RUN:
            try:
                return self._single_run(config, hydra, folder)
            except InputError as error:
                self.refusal = error  # raised through Hydra, it would gain a line of noise
                return math.nan

        job = compose.job(config, typed(hydra), hydra.job.num, folder)
        with self._new_sweep(hydra, [job], "job") as sweep:
            if job.dry_run:
                raise InputError("dry_run=true needs lrsweep's own launcher or sweeper.")
            [record] = sweep.run(sweep.prepare([job]))
        if sweep.problem:
            raise WorkerError(sweep.problem)
        return _value(record)

    def _single_run(self, config: DictConfig, hydra: Any, folder: Path) -> float:
        origin = self.origin(hydra)
        if not folder.is_relative_to(origin.folder):  # hydra.run.dir was set
            origin = replace(origin, folder=folder)
        self.resources.callback(folders.discard, origin.folder, folder)
        job = compose.job(config, typed(hydra), 0, folder)
        compose.check_typed(typed(hydra), [job])
        return self.run_alone(job, origin)

    def run_alone(self, job: Job, origin: Origin) -> float:
        sweep = self.hold(Sweep(origin, [job]))
        if (trials := self._prepare(sweep, [job])) is None:
            return math.nan
        [record] = sweep.run(trials)
        return math.nan if record.error else _value(record)

    def run_grid(
        self, context: HydraContext, master: DictConfig, launcher: Launcher, overrides: list[str]
    ) -> Sequence[JobReturn]:
        """What our sweeper does: list and check all the jobs, then launch them as one batch."""
        composer = self._compose_with(context, master)
        axes = grid.axes(context.config_loader, overrides)
        sample = composer.job([axis[0] for axis in axes], 0)
        with self._new_sweep(master.hydra, [sample], "aside") as scout:
            grid.check_length(axes, composer, scout.prober.least_steps)
        jobs, merged = grid.jobs(axes, composer)
        compose.check_typed(typed(master.hydra), jobs)
        if type(launcher).__name__ == "TreeLauncher" or sample.dry_run:
            return self._run_jobs(context, master, jobs, merged)
        return self._delegate(master, launcher, jobs)

    def run_batch(
        self, context: HydraContext, master: DictConfig, batch: Sequence[Sequence[str]], first: int
    ) -> Sequence[JobReturn]:
        """What our launcher does with a batch from another sweeper, such as Optuna's."""
        composer = self._compose_with(context, master)
        jobs = [composer.job(overrides, at) for at, overrides in enumerate(batch, first)]
        returns = self._run_jobs(context, master, jobs, 0)
        if jobs[0].dry_run:
            raise SystemExit(0)  # a sweeper cannot go on without results
        return returns

    def _run_jobs(
        self, context: HydraContext, master: DictConfig, jobs: Sequence[Job], merged: int
    ) -> list[JobReturn]:
        sweep = self.sweep or self.hold(self._new_sweep(master.hydra, jobs))
        if (trials := self._prepare(sweep, jobs, merged, master)) is None:
            return []
        by_folder = {job.folder: job for job in jobs}
        if len(by_folder) < len(jobs) or by_folder.keys() & sweep.records.keys():
            raise InputError(
                "hydra.sweep.subdir gives two jobs one folder. Use ${hydra.job.num} in it."
            )
        for job in jobs:
            if subdir := master.hydra.output_subdir:
                folders.write_config(job.folder / subdir, job)
            if master.hydra.callbacks:
                with self._inside(context, master, job) as config:
                    context.callbacks.on_job_start(config=config, task_function=self)

        returns = {}
        for record in sweep.run(trials):
            job = by_folder[record.folder]
            returns[job] = answer = JobReturn(job.overrides, task_name=master.hydra.job.name)
            answer.status = JobStatus.FAILED if record.error else JobStatus.COMPLETED
            answer.return_value = WorkerError(record.error) if record.error else _value(record)
            answer.working_dir = str(job.folder if master.hydra.job.chdir else Path.cwd())
            if master.hydra.callbacks:
                with self._inside(context, master, job) as config:
                    answer.cfg = compose.without_hydra(config)
                    answer.hydra_cfg = OmegaConf.masked_copy(config, "hydra")
                    context.callbacks.on_job_end(config=config, job_return=answer)
        return [returns[job] for job in jobs]

    def _delegate(
        self, master: DictConfig, launcher: Launcher, jobs: Sequence[Job]
    ) -> Sequence[JobReturn]:
        """Let a stock launcher run the jobs, each of which tracks itself, then summarise them."""
        sweep = self.hold(self._new_sweep(master.hydra, jobs))
        # The user's code is left to the jobs: this may be a cluster's login node.
        sweep.prober.trials([job for job in jobs if not job.runs_user_code])
        sweep.track(jobs)
        self._claim(sweep, master)
        sweep.terminal.say(f"Plan: {len(jobs):,} jobs, run one by one by {type(launcher).__name__}")
        try:
            returns = launcher.launch([job.overrides for job in jobs], initial_job_idx=0)
        finally:
            found = records.folders(sweep.origin.folder)
            sweep.records = {folder: Record.load(folder) for folder in found}
        for answer in returns:
            if answer.status == JobStatus.FAILED:
                self.problem = f"{' '.join(answer.overrides or ())}: {answer._return_value}"
        return returns

    def _prepare(
        self, sweep: Sweep, jobs: Sequence[Job], merged: int = 0, master: DictConfig | None = None
    ) -> list[Trial] | None:
        """The trials to run; none in a dry run."""
        if jobs[0].dry_run:
            from lrsweep.preview import preview

            preview(sweep, jobs, merged)
            return None
        trials = sweep.prepare(jobs, merged)
        _check_direction(master, trials[0])
        if not sweep.records:
            self._claim(sweep, master)
        return trials

    def _claim(self, sweep: Sweep, master: DictConfig | None) -> None:
        self.claims.enter_context(folders.claimed(sweep.origin.folder))
        reproduce.write(sweep.origin, self._configs, sweep.prober.sources)
        if master:
            write_text(sweep.origin.folder / "multirun.yaml", redact(OmegaConf.to_yaml(master)))

    def hold(self, sweep: Sweep) -> Sweep:
        self._configs = reproduce.read_configs(sweep.origin)
        self.resources.callback(folders.discard, sweep.origin.folder, None)
        self.claims = self.resources.enter_context(ExitStack())  # outlasts the sweep's report
        self.sweep = self.resources.enter_context(sweep)
        return sweep

    def _compose_with(self, context: HydraContext, master: DictConfig) -> Composer:
        self._composer = self._composer or Composer(context.config_loader, master)
        return self._composer

    @contextmanager
    def _inside(self, context: HydraContext, master: DictConfig, job: Job) -> Iterator[DictConfig]:
        """A job's whole config, and its working directory, as a callback expects them."""
        job.folder.mkdir(parents=True, exist_ok=True)
        config = self._compose_with(context, master).whole(job.overrides, job.number)
        with chdir(job.folder if master.hydra.job.chdir else os.curdir):
            yield config

    def _new_sweep(self, hydra: Any, jobs: Sequence[Job], role: Role = "sweep") -> Sweep:
        return Sweep(self.origin(hydra), jobs, role, dict(hydra.job.env_set))

    def origin(self, hydra: Any) -> Origin:
        home = Path(hydra.runtime.cwd)
        sources = {source.provider: Path(source.path) for source in hydra.runtime.config_sources}
        configs = tuple(sources[name] for name in ("main", "command-line") if name in sources)
        flags = [f"--config-dir={os.path.relpath(folder, home)}" for folder in configs[1:]]
        flags += [f"--config-name={name}" for name in {hydra.job.config_name} - {"config"}]
        overrides = [o for o in typed(hydra, "hydra") if not o.startswith("hydra.mode=")]
        return Origin(
            home,
            home / hydra.sweep.dir,
            self._program,
            tuple(flags),
            (*typed(hydra), *overrides),
            configs,
            multirun=hydra.mode == RunMode.MULTIRUN,
            searched=not hydra.sweeper._target_.endswith(_GRID_SWEEPERS),
            pickled=self._pickled,
        )


def _value(record: Record) -> float:
    """What a sweeper is told: for a diverged trial, the worst value there is."""
    return record.value if math.isfinite(record.value) else record.objective.sign * math.inf


def _check_direction(master: DictConfig | None, trial: Trial) -> None:
    searching = master and OmegaConf.select(master, "hydra.sweeper.direction")
    wanted = f"{trial.objective.direction}imize"
    if searching and wanted not in str(searching):
        raise InputError(
            f"objective={trial.objective.metric} is to be {wanted}d, and the sweeper would do the "
            f"opposite. Add hydra.sweeper.direction={wanted}."
        )
