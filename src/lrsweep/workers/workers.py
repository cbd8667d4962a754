"""A sweep's workers: how many, with how many threads, on which device. None starts unasked."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

from lrsweep.config import schema
from lrsweep.config.naming import show
from lrsweep.config.optimizers import OPTIMIZERS
from lrsweep.config.origin import Origin
from lrsweep.engine import pace
from lrsweep.engine.pool import Pool
from lrsweep.engine.requests import Describe, Hardware, Placement
from lrsweep.errors import InputError, WorkerError
from lrsweep.store import names
from lrsweep.store.store import Store
from lrsweep.trials.requests import Answer, Request
from lrsweep.workers import sizing
from lrsweep.workers.local import LocalPool
from lrsweep.workers.process import Setup


@dataclass(frozen=True)
class _Started:
    pool: Pool
    placement: Future[Placement]


class Workers:
    def __init__(
        self,
        origin: Origin,
        engine: schema.Engine,
        width: int,
        store: Store,
        warn: Callable[[str], None],
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """`meanwhile` is called once, when an answer is first waited for."""
        self._origin, self._engine, self._width = origin, engine, width
        self._store, self._warn, self._meanwhile = store, warn, cache(meanwhile)
        self._started: _Started | None = None
        self._claims = ExitStack()

    def start(self, memory: int) -> None:
        """Have TensorFlow load in the background. The first call's `memory` fixes the threads."""
        if self._started is None:
            pool = self._open_pool(sizing.threads(self._engine, self._width, memory))
            self._started = _Started(pool, pool.submit(Describe()))

    @property
    def pool(self) -> Pool:
        assert self._started
        return self._started.pool

    @property
    def capacity(self) -> int:
        return self._started.pool.capacity if self._started else 1

    @property
    def memory_limit(self) -> int:
        return sizing.memory_limit()

    def placement(self) -> Placement:
        """Wait for the first worker."""
        assert self._started
        try:
            return self._started.placement.result()
        except WorkerError as error:
            raise InputError(f"The first worker failed.\n{error}") from None

    def check(self, optimizers: Iterable[str]) -> None:
        """Raise InputError if the device is missing, or one of these is."""
        if lacking := set(optimizers).intersection(self.placement().lacks):
            name = min(lacking)
            raise InputError(OPTIMIZERS[name].missing(name))

    def make_room(self, memory: int) -> None:
        placement, pool = self.placement(), self.pool
        if isinstance(pool, LocalPool):  # a cluster has the workers that it has
            threads, held = placement.machine.threads, pool.memory_held()
            pool.resize(sizing.workers(self._engine, threads, placement.gpus, memory, held))

    def ask_idle(self, request: Request[Any]) -> None:
        if isinstance(self.pool, LocalPool):
            for _ in range(min(self.capacity, self._width) - self.pool.unanswered):
                self.pool.submit(request)  # any error will come again

    def submit(self, request: Request[Answer]) -> Future[Answer]:
        return self.pool.submit(request)

    def answers(self, futures: Sequence[Future[Answer]]) -> list[Answer]:
        self._meanwhile()
        return [self._answer(future) for future in futures]

    def close(self) -> None:
        if self._started:
            self._started.pool.close()
        self._claims.close()

    def _answer(self, future: Future[Answer]) -> Answer:
        if wait([future], pace.FIRST_SECONDS).not_done:
            self._warn(pace.silence("Your code, called to prepare the sweep,", pace.FIRST_SECONDS))
        try:
            return future.result()
        except WorkerError as error:
            raise InputError(f"The sweep could not be prepared.\n{error}") from None

    def _open_pool(self, threads: int) -> Pool:
        engine, origin = self._engine, self._origin
        logs = origin.folder / names.LOGS
        shares_cores = engine.threads == "auto" and not (engine.scheduler or origin.delegated)
        hardware = Hardware(
            engine.device,
            threads,
            compile=show(engine.compile),
            exact=show(engine.exact),
            free_cores=sizing.cores() if shares_cores else 0,
            first_slot=self._claims.enter_context(self._store.slot()) if origin.delegated else 0,
        )
        setup = Setup(hardware, origin.home, logs, origin.environment)
        if not engine.scheduler:
            return LocalPool(setup)

        from lrsweep.workers.cluster import ClusterPool

        limit = None if engine.workers == "auto" else engine.workers
        return ClusterPool(engine.scheduler, setup, limit, self._store.launches.open(), self._warn)
