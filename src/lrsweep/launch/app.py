"""Hydra's task function. A single run is a sweep of one trial, and so is a stock launcher's job."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.types import HydraContext
from omegaconf import DictConfig

from lrsweep import folders, reproduce
from lrsweep.errors import InputError, WorkerError
from lrsweep.launch import compose
from lrsweep.launch.holder import Holder, origin_of, sweeper_value, write_master
from lrsweep.launch.multirun import Multirun
from lrsweep.origin import Origin
from lrsweep.sweeps import Sweep
from lrsweep.trials import Job


class App:
    def __init__(self, program: Sequence[str], pickled: bytes | None = None) -> None:
        self._program, self._pickled = program, pickled
        self.resources = ExitStack()
        self.holder: Holder | None = None
        self.refusal: InputError | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A stock launcher's process gets an app of its own."""
        return App, (self._program, self._pickled)

    def hold(self, sweep: Sweep, hydra: Any = None) -> Holder:
        self.holder = Holder(self.resources, sweep, hydra or HydraConfig.get())
        return self.holder

    def multirun(self, context: HydraContext, master: DictConfig) -> Multirun:
        """For our plugins."""
        origin = origin_of(master.hydra, self._program, self._pickled)
        return Multirun(context, master, origin, self, self.hold)

    def __call__(self, config: DictConfig) -> float:
        hydra: Any = HydraConfig.get()
        origin = origin_of(hydra, self._program, self._pickled)
        folder, overrides = Path(compose.runtime(hydra)["output_dir"]), compose.typed(hydra)
        if origin.multirun:
            return _run_job(compose.job(config, overrides, hydra.job.num, folder), origin)

        self.resources.callback(folders.discard, origin.folder, folder)
        try:
            job = compose.job(config, overrides, 0, folder)
            compose.check_typed(overrides, [job])
            return self.run_alone(job, origin)
        except InputError as error:
            self.refusal = error  # raised through Hydra, it would gain a line of noise
            return math.nan

    def run_alone(self, job: Job, origin: Origin) -> float:
        holder = self.hold(Sweep(origin, [job]))
        if not (trials := holder.prepare([job])):
            return math.nan
        holder.claim([job])
        [record] = holder.sweep.run(trials)
        return sweeper_value(record)


def _run_job(job: Job, origin: Origin) -> float:
    """One job of a stock launcher, which expects a failure to be raised."""
    if job.dry_run:
        raise InputError("dry_run=true needs lrsweep's own launcher or sweeper.")
    if (master := origin.folder / "multirun.yaml").exists():  # perhaps by a stock sweeper
        write_master(master, yaml.safe_load(master.read_bytes()))
    with folders.claimed(job.folder, [job.folder]), Sweep(origin, [job], "job") as sweep:
        trials = sweep.prepare([job])
        reproduce.copy_sources(origin, sweep.prober.sources)
        [record] = sweep.run(trials)
    if sweep.problem:
        raise WorkerError(sweep.problem)
    return sweeper_value(record)
