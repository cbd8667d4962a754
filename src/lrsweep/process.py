"""One worker process, seen from both ends of its pipe.

On Linux, workers are forked from a server that has imported TensorFlow once for all of them.
"""

import faulthandler
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil

from lrsweep import environment
from lrsweep.errors import WorkerDied

_CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_STARTING = threading.Lock()


@dataclass(frozen=True)
class Setup:
    """What is fixed for the life of a worker."""

    threads: int
    device: str
    home: Path
    logs: Path
    environment: Mapping[str, str]
    idle_seconds: float | None = None  # after which a worker leaves of its own accord


class Stale(Exception):
    """A worker's answer when only a new process can do what was asked."""


def preload() -> None:
    """Start importing TensorFlow in the background, for the workers to come."""
    if _CONTEXT.get_start_method() == "forkserver":
        from multiprocessing import forkserver

        _CONTEXT.set_forkserver_preload(["lrsweep.training.preload"])
        with _safe_path(), _short_temporary_folder():
            forkserver.ensure_running()


def _safe_path() -> AbstractContextManager[None]:
    return environment.variables(environment.unset(environment.SAFE_PATH))


@contextmanager
def _short_temporary_folder() -> Iterator[None]:
    """The fork server's socket lies there, and a socket's path has at most 107 bytes."""
    usual = tempfile.gettempdir()
    if len(os.fsencode(usual)) > 70:
        tempfile.tempdir = "/tmp"
    try:
        yield
    finally:
        tempfile.tempdir = usual


class Worker:
    """Runs the functions of `lrsweep.training.worker`, in a process that is replaced if it dies."""

    def __init__(self, setup: Setup, slot: int) -> None:
        self._setup, self._slot = setup, slot
        self._process: Any = None
        self._closed = False

    def call(self, name: str, *arguments: object) -> Any:
        try:
            if self._process is None or not self._process.is_alive():
                self._start()
            self._pipe.send((name, arguments))
            # The pipe alone would not tell of a death while a child of the worker holds it open.
            if self._pipe not in wait([self._pipe, self._process.sentinel]):
                raise EOFError
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise WorkerDied(self._obituary()) from None
        if isinstance(answer, Stale):
            kill_family(self._process.pid)
            self._process.join()
            return self.call(name, *arguments)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """All that a worker writes is atomic, so it can be killed at any point."""
        self._closed = True
        if self._process is not None and self._process.is_alive():
            kill_family(self._process.pid)
            self._process.join(1)

    def _start(self) -> None:
        self._process = None
        self._pipe, far_end = _CONTEXT.Pipe()
        inherited = dict(os.environ.items() - environment.SAFE_PATH.items())
        variables = {**inherited, **self._setup.environment, "KERAS_BACKEND": "tensorflow"}
        process = _CONTEXT.Process(
            target=_serve, args=(far_end, self._setup, self._slot, variables), daemon=True
        )
        with far_end, _STARTING, _main_hidden(), _safe_path():
            preload()
            process.start()
        self._process = process
        if self._closed:
            self.close()

    def _obituary(self) -> str:
        if self._process is None:
            return "No worker could start. Does `python -c 'import tensorflow'` work?"
        self._process.join()
        code, log = self._process.exitcode, _log(self._setup, self._process.pid)
        cause = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        hint = " (out of memory? try fewer engine.workers)" if "SIGKILL" in cause else ""
        output = log.read_text(errors="replace") if log.exists() else ""
        _, crash, trace = output.rpartition("Fatal Python error")
        return f"{crash + trace if crash else output[-2000:]}\nThe worker {cause}{hint}.".strip()


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Keep multiprocessing from running the user's script again in the new process."""
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


def _log(setup: Setup, pid: int) -> Path:
    return setup.logs / f"worker-{pid}.log"


def _serve(pipe: Connection, setup: Setup, slot: int, variables: Mapping[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver decides what Ctrl-C does
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    multiprocessing.current_process().daemon = False  # so that a factory may start processes,
    multiprocessing.set_start_method(None, force=True)  # and in the platform's usual way
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(setup.home)
    setup.logs.mkdir(parents=True, exist_ok=True)
    with _log(setup, os.getpid()).open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    faulthandler.enable()

    from lrsweep.training.worker import Service

    service = Service(setup.threads, setup.device, slot)
    while pipe.poll(setup.idle_seconds):
        name, arguments = pipe.recv()
        answer = service.answer(name, arguments)
        sys.stdout.flush()
        pipe.send(answer)


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    kill_family(os.getpid())


def kill_family(pid: int) -> None:
    """A process, and those that it has started."""
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(pid)
        for process in [*worker.children(recursive=True), worker]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
