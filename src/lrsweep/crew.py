"""A sweep's workers: how many, with how many threads, on which device. None starts unasked."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cached_property
from pathlib import Path
from typing import Any

from lrsweep import hardware, process
from lrsweep.errors import InputError, WorkerError
from lrsweep.origin import Origin
from lrsweep.pool import LocalPool, Pool
from lrsweep.results import Machine
from lrsweep.trials import Job, Trial


class Crew:
    def __init__(
        self,
        origin: Origin,
        jobs: Sequence[Job],
        live: Callable[[], Path],
        warn: Callable[[str], None],
    ) -> None:
        """`live` opens the launch's folder in the store."""
        self._origin, self._jobs, self._live = origin, jobs, live
        self._options, self._warn = jobs[0].engine, warn

    @cached_property
    def _threads(self) -> int:
        memory = max(hardware.worker_memory(job.settings) for job in self._jobs)
        return hardware.threads(self._options, len(self._jobs), memory)

    @cached_property
    def pool(self) -> Pool:
        options, origin = self._options, self._origin
        logs = origin.folder / "logs"
        setup = process.Setup(self._threads, options.device, origin.home, logs, origin.environment)
        if options.scheduler:
            from lrsweep.cluster import ClusterPool

            limit = None if options.workers == "auto" else options.workers
            return ClusterPool(options.scheduler, setup, limit, self._live(), self._warn)
        return LocalPool(setup, capacity=1)  # until a worker has said what it needs

    @cached_property
    def _description(self) -> Future[tuple[Machine, int]]:
        return self.pool.submit("describe")

    def wake(self) -> None:
        """Start a worker, so that TensorFlow loads while the driver does other things."""
        _ = self._description

    def submit(self, name: str, *arguments: object) -> Future[Any]:
        return self.pool.submit(name, *arguments)

    @property
    def machine(self) -> Machine:
        try:
            return self._description.result()[0]
        except WorkerError as error:
            raise InputError(f"The first worker failed.\n{error}") from None

    def fit(self, trials: Sequence[Trial]) -> str:
        """Size the pool for these trials, and say what it is."""
        machine, pool = self.machine, self.pool
        if isinstance(pool, LocalPool):
            memory = max(trial.probe.memory for trial in trials)
            _, gpus = self._description.result()
            pool.capacity = hardware.workers(self._options, self._threads, gpus, memory)
        workers = min(pool.capacity, len(trials))
        return f"{machine.device}, {workers} x {machine.threads} (workers x threads)"

    def close(self) -> None:
        if "pool" in vars(self):
            self.pool.close()
