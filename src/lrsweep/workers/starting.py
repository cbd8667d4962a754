"""Starting and ending a worker's process.

On Linux, workers are forked from a server that has imported TensorFlow once for all of them.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from typing import Any

import psutil

from lrsweep import environment

_CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_STARTING = threading.RLock()
_LONGEST_TEMPORARY_FOLDER = 70  # bytes: a socket's path has 107, and multiprocessing adds 32


def preload() -> None:
    """Start importing TensorFlow in the background, for the workers to come."""
    if _CONTEXT.get_start_method() == "forkserver":
        from multiprocessing import forkserver

        _CONTEXT.set_forkserver_preload(["lrsweep.training.preload"])
        driver = {environment.DRIVER: str(os.getpid())}
        with _STARTING, _safe_path(), _short_temporary_folder(), environment.variables(driver):
            forkserver.ensure_running()


def start(target: Callable[..., None], *arguments: object) -> Any:
    process = _CONTEXT.Process(target=target, args=arguments, daemon=True)
    preload()
    with _STARTING, _safe_path(), _main_hidden():
        process.start()
    return process


def kill_family(pid: int) -> None:
    """A process, and those that it has started."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def _safe_path() -> Iterator[None]:
    with environment.variables(environment.unset(environment.SAFE_PATH)):
        yield


@contextmanager
def _short_temporary_folder() -> Iterator[None]:
    """The fork server's socket lies there."""
    usual = tempfile.gettempdir()
    if len(os.fsencode(usual)) > _LONGEST_TEMPORARY_FOLDER:
        tempfile.tempdir = "/tmp"
    try:
        yield
    finally:
        tempfile.tempdir = usual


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
