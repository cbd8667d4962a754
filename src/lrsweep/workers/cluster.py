"""The pool of a Dask cluster.

Each Dask thread passes its calls to a worker process like the local ones. So threads, devices,
imports and crashes behave as they do on one machine, and no sweep leaves state in Dask's process.
"""

import itertools
import logging
import multiprocessing
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lrsweep.digests import versions
from lrsweep.errors import InputError, WorkerError
from lrsweep.trials.requests import Answer, Request
from lrsweep.workers.process import Setup, Worker

try:
    import distributed
except ImportError:
    raise InputError("engine.scheduler needs Dask: pip install 'lrsweep[cluster]'.") from None

_PATIENCE = 5  # seconds, for the scheduler and again for its first worker
_LOOK_SECONDS = 0.5  # between two counts of the workers

# In Dask's processes:
_WORKERS: dict[tuple[Path, int], Worker] = {}  # by launch and slot
_SLOTS = itertools.count()
_THREAD = threading.local()


@dataclass(frozen=True)
class _Sent:
    """A call, and the only workers that may run it. With none, it has yet to be sent."""

    call: "_Call"
    addresses: frozenset[str] = frozenset()
    remote: Any = None


class ClusterPool:
    """Sends calls only to workers that passed the check, and holds them while there are none."""

    shortest_segment = 60.0  # the next segment may go to a worker that must build the model anew

    def __init__(
        self, address: str, setup: Setup, limit: int | None, live: Path, warn: Callable[[str], None]
    ) -> None:
        """`live` is the launch's folder in the store, which every worker must see."""
        # Should the driver be killed, nothing else would end its idle workers.
        self._setup = replace(setup, idle_seconds=60)
        self._limit, self._live, self._warn = limit, live, warn
        self._client = _connect(address, live)
        self._fit: dict[str, int] = {}  # threads by address
        self._unfit: set[str] = set()
        self._open: dict[Future[Any], _Sent] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._count()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def capacity(self) -> int:
        """Never 0: while no worker is there, one segment waits here for one to join."""
        threads = sum(self._fit.values())
        return max(1, min(threads, self._limit or threads))

    def submit(self, request: Request[Answer]) -> Future[Answer]:
        future: Future[Answer] = Future()
        with self._lock:
            self._open[future] = _Sent(_Call(self._setup, self._live, request))
            self._send(future)
        return future

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):
            self._client.run(_dismiss, self._live, on_error="ignore", callback_timeout=1)
        with suppress(Exception):
            self._client.close(timeout=1)

    def _watch(self) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            with suppress(Exception):  # the client reconnects, or closes in the end
                self._count()
            with self._lock:
                for future, sent in list(self._open.items()):
                    if self._client.status == "closed":
                        self._fail(future, WorkerError("The Dask scheduler is gone."))
                    elif sent.addresses.isdisjoint(self._fit):
                        self._send(future)

    def _count(self) -> None:
        """Check those that have joined. An unfit one would fail every segment in no time."""
        present = self._client.nthreads()
        self._unfit.intersection_update(present)  # one that is restarted gets a new check
        if new := list(present.keys() - self._fit.keys() - self._unfit):
            checks = self._client.run(
                _check, self._live, versions(), workers=new, on_error="return"
            )
            for address, problem in checks.items():
                if problem:
                    self._unfit.add(address)
                    self._warn(f"Not using {address}: {problem}")
        fit = {address: n for address, n in present.items() if address not in self._unfit}
        if self._fit and not fit:
            self._warn("No Dask worker is left. The sweep waits for one to join.")
        self._fit = fit

    def _send(self, future: Future[Any]) -> None:
        """Send a call for the first time, or anew because its workers have all left."""
        earlier, addresses = self._open[future], frozenset(self._fit)
        if not addresses:
            return
        key = f"lrsweep-{secrets.token_hex(8)}"
        try:
            remote = self._client.submit(earlier.call, key=key, workers=list(addresses))
        except Exception as error:
            self._fail(future, WorkerError(f"The Dask scheduler is gone: {error!r}"))
            return
        self._open[future] = _Sent(earlier.call, addresses, remote)
        remote.add_done_callback(lambda _: self._relay(future, remote))
        if earlier.remote is not None:
            earlier.remote.release()

    def _relay(self, future: Future[Any], remote: Any) -> None:
        answer = failure = None
        try:
            answer = remote.result()
        except (InputError, WorkerError) as error:
            failure = error
        except BaseException as error:
            failure = WorkerError(f"Dask lost the work: {error!r}")
        with self._lock:
            if future not in self._open or self._open[future].remote is not remote:
                return  # it was sent anew meanwhile
            if failure:
                self._fail(future, failure)
            else:
                del self._open[future]
                future.set_result(answer)
        remote.release()

    def _fail(self, future: Future[Any], error: Exception) -> None:
        del self._open[future]
        future.set_exception(error)


def _connect(address: str, live: Path) -> Any:
    """A client of a scheduler whose present workers are all fit."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=_PATIENCE, set_as_default=False)
    except Exception:
        raise InputError(
            f"engine.scheduler={address}: no Dask scheduler answers there. "
            "Check the address and Dask's TLS set-up."
        ) from None
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
        client.run(_check, live, versions())
    except TimeoutError:
        problem = f"the scheduler has no workers. Start some with `dask worker {address}`."
    except InputError as error:
        problem = str(error)
    except Exception as error:
        problem = f"a worker cannot run lrsweep ({error}). Install it there."
    else:
        return client
    with suppress(Exception):
        client.close(timeout=1)
    raise InputError(f"engine.scheduler={address}: {problem}")


class _Call:
    """A task. It keeps its request to itself, because Dask takes dataclasses apart."""

    def __init__(self, setup: Setup, live: Path, request: Request[Any]) -> None:
        self._setup, self._live, self._versions = setup, live, versions()
        self._request = request

    def __call__(self) -> Any:
        key = self._live, _slot()
        if key not in _WORKERS:
            _check(self._live, self._versions)  # another worker may have taken a checked address
            # Dask's processes are daemons, which may have no children. Ours end with their parent.
            multiprocessing.current_process().daemon = False
            _WORKERS[key] = Worker(self._setup, slot=_slot())
        return _WORKERS[key].call(self._request)


def _slot() -> int:
    """A number that no other thread of this process has, and so a GPU that no other takes."""
    if not hasattr(_THREAD, "slot"):
        _THREAD.slot = next(_SLOTS)
    return int(_THREAD.slot)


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
    for key in [key for key in list(_WORKERS) if key[0] == live]:
        _WORKERS.pop(key).close()
