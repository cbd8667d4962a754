"""What Hydra's sweepers and callbacks expect of a launcher."""

import os
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from lrsweep.config.jobs import Job
from lrsweep.engine.listener import Batch, Listener
from lrsweep.errors import InputError, WorkerError
from lrsweep.launch import compose
from lrsweep.launch.origins import write_master
from lrsweep.launch.session import sweeper_value
from lrsweep.store import names
from lrsweep.store.records import Record
from lrsweep.trials.history import History
from lrsweep.trials.trial import Trial


class HydraJobs(Listener):
    def __init__(
        self,
        context: HydraContext,
        master: DictConfig,
        composer: compose.Composer,
        task_function: Callable[..., Any],
    ) -> None:
        self._callbacks, self._master = context.callbacks, master
        self._composer, self._task_function = composer, task_function
        self.returns: dict[Path, JobReturn] = {}  # by job folder

    def planned(self, batch: Batch) -> None:
        objective = batch.trials[0].objective
        searching = OmegaConf.select(self._master, "hydra.sweeper.direction")
        wanted = f"{objective.direction}imize"
        if searching and wanted not in str(searching):
            raise InputError(
                f"objective={objective.metric} is to be {wanted}d, and the sweeper would do the "
                f"opposite. Add hydra.sweeper.direction={wanted}."
            )

    def claimed(self, batch: Batch) -> None:
        if not self.returns:  # the first batch
            written = OmegaConf.to_container(self._master, enum_to_str=True)
            write_master(self._composer.folder / names.MASTER_CONFIG, written)
        if self._master.hydra.callbacks:
            for trial in batch.trials:
                with self._inside(trial.job) as config:
                    self._callbacks.on_job_start(config, task_function=self._task_function)

    def ended(self, trial: Trial, record: Record, history: History | None) -> None:
        hydra, job = self._master.hydra, trial.job
        answer = self.returns[job.folder] = JobReturn(
            overrides=job.overrides,
            working_dir=str(job.folder if hydra.job.chdir else Path.cwd()),
            task_name=hydra.job.name,
            status=JobStatus.FAILED if record.error else JobStatus.COMPLETED,
        )
        answer.return_value = WorkerError(record.error) if record.error else sweeper_value(record)
        if hydra.callbacks:
            with self._inside(job) as config:
                answer.cfg = compose.without_hydra(config)
                answer.hydra_cfg = OmegaConf.masked_copy(config, "hydra")
                self._callbacks.on_job_end(config, answer)

    @contextmanager
    def _inside(self, job: Job) -> Iterator[DictConfig]:
        """A job's whole config, and its working directory, as a callback expects them."""
        job.folder.mkdir(parents=True, exist_ok=True)
        config = self._composer.whole(job.overrides, job.number)
        with chdir(job.folder if self._master.hydra.job.chdir else os.curdir):
            yield config
