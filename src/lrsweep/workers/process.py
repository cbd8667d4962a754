"""One worker process, seen from both ends of its pipe."""

import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, cast

import psutil

from lrsweep import environment, shadowing
from lrsweep.engine.requests import Hardware
from lrsweep.errors import WorkerDied
from lrsweep.store import names
from lrsweep.trials.requests import Answer, Request
from lrsweep.workers import starting


@dataclass(frozen=True)
class Setup:
    """What is fixed for the life of a worker."""

    hardware: Hardware
    home: Path
    logs: Path
    environment: Mapping[str, str]
    idle_seconds: float | None = None  # after which a worker leaves of its own accord

    def log(self, pid: int) -> Path:
        return self.logs / names.WORKER_LOG.format(pid)


class Worker:
    """Has requests answered by a process of its own, which is replaced if it dies."""

    def __init__(self, setup: Setup, slot: int) -> None:
        self._setup, self._slot = setup, slot
        self._process: Any = None
        self._pipe: Any = None
        self._user_code: str | None = None  # that has run in the process
        self._closed = False

    def call(self, request: Request[Answer]) -> Answer:
        # What one factory does to the process must not reach another, or a built-in workload.
        if self._user_code not in (None, request.user_code):
            self._kill()
        self._user_code = request.user_code
        try:
            if not self._is_alive():
                self._start()
            self._pipe.send(request)
            # The pipe alone would not tell of a death while a child of the worker holds it open.
            if self._pipe not in wait([self._pipe, self._process.sentinel]):
                raise EOFError
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise WorkerDied(self._cause_of_death()) from None
        if isinstance(answer, Exception):
            raise answer
        return cast(Answer, answer)

    def memory_held(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss if self._process else 0
        except psutil.NoSuchProcess:
            return 0

    def close(self) -> None:
        self._closed = True
        self._kill(patience=1)

    def _is_alive(self) -> bool:
        return self._process is not None and self._process.is_alive()

    def _kill(self, patience: float | None = None) -> None:
        """All that a worker writes is atomic, so it can be killed at any point."""
        if self._is_alive():
            starting.kill_family(self._process.pid)
            self._process.join(patience)

    def _start(self) -> None:
        self._process = None
        self._pipe, far_end = multiprocessing.Pipe()
        inherited = dict(os.environ.items() - environment.SAFE_PATH.items())
        variables = {**inherited, **self._setup.environment, "KERAS_BACKEND": "tensorflow"}
        with far_end:
            self._process = starting.start(
                _serve, far_end, self._setup, self._slot, variables, shadowing.own_folders()
            )
        if self._closed:
            self.close()

    def _cause_of_death(self) -> str:
        if self._process is None:
            return "No worker could start. Does `python -c 'import tensorflow'` work?"
        self._process.join()
        code, log = self._process.exitcode, self._setup.log(self._process.pid)
        cause = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        hint = " (out of memory? try fewer engine.workers)" if "SIGKILL" in cause else ""
        output = log.read_text(errors="replace") if log.exists() else ""
        _, crash, trace = output.rpartition("Fatal Python error")
        last_words = crash + trace if crash else output[-2000:]
        return f"{last_words}\nThe worker {cause}{hint}.".strip()


def _serve(
    pipe: Any, setup: Setup, slot: int, variables: Mapping[str, str], own_folders: list[str]
) -> None:
    shadowing.Guard(own_folders).install()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver decides what Ctrl-C does
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    multiprocessing.current_process().daemon = False  # so that a factory may start processes,
    multiprocessing.set_start_method(None, force=True)  # and in the platform's usual way
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(setup.home)
    setup.logs.mkdir(parents=True, exist_ok=True)
    with setup.log(os.getpid()).open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    faulthandler.enable()

    from lrsweep.training.service import Service

    gc.freeze()  # so that no collection goes through TensorFlow's modules
    service = Service(setup.hardware, slot)
    while pipe.poll(setup.idle_seconds):
        answer = service.answer(pipe.recv())
        sys.stdout.flush()
        pipe.send(answer)


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    starting.kill_family(os.getpid())
