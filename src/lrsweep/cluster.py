"""The executor of a Dask cluster.

Each Dask thread passes its calls to a worker process like the local ones. So threads, devices,
imports and crashes behave as they do on one machine, and no sweep leaves state in Dask's process.
"""

import logging
import multiprocessing
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lrsweep.errors import InputError, WorkerError
from lrsweep.identity import versions
from lrsweep.process import Setup, Worker

try:
    import distributed
except ImportError:
    raise InputError("engine.scheduler needs Dask: pip install 'lrsweep[cluster]'.") from None

_PATIENCE = 5  # seconds, for the scheduler and again for its first worker
_WORKERS: dict[tuple[Path, int], Worker] = {}  # in Dask's processes, by launch and thread


class ClusterPool:
    shortest_segment = 60.0  # the next segment may go to a worker that must build the model anew

    def __init__(
        self, address: str, setup: Setup, limit: int | None, live: Path, warn: Callable[[str], None]
    ) -> None:
        """`live` is the launch's folder in the store, which every worker must see."""
        # Should the driver be killed, nothing else would end its idle workers.
        self._setup = replace(setup, idle_seconds=60)
        self._limit, self._live, self._warn = limit, live, warn
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._client: Any = None
        try:
            connect: Any = distributed.Client
            self._client = connect(address, timeout=_PATIENCE, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_PATIENCE)
            self._client.run(_check, live, versions())
        except Exception as error:
            connected = self._client is not None
            self.close()
            if not connected:
                problem = (
                    "no Dask scheduler answers there. Check the address and Dask's TLS set-up."
                )
            elif isinstance(error, TimeoutError):
                problem = f"the scheduler has no workers. Start some with `dask worker {address}`."
            elif isinstance(error, InputError):
                problem = str(error)
            else:
                problem = f"a worker cannot run lrsweep ({error}). Install it there."
            raise InputError(f"engine.scheduler={address}: {problem}") from None
        self._fit: dict[str, int] = {}  # threads by address
        self._unfit: set[str] = set()
        self._counted = 0.0

    @property
    def capacity(self) -> int:
        """Never 0: while no worker is there, a segment waits in the scheduler for one to join."""
        if time.monotonic() - self._counted > 1:
            with suppress(OSError, RuntimeError):  # a lost scheduler fails the futures
                self._count()
            self._counted = time.monotonic()
        threads = sum(self._fit.values())
        return max(1, min(threads, self._limit or threads))

    def _count(self) -> None:
        """Check those that have joined. An unfit one would fail every segment in no time."""
        present = self._client.nthreads()
        if new := list(present.keys() - self._fit.keys() - self._unfit):
            checks = self._client.run(
                _check, self._live, versions(), workers=new, on_error="return"
            )
            for address, problem in checks.items():
                if problem:
                    self._unfit.add(address)
                    self._warn(f"Not using {address}: {problem}")
        self._fit = {address: n for address, n in present.items() if address not in self._unfit}

    def submit(self, name: str, *arguments: object) -> Future[Any]:
        future: Future[Any] = Future()

        def relay(remote: Any) -> None:
            try:
                future.set_result(remote.result())
            except (InputError, WorkerError) as error:
                future.set_exception(error)
            except BaseException as error:
                future.set_exception(WorkerError(f"Dask lost the work: {error!r}"))
            remote.release()

        key = f"lrsweep-{name}-{secrets.token_hex(8)}"
        call = _Call(self._setup, self._live, name, arguments)
        try:
            where = {"workers": list(self._fit), "allow_other_workers": True} if self._fit else {}
            self._client.submit(call, key=key, **where).add_done_callback(relay)
        except Exception as error:
            future.set_exception(WorkerError(f"The Dask scheduler is gone: {error!r}"))
        return future

    def close(self) -> None:
        if self._client is not None:
            with suppress(Exception):
                self._client.run(_dismiss, self._live, callback_timeout=1)
            with suppress(Exception):
                self._client.close(timeout=1)


class _Call:
    """A task. It keeps its arguments to itself, because Dask takes dataclasses apart."""

    def __init__(self, setup: Setup, live: Path, name: str, arguments: tuple[object, ...]) -> None:
        self._setup, self._live, self._versions = setup, live, versions()
        self._name, self._arguments = name, arguments

    def __call__(self) -> Any:
        if (key := (self._live, threading.get_ident())) not in _WORKERS:
            _check(self._live, self._versions)  # the driver may not have seen this worker yet
            # Dask's processes are daemons, which may have no children. Ours end with their parent.
            multiprocessing.current_process().daemon = False
            _WORKERS[key] = Worker(self._setup, slot=len(_WORKERS))
        return _WORKERS[key].call(self._name, *self._arguments)


def _check(live: Path, expected: dict[str, str]) -> None:
    if not live.is_dir():
        raise InputError(
            f"a worker does not see {live.parents[3]}. Share that folder at the same path."
        )
    for name, version in versions().items():
        if version != expected[name]:
            raise InputError(
                f"a worker has {name} {version} and the driver {expected[name]}. "
                "Install the same on both, and restart the worker."
            )


def _dismiss(live: Path) -> None:
    for key in [key for key in _WORKERS if key[0] == live]:
        _WORKERS.pop(key).close()
