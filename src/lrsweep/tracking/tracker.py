"""Tracking beside the training: one thread talks to MLflow, and training never waits for it."""

import os
import shlex
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from lrsweep.errors import InputError
from lrsweep.masking import is_masked, mask
from lrsweep.origin import Origin
from lrsweep.records import Record
from lrsweep.results import History
from lrsweep.store import Store
from lrsweep.tracking import addresses, backend
from lrsweep.tracking.runs import Runs
from lrsweep.trials import Job, Trial

_SLOW_SECONDS = 5


class Tracker:
    def __init__(self, job: Job, origin: Origin, store: Store, warn: Callable[[str], None]) -> None:
        """Connects, or raises InputError."""
        self.uri = addresses.resolve(job.tracking.uri, origin.home)
        self._masked = is_masked(job.tracking.uri or "")
        elsewhere = [f"tracking.uri={mask(job.tracking.uri)}"] if job.tracking.uri else []
        self.command = shlex.join(["lrsweep", "ui", *elsewhere])
        self.error: str | None = None
        self._store, self._warn, self._down = store, warn, False
        self._experiments: dict[str, str] = {}  # ids by the name asked for
        self._latest: dict[str, tuple[Trial, Record, History | None]] = {}
        self._latest_lock = threading.Lock()
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        # A daemon, so that a server that hangs cannot hold up Ctrl-C.
        threading.Thread(target=self._serve, daemon=True).start()
        try:
            self._client = self._required(lambda: backend.connect(self.uri, store, warn))
            self._runs = Runs(self._client, store, origin.folder, job.engine.reuse)
            self._required(self._runs.close_abandoned)
        except BaseException:
            self.close()
            raise

    def admit(self, jobs: Iterable[Job]) -> None:
        """Open the jobs' experiments, or raise InputError."""

        def open_all() -> None:
            for name in dict.fromkeys(map(_experiment_name, jobs)):
                if name not in self._experiments:
                    found = backend.experiment(self._client, self.uri, name, self._store)
                    self._experiments[name] = found.experiment_id
                    if found.name != name:
                        self._warn(f"The experiment {name!r} was deleted; using {found.name!r}.")

        if not self._experiments:
            self._required(open_all)
        else:  # a sweeper's later batch must not wait for a server that has died since
            self._attempt(open_all)

    def post(self, trial: Trial, record: Record, history: History | None) -> None:
        """Note where a trial stands. If the thread is behind, only the latest news is sent."""
        with self._latest_lock:
            waiting = trial.id in self._latest
            if waiting and history is None:
                history = self._latest[trial.id][2]
            self._latest[trial.id] = trial, record, history
        if not waiting:
            self._attempt(lambda: self._send(trial.id))

    def run_id(self, trial_id: str) -> str | None:
        return self._runs.ids.get(trial_id)

    def flush(self) -> None:
        self._submit(lambda: None).result()

    def interrupt(self) -> Future[Any]:
        """Drop what is still to be sent, which the next launch makes up for, and end the runs."""
        with self._latest_lock:
            self._latest.clear()
        return self._attempt(self._runs.interrupt)

    def summarise(self, files: Sequence[Path], complete: bool) -> Future[Any]:
        experiment = next(iter(self._experiments.values()))
        return self._attempt(lambda: self._runs.summarise(experiment, files, complete))

    def close(self) -> None:
        self._calls.put(None)

    def _send(self, trial_id: str) -> None:
        with self._latest_lock:
            news = self._latest.pop(trial_id, None)
        if news:
            trial, record, history = news
            experiment = self._experiments[_experiment_name(trial.job)]
            self._runs.update(experiment, record, trial.rates, history)

    def _required(self, call: Callable[[], Any]) -> Any:
        future = self._submit(call)
        try:
            if not addresses.sqlite_file(self.uri) and wait([future], _SLOW_SECONDS).not_done:
                self._warn(mask(f"Waiting for the tracker at {self.uri}"))
            return future.result(self._patience())
        except InputError:
            raise
        except Exception as error:
            remedy = "start or check that tracker, or leave the setting out"
            if self._masked:
                remedy = "if it needs the password, type that in, or set MLFLOW_TRACKING_PASSWORD"
            raise InputError(
                f"tracking.uri={self.uri} cannot be used: {remedy}. Nothing was trained.\n"
                f"({_cause(error)})"
            ) from None

    def _patience(self) -> float | None:
        """MLflow times its requests itself. A database's server is given as long as they are."""
        if addresses.sqlite_file(self.uri) or not addresses.is_database(self.uri):
            return None
        attempts = 1 + int(os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"])
        return attempts * float(os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"])

    def _attempt(self, call: Callable[[], Any]) -> Future[Any]:
        """Make a call that may fail. Once the tracker itself is down, no more are tried."""

        def guarded() -> None:
            try:
                if not self._down:
                    call()
            except Exception as error:
                if not self.error:
                    self._warn(f"Tracking failed; training goes on. ({_cause(error)})")
                self.error = _cause(error)
                self._down = not self._answers()  # perhaps it was only a run that was deleted

        return self._submit(guarded)

    def _answers(self) -> bool:
        try:
            self._client.search_experiments(max_results=1)
        except Exception:
            return False
        return True

    def _submit(self, call: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, call))
        return future

    def _serve(self) -> None:
        while item := self._calls.get():
            future, call = item
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)


def _experiment_name(job: Job) -> str:
    return backend.experiment_name(job.tracking.experiment, job.settings)


def _cause(error: Exception) -> str:
    return mask(" ".join(str(error).split()))[:240] or "it does not answer"
