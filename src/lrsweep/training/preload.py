"""Imported by the fork server, so that every worker starts with TensorFlow loaded."""

import gc
import os
import threading
from importlib import import_module

import psutil

from lrsweep import environment


def _leave_if_orphaned(parent: int, loaded: threading.Event) -> None:
    """The server notices its driver's end only once the imports are done."""
    driver = int(os.environ.get(environment.DRIVER, parent))  # it may have ended before this began
    while not loaded.wait(0.1):
        if os.getppid() != parent or not psutil.pid_exists(driver):
            os._exit(1)


def _preload() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    loaded = threading.Event()
    watch = threading.Thread(target=_leave_if_orphaned, args=(os.getppid(), loaded))
    watch.start()
    gc.disable()  # the imports leave little garbage, and looking for it takes a fifth of their time
    try:
        import_module("joblib")  # a driver that joblib started names its start method, loky
        import_module("lrsweep.training.service")
    finally:
        loaded.set()
        watch.join()
        gc.freeze()
        gc.enable()


_preload()
